/* A metric's count, mean and maximum by window of time. Each thread adds to a row of its own for
 * its latest window, which readers merge with the shared row of that window. */
#pragma once

#include "collectors/shared/timeline/windows.h"

/* The first hint of every table of latencies. */
#define LATENCY_HINTS "counters regions,heap-latency,opencl,cuda,vulkan-times"

/* Low enough that the sums of thousands of threads can be merged without overflow. */
#define WINDOW_SUM_BITS 50

enum latency_clock {
    LATENCY_WALL_CLOCK, /* shim/base/clock.h */
    LATENCY_OWN_CLOCK,  /* the program's, such as simulated cycles */
    LATENCY_CLOCKS
};

struct window_row {
    cell metric;
    cell clock;
    struct window time;
    cell count;
    cell max;
    cell sum;
    double carried; /* what would have let `sum` overflow */
};

struct window_series;

/* The series stays valid in forked children. NULL without memory. */
struct window_series *window_series_create(name_id metric, enum latency_clock clock);

/* Sets the length that windows have at first; values already recorded keep theirs. */
void window_series_set_length(struct window_series *series, uint64_t length);

/* A new row for one thread, or NULL. */
struct window_row *window_series_add_thread(struct window_series *series);

/* Merges a thread's row into the shared window, and moves it to the window that covers `time`. */
void window_series_move(struct window_series *series, struct window_row *own, int64_t time);

static inline void window_row_add_to_sum(struct window_row *row, int64_t value)
{
    uint64_t sum = (uint64_t)row->sum + (uint64_t)value;
    if (UNLIKELY(sum >> WINDOW_SUM_BITS)) {
        row->carried += (double)sum;
        sum = 0;
    }
    row->sum = (cell)sum;
}

static inline void window_row_add(struct window_row *row, int64_t value)
{
    row->count++;
    window_row_add_to_sum(row, value);
    cell_raise(&row->max, value);
}
