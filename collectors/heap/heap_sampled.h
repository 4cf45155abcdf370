/* The `heap-sampled` counter's hooks. An allocation only counts down to the thread's next sample,
 * and a free only tests the filter of tracked blocks. heap_estimates.h adds the samples up.
 *
 * `heap` stays selected underneath, for its hooks, pauses and table, but no thread has a
 * struct heap_thread. Every function keeps errno. */
#pragma once

#include "collectors/heap/tracked_blocks.h"
#include "shim/record/collector.h"

extern INTERNAL struct collector heap_sampled_collector;

/* The bytes to the next sample are countdown + beyond_countdown; 0 means that none is drawn. */
extern INTERNAL _Thread_local struct heap_sampler {
    uint64_t countdown; /* at most `mean_gap`, so that a block of that size always ends it */
    int64_t beyond_countdown;
    int64_t mean_gap;       /* that the gap was drawn with */
    uint64_t clock_at_zero; /* the bytes that the thread will have asked for at a countdown of 0 */
    uint64_t random;
    uint32_t fork_number; /* counts the process's forks; 0 outside fork() */
} heap_sampler;

static inline bool heap_is_sampled(void)
{
    return heap_sampled_collector.selected;
}

/* Sends the thread's next allocation off the fast path, without moving its next sample. */
static inline void heap_sampler_leave_fast_path(void)
{
    uint64_t countdown = heap_sampler.countdown;
    if (countdown != 0) {
        heap_sampler.countdown = 0;
        heap_sampler.beyond_countdown += (int64_t)countdown;
        heap_sampler.clock_at_zero -= countdown;
    }
}

/* Points the exports here. */
void heap_sampled_start(void);
void heap_sampled_after_fork(void);

/* Makes this thread draw its next sample again, after the mean gap has changed. */
void heap_sampled_redraw(void);

/* As in malloc_hooks.h. `usable` is negative for a block of the process's malloc. */
void *heap_sampled_count_allocation(void *block, size_t size, int64_t usable);
void heap_sampled_count_free(void *block);

/* For a block that has been taken out of the tracked ones, and has been freed. */
void heap_sampled_count_release(const struct tracked_block *block, int64_t usable);
