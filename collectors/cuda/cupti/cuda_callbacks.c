#include "collectors/cuda/cupti/cuda_callbacks.h"

#include "collectors/cuda/cupti/cuda_call_cache.h"
#include "collectors/cuda/cupti/cuda_devices.h"
#include "collectors/cuda/cupti/cuda_functions.h"
#include "collectors/cuda/cupti/cuda_launches.h"
#include "collectors/cuda/cupti/cuda_poller.h"
#include "collectors/cuda/cupti/cuda_records.h"
#include "shim/record/warnings.h"

#include <errno.h>
#include <stdlib.h>

/* The call that a thread is in. The runtime's calls into the driver count as part of it. */
struct open_call {
    CUpti_CallbackDomain domain; /* CUPTI_CB_DOMAIN_INVALID between calls */
    CUpti_CallbackId id;
    enum cuda_role role;
    uint32_t correlation;
    cuda_call_number number; /* 0 if it is not cached */
    int64_t start;
    bool waits_on_events; /* a stream has been made to wait since the last enqueue */
};

static struct thread_slot call_slot = {.bytes = sizeof(struct open_call)};

static const enum gpu_call_kind kind_of_role[CUDA_ROLES] = {
    [CUDA_ROLE_LAUNCH] = GPU_CALL_LAUNCH,
    [CUDA_ROLE_TRANSFER] = GPU_CALL_TRANSFER,
    [CUDA_ROLE_WAIT] = GPU_CALL_WAIT,
    [CUDA_ROLE_LOAD] = GPU_CALL_COMPILE,
};

static void drain_at_exit(void)
{
    cuda_poller_flush_held(CUDA_FLUSH_DRAIN);
}

static void on_context_created(CUcontext context)
{
    static _Atomic bool seen_one;
    int saved_errno = errno;
    thread_own_allocations_begin();
    uint32_t device = 0;
    if (cuda_library.cuptiGetDeviceId(context, &device) == CUPTI_SUCCESS) {
        cuda_device_mark_used(device);
    }
    if (!atomic_exchange(&seen_one, true)) {
        /* This one runs before any handler that the driver has added since the attachment. */
        (void)atexit(drain_at_exit);
    }
    cuda_poller_start();
    thread_own_allocations_end();
    errno = saved_errno;
}

static void before_context_ends(void)
{
    int saved_errno = errno;
    if (!cuda_is_lent) {
        cuda_library.cuptiActivityFlushAll(0);
    }
    errno = saved_errno;
}

/* CUPTI has shut itself down. */
static void on_fatal_error(const char *message)
{
    cuda_attached_in = 0;
    warning_add_loss("cuda", "gpu_*", "CUDA is profiled only up to a fatal error of CUPTI: %s",
                     message ? message : "(no message)");
    cuda_records_advance_watermark(INT64_MAX);
}

static void cache_enqueue(struct open_call *call, const char *symbol)
{
    struct cuda_cached_call cached;
    gpu_origin_take(&cached.origin, call->start, call->correlation);
    gpu_origin_sample_rare(&cached.origin,
                           call->role == CUDA_ROLE_LAUNCH ? (uintptr_t)symbol : call->id);
    cached.origin.waits_on_events = call->waits_on_events;
    cached.stack = NAME_NONE;
    call->waits_on_events = false;
    call->number = cuda_call_cache_add(call->correlation, &cached);
}

static void cache_allocation(struct open_call *call)
{
    if (!collector_is_on(&cuda_collector)) {
        return;
    }
    struct gpu_memory_origin origin = gpu_memory_origin_here();
    struct cuda_cached_call cached = {{.call_start = CELL_UNKNOWN, .region = origin.region},
                                      origin.stack};
    call->number = cuda_call_cache_add(call->correlation, &cached);
}

/* Only a region needs to know who released a block. */
static void cache_release(struct open_call *call)
{
    region_ticket region = gpu_memory_region_here();
    if (region != 0) {
        struct cuda_cached_call cached = {{.call_start = CELL_UNKNOWN, .region = region},
                                          NAME_NONE};
        call->number = cuda_call_cache_add(call->correlation, &cached);
    }
}

static void enter_call(struct open_call *call, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                       const CUpti_CallbackData *data)
{
    uint32_t correlation = data->correlationId;
    if (domain == CUPTI_CB_DOMAIN_DRIVER_API && call->domain == CUPTI_CB_DOMAIN_RUNTIME_API) {
        if (call->number != 0 && correlation != call->correlation) {
            cuda_call_cache_alias(call->number, correlation);
        }
        return;
    }
    enum cuda_role role = cuda_function_role(domain, id);
    *call =
        (struct open_call){domain, id, role, correlation, 0, clock_now(), call->waits_on_events};
    if (role == CUDA_ROLE_LAUNCH || role == CUDA_ROLE_TRANSFER) {
        cache_enqueue(call, data->symbolName);
    } else if (role == CUDA_ROLE_ALLOCATE) {
        cache_allocation(call);
    } else if (role == CUDA_ROLE_ALLOCATE_MANAGED) {
        cuda_paging_expect();
        cache_allocation(call);
    } else if (role == CUDA_ROLE_FREE) {
        cache_release(call);
    } else if (role == CUDA_ROLE_STREAM_WAIT) {
        call->waits_on_events = true;
    } else if (role == CUDA_ROLE_DESTROY) {
        before_context_ends();
    }
}

static void leave_call(struct open_call *call, CUpti_CallbackDomain domain, CUpti_CallbackId id)
{
    if (domain != call->domain || id != call->id) {
        return;
    }
    int64_t end = clock_now();
    call->domain = CUPTI_CB_DOMAIN_INVALID;
    if (call->number != 0) {
        cuda_call_cache_set_end(call->number, end);
    }
    gpu_call_add_activity(
        &(struct gpu_call){GPU_CUDA, kind_of_role[call->role], .start = call->start, .end = end});
    if (UNLIKELY(cuda_is_lent)) {
        return;
    }
    if (call->role == CUDA_ROLE_LAUNCH) {
        cuda_launches_note_call(domain);
    } else if (UNLIKELY(call->role == CUDA_ROLE_ALLOCATE_MANAGED)) {
        cuda_paging_start();
    }
}

static void on_call(CUpti_CallbackDomain domain, CUpti_CallbackId id,
                    const CUpti_CallbackData *data)
{
    struct thread *thread = thread_current();
    struct open_call *call = thread ? thread_state(thread, &call_slot) : NULL;
    if (!call) {
        return;
    }
    if (data->callbackSite == CUPTI_API_ENTER) {
        enter_call(call, domain, id, data);
    } else {
        leave_call(call, domain, id);
    }
}

void CUPTIAPI cuda_callback(void *context, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                            const void *data)
{
    (void)context;
    if (UNLIKELY(!cuda_is_attached())) {
        return;
    }
    if (LIKELY(domain == CUPTI_CB_DOMAIN_DRIVER_API || domain == CUPTI_CB_DOMAIN_RUNTIME_API)) {
        on_call(domain, id, data);
    } else if (domain == CUPTI_CB_DOMAIN_RESOURCE && id == CUPTI_CBID_RESOURCE_CONTEXT_CREATED) {
        on_context_created(((const CUpti_ResourceData *)data)->context);
    } else if (domain == CUPTI_CB_DOMAIN_STATE && id == CUPTI_CBID_STATE_FATAL_ERROR) {
        on_fatal_error(((const CUpti_StateData *)data)->notification.message);
    }
}

/* A function that CUPTI refuses a callback for is not cached, which counts as a loss later. */
static void enable_functions(CUpti_SubscriberHandle subscriber, CUpti_CallbackDomain domain)
{
    for (CUpti_CallbackId id = 1; id < CUDA_MAX_CALLBACK_ID; id++) {
        if (cuda_function_role(domain, id) >= CUDA_ROLE_LAUNCH) {
            cuda_library.cuptiEnableCallback(1, subscriber, domain, id);
        }
    }
}

void cuda_callbacks_enable(CUpti_SubscriberHandle subscriber)
{
    enable_functions(subscriber, CUPTI_CB_DOMAIN_DRIVER_API);
    enable_functions(subscriber, CUPTI_CB_DOMAIN_RUNTIME_API);
    cuda_library.cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE,
                                     CUPTI_CBID_RESOURCE_CONTEXT_CREATED);
    /* Versions from before this domain refuse it. */
    cuda_library.cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_STATE,
                                     CUPTI_CBID_STATE_FATAL_ERROR);
}
