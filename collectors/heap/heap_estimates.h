/* The process's totals under `heap-sampled`: sums of weighted samples, kept in the process's row of
 * `heap` with bounds on their errors. Counts of blocks stay unknown, since samples by bytes can
 * miss any number of tiny ones. Every function keeps errno. */
#pragma once

#include "collectors/heap/tracked_blocks.h"

/* Erases what was counted exactly before the options were read, but for the blocks still live. */
void heap_estimates_start(void);
void heap_estimates_start_in_child(void);

void heap_estimates_add(const struct tracked_block *sample, int64_t size, int64_t usable);
void heap_estimates_remove(const struct tracked_block *sample, int64_t usable);

/* These three stand in for their namesakes in heap_total.h. */
void heap_estimates_keep(void);
void heap_estimates_reset_peak(void);
void heap_estimates_update_timeline(void);

/* What was allocated in a pause and is still live may be a new peak. */
void heap_estimates_note_resume(void);

/* The peak plus its error. */
int64_t heap_estimates_most_bytes(void);

/* The rise of collectors/shared/stack_memory/rise.h. It is not lowered by the freeing of small
 * blocks from before its start, whose samples are too coarse. Call the second after the mappings
 * have changed. */
void heap_estimates_open_rise(void);
void heap_estimates_update_rise(void);

/* For a new sample: it tells which rise that belongs to. */
uint16_t heap_estimates_rise_number(void);

/* A bound on the error of the latest rise. */
int64_t heap_estimates_rise_error_bytes(void);
