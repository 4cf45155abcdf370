/* A lock for cold paths that can never hang the host.
 *
 * A lock that was held at a fork is free in the child, so what it guards may be half changed there:
 * publish last, or rebuild in `after_fork`. */
#pragma once

#include "shim/generation.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* All zeros is free. */
struct lock {
    _Atomic uint64_t holder;
    _Atomic bool stuck;
};

#define LOCK_GENERATION_SHIFT 48

/* For the inline functions only. */
bool lock_wait(struct lock *lock);

static inline uint64_t lock_this_holder(void)
{
    return (uint64_t)generation_now() << LOCK_GENERATION_SHIFT |
           (uintptr_t)__builtin_thread_pointer();
}

/* False, without the lock, if this thread holds it already (a signal handler has come back in), or
 * if its holder has not let go for seconds (a handler left by longjmp). Keeps errno, and is not a
 * cancellation point. */
__attribute__((warn_unused_result)) static inline bool lock_take(struct lock *lock)
{
    uint64_t nobody = 0;
    return LIKELY(atomic_compare_exchange_strong(&lock->holder, &nobody, lock_this_holder())) ||
           lock_wait(lock);
}

/* The same, but false at once if anyone holds it. */
__attribute__((warn_unused_result)) bool lock_try(struct lock *lock);

static inline void lock_release(struct lock *lock)
{
    atomic_store_explicit(&lock->stuck, false, memory_order_relaxed);
    atomic_store_explicit(&lock->holder, 0, memory_order_release);
}
