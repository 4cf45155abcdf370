/* Allocations, and what a copy needs to know of buffers and images. */
#pragma once

#include "collectors/vulkan/devices.h"

enum vulkan_side {
    VULKAN_SIDE_UNKNOWN, /* a sparse buffer */
    VULKAN_SIDE_HOST,
    VULKAN_SIDE_STAGING, /* only for copies, in memory that is both the device's and the host's */
    VULKAN_SIDE_DEVICE,
};

struct vulkan_buffer {
    struct vulkan_object object;
    uint64_t bytes;
    bool is_only_copied;
    enum vulkan_side side;
};

struct vulkan_image {
    struct vulkan_object object;
    VkFormat format;
    uint32_t layers;
};

void vulkan_on_allocate(struct vulkan_call *call);
void vulkan_on_free(struct vulkan_call *call);
void vulkan_on_create_buffer(struct vulkan_call *call);
void vulkan_on_destroy_buffer(struct vulkan_call *call);
void vulkan_on_bind_buffer(struct vulkan_call *call);
void vulkan_on_bind_buffers(struct vulkan_call *call);
void vulkan_on_create_image(struct vulkan_call *call);
void vulkan_on_destroy_image(struct vulkan_call *call);
