#include "shim/hooks/hook_return.h"

#if defined(__x86_64__)
#include <cpuid.h>
#endif

/* The x87, SSE, AVX and AVX-512 parts of what XSAVE can save. No argument is in any other. */
#define VECTOR_STATE 0xe7

_Atomic uintptr_t hook_return_sites[HOOK_RETURN_COUNT];

struct hook_passage_handlers hook_passage_handlers;

/* For the assembly. 0 if the processor has only FXSAVE. */
INTERNAL uint32_t hook_vector_state;

/* A virtual machine traps each CPUID, so it waits until it is needed. */
void hook_return_prepare(void)
{
#if defined(__x86_64__)
    static atomic_bool is_prepared;
    if (!is_prepared) {
        unsigned words[4] = {0};
        __cpuid(1, words[0], words[1], words[2], words[3]);
        hook_vector_state = words[2] & bit_OSXSAVE ? VECTOR_STATE : 0;
        is_prepared = true;
    }
#endif
}
