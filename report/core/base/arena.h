/* Memory for the reader, straight from the kernel and given back all at once. It calls no malloc
 * and takes no lock, so it works in a signal handler and in `_exit`. One thread uses an arena. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* All zeros is an empty arena. */
struct arena {
    struct arena_block *blocks;
    char *next;
    size_t room;
    size_t mapped_bytes;
    bool failed; /* some request was refused, so what was built in the arena may lack parts */
};

/* Zeroed and aligned to 16 bytes; NULL when the kernel refuses. */
void *arena_take(struct arena *arena, size_t bytes);

/* The same, for an array of which few pages will be touched. */
void *arena_take_sparse(struct arena *arena, size_t bytes);

/* A copy, followed by a NUL byte. */
void *arena_copy(struct arena *arena, const void *source, size_t bytes);

/* Takes the whole pages of a large range out of RSS. Private ones read as zeros from then on, and
 * those of a file as the file has them. Keeps errno. */
void arena_drop_pages(const void *start, size_t bytes);

/* Frees everything, but keeps a small first block, so that the next use needs no fresh pages. */
void arena_reset(struct arena *arena);

/* Frees everything, and leaves an empty arena. */
void arena_release(struct arena *arena);
