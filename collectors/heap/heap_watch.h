/* What a thread does to the heap over a long stretch, such as a compile. Unlike a reading, a watch
 * leaves the thread on the allocator's fast path, and pays at its two ends instead. */
#pragma once

#include "report/core/format.h"

struct heap_watch_figures {
    int64_t allocations;
    int64_t requested_bytes;
    int64_t delta_bytes;
    int64_t rise_bytes; /* the highest rise above the start */
};

struct heap_watch {
    struct heap_thread *state; /* NULL if the heap is not being counted */
    int64_t allocations;
    int64_t requested_bytes;
    int64_t live_bytes;
    int64_t outer_high_bytes;
};

/* A thread's watches must nest. One that has a state can be ended from another thread, once its
 * own is gone. */
void heap_watch_begin(struct heap_watch *watch);
struct heap_watch_figures heap_watch_end(const struct heap_watch *watch);
