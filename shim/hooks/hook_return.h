/* A call that comes back through perfshim, with every argument where the caller put it.
 *
 * A frame of ours would have to copy stack arguments, whose size nothing states. So the caller's
 * return address is taken off, and a stub makes the call in its place. Each call site has a stub of
 * its own for good, and hook_return_sites says whose it is. So the way back needs nothing that a
 * longjmp, a fiber or a copied stack could spoil, and the stubs' unwind tables lead any unwinder
 * to the caller. */
#pragma once

#define HOOK_RETURN_BITS 15
#define HOOK_RETURN_COUNT (1 << HOOK_RETURN_BITS)
#define HOOK_RETURN_STUB_BYTES 16

#ifndef __ASSEMBLER__

#include "shim/base/compiler.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define HOOK_RETURN_MAX_PROBES 64

struct hook_binding;

extern INTERNAL char hook_return_stubs[];
extern INTERNAL _Atomic uintptr_t hook_return_sites[HOOK_RETURN_COUNT];

/* Returned in two registers. With no stub, `target` returns straight to the caller. */
struct hook_passage {
    void *target;
    void *stub;
};

/* These run with the host's vector registers live. So they are compiled for general registers
 * only, and reach any other code through hook_keeping_vectors. `place` is the caller's stack
 * pointer, which is the same in both. */
struct hook_passage_handlers {
    struct hook_passage (*enter)(struct hook_binding *binding, uintptr_t place, uintptr_t caller);
    void (*leave)(uintptr_t place, uintptr_t caller);
};

extern INTERNAL struct hook_passage_handlers hook_passage_handlers;

/* Call it before a binding has hook_passage_entry for its entry. */
void hook_return_prepare(void);
void hook_passage_entry(void);

/* Calls `work` with the vector and floating-point registers saved. It takes 3 KiB of stack. */
void hook_keeping_vectors(void (*work)(void *context), void *context);

static inline bool hook_return_is_stub(uintptr_t address)
{
    return address - (uintptr_t)hook_return_stubs <
           (size_t)HOOK_RETURN_COUNT * HOOK_RETURN_STUB_BYTES;
}

/* The host's return address, for one that may be in a stub. */
static inline uintptr_t hook_return_caller(uintptr_t address)
{
    size_t number = (address - (uintptr_t)hook_return_stubs) / HOOK_RETURN_STUB_BYTES;
    return hook_return_is_stub(address) ? hook_return_sites[number] : address;
}

/* The stub that returns to `caller`, or NULL if there is none left. */
static inline void *hook_return_stub_for(uintptr_t caller)
{
    size_t number = caller * 0x9e3779b97f4a7c15ULL >> (64 - HOOK_RETURN_BITS);
    for (int probe = 0; probe < HOOK_RETURN_MAX_PROBES; probe++) {
        _Atomic uintptr_t *site = &hook_return_sites[number];
        uintptr_t owner = atomic_load_explicit(site, memory_order_relaxed);
        if (UNLIKELY(owner == 0) && atomic_compare_exchange_strong(site, &owner, caller)) {
            owner = caller;
        }
        if (LIKELY(owner == caller)) {
            return hook_return_stubs + number * HOOK_RETURN_STUB_BYTES;
        }
        number = (number + 1) % HOOK_RETURN_COUNT;
    }
    return NULL;
}

#endif
