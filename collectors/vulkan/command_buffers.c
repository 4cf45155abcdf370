#include "collectors/vulkan/command_buffers.h"

#include "collectors/vulkan/pending.h"
#include "report/core/base/hash.h"

#define FIRST_CAPACITY 3

struct vulkan_command_pool {
    struct vulkan_object object;
    struct vulkan_family family; /* zeros if its commands cannot be timed */
    struct vulkan_command_buffer *first;
};

COLD static bool grow(struct vulkan_command_buffer *buffer)
{
    size_t capacity = buffer->capacity > 0 ? 2 * buffer->capacity : FIRST_CAPACITY;
    struct vulkan_entry *entries = vulkan_space_take(capacity * sizeof *entries);
    if (!entries) {
        return false;
    }
    if (buffer->entries) {
        memcpy(entries, buffer->entries, buffer->count * sizeof *entries);
        vulkan_space_give_back(buffer->entries, buffer->capacity * sizeof *entries);
    }
    buffer->entries = entries;
    buffer->capacity = capacity;
    return true;
}

static inline bool are_alike(const struct vulkan_entry *known, const struct vulkan_entry *entry)
{
    return known->kernel == entry->kernel && known->grid[0] == entry->grid[0] &&
           known->grid[1] == entry->grid[1] && known->grid[2] == entry->grid[2] &&
           known->kind == entry->kind && known->direction == entry->direction &&
           known->bytes == entry->bytes;
}

/* A miss only costs another entry. */
static inline bool merge(struct vulkan_command_buffer *buffer, const struct vulkan_entry *entry)
{
    uint64_t grid =
        entry->grid[0] ^ (uint64_t)entry->grid[1] << 20 ^ (uint64_t)entry->grid[2] << 40;
    uint64_t hash = hash_word((uintptr_t)entry->kernel + (uint64_t)entry->bytes, grid);
    uint32_t *recent = &buffer->recent[hash % VULKAN_RECENT_ENTRIES];
    if (*recent >= buffer->first_mergeable && *recent < buffer->count &&
        are_alike(&buffer->entries[*recent], entry)) {
        buffer->entries[*recent].count += entry->count;
        return true;
    }
    *recent = (uint32_t)buffer->count;
    return false;
}

void vulkan_command_buffer_add(struct vulkan_command_buffer *buffer,
                               const struct vulkan_entry *entry)
{
    bool can_merge = entry->kind <= VULKAN_PASS && !entry->start.block && !entry->end.block;
    if ((can_merge && merge(buffer, entry)) ||
        (UNLIKELY(buffer->count == buffer->capacity) && !grow(buffer))) {
        return;
    }
    buffer->entries[buffer->count++] = *entry;
    if (!can_merge) {
        buffer->first_mergeable = buffer->count;
    }
}

void vulkan_command_buffer_forward(struct vulkan_command_buffer *buffer, struct vulkan_call *call,
                                   struct vulkan_entry *entry)
{
    if (buffer && buffer->is_timed) {
        entry->start = vulkan_command_buffer_mark(buffer);
    }
    vulkan_call_forward(call);
    if (buffer && entry->start.block) {
        entry->end = vulkan_command_buffer_mark(buffer);
    }
    if (LIKELY(buffer)) {
        entry->count = 1;
        vulkan_command_buffer_add(buffer, entry);
    }
}

/* Vulkan allows a reset only once every execution has ended. */
static void reset(struct vulkan_command_buffer *buffer)
{
    if (buffer->blocks && vulkan_pending_read_ended(buffer->blocks)) {
        vulkan_queries_give_back(buffer->object.device, buffer->blocks);
    }
    buffer->blocks = NULL;
    buffer->pipeline = NULL;
    buffer->count = 0;
    buffer->first_mergeable = 0;
    buffer->is_timed = false;
}

void vulkan_command_buffer_remove(struct vulkan_command_buffer *buffer)
{
    reset(buffer);
    vulkan_space_give_back(buffer->entries, buffer->capacity * sizeof *buffer->entries);
    vulkan_object_remove(buffer);
}

static void remove_from_pool(struct vulkan_command_buffer *buffer)
{
    *buffer->link_in_pool = buffer->next_in_pool;
    if (buffer->next_in_pool) {
        buffer->next_in_pool->link_in_pool = buffer->link_in_pool;
    }
    vulkan_command_buffer_remove(buffer);
}

void vulkan_on_create_pool(struct vulkan_call *call)
{
    struct vulkan_command_pool *pool =
        vulkan_call_forward(call)
            ? vulkan_child_add(call, VULKAN_COMMAND_POOL, vulkan_created(call, 3), sizeof *pool)
            : NULL;
    const VkCommandPoolCreateInfo *info = vulkan_pointer(call, 1);
    if (pool && pool->object.device->queries && info->queueFamilyIndex < VULKAN_MAX_FAMILIES &&
        !(info->flags & VK_COMMAND_POOL_CREATE_PROTECTED_BIT)) {
        pool->family = pool->object.device->families[info->queueFamilyIndex];
    }
}

static struct vulkan_command_pool *find_pool(const struct vulkan_call *call, uint64_t handle)
{
    return vulkan_child_find(call, VULKAN_COMMAND_POOL, handle);
}

void vulkan_on_reset_pool(struct vulkan_call *call)
{
    const struct vulkan_command_pool *pool = find_pool(call, vulkan_word(call, 1));
    for (struct vulkan_command_buffer *buffer = pool ? pool->first : NULL; buffer;
         buffer = buffer->next_in_pool) {
        reset(buffer);
    }
    vulkan_call_forward(call);
}

void vulkan_on_destroy_pool(struct vulkan_call *call)
{
    struct vulkan_command_pool *pool = find_pool(call, vulkan_word(call, 1));
    while (pool && pool->first) {
        remove_from_pool(pool->first);
    }
    vulkan_object_remove(pool);
    vulkan_call_forward(call);
}

void vulkan_on_allocate_commands(struct vulkan_call *call)
{
    const VkCommandBufferAllocateInfo *info = vulkan_pointer(call, 1);
    const VkCommandBuffer *handles = vulkan_pointer(call, 2);
    struct vulkan_command_pool *pool =
        vulkan_call_forward(call) ? find_pool(call, (uintptr_t)info->commandPool) : NULL;
    for (uint32_t i = 0; pool && i < info->commandBufferCount; i++) {
        struct vulkan_command_buffer *buffer = vulkan_object_add(
            VULKAN_COMMAND_BUFFER, pool->object.device, (uintptr_t)handles[i], sizeof *buffer);
        if (!buffer) {
            return;
        }
        buffer->handle = handles[i];
        buffer->is_secondary = info->level == VK_COMMAND_BUFFER_LEVEL_SECONDARY;
        buffer->pool = pool;
        buffer->link_in_pool = &pool->first;
        buffer->next_in_pool = pool->first;
        if (pool->first) {
            pool->first->link_in_pool = &buffer->next_in_pool;
        }
        pool->first = buffer;
    }
}

void vulkan_on_free_commands(struct vulkan_call *call)
{
    const uint64_t *handles = vulkan_pointer(call, 3);
    for (uint32_t i = 0; i < vulkan_uint(call, 2); i++) {
        struct vulkan_command_buffer *buffer =
            vulkan_object_find(VULKAN_COMMAND_BUFFER, NULL, handles[i]);
        if (buffer) {
            remove_from_pool(buffer);
        }
    }
    vulkan_call_forward(call);
}

void vulkan_on_reset_commands(struct vulkan_call *call)
{
    struct vulkan_command_buffer *buffer = vulkan_command_buffer_of(call);
    if (buffer) {
        reset(buffer);
    }
    vulkan_call_forward(call);
}

/* Two queues that ran one buffer at once would race for its queries, which Vulkan forbids. */
void vulkan_on_begin_commands(struct vulkan_call *call)
{
    struct vulkan_command_buffer *buffer = vulkan_command_buffer_of(call);
    if (buffer) {
        reset(buffer);
    }
    if (vulkan_call_forward(call) && buffer) {
        const VkCommandBufferBeginInfo *info = vulkan_pointer(call, 1);
        const struct vulkan_family *family = &buffer->pool->family;
        buffer->is_simultaneous = info->flags & VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT;
        buffer->is_in_pass = buffer->is_secondary &&
                             (info->flags & VK_COMMAND_BUFFER_USAGE_RENDER_PASS_CONTINUE_BIT);
        buffer->is_timed = family->timestamp_bits > 0 && !buffer->object.device->is_lost &&
                           !(buffer->is_simultaneous && family->queue_count > 1);
    }
}

void vulkan_on_end_commands(struct vulkan_call *call)
{
    struct vulkan_command_buffer *buffer = vulkan_command_buffer_of(call);
    if (buffer && !buffer->is_in_pass) {
        vulkan_queries_copy(buffer->object.device, buffer->handle, buffer->blocks);
    }
    vulkan_call_forward(call);
}
