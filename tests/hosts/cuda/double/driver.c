#include "tests/hosts/cuda/double/machine.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

struct machine machine;
_Thread_local int machine_callback_depth;

static _Atomic uint32_t correlations;

void machine_require(bool holds, const char *rule)
{
    if (!holds) {
        fprintf(stderr, "the CUDA double requires that %s\n", rule);
        abort();
    }
}

uint64_t machine_now(void)
{
    if (machine.clock) {
        return machine.clock();
    }
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static void call_back(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data)
{
    if (machine.callback && machine.callbacks[domain][id]) {
        machine_callback_depth++;
        machine.callback(machine.callback_context, domain, id, data);
        machine_callback_depth--;
    }
}

static void call_back_for(const struct machine_call *call, CUpti_ApiCallbackSite site)
{
    uint64_t scratch = 0;
    call_back(call->domain, call->id,
              &(CUpti_CallbackData){.callbackSite = site,
                                    .correlationData = &scratch,
                                    .correlationId = call->correlation});
}

struct machine_call machine_enter(CUpti_CallbackDomain domain, CUpti_CallbackId id)
{
    struct machine_call call = {domain, id, ++correlations, 0};
    call_back_for(&call, CUPTI_API_ENTER);
    call.start = machine_now();
    return call;
}

static uint32_t thread_id(void)
{
    static _Thread_local pid_t tid;
    tid = tid ? tid : gettid();
    return machine.system_thread_ids ? (uint32_t)tid : 1;
}

void machine_leave(const struct machine_call *call, uint32_t result)
{
    CUpti_ActivityAPI record = {
        .kind = call->domain == CUPTI_CB_DOMAIN_DRIVER_API ? CUPTI_ACTIVITY_KIND_DRIVER
                                                           : CUPTI_ACTIVITY_KIND_RUNTIME,
        .cbid = call->id,
        .start = call->start,
        .end = machine_now(),
        .threadId = thread_id(),
        .correlationId = call->correlation,
        .returnValue = result,
    };
    call_back_for(call, CUPTI_API_EXIT);
    if (!machine.muted[call->domain][call->id]) {
        machine_emit(&record);
    }
}

uint32_t machine_nest(const struct machine_call *outer, CUpti_CallbackId id, bool shares_id)
{
    struct machine_call call = {CUPTI_CB_DOMAIN_DRIVER_API, id,
                                shares_id ? outer->correlation : ++correlations, 0};
    call_back_for(&call, CUPTI_API_ENTER);
    call_back_for(&call, CUPTI_API_EXIT);
    return call.correlation;
}

/* A context is its device's ordinal, plus 1. */
void machine_create_context(uint32_t device)
{
    machine.has_context = true;
    call_back(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CONTEXT_CREATED,
              &(CUpti_ResourceData){.context = (CUcontext)(uintptr_t)(device + 1)});
}

void machine_fail(const char *message)
{
    CUpti_StateData data = {.notification = {CUPTI_ERROR_UNKNOWN, message}};
    call_back(CUPTI_CB_DOMAIN_STATE, CUPTI_CBID_STATE_FATAL_ERROR, &data);
    machine.is_shut_down = true;
    machine.callback = NULL;
}

CUresult cuInit(unsigned flags)
{
    (void)flags;
    if (machine.pid != 0) {
        return machine.pid == getpid() ? CUDA_SUCCESS : CUDA_ERROR_NOT_INITIALIZED;
    }
    machine.pid = getpid();
    const char *path = getenv("CUDA_INJECTION64_PATH");
    void *library = path ? dlopen(path, RTLD_NOW) : NULL;
    int (*inject)(void) = library ? (int (*)(void))dlsym(library, "InitializeInjection") : NULL;
    machine_require(!inject || inject() == 1, "the injection hook returns 1");
    return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *version)
{
    *version = getenv("DOUBLE_OLD_DRIVER") ? 12040 : 13000;
    return CUDA_SUCCESS;
}

static CUresult describe(CUpti_CallbackId id, char *text, int capacity, const char *answer)
{
    machine_require(machine_callback_depth == 0, "the driver is not called from a callback");
    struct machine_call call = machine_enter(CUPTI_CB_DOMAIN_DRIVER_API, id);
    snprintf(text, (size_t)capacity, "%s", answer);
    machine_leave(&call, CUDA_SUCCESS);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count)
{
    *count = MACHINE_DEVICES;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int capacity, CUdevice device)
{
    (void)device;
    return describe(CUPTI_DRIVER_TRACE_CBID_cuDeviceGetName, name, capacity, MACHINE_DEVICE_NAME);
}

CUresult cuDeviceGetPCIBusId(char *id, int capacity, CUdevice device)
{
    return describe(CUPTI_DRIVER_TRACE_CBID_cuDeviceGetPCIBusId, id, capacity,
                    device == 0 ? "0000:3B:00.0" : "0000:1A:00.0");
}
