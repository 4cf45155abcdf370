/* Instances, devices and queues. The tables are by hardware: every VkDevice that a process makes
 * of one physical device shares a gpu_device, and its queues. */
#pragma once

#include "collectors/vulkan/call.h"
#include "collectors/vulkan/device_clock.h"
#include "collectors/vulkan/objects.h"

#define VULKAN_MAX_FAMILIES 16
#define VULKAN_MAX_LABEL_DEPTH 16

// clang-format off
#define VULKAN_OWN_FUNCTIONS(X) \
    X(vkAllocateMemory) X(vkBindBufferMemory) X(vkCmdCopyQueryPoolResults) \
    X(vkCmdPipelineBarrier) X(vkCmdResetQueryPool) X(vkCmdWriteTimestamp) X(vkCreateBuffer) \
    X(vkCreateQueryPool) X(vkDestroyBuffer) X(vkDestroyQueryPool) X(vkFreeMemory) \
    X(vkGetBufferMemoryRequirements) X(vkMapMemory)
#define VULKAN_DECLARE_FUNCTION(name) PFN_##name name;
// clang-format on

struct vulkan_device {
    struct vulkan_object object;
    VkDevice handle;
    struct vulkan_hardware *hardware;
    struct gpu_device *gpu;
    VkPhysicalDeviceMemoryProperties memory;
    /* The rest is for `vulkan-times`. */
    struct vulkan_family {
        uint32_t timestamp_bits; /* 0 if its work cannot be timed */
        uint32_t queue_count;    /* that the program asked for */
    } families[VULKAN_MAX_FAMILIES];
    double tick_ns;
    _Atomic bool is_lost;
    struct vulkan_queries *queries; /* NULL if nothing can be timed */
    VULKAN_OWN_FUNCTIONS(VULKAN_DECLARE_FUNCTION)
    PFN_vkGetCalibratedTimestampsEXT calibrate; /* or NULL */
};

/* The open debug labels, outermost first. `depth` may be past the end of `names`. */
struct vulkan_labels {
    size_t depth;
    name_id names[VULKAN_MAX_LABEL_DEPTH];
};

struct vulkan_queue {
    struct vulkan_object object;
    struct gpu_queue *gpu;
    int64_t number;
    struct vulkan_labels own_labels;
    struct vulkan_labels buffer_labels; /* one may begin and end in different command buffers */
    int64_t calibrated_at;
    /* These are under the lock of pending.c. */
    struct vulkan_clock clock;
    struct vulkan_submission *oldest;
    struct vulkan_submission *newest;
    struct vulkan_queue *next_pending;
};

/* The device or queue in a call's first argument, or NULL. */
static inline struct vulkan_device *vulkan_device_of(const struct vulkan_call *call)
{
    return vulkan_object_find(VULKAN_DEVICE, NULL, vulkan_word(call, 0));
}

static inline struct vulkan_queue *vulkan_queue_of(const struct vulkan_call *call)
{
    return vulkan_object_find(VULKAN_QUEUE, NULL, vulkan_word(call, 0));
}

/* The record of `handle`, which belongs to the device in a call's first argument, or NULL. */
static inline void *vulkan_child_find(const struct vulkan_call *call, enum vulkan_kind kind,
                                      uint64_t handle)
{
    const struct vulkan_device *device = vulkan_device_of(call);
    return device ? vulkan_object_find(kind, device, handle) : NULL;
}

static inline void *vulkan_child_add(const struct vulkan_call *call, enum vulkan_kind kind,
                                     uint64_t handle, size_t bytes)
{
    struct vulkan_device *device = vulkan_device_of(call);
    return device ? vulkan_object_add(kind, device, handle, bytes) : NULL;
}

void vulkan_on_create_instance(struct vulkan_call *call);
void vulkan_on_destroy_instance(struct vulkan_call *call);
void vulkan_on_create_device(struct vulkan_call *call);
void vulkan_on_destroy_device(struct vulkan_call *call);
void vulkan_on_get_queue(struct vulkan_call *call);
void vulkan_on_get_queue2(struct vulkan_call *call);
