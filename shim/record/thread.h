/* Each thread's buffer: its rows, and each collector's private state. A buffer passes to a new
 * thread once its own has ended, so their number follows the most threads alive at one time. A
 * forked child starts with none. Every function keeps errno. */
#pragma once

#include "shim/base/lock.h"
#include "shim/base/lookup.h"

#include <sys/types.h>

#define THREAD_MAX_SLOTS 32

/* Where a thread was started. All zeros if that was not seen. */
struct thread_origin {
    uint32_t starter; /* that thread's serial */
    uint32_t stack;   /* a name_id; NAME_NONE if it has no frame of the program's */
};

struct thread {
    uint32_t ready_in; /* the generation, once thread_current has nothing left to do */
    bool busy;
    void *slots[THREAD_MAX_SLOTS];
    struct lookup rows;
    pid_t tid;
    uint32_t serial; /* counts the process's threads from 1, in the order that they were seen */
    uint32_t born_in;
    _Atomic bool ended; /* its destructors have run; it may still free memory */
    _Atomic(struct thread *) older;
    struct thread *next_ended; /* while it waits to be reused */

    /* For finding whom a pool thread works for. Other threads read these. */
    _Atomic uintptr_t handle; /* its pthread_t */
    struct thread_origin origin;
    _Atomic bool runs_program; /* its routine, or a frame of its last stack, is no library's */
    _Atomic uintptr_t last_in_library; /* the innermost such address in that stack, or 0 */
};

#define THREAD_FAST_STATE_BYTES 64

struct thread_locals {
    /* The heap collector's struct heap_fast_state, which malloc and free read first. It starts as
     * `thread_slow_path_state`, whose zeros send every call to the slow path, and the shim puts
     * that back when the thread's circumstances change. */
    void *heap_fast_state;
    struct thread *self;
    unsigned own_allocations;
};

extern INTERNAL _Thread_local struct thread_locals thread_locals;
extern INTERNAL int64_t thread_slow_path_state[THREAD_FAST_STATE_BYTES / sizeof(int64_t)];

COLD struct thread *thread_attach(void);

/* For assertions. Only a buffer's own thread writes its rows and slots, until it is gone; then the
 * thread that takes the buffer over runs `thread_end`, under the lock of the buffers. */
static inline bool thread_is_mine(const struct thread *thread)
{
    return thread == thread_locals.self || (lock_ranks_held & 1U << LOCK_THREADS) ||
           thread->born_in != generation_now();
}

/* For assertions. A hook may be running inside malloc or a signal handler, so it allocates nothing
 * between thread_enter and thread_leave, or under any lock but those for calling the host's
 * libraries. */
static inline bool thread_may_allocate(void)
{
    bool is_in_hook =
        (thread_locals.self && thread_locals.self->busy) || lock_ranks_held >> LOCK_LIFE != 0;
    return !is_in_hook || signals_may_be_in_handler();
}

/* This thread's buffer, or NULL when nothing is being recorded. It notices a fork, so a hook calls
 * this or thread_enter before it touches any pointer into the recording. */
static inline struct thread *thread_current(void)
{
    struct thread *thread = thread_locals.self;
    return LIKELY(thread && thread->ready_in == generation_now()) ? thread : thread_attach();
}

static inline void thread_mark_busy(struct thread *thread)
{
    thread->busy = true;
    atomic_signal_fence(memory_order_seq_cst);
}

/* This thread's buffer again, for use until thread_leave; NULL also if a signal handler has
 * interrupted such a use. Leave before calling the host's code or the hooked function, which may
 * come back in. */
static inline struct thread *thread_enter(void)
{
    struct thread *thread = thread_current();
    if (UNLIKELY(!thread || thread->busy)) {
        return NULL;
    }
    thread_mark_busy(thread);
    return thread;
}

static inline void thread_leave(struct thread *thread)
{
    atomic_signal_fence(memory_order_seq_cst);
    thread->busy = false;
}

/* A collector's state in each buffer: `static struct thread_slot slot = {sizeof(struct mine)};` */
struct thread_slot {
    size_t bytes;
    _Atomic unsigned index; /* thread.c's; slots[0] is always NULL */
};

COLD void *thread_open_slot(struct thread *thread, struct thread_slot *slot);

/* The state if this buffer has one, else NULL. */
static inline void *thread_peek(const struct thread *thread, const struct thread_slot *slot)
{
    return thread->slots[atomic_load_explicit(&slot->index, memory_order_relaxed)];
}

/* The state, zeroed at first, or NULL without memory. The buffer's next thread finds it as it was
 * left, so clear what belongs to one thread in the collector's `thread_end`. */
static inline void *thread_state(struct thread *thread, struct thread_slot *slot)
{
    ASSERT(thread_is_mine(thread));
    void *state = thread_peek(thread, slot);
    return LIKELY(state) ? state : thread_open_slot(thread, slot);
}

/* Between these, what this thread allocates or maps is for perfshim, and is left out of the
 * figures, as is the later freeing of it. They nest. */
static inline void thread_own_allocations_begin(void)
{
    thread_locals.own_allocations++;
    thread_locals.heap_fast_state = thread_slow_path_state;
    atomic_signal_fence(memory_order_seq_cst);
}

static inline void thread_own_allocations_end(void)
{
    atomic_signal_fence(memory_order_seq_cst);
    thread_locals.own_allocations--;
}

/* Every buffer, ended ones too, by way of `older`. Safe to walk from any thread. */
struct thread *thread_newest(void);

/* True if no other thread can be writing to the recording. */
bool thread_is_alone(void);

/* For the life cycle. The first returns the buffer that this thread had before a fork, or NULL. */
struct thread *thread_begin_recording(void);
void thread_watch_ends(void);
