/* The library's private memory. None of it comes from the host's heap or passes through a hook, and
 * a forked child gets a copy. Every function is lock-free and keeps errno, and counts a
 * refusal of new memory as a loss in `warnings`. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Zeroed, on cache lines of its own, and never freed. NULL when the kernel refuses. */
void *memory_take(size_t bytes);

/* Zeroed pages that can be given back. NULL when the kernel refuses. */
void *memory_map(size_t bytes);
void memory_unmap(void *pages, size_t bytes);

/* Like memory_take, for what will be written all over. From MEMORY_HUGE_BYTES on it asks for huge
 * pages, since a fork copies an entry for each page. */
#define MEMORY_HUGE_BYTES ((size_t)2 << 20)
void *memory_take_dense(size_t bytes);

/* All that the functions above hold now, resident or not. */
int64_t memory_mapped_bytes(void);

/* Puts zeroed private pages in place of whatever is mapped there. */
void *memory_map_over(void *pages, size_t bytes);
