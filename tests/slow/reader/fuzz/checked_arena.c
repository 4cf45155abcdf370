/* The arena with a block from malloc for each request, so that the sanitizer sees every overrun. */
#include "report/core/base/arena.h"

#include <stdlib.h>
#include <string.h>

#define MAX_REQUEST_BYTES (64 << 20)

struct arena_block {
    _Alignas(16) struct arena_block *previous;
};

void *arena_take(struct arena *arena, size_t bytes)
{
    struct arena_block *block = bytes > MAX_REQUEST_BYTES ? NULL : calloc(1, sizeof *block + bytes);
    if (!block) {
        arena->failed = true;
        return NULL;
    }
    block->previous = arena->blocks;
    arena->blocks = block;
    return block + 1;
}

void *arena_copy(struct arena *arena, const void *source, size_t bytes)
{
    void *copy = arena_take(arena, bytes + 1);
    return copy ? memcpy(copy, source, bytes) : NULL;
}

void arena_release(struct arena *arena)
{
    while (arena->blocks) {
        struct arena_block *block = arena->blocks;
        arena->blocks = block->previous;
        free(block);
    }
    *arena = (struct arena){0};
}

void *arena_take_sparse(struct arena *arena, size_t bytes)
{
    return arena_take(arena, bytes);
}

/* The pages belong to malloc here. */
void arena_drop_pages(const void *start, size_t bytes)
{
    (void)start;
    (void)bytes;
}

void arena_reset(struct arena *arena)
{
    arena_release(arena);
}
