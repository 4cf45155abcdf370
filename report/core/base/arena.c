#include "report/core/base/arena.h"

#include "report/core/base/assertion.h"

#include <errno.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define ARENA_ALIGNMENT 16
#define SMALLEST_BLOCK_BYTES ((size_t)256 << 10)
#define HUGE_BLOCK_BYTES ((size_t)4 << 20)
#define LARGEST_STEP_BYTES ((size_t)16 << 20)

struct arena_block {
    _Alignas(ARENA_ALIGNMENT) struct arena_block *previous;
    size_t bytes;
};

/* Raw system calls, because inside the host `mmap` is a hook. */
static bool arena_grow(struct arena *arena, size_t needed, bool is_dense)
{
    size_t step =
        arena->mapped_bytes < LARGEST_STEP_BYTES ? arena->mapped_bytes : LARGEST_STEP_BYTES;
    size_t bytes = needed + step + SMALLEST_BLOCK_BYTES;
    struct arena_block *block =
        (struct arena_block *)syscall(SYS_mmap, NULL, bytes, (long)(PROT_READ | PROT_WRITE),
                                      (long)(MAP_PRIVATE | MAP_ANONYMOUS), -1L, 0L);
    if (block == MAP_FAILED) {
        return false;
    }
    /* Huge pages save most of a large reading's page faults and misses of the TLB. */
    if (is_dense && bytes >= HUGE_BLOCK_BYTES) {
        int saved_errno = errno;
        syscall(SYS_madvise, block, bytes, (long)MADV_HUGEPAGE);
        errno = saved_errno;
    }
    block->previous = arena->blocks;
    block->bytes = bytes;
    arena->blocks = block;
    arena->next = (char *)(block + 1);
    arena->room = bytes - sizeof *block;
    arena->mapped_bytes += bytes;
    return true;
}

static void *take(struct arena *arena, size_t bytes, bool is_dense)
{
    size_t rounded = (bytes + ARENA_ALIGNMENT - 1) & ~(size_t)(ARENA_ALIGNMENT - 1);
    if (bytes > SIZE_MAX / 4 || (rounded >= arena->room && !arena_grow(arena, rounded, is_dense))) {
        arena->failed = true;
        return NULL;
    }
    ASSERT(rounded <= arena->room && (uintptr_t)arena->next % ARENA_ALIGNMENT == 0);
    void *taken = arena->next;
    arena->next += rounded;
    arena->room -= rounded;
    return taken;
}

void *arena_take(struct arena *arena, size_t bytes)
{
    return take(arena, bytes, true);
}

void *arena_take_sparse(struct arena *arena, size_t bytes)
{
    return take(arena, bytes, false);
}

void *arena_copy(struct arena *arena, const void *source, size_t bytes)
{
    void *copy = arena_take(arena, bytes + 1);
    if (copy) {
        memcpy(copy, source, bytes);
    }
    return copy;
}

void arena_drop_pages(const void *start, size_t bytes)
{
    if (bytes < SMALLEST_BLOCK_BYTES) {
        return;
    }
    int saved_errno = errno;
    uintptr_t slack = (uintptr_t)getpagesize() - 1;
    uintptr_t first = ((uintptr_t)start + slack) & ~slack;
    uintptr_t end = ((uintptr_t)start + bytes) & ~slack;
    syscall(SYS_madvise, first, end - first, (long)MADV_DONTNEED);
    errno = saved_errno;
}

void arena_reset(struct arena *arena)
{
    struct arena_block *block = arena->blocks;
    if (!block || block->previous || block->bytes > 2 * SMALLEST_BLOCK_BYTES) {
        arena_release(arena);
        return;
    }
    char *start = (char *)(block + 1);
    memset(start, 0, (size_t)(arena->next - start));
    *arena = (struct arena){block, start, block->bytes - sizeof *block, block->bytes, false};
}

void arena_release(struct arena *arena)
{
    while (arena->blocks) {
        struct arena_block *block = arena->blocks;
        arena->blocks = block->previous;
        syscall(SYS_munmap, block, block->bytes);
    }
    *arena = (struct arena){0};
}
