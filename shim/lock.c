#include "shim/lock.h"

#include <errno.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define SPINS 256
#define NAP_NS 50000

/* Counted in naps of about 0.1 ms, not by the clock, so that a process that was stopped does not
 * give up. A holder whose signals are held is only waiting for a processor, or for a debugger. */
#define MAX_NAPS 40000
#define MAX_NAPS_FOR_INTERRUPTIBLE 2000

_Thread_local unsigned lock_interruptible_count;

static _Atomic cell *failures;

void lock_count_failures_in(_Atomic cell *counter)
{
    failures = counter;
}

static bool claim_now(struct lock *lock, uint64_t self)
{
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

static bool give_up(void)
{
    /* A child that has not yet noticed its fork still has its parent's counter. */
    if (failures && generation_now() != 0) {
        atomic_fetch_add(failures, 1);
    }
    return false;
}

/* Once one thread has waited in vain, none waits again until the holder has let go. */
static bool claim_in_time(struct lock *lock, uint64_t self)
{
    uint64_t waited_for = 0;
    for (unsigned attempt = 0; !claim_now(lock, self); attempt++) {
        uint64_t holder = atomic_load_explicit(&lock->holder, memory_order_relaxed);
        if ((holder | LOCK_INTERRUPTIBLE) == (self | LOCK_INTERRUPTIBLE) ||
            atomic_load_explicit(&lock->stuck, memory_order_relaxed)) {
            return give_up();
        }
        if (attempt < SPINS) {
            continue;
        }
        unsigned max_naps = holder & LOCK_INTERRUPTIBLE ? MAX_NAPS_FOR_INTERRUPTIBLE : MAX_NAPS;
        if (holder != waited_for) {
            waited_for = holder;
            attempt = SPINS;
        } else if (attempt > SPINS + max_naps) {
            atomic_store(&lock->stuck, true);
        }
        nap();
    }
    return true;
}

static bool claim(struct lock *lock, uint64_t self, bool may_wait)
{
    return may_wait ? claim_in_time(lock, self) : claim_now(lock, self);
}

static bool claim_and_block(struct lock *lock, bool may_wait)
{
    struct signal_hold hold = signals_hold();
    if (!claim(lock, lock_this_holder(), may_wait)) {
        signals_release(hold);
        return false;
    }
    lock->hold = hold;
    return true;
}

bool lock_take(struct lock *lock)
{
    return claim_and_block(lock, true);
}

bool lock_try(struct lock *lock)
{
    return claim_and_block(lock, false);
}

void lock_release_and_unblock(struct lock *lock)
{
    struct signal_hold hold = lock->hold;
    lock->hold.is_outermost = false;
    atomic_store_explicit(&lock->holder, 0, memory_order_release);
    signals_release(hold);
}

bool lock_claim_interruptible(struct lock *lock, bool may_wait)
{
    bool is_taken = claim(lock, lock_this_holder() | LOCK_INTERRUPTIBLE, may_wait);
    lock_interruptible_count -= !is_taken;
    return is_taken;
}
