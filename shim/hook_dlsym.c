#include "shim/hook_dlsym.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stddef.h>

// The version under which dlsym first appeared, which every later glibc still offers.
#if defined(__x86_64__)
#define DLSYM_VERSION "GLIBC_2.2.5"
#else
#define DLSYM_VERSION "GLIBC_2.17"
#endif

typedef void *dlsym_function(void *handle, const char *name);

void *hook_real_dlsym(void *handle, const char *name)
{
    static _Atomic(dlsym_function *) cached;
    dlsym_function *real = atomic_load_explicit(&cached, memory_order_relaxed);
    if (real == NULL) {
        real = (dlsym_function *)dlvsym(RTLD_NEXT, "dlsym", DLSYM_VERSION);
        atomic_store_explicit(&cached, real, memory_order_relaxed);
    }
    return real(handle, name);
}
