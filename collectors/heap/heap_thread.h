/* The heap collector's state for each thread.
 *
 * malloc's fast path reads only the thread's fast state. That lies in a page which the kernel wipes
 * in a forked child, and a disabled state (all zeros) sends every call off the fast path. So the
 * fast path never asks whether the process has forked, has started, or is counted at all. The
 * pending bytes lie at a fixed offset, in a page that a child inherits, so one pointer reaches
 * both. */
#pragma once

#include "collectors/heap/heap_rows.h"
#include "collectors/heap/heap_sampled.h"
#include "collectors/heap/next_allocator.h"
#include "shim/base/sanitizer.h"
#include "shim/base/signal_safe.h"
#include "shim/record/collector.h"

/* A multiple of every page size. */
#define HEAP_PENDING_OFFSET 65536

struct heap_fast_state {
    _Alignas(THREAD_FAST_STATE_BYTES) int64_t bytes_until_sample; /* of requests */
    int64_t bytes_until_flush;                                    /* of frees */
    /* Masks the index into `tracked_filter`. 0 selects the slot that is always set. */
    uintptr_t filter_mask;
    /* In a disabled state: the thread, if it may take the medium path. */
    struct heap_thread *medium_path;
    /* In a disabled state: the thread's fast state, if it may take the foreign path. */
    struct heap_fast_state *foreign_path;
    struct heap_thread *owner; /* NULL in a disabled state */
};

/* Pending bytes are what a thread has allocated or freed and not yet added to the process's total.
 * They equal ceiling - headroom. */
struct heap_pending {
    int64_t headroom; /* what it may allocate before the next flush */
    int64_t ceiling;
    /* Kept here because a signal handler's fork may wipe the fast state in the middle of a call. */
    struct heap_counts *counts;
};

static inline struct heap_pending *heap_pending_of(struct heap_fast_state *fast)
{
    return (struct heap_pending *)((uintptr_t)fast + HEAP_PENDING_OFFSET);
}

/* Subtracts `size` from the sampling countdown; true if that has run out. The assembly takes two
 * instructions, where compilers spend five. */
static inline bool heap_fast_count_down(struct heap_fast_state *fast, size_t size)
{
#if defined(__x86_64__)
    bool has_run_out;
    __asm__("sub %2, %0" : "+m"(fast->bytes_until_sample), "=@ccle"(has_run_out) : "r"(size));
    return has_run_out;
#else
    /* A signal handler's call in between only moves the next sample. */
    int64_t left = fast->bytes_until_sample - (int64_t)size;
    fast->bytes_until_sample = left;
    return left <= 0;
#endif
}

/* `slot` is heap_size_slot(size). Call heap_fast_take_headroom next, after any sampling. */
static inline void heap_fast_count_allocation(struct heap_fast_state *fast, size_t size,
                                              size_t slot, int64_t usable)
{
    struct heap_counts *counts = heap_pending_of(fast)->counts;
    signal_safe_add(&counts->requested_bytes, (int64_t)size);
    signal_safe_add(&counts->sizes[slot], 1);
    signal_safe_add(&counts->live_bytes, usable);
}

/* This and the next return true if the pending bytes need a flush. */
static inline bool heap_fast_take_headroom(struct heap_fast_state *fast, int64_t usable)
{
    return signal_safe_subtract(&heap_pending_of(fast)->headroom, usable);
}

static inline bool heap_fast_count_free(struct heap_fast_state *fast, int64_t usable)
{
    struct heap_pending *pending = heap_pending_of(fast);
    struct heap_counts *counts = pending->counts;
    signal_safe_add(&counts->frees, 1);
    signal_safe_subtract(&counts->live_bytes, usable);
    signal_safe_add(&pending->headroom, usable);
    return signal_safe_subtract(&fast->bytes_until_flush, usable);
}

/* heap_size_slot, for the fast path only. The compiler's bsr is microcoded on AMD processors; a
 * processor that lacks lzcnt would run it as bsr, so it gets no fast path. */
static inline size_t heap_fast_size_slot(size_t size)
{
#if defined(__x86_64__)
    size_t slot = 2 * size - 1;
    __asm__ volatile("lzcnt %0, %0" : "+r"(slot) : : "cc");
    return slot;
#else
    return heap_size_slot(size);
#endif
}

/* glibc_chunk_usable, for the fast path only. The rotation loads the header and moves its flags to
 * where the multiplication drops them. `volatile` keeps it after the test for the fast path. */
static inline int64_t heap_fast_usable(const void *block)
{
#if defined(__x86_64__)
    uint64_t words;
    __asm__ volatile("rorx $3, %1, %0" : "=r"(words) : "m"(((const size_t *)block)[-1]));
    return (int64_t)(words * sizeof(size_t) - sizeof(size_t));
#else
    return glibc_chunk_usable(glibc_chunk_header(block));
#endif
}

struct heap_thread {
    /* For a thread that is off the fast path. The hooks write to a disabled state too, and the
     * shared one would bounce between processors. */
    struct heap_fast_state disabled_fast;
    struct heap_fast_state *fast; /* in use even while the hooks see a disabled one */
    struct heap_row *row;
    struct thread *thread;
    uint32_t serial; /* of the thread that `row` is for */
    bool may_keep_pending;
    bool has_meter;
    bool cpu_has_fast_path;
    /* 1 during a flush, plus one for each flush that a signal handler has deferred meanwhile. */
    unsigned flushing;
    int64_t deferred_high_bytes; /* the row's most live bytes at those, or unknown */
    int64_t pending_limit;       /* on its pending bytes, positive or negative */
    int64_t share_divisor;       /* the thread count when the limit reached its share, or 0 */
    /* Up to these pending bytes, a new peak needs no full flush. */
    int64_t new_peak_limit;
    int64_t published_blocks;
    int64_t blocks_at_fork;         /* the process's, or CELL_UNKNOWN outside fork() */
    uint32_t fork_number;           /* counts the process's forks; 0 outside fork() */
    unsigned open_intervals;        /* from heap_thread_begin_interval */
    struct heap_high interval_high; /* only its bytes, which flushes raise */
    /* The sampler's. */
    int64_t bytes_beyond_countdown;
    int64_t requested_at_update;
    uint64_t random;
    struct heap_meter meter;
};

extern INTERNAL struct collector heap_collector;
extern INTERNAL struct thread_slot heap_slot;

COLD struct heap_thread *heap_thread_prepare(struct thread *thread);

/* Stays true during a pause, when only the live figures are updated. */
static inline bool heap_is_tracked(void)
{
    return (collector_is_on(&heap_collector) || heap_collector.selected) && !sanitizer_is_present();
}

/* This thread's state, with a row; NULL if the heap is not tracked, or only sampled. */
static inline struct heap_thread *heap_thread_current(void)
{
    struct thread *thread = heap_is_tracked() && !heap_is_sampled() ? thread_current() : NULL;
    if (!thread) {
        return NULL;
    }
    struct heap_thread *state = thread_peek(thread, &heap_slot);
    return LIKELY(state && state->serial == thread->serial) ? state : heap_thread_prepare(thread);
}

/* Sends the thread's calls to its row's `counted` or, in a pause, `uncounted`. For any thread. */
void heap_thread_select_counts(struct heap_thread *state);

/* For short intervals. Starts this thread's meter, which puts its later heap calls on the medium
 * path. The pointer is valid until the thread ends or forks. NULL if the heap is not being counted,
 * in which case its figures are unknown, not 0. */
struct heap_meter *heap_thread_meter(struct thread *thread);

/* For long intervals, such as a compile. The totals come from the thread's row, so the two ends
 * cost more, but the thread stays on the fast path. `rise_blocks` is not measured. The first
 * returns NULL if the heap is not being counted. Another thread may end an interval once its own
 * is gone. */
struct heap_thread *heap_thread_begin_interval(struct heap_interval *interval);
struct heap_usage heap_thread_end_interval(struct heap_thread *state,
                                           struct heap_interval *interval);
