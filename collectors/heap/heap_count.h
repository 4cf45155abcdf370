/* Counts one allocation or free in any circumstances: another allocator, a thread's first call, a
 * fresh fork, perfshim's own libraries. Afterwards it opens the fast path if it can. Every function
 * keeps errno. */
#pragma once

#include "collectors/heap/tracked_blocks.h"

/* An allocator's `new` may or may not call its `malloc` through the hook, and likewise `delete`.
 * These let the outer call tell, without a guard that an exception would leave set. */
struct heap_latest {
    void *allocated; /* by this thread's latest call that took the slow path */
    void *departed;  /* counted as freed, by a call that has not yet returned */
};

extern INTERNAL _Thread_local struct heap_latest heap_latest;

/* After the allocator has returned `block`, which is not NULL. It returns that, to be tail-called.
 */
void *heap_count_allocation(void *block, size_t size);

/* Before `block`, which is not NULL, is freed. */
void heap_count_release(void *block);

/* A block that is about to be handed back, which `realloc` may yet refuse to take. */
struct heap_departure {
    struct tracked_block tracked; /* its address is NULL if it was not tracked */
    int64_t usable_bytes;
};

/* Call the first while the block is still the caller's, then one of the other two. */
struct heap_departure heap_count_departure(void *block);
void heap_count_free(const struct heap_departure *departure);
void heap_count_stay(const struct heap_departure *departure);
