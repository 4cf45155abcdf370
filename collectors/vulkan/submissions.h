/* The handlers of calls on queues, and of waits. */
#pragma once

#include "collectors/vulkan/call.h"

void vulkan_on_submit(struct vulkan_call *call);
void vulkan_on_submit2(struct vulkan_call *call);
void vulkan_on_begin_queue_label(struct vulkan_call *call);
void vulkan_on_end_queue_label(struct vulkan_call *call);

/* waits.c */
void vulkan_on_wait_for_device(struct vulkan_call *call);
void vulkan_on_wait_for_queue(struct vulkan_call *call);
void vulkan_on_wait_for_fences(struct vulkan_call *call);
void vulkan_on_wait_for_semaphores(struct vulkan_call *call);
void vulkan_on_query_fence(struct vulkan_call *call);
void vulkan_on_query_semaphore(struct vulkan_call *call);
