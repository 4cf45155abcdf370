/* What each command buffer holds. Nothing is counted until it is submitted. */
#pragma once

#include "collectors/vulkan/queries.h"

#define VULKAN_RECENT_ENTRIES 64

enum vulkan_entry_kind {
    VULKAN_DISPATCH,
    VULKAN_TRANSFER,
    VULKAN_PASS,
    VULKAN_PASS_END, /* only its timestamp: a suspended pass ends in another command buffer */
    VULKAN_LABEL,
    VULKAN_LABEL_END,
};

/* A command, or `count` equal ones that have no timestamps and no label between them. */
struct vulkan_entry {
    enum vulkan_entry_kind kind;
    enum gpu_direction direction;
    const struct vulkan_kernel *kernel; /* or NULL */
    uint32_t grid[3];                   /* zeros if it is not known */
    name_id label;
    int64_t bytes;
    int64_t count;
    struct vulkan_mark start;
    struct vulkan_mark end;
};

struct vulkan_command_buffer {
    struct vulkan_object object;
    VkCommandBuffer handle;
    const struct vulkan_kernel *pipeline; /* the one bound for compute */
    bool is_secondary;
    bool is_timed;
    bool is_simultaneous;
    bool is_in_pass;   /* or between the parts of a suspended one */
    bool will_suspend; /* the open part of a pass is not its last */
    struct vulkan_block *blocks;
    struct vulkan_entry *entries;
    size_t count;
    size_t capacity;
    size_t first_mergeable;
    struct vulkan_command_pool *pool;
    struct vulkan_command_buffer *next_in_pool;
    struct vulkan_command_buffer **link_in_pool;
    uint32_t recent[VULKAN_RECENT_ENTRIES]; /* indices by hash, which may be stale */
};

/* The one in a call's first argument, or NULL. */
static inline struct vulkan_command_buffer *vulkan_command_buffer_of(const struct vulkan_call *call)
{
    return vulkan_object_find(VULKAN_COMMAND_BUFFER, NULL, vulkan_word(call, 0));
}

void vulkan_command_buffer_add(struct vulkan_command_buffer *buffer,
                               const struct vulkan_entry *entry);

/* Records a timestamp, if one is wanted and is allowed here. */
static inline struct vulkan_mark vulkan_command_buffer_mark(struct vulkan_command_buffer *buffer)
{
    return buffer->is_timed && !buffer->is_in_pass
               ? vulkan_queries_mark(buffer->object.device, buffer->handle, &buffer->blocks,
                                     buffer->is_simultaneous)
               : (struct vulkan_mark){0};
}

/* Forwards a command between two timestamps, and adds its entry. `buffer` may be NULL. */
void vulkan_command_buffer_forward(struct vulkan_command_buffer *buffer, struct vulkan_call *call,
                                   struct vulkan_entry *entry);

/* Leaves its pool's list as it is. */
void vulkan_command_buffer_remove(struct vulkan_command_buffer *buffer);

void vulkan_on_create_pool(struct vulkan_call *call);
void vulkan_on_reset_pool(struct vulkan_call *call);
void vulkan_on_destroy_pool(struct vulkan_call *call);
void vulkan_on_allocate_commands(struct vulkan_call *call);
void vulkan_on_free_commands(struct vulkan_call *call);
void vulkan_on_reset_commands(struct vulkan_call *call);
void vulkan_on_begin_commands(struct vulkan_call *call);
void vulkan_on_end_commands(struct vulkan_call *call);
