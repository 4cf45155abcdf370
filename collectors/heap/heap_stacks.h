/* The `heap_stacks` table: samples allocations, and follows them until they are freed. Every
 * function keeps errno. */
#pragma once

#include "collectors/heap/heap_thread.h"
#include "collectors/heap/tracked_blocks.h"
#include "collectors/shared/stack_memory/ledger.h"

extern INTERNAL struct ledger heap_ledger;
extern INTERNAL int64_t heap_stacks_mean_gap; /* in bytes, between samples */

struct heap_allocation {
    void *block;
    int64_t size;
    int64_t usable;
    struct unwind_registers from;
};

/* For an allocation that reaches the end of the countdown. Samples it if it is due, and restarts
 * the countdown. */
void heap_stacks_maybe_sample(struct heap_thread *state, const struct heap_allocation *allocation);

/* Tracks `sample`, whose weight and clock are set, and charges it to the calling stack if `stacks`
 * is on. False if it is not tracked. */
bool heap_stacks_take_sample(const struct heap_allocation *allocation,
                             struct tracked_block *sample);

/* Measures the residency of large blocks, if that is due. */
void heap_stacks_measure_pages(void);

/* Sets the mean gap to PERFSHIM_SAMPLE_BYTES. */
void heap_stacks_read_gap(void);

/* From now on, the mean gap is PERFSHIM_SAMPLE_BYTES or `most_bytes`, whichever is less. */
void heap_stacks_limit_gap(int64_t most_bytes);

/* Start and stop measuring the residency of a sampled block, if it is large. Stop before the
 * allocator gets the block back. */
void heap_stacks_untrack_pages(const struct tracked_block *sample, int64_t usable);
void heap_stacks_track_pages(const struct tracked_block *sample, int64_t usable);

void heap_stacks_count_free(const struct heap_thread *state, const struct tracked_block *sample,
                            int64_t usable);
void heap_stacks_count_free_at(uint32_t clock, const struct tracked_block *sample, int64_t usable);
