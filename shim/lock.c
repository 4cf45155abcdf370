#include "shim/lock.h"

#include "shim/generation.h"

#include <errno.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define SPINS 256
#define NAP_NS 50000
/* Counted in naps, not by the clock, so that a process that was stopped does not give up. */
#define MAX_NAPS 40000
#define GENERATION_SHIFT 48

static _Thread_local char thread_marker;

static uint64_t this_holder(void)
{
    return (uint64_t)generation_now() << GENERATION_SHIFT | (uintptr_t)&thread_marker;
}

bool lock_try(struct lock *lock)
{
    uint64_t self = this_holder();
    uint64_t holder = atomic_load_explicit(&lock->holder, memory_order_relaxed);
    bool is_free = holder == 0 || holder >> GENERATION_SHIFT != self >> GENERATION_SHIFT;
    return is_free && atomic_compare_exchange_strong(&lock->holder, &holder, self);
}

static void nap(void)
{
    int saved_errno = errno;
    syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = NAP_NS}, NULL);
    errno = saved_errno;
}

bool lock_take(struct lock *lock)
{
    uint64_t waited_for = 0;
    for (unsigned attempt = 0; !lock_try(lock); attempt++) {
        uint64_t holder = atomic_load_explicit(&lock->holder, memory_order_relaxed);
        if (holder == this_holder() || atomic_load_explicit(&lock->stuck, memory_order_relaxed)) {
            return false;
        }
        if (attempt < SPINS) {
            continue;
        }
        if (holder != waited_for) {
            waited_for = holder;
            attempt = SPINS;
        } else if (attempt > SPINS + MAX_NAPS) {
            atomic_store(&lock->stuck, true);
        }
        nap();
    }
    atomic_store_explicit(&lock->stuck, false, memory_order_relaxed);
    return true;
}

void lock_release(struct lock *lock)
{
    atomic_store_explicit(&lock->holder, 0, memory_order_release);
}
