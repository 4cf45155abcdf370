/* The program's waits, which are also the moments at which times are likely to have arrived. */
#include "collectors/vulkan/pending.h"
#include "collectors/vulkan/submissions.h"

static void count_wait(const struct vulkan_call *call, const char *kind, int64_t stream)
{
    if (call->counts) {
        gpu_wait_count(GPU_VULKAN, kind, stream, call->record.end - call->record.start);
    }
}

/* True if times may be read now. */
static bool note_result(const struct vulkan_call *call, struct vulkan_device *device)
{
    if (!device || !device->queries) {
        return false;
    }
    if (call->result == VK_ERROR_DEVICE_LOST) {
        device->is_lost = true;
    }
    return call->result == VK_SUCCESS || device->is_lost;
}

void vulkan_on_wait_for_device(struct vulkan_call *call)
{
    vulkan_call_forward(call);
    count_wait(call, "context", CELL_UNKNOWN);
    struct vulkan_device *device = vulkan_device_of(call);
    if (note_result(call, device)) {
        vulkan_pending_finish(device, NULL);
    }
}

void vulkan_on_wait_for_queue(struct vulkan_call *call)
{
    vulkan_call_forward(call);
    const struct vulkan_queue *queue = vulkan_queue_of(call);
    count_wait(call, "stream", queue ? queue->number : CELL_UNKNOWN);
    if (queue && note_result(call, queue->object.device)) {
        vulkan_pending_finish(queue->object.device, queue);
    }
}

static void poll_after(const struct vulkan_call *call, const uint64_t *handles,
                       const uint64_t *values, size_t count)
{
    struct vulkan_device *device = vulkan_times_collector.selected ? vulkan_device_of(call) : NULL;
    if (note_result(call, device)) {
        vulkan_pending_poll(device, handles, values, call->result == VK_SUCCESS ? count : 0,
                            call->record.end);
    }
}

void vulkan_on_wait_for_fences(struct vulkan_call *call)
{
    vulkan_call_forward(call);
    count_wait(call, "event", CELL_UNKNOWN);
    uint32_t count = vulkan_uint(call, 1);
    bool waited_for_all = vulkan_uint(call, 3) || count == 1;
    poll_after(call, vulkan_pointer(call, 2), NULL, waited_for_all ? count : 0);
}

void vulkan_on_wait_for_semaphores(struct vulkan_call *call)
{
    vulkan_call_forward(call);
    count_wait(call, "event", CELL_UNKNOWN);
    const VkSemaphoreWaitInfo *info = vulkan_pointer(call, 1);
    bool waited_for_all = !(info->flags & VK_SEMAPHORE_WAIT_ANY_BIT) || info->semaphoreCount == 1;
    poll_after(call, (const uint64_t *)info->pSemaphores, info->pValues,
               waited_for_all ? info->semaphoreCount : 0);
}

void vulkan_on_query_fence(struct vulkan_call *call)
{
    vulkan_call_forward(call);
    poll_after(call, &(uint64_t){vulkan_word(call, 1)}, NULL, 1);
}

void vulkan_on_query_semaphore(struct vulkan_call *call)
{
    vulkan_call_forward(call);
    poll_after(call, &(uint64_t){vulkan_word(call, 1)}, vulkan_pointer(call, 2), 1);
}
