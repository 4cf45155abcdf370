/* The stored rows behind `heap`, `heap_sizes` and `threads`: one for each thread, and one for the
 * process. */
#pragma once

#include "collectors/shared/timer_tree/heap_interval.h"

#define HEAP_SIZE_SLOTS 64

struct heap_counts {
    cell requested_bytes;
    cell frees;
    cell live_bytes; /* one thread's may be negative; the process's row holds what it inherited */
    cell sizes[HEAP_SIZE_SLOTS]; /* by heap_size_slot; their sum is the count of allocations */
};

struct heap_row {
    cell tid;
    cell serial; /* 0 in the process's own row */
    _Atomic cell peak_bytes;
    struct heap_counts counted;
    /* Calls made during a pause or before a reset. They matter only to what is live. */
    struct heap_counts uncounted;
    cell name;
    cell absent;
    /* Only in the process's row. */
    _Atomic cell peak_error_bytes;
    _Atomic cell peak_blocks;
    cell inherited_bytes;
    cell inherited_blocks;
    _Atomic cell shutdown_bytes; /* how far the live bytes have fallen since the work ended */
    cell kept_error_bytes;
    cell work_end_ns;
    /* These are unknown but under `heap-sampled`. */
    cell samples;
    cell live_error_bytes;
    cell requested_error_bytes;
};

extern struct row_store heap_store;

/* The power of two that bounds `size`, counted down from 2^63, as lzcnt gives it. A size of 0 falls
 * in slot 0, which no real size reaches; that saves the fast path a test. */
static inline size_t heap_size_slot(size_t size)
{
    return (size_t)__builtin_clzll(2 * size - 1);
}

/* A slot holds the requests of up to 2^class bytes that no lower class holds. */
static inline size_t heap_class_of_slot(size_t slot)
{
    return slot == 0 ? 0 : HEAP_SIZE_SLOTS - 1 - slot;
}

/* The same, as an index under HEAP_SIZE_CLASSES. */
static inline size_t heap_meter_class_of_slot(size_t slot)
{
    size_t class = heap_class_of_slot(slot);
    return class < HEAP_SIZE_CLASSES ? class : 0;
}

/* Leaves out calls during a pause or before a reset. */
struct heap_totals heap_row_totals(const struct heap_row *row);

/* Allocations less frees, counted or not. */
int64_t heap_row_blocks(const struct heap_row *row);

/* For rows_each. Sets the counts to 0, and keeps what is live. */
void heap_row_reset(void *item, void *context);

/* Makes every figure unknown, and takes a thread's row out of `threads`. */
void heap_row_erase(void *item, void *context);
