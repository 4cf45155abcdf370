#include "shim/record/thread.h"

#include "shim/base/loss.h"
#include "shim/base/memory.h"
#include "shim/base/old_glibc.h"
#include "shim/record/collector.h"
#include "shim/record/state.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

/* Never a generation, so that thread_current keeps taking its slow path. */
#define NOT_READY UINT32_MAX

/* How many ended buffers a new thread tries before it makes one. */
#define MAX_PROBES 8

_Alignas(THREAD_FAST_STATE_BYTES) int64_t
    thread_slow_path_state[THREAD_FAST_STATE_BYTES / sizeof(int64_t)];
_Thread_local struct thread_locals thread_locals = {.heap_fast_state = thread_slow_path_state};

static struct lock lock;
static struct lock slots_lock;
static _Atomic(struct thread *) newest;
static struct thread *next_to_probe;
/* Ended threads add themselves to the first list. The holder of `lock` works through the second. */
static _Atomic(struct thread *) newly_ended;
static struct thread *ended_to_probe;
static uint32_t threads_seen;
static _Atomic unsigned slots_used;
static pthread_key_t end_key;
static bool watching_ends;

static bool is_of_this_process(const struct thread *thread)
{
    return thread && thread->born_in == generation_now();
}

static void mark_ended(struct thread *thread)
{
    if (!thread->ended) {
        collectors_thread_end(thread);
        thread->ended = true;
    }
}

static void offer_for_reuse(struct thread *thread)
{
    thread->next_ended = newly_ended;
    while (!atomic_compare_exchange_weak(&newly_ended, &thread->next_ended, thread)) {
    }
}

static void on_thread_end(void *value)
{
    (void)value;
    int saved_errno = errno;
    struct thread *thread = thread_current();
    if (thread) {
        thread_locals.heap_fast_state = thread_slow_path_state;
    }
    if (thread && !thread->ended) {
        mark_ended(thread);
        offer_for_reuse(thread);
    }
    errno = saved_errno;
}

/* A thread frees memory after its last destructor, so only the kernel can say that it is gone. */
static bool is_gone(const struct thread *thread)
{
    return syscall(SYS_tgkill, state_pid(), thread->tid, 0) != 0 && errno == ESRCH;
}

/* A buffer whose thread is gone, or NULL. Each call also probes one buffer that is not marked as
 * ended: a thread whose first hook came after its destructors, or that left by a raw system call,
 * never is. */
static struct thread *find_abandoned(void)
{
    if (!ended_to_probe) {
        ended_to_probe = atomic_exchange(&newly_ended, NULL);
    }
    for (unsigned probes = 0; ended_to_probe && probes < MAX_PROBES; probes++) {
        struct thread *thread = ended_to_probe;
        ended_to_probe = thread->next_ended;
        if (is_gone(thread)) {
            return thread;
        }
        offer_for_reuse(thread);
    }
    struct thread *candidate = next_to_probe ? next_to_probe : newest;
    next_to_probe = candidate ? candidate->older : NULL;
    /* In this order, since it may end meanwhile, and is then in one of the lists. */
    return candidate && is_gone(candidate) && !candidate->ended ? candidate : NULL;
}

static struct thread *claim_buffer(void)
{
    if (!lock_take(&lock, LOCK_THREADS)) {
        return NULL;
    }
    struct thread *reused = find_abandoned();
    struct thread *thread = reused ? reused : memory_take(sizeof *thread);
    if (reused) {
        reused->busy = false;
        mark_ended(reused);
    }
    if (thread) {
        thread->ready_in = NOT_READY;
        thread->tid = state_is_vfork_child() ? state_pid() : kernel_thread_id();
        thread->serial = ++threads_seen;
        thread->born_in = generation_now();
        thread->handle = (uintptr_t)pthread_self();
        thread->origin = (struct thread_origin){0};
        thread->runs_program = false;
        thread->last_in_library = 0;
        thread->ended = false;
    }
    if (thread && !reused) {
        thread->older = newest;
        newest = thread;
    }
    lock_release(&lock);
    return thread;
}

/* Tests again with signals blocked, since a handler may have claimed a buffer meanwhile. */
static struct thread *adopt_buffer(void)
{
    struct signal_hold hold = signals_hold();
    if (!is_of_this_process(thread_locals.self)) {
        thread_locals.self = claim_buffer();
    }
    signals_release(hold);
    return thread_locals.self;
}

/* pthread_setspecific calls calloc if the host has many keys. */
static void watch_end_of(struct thread *thread)
{
    if (watching_ends && thread) {
        thread_own_allocations_begin();
        pthread_setspecific(end_key, thread);
        thread_own_allocations_end();
    }
}

struct thread *thread_attach(void)
{
    if (!state_is_recording()) {
        return NULL;
    }
    int saved_errno = errno;
    struct thread *thread = thread_locals.self;
    if (!is_of_this_process(thread)) {
        thread = adopt_buffer();
        watch_end_of(thread);
    }
    if (thread && state_is_tentative()) {
        state_note_work(1);
    } else if (thread) {
        thread->ready_in = thread->born_in;
    }
    errno = saved_errno;
    return thread;
}

void *thread_open_slot(struct thread *thread, struct thread_slot *slot)
{
    struct signal_hold hold = signals_hold();
    if (slot->index == 0 && lock_take(&slots_lock, LOCK_LEAF)) {
        if (slot->index == 0 && slots_used + 1 < THREAD_MAX_SLOTS) {
            slot->index = ++slots_used;
        }
        lock_release(&slots_lock);
    }
    unsigned index = slot->index;
    if (index != 0 && !thread->slots[index]) {
        thread->slots[index] = memory_take(slot->bytes);
    }
    signals_release(hold);
    if (!thread->slots[index]) {
        loss_count(LOSS_NO_ROOM);
    }
    return thread->slots[index];
}

struct thread *thread_newest(void)
{
    return newest;
}

bool thread_is_alone(void)
{
    for (struct thread *thread = newest; thread; thread = thread->older) {
        if (thread != thread_locals.self) {
            return false;
        }
    }
    return true;
}

struct thread *thread_begin_recording(void)
{
    struct thread *inherited = thread_locals.self;
    thread_locals.self = NULL;
    thread_locals.heap_fast_state = thread_slow_path_state;
    newest = NULL;
    next_to_probe = NULL;
    newly_ended = NULL;
    ended_to_probe = NULL;
    threads_seen = 0;
    return inherited;
}

void thread_watch_ends(void)
{
    watching_ends = pthread_key_create(&end_key, on_thread_end) == 0;
    watch_end_of(thread_locals.self);
}
