#include "collectors/vulkan/queries.h"

#include "shim/base/memory.h"
#include "shim/record/warnings.h"

#include <sys/mman.h>
#include <unistd.h>

#define MAX_BLOCKS 4096
#define BLOCK_BYTES (VULKAN_BLOCK_QUERIES * sizeof(uint64_t))

struct vulkan_queries {
    struct lock lock;
    bool has_failed;
    VkBuffer buffer;
    VkDeviceMemory memory;
    uint64_t *results; /* NULL until the first block is needed */
    struct vulkan_block *first_free;
    size_t block_count;
    struct vulkan_block blocks[MAX_BLOCKS];
};

void vulkan_queries_open(struct vulkan_device *device)
{
    device->queries = memory_map(sizeof *device->queries);
}

void vulkan_queries_close(struct vulkan_device *device)
{
    struct vulkan_queries *queries = device->queries;
    if (!queries) {
        return;
    }
    thread_own_allocations_begin();
    for (size_t i = 0; i < queries->block_count; i++) {
        device->vkDestroyQueryPool(device->handle, queries->blocks[i].pool, NULL);
    }
    if (queries->buffer) {
        device->vkDestroyBuffer(device->handle, queries->buffer, NULL);
    }
    if (queries->memory) {
        device->vkFreeMemory(device->handle, queries->memory, NULL);
    }
    thread_own_allocations_end();
    memory_unmap(queries, sizeof *queries);
    device->queries = NULL;
}

bool vulkan_queries_are_readable(const struct vulkan_device *device)
{
    uintptr_t page = (uintptr_t)device->queries->results & ~((uintptr_t)getpagesize() - 1);
    unsigned char is_resident;
    return page == 0 || mincore((void *)page, 1, &is_resident) == 0;
}

/* Vulkan promises a coherent type for every buffer, and lists the plainest first. */
static uint32_t choose_memory_type(const struct vulkan_device *device, uint32_t allowed)
{
    const VkMemoryPropertyFlags needed =
        VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    const VkMemoryPropertyFlags choices[] = {needed | VK_MEMORY_PROPERTY_HOST_CACHED_BIT, needed};
    for (size_t i = 0; i < COUNT_OF(choices); i++) {
        for (uint32_t type = 0; type < device->memory.memoryTypeCount; type++) {
            if ((allowed >> type & 1) &&
                (device->memory.memoryTypes[type].propertyFlags & choices[i]) == choices[i]) {
                return type;
            }
        }
    }
    return VK_MAX_MEMORY_TYPES;
}

static bool map_results(const struct vulkan_device *device, struct vulkan_queries *queries)
{
    const VkBufferCreateInfo info = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                     .size = MAX_BLOCKS * BLOCK_BYTES,
                                     .usage = VK_BUFFER_USAGE_TRANSFER_DST_BIT};
    VkBuffer buffer;
    if (device->vkCreateBuffer(device->handle, &info, NULL, &buffer) != VK_SUCCESS) {
        return false;
    }
    queries->buffer = buffer;
    VkMemoryRequirements needs;
    device->vkGetBufferMemoryRequirements(device->handle, buffer, &needs);
    const VkMemoryAllocateInfo request = {
        .sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
        .allocationSize = needs.size,
        .memoryTypeIndex = choose_memory_type(device, needs.memoryTypeBits),
    };
    VkDeviceMemory memory;
    if (request.memoryTypeIndex == VK_MAX_MEMORY_TYPES ||
        device->vkAllocateMemory(device->handle, &request, NULL, &memory) != VK_SUCCESS) {
        return false;
    }
    queries->memory = memory;
    void *mapped;
    if (device->vkBindBufferMemory(device->handle, buffer, memory, 0) != VK_SUCCESS ||
        device->vkMapMemory(device->handle, memory, 0, VK_WHOLE_SIZE, 0, &mapped) != VK_SUCCESS) {
        return false;
    }
    queries->results = mapped;
    return true;
}

COLD static struct vulkan_block *make_block(const struct vulkan_device *device,
                                            struct vulkan_queries *queries)
{
    if (queries->block_count == MAX_BLOCKS) {
        static struct warning warning;
        warning_repeat_loss(&warning, 1, "vulkan-times", INCOMPLETE_GPU_TIMES,
                            "past the cap of %d query pools on a device, commands are not timed",
                            MAX_BLOCKS);
        return NULL;
    }
    const VkQueryPoolCreateInfo info = {.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                        .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                        .queryCount = VULKAN_BLOCK_QUERIES};
    struct vulkan_block *block = &queries->blocks[queries->block_count];
    if (queries->has_failed || (!queries->results && !map_results(device, queries)) ||
        device->vkCreateQueryPool(device->handle, &info, NULL, &block->pool) != VK_SUCCESS) {
        queries->has_failed = true;
        warning_add_loss("vulkan-times", INCOMPLETE_GPU_TIMES,
                         "the driver refused a query pool or its memory: commands are not timed");
        return NULL;
    }
    block->results = &queries->results[queries->block_count++ * VULKAN_BLOCK_QUERIES];
    return block;
}

static struct vulkan_block *take_block(const struct vulkan_device *device)
{
    struct vulkan_queries *queries = device->queries;
    if (!lock_take_interruptible(&queries->lock, LOCK_API_DEVICES)) {
        return NULL;
    }
    struct vulkan_block *block = queries->first_free;
    if (block) {
        queries->first_free = block->next;
    } else {
        block = make_block(device, queries);
    }
    lock_release(&queries->lock);
    return block;
}

void vulkan_queries_give_back(struct vulkan_device *device, struct vulkan_block *blocks)
{
    struct vulkan_queries *queries = device->queries;
    if (!lock_take_interruptible(&queries->lock, LOCK_API_DEVICES)) {
        return;
    }
    while (blocks) {
        struct vulkan_block *block = blocks;
        ASSERT(!block->reader);
        blocks = block->next;
        block->next = queries->first_free;
        queries->first_free = block;
    }
    lock_release(&queries->lock);
}

/* A start is written at the bottom of the pipe too. At the top it would come while earlier commands
 * still ran, and their time would count twice. */
struct vulkan_mark vulkan_queries_mark(struct vulkan_device *device, VkCommandBuffer commands,
                                       struct vulkan_block **blocks, bool is_simultaneous)
{
    struct vulkan_mark mark = {0};
    thread_own_allocations_begin();
    struct vulkan_block *block = *blocks;
    if ((!block || block->used == VULKAN_BLOCK_QUERIES) && (block = take_block(device))) {
        *block = (struct vulkan_block){block->pool, block->results, *blocks,
                                       .is_simultaneous = is_simultaneous};
        *blocks = block;
        device->vkCmdResetQueryPool(commands, block->pool, 0, VULKAN_BLOCK_QUERIES);
    }
    if (block) {
        mark = (struct vulkan_mark){block, block->used++};
        device->vkCmdWriteTimestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, block->pool,
                                    mark.index);
    }
    thread_own_allocations_end();
    return mark;
}

/* The barrier shows the results to the host, and orders the copy before that of the next execution.
 */
void vulkan_queries_copy(struct vulkan_device *device, VkCommandBuffer commands,
                         struct vulkan_block *blocks)
{
    if (!blocks || blocks->copied == blocks->used) {
        return;
    }
    const struct vulkan_queries *queries = device->queries;
    thread_own_allocations_begin();
    for (struct vulkan_block *block = blocks; block && block->copied < block->used;
         block = block->next) {
        VkDeviceSize offset =
            (VkDeviceSize)(&block->results[block->copied] - queries->results) * sizeof(uint64_t);
        device->vkCmdCopyQueryPoolResults(
            commands, block->pool, block->copied, block->used - block->copied, queries->buffer,
            offset, sizeof(uint64_t), VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT);
        block->copied = block->used;
    }
    const VkBufferMemoryBarrier barrier = {
        .sType = VK_STRUCTURE_TYPE_BUFFER_MEMORY_BARRIER,
        .srcAccessMask = VK_ACCESS_TRANSFER_WRITE_BIT,
        .dstAccessMask = VK_ACCESS_HOST_READ_BIT | VK_ACCESS_TRANSFER_WRITE_BIT,
        .srcQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
        .dstQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
        .buffer = queries->buffer,
        .size = VK_WHOLE_SIZE,
    };
    device->vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TRANSFER_BIT,
                                 VK_PIPELINE_STAGE_HOST_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT, 0, 0,
                                 NULL, 1, &barrier, 0, NULL);
    thread_own_allocations_end();
}
