#include "collectors/cuda/cupti/cuda_functions.h"

#include "report/core/declaration.h"
#include "shim/record/names.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#define FUNCTION_NAME_BYTES 128

struct function {
    _Atomic name_id name;
    uint8_t role;
};

static struct function functions[2][CUDA_MAX_CALLBACK_ID];

/* Patterns for what follows "cu" or "cuda". The first that matches holds. */
static const struct {
    const char *pattern;
    enum cuda_role role;
} roles[] = {
    {"LaunchHostFunc*", CUDA_ROLE_STREAM_WAIT},
    {"StreamAddCallback", CUDA_ROLE_STREAM_WAIT},
    {"StreamWait*", CUDA_ROLE_STREAM_WAIT},
    {"WaitExternalSemaphores*", CUDA_ROLE_STREAM_WAIT},
    {"Launch*", CUDA_ROLE_LAUNCH},
    {"GraphLaunch", CUDA_ROLE_LAUNCH},
    {"Memcpy*", CUDA_ROLE_TRANSFER},
    {"Memset*", CUDA_ROLE_TRANSFER},
    {"M*llocManaged", CUDA_ROLE_ALLOCATE_MANAGED},
    {"Malloc*", CUDA_ROLE_ALLOCATE},
    {"MemAlloc*", CUDA_ROLE_ALLOCATE},
    {"HostAlloc", CUDA_ROLE_ALLOCATE},
    {"MemHostAlloc", CUDA_ROLE_ALLOCATE},
    {"*HostRegister", CUDA_ROLE_ALLOCATE},
    {"*Array*Create", CUDA_ROLE_ALLOCATE},
    {"MemCreate", CUDA_ROLE_ALLOCATE},
    {"MemMap", CUDA_ROLE_ALLOCATE},
    {"Free*", CUDA_ROLE_FREE},
    {"MemFree*", CUDA_ROLE_FREE},
    {"*HostUnregister", CUDA_ROLE_FREE},
    {"*ArrayDestroy", CUDA_ROLE_FREE},
    {"MemRelease", CUDA_ROLE_FREE},
    {"MemUnmap", CUDA_ROLE_FREE},
    {"*Synchronize", CUDA_ROLE_WAIT},
    {"ModuleLoad*", CUDA_ROLE_LOAD},
    {"LibraryLoad*", CUDA_ROLE_LOAD},
    {"FuncLoad", CUDA_ROLE_LOAD},
    {"LinkAdd*", CUDA_ROLE_LOAD},
    {"LinkComplete", CUDA_ROLE_LOAD},
    {"DeviceReset", CUDA_ROLE_DESTROY},
    {"DevicePrimaryCtxReset", CUDA_ROLE_DESTROY},
    {"CtxDestroy", CUDA_ROLE_DESTROY},
    {"GetDevice", CUDA_ROLE_IGNORED},
    {"GetLastError", CUDA_ROLE_IGNORED},
    {"PeekAtLastError", CUDA_ROLE_IGNORED},
    {"P*CallConfiguration", CUDA_ROLE_IGNORED},
    {"GetError*", CUDA_ROLE_IGNORED},
    {"CreateChannelDesc", CUDA_ROLE_IGNORED},
    {"Register*", CUDA_ROLE_IGNORED},
    {"UnregisterFatBinary", CUDA_ROLE_IGNORED},
    {"InitModule", CUDA_ROLE_IGNORED},
    {"CtxGetCurrent", CUDA_ROLE_IGNORED},
    {"KernelGetAttribute", CUDA_ROLE_IGNORED},
    {"DevicePrimaryCtxGetState", CUDA_ROLE_IGNORED},
};

static struct function *function_of(CUpti_CallbackDomain domain, CUpti_CallbackId id)
{
    return &functions[domain == CUPTI_CB_DOMAIN_RUNTIME_API][id < CUDA_MAX_CALLBACK_ID ? id : 0];
}

/* "__cudaLaunchKernel_ptsz_v13000" gives "cudaLaunchKernel". */
static bool source_name(CUpti_CallbackDomain domain, CUpti_CallbackId id,
                        char name[FUNCTION_NAME_BYTES])
{
    const char *full = NULL;
    if (cuda_library.cuptiGetCallbackName(domain, id, &full) != CUPTI_SUCCESS || !full) {
        return false;
    }
    full += strspn(full, "_");
    snprintf(name, FUNCTION_NAME_BYTES, "%.*s", (int)strcspn(full, "_"), full);
    return strncmp(name, "cu", strlen("cu")) == 0;
}

static enum cuda_role role_of(const char *name)
{
    const char *rest = name + strlen(strncmp(name, "cuda", strlen("cuda")) == 0 ? "cuda" : "cu");
    for (size_t i = 0; i < COUNT_OF(roles); i++) {
        if (fnmatch(roles[i].pattern, rest, 0) == 0) {
            return roles[i].role;
        }
    }
    return CUDA_ROLE_PLAIN;
}

static void learn_domain(CUpti_CallbackDomain domain)
{
    for (CUpti_CallbackId id = 1; id < CUDA_MAX_CALLBACK_ID; id++) {
        char name[FUNCTION_NAME_BYTES];
        if (source_name(domain, id, name)) {
            function_of(domain, id)->role = (uint8_t)role_of(name);
        }
    }
}

void cuda_functions_learn(void)
{
    learn_domain(CUPTI_CB_DOMAIN_DRIVER_API);
    learn_domain(CUPTI_CB_DOMAIN_RUNTIME_API);
}

enum cuda_role cuda_function_role(CUpti_CallbackDomain domain, CUpti_CallbackId id)
{
    return function_of(domain, id)->role;
}

name_id cuda_function_name(CUpti_CallbackDomain domain, CUpti_CallbackId id)
{
    struct function *function = function_of(domain, id);
    if (UNLIKELY(function->name == NAME_NONE)) {
        char name[FUNCTION_NAME_BYTES];
        bool known = id < CUDA_MAX_CALLBACK_ID && source_name(domain, id, name);
        function->name = names_string(NULL, known ? name : "(unknown)");
    }
    return function->name;
}
