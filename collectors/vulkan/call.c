#include "collectors/vulkan/call.h"

#include "collectors/compilers/apis/api_vulkan.h"
#include "collectors/gpu/gpu_pauses.h"
#include "shim/base/clock.h"
#include "shim/record/names.h"

#include <errno.h>

static void switched(void)
{
    gpu_pauses_add_switch(GPU_VULKAN);
}

struct collector vulkan_collector = {
    "vulkan",
    "Vulkan dispatches, render passes, copies, memory and calls. It changes no command.",
    .on = true,
    .switched = switched,
};
REGISTER(collector, vulkan_collector);

struct collector vulkan_times_collector = {
    "vulkan-times",
    "Device times for Vulkan's work, from added timestamps.",
    .needs = "vulkan",
    .is_in_time_set = true,
};
REGISTER(collector, vulkan_times_collector);

/* Where this thread's call in progress lies on its stack, or 0. A call from deeper down is a
 * wrapper's, a layer's or perfshim's own. Unlike a flag, an address recovers from a longjmp. */
static _Thread_local uintptr_t outer_call;

void vulkan_call_handle(struct hook_call *hooked)
{
    if (UNLIKELY((uintptr_t)hooked < outer_call)) {
        hook_forward(hooked);
        return;
    }
    outer_call = (uintptr_t)hooked;
    struct vulkan_call call;
    call.hooked = hooked;
    call.function = (struct vulkan_function *)hooked->binding->hook->data;
    call.counts = thread_current() && collector_is_on(&vulkan_collector);
    call.errno_place = &errno;
    call.host_errno = *call.errno_place;
    if (call.function->handler) {
        call.function->handler(&call);
    } else {
        vulkan_call_forward(&call);
    }
    *call.errno_place = call.host_errno;
    outer_call = 0;
}

void vulkan_call_unwound(void)
{
    outer_call = 0;
}

bool vulkan_call_attempt(struct vulkan_call *call)
{
    const struct vulkan_function *function = call->function;
    call->record.start = function->is_command ? 0 : clock_now();
    *call->errno_place = call->host_errno;
    if (UNLIKELY(function->is_compiler_api)) {
        api_vulkan_forward(call->hooked);
    } else {
        hook_forward(call->hooked);
    }
    call->host_errno = *call->errno_place;
    call->record.end = function->is_command ? 0 : clock_now();
    call->result = function->returns_result ? (VkResult)call->hooked->result[0] : VK_SUCCESS;
    return call->result >= 0;
}

void vulkan_call_count(struct vulkan_call *call, struct gpu_origin *origin)
{
    struct vulkan_function *function = call->function;
    if (!call->counts) {
        return;
    }
    if (UNLIKELY(function->name == NAME_NONE)) {
        function->name = names_string(NULL, call->hooked->binding->hook->name);
    }
    if (function->is_command) {
        gpu_call_count_untimed(GPU_VULKAN, function->name);
        return;
    }
    call->record.api = GPU_VULKAN;
    call->record.kind = function->kind;
    call->record.function = function->name;
    call->record.failed = call->result < 0;
    gpu_call_record(&call->record, origin);
}

bool vulkan_call_forward(struct vulkan_call *call)
{
    bool succeeded = vulkan_call_attempt(call);
    vulkan_call_count(call, NULL);
    return succeeded;
}
