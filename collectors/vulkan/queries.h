/* The timestamps that `vulkan-times` adds to the program's command buffers.
 *
 * A block is a small query pool, which belongs to one command buffer until that is reset or freed.
 * The buffer itself resets the block, writes to it, and at its end copies it to mapped memory, all
 * outside render passes. So reading a time takes no call: vkGetQueryPoolResults would wait for the
 * whole device on lavapipe, even without VK_QUERY_RESULT_WAIT_BIT. */
#pragma once

#include "collectors/vulkan/devices.h"

#define VULKAN_BLOCK_QUERIES 64

struct vulkan_block {
    VkQueryPool pool;
    volatile uint64_t *results;
    struct vulkan_block *next; /* of the same command buffer, or free */
    uint32_t used;
    uint32_t copied;
    bool is_simultaneous; /* its command buffer may be submitted while it is pending */
    /* These are under the lock of pending.c. */
    struct vulkan_submission *reader; /* waits for the results, or NULL */
    size_t first_item;                /* the reader's items that use it */
    size_t last_item;
    uint64_t claimed; /* a bit for each query that the reader wants */
    bool may_be_running;
    bool is_contended; /* an earlier execution may write the results too */
};

/* One timestamp. All zeros is none. */
struct vulkan_mark {
    struct vulkan_block *block;
    uint32_t index;
};

/* The first sets `device->queries`. The second destroys perfshim's objects on the device. */
void vulkan_queries_open(struct vulkan_device *device);
void vulkan_queries_close(struct vulkan_device *device);

/* False if the driver has unmapped the results, as one may at exit. */
bool vulkan_queries_are_readable(const struct vulkan_device *device);

/* Records a timestamp. `*blocks` are the command buffer's, newest first. */
struct vulkan_mark vulkan_queries_mark(struct vulkan_device *device, VkCommandBuffer commands,
                                       struct vulkan_block **blocks, bool is_simultaneous);

/* Records the copy of the timestamps so far. */
void vulkan_queries_copy(struct vulkan_device *device, VkCommandBuffer commands,
                         struct vulkan_block *blocks);

/* The blocks must have no reader. */
void vulkan_queries_give_back(struct vulkan_device *device, struct vulkan_block *blocks);
