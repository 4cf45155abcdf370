/* A lock for cold paths that can never hang the host.
 *
 * A lock that was held at a fork is free in the child, so what it guards may be half changed there:
 * publish last, or rebuild in `after_fork`. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* All zeros is free. */
struct lock {
    _Atomic uint64_t holder;
    _Atomic bool stuck;
};

/* False, without the lock, if this thread holds it already (a signal handler has come back in), or
 * if its holder has not let go for seconds (a handler left by longjmp). Keeps errno, and is not a
 * cancellation point. */
__attribute__((warn_unused_result)) bool lock_take(struct lock *lock);

/* The same, but false at once if anyone holds it. */
__attribute__((warn_unused_result)) bool lock_try(struct lock *lock);

void lock_release(struct lock *lock);
