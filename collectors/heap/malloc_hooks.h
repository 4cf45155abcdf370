/* Counting for the hooks in allocator_hooks.c and named_allocators.c. Every function keeps errno.
 */
#pragma once

#include "collectors/heap/heap_sampled.h"
#include "collectors/heap/next_allocator.h"
#include "collectors/heap/tracked_blocks.h"

/* Where each export jumps. */
extern INTERNAL struct heap_entries {
    EACH_ALLOCATING_FUNCTION(DECLARE_POINTER)
    void (*free)(void *block);
} heap_entries;

/* Points malloc, calloc and free at the foreign path. */
void heap_use_foreign_entries(void);

/* An allocator's `new` may or may not call the hooked `malloc`, and likewise `delete`. These let
 * the outer hook avoid counting twice, without a guard that an exception would leave set. */
struct heap_latest {
    void *allocated; /* by this thread's latest call off the fast path */
    void *released;  /* counted as freed, by a call that has not yet returned */
};

extern INTERNAL _Thread_local struct heap_latest heap_latest;

/* Before a call that may reach the hooked `malloc`. */
static inline void heap_latest_clear(void)
{
    heap_latest.allocated = NULL;
    heap_sampler_leave_fast_path();
}

/* Call it after the allocator has returned `block`, not NULL. Returns that, for a tail call. */
void *heap_count_allocation(void *block, size_t size);

/* The same for a block of an allocator that is not the process's malloc. */
void heap_count_other_allocation(void *block, size_t size, int64_t usable);

/* Before `block`, which is not NULL, is freed. */
void heap_count_free(void *block);

/* A free in two steps, for `realloc`, which may fail and leave the block live. */
struct heap_release {
    struct tracked_block tracked; /* its address is NULL if it was not tracked */
    int64_t usable_bytes;
};

/* Begin while the block is still the caller's, then commit or cancel. */
struct heap_release heap_release_begin(void *block);
struct heap_release heap_release_begin_sized(void *block, int64_t usable);
void heap_release_commit(const struct heap_release *release);
void heap_release_cancel(const struct heap_release *release);

/* Registers the hooks and returns NULL, or says why this host's heap cannot be counted. */
const char *allocator_hooks_start(void);
