#include "shim/lock.h"

#include <errno.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define SPINS 256
#define NAP_NS 50000
/* Counted in naps, not by the clock, so that a process that was stopped does not give up. */
#define MAX_NAPS 40000

bool lock_try(struct lock *lock)
{
    uint64_t self = lock_this_holder();
    uint64_t holder = atomic_load_explicit(&lock->holder, memory_order_relaxed);
    bool is_free = holder == 0 || holder >> LOCK_GENERATION_SHIFT != self >> LOCK_GENERATION_SHIFT;
    return is_free && atomic_compare_exchange_strong(&lock->holder, &holder, self);
}

static void nap(void)
{
    int saved_errno = errno;
    syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = NAP_NS}, NULL);
    errno = saved_errno;
}

bool lock_wait(struct lock *lock)
{
    uint64_t waited_for = 0;
    for (unsigned attempt = 0; !lock_try(lock); attempt++) {
        uint64_t holder = atomic_load_explicit(&lock->holder, memory_order_relaxed);
        if (holder == lock_this_holder() ||
            atomic_load_explicit(&lock->stuck, memory_order_relaxed)) {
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
    return true;
}
