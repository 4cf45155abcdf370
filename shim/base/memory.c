#include "shim/base/memory.h"

#include "shim/base/loss.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define CACHE_LINE_BYTES ((size_t)64)
#define SLAB_BYTES ((size_t)256 << 10)

struct slab {
    _Alignas(CACHE_LINE_BYTES) _Atomic size_t used;
};

static _Atomic(struct slab *) current_slab;
static _Atomic int64_t mapped_bytes;

static void *map_private(void *address, size_t bytes, long placement)
{
    int saved_errno = errno;
    long flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | placement;
    void *pages =
        (void *)syscall(SYS_mmap, address, bytes, (long)(PROT_READ | PROT_WRITE), flags, -1L, 0L);
    errno = saved_errno;
    return pages == MAP_FAILED ? NULL : pages;
}

void *memory_map(size_t bytes)
{
    void *pages = map_private(NULL, bytes, 0);
    if (!pages) {
        loss_count(LOSS_NO_ROOM);
    } else {
        mapped_bytes += (int64_t)bytes;
    }
    return pages;
}

void *memory_map_over(void *pages, size_t bytes)
{
    return map_private(pages, bytes, MAP_FIXED);
}

void memory_unmap(void *pages, size_t bytes)
{
    int saved_errno = errno;
    syscall(SYS_munmap, pages, bytes);
    errno = saved_errno;
    mapped_bytes -= (int64_t)bytes;
}

int64_t memory_mapped_bytes(void)
{
    return mapped_bytes;
}

void *memory_take(size_t bytes)
{
    if (bytes > SLAB_BYTES / 4) {
        return memory_map(bytes);
    }
    bytes = (bytes + CACHE_LINE_BYTES - 1) & ~(CACHE_LINE_BYTES - 1);
    for (;;) {
        struct slab *slab = atomic_load(&current_slab);
        size_t offset = slab ? atomic_fetch_add(&slab->used, bytes) : SLAB_BYTES;
        if (offset + bytes < SLAB_BYTES) {
            return (char *)slab + offset;
        }
        struct slab *fresh = memory_map(SLAB_BYTES);
        if (!fresh) {
            return NULL;
        }
        atomic_init(&fresh->used, sizeof *fresh);
        if (!atomic_compare_exchange_strong(&current_slab, &slab, fresh)) {
            memory_unmap(fresh, SLAB_BYTES);
        }
    }
}

void *memory_take_dense(size_t bytes)
{
    if (bytes < MEMORY_HUGE_BYTES) {
        return memory_take(bytes);
    }
    char *pages = memory_map(bytes + MEMORY_HUGE_BYTES);
    if (!pages) {
        return NULL;
    }
    size_t skipped = -(uintptr_t)pages % MEMORY_HUGE_BYTES;
    size_t page = (size_t)getpagesize();
    if (skipped > 0) {
        memory_unmap(pages, skipped);
    }
    memory_unmap(pages + skipped + (bytes + page - 1) / page * page, MEMORY_HUGE_BYTES - skipped);
    int saved_errno = errno;
    syscall(SYS_madvise, pages + skipped, bytes - bytes % MEMORY_HUGE_BYTES, (long)MADV_HUGEPAGE);
    errno = saved_errno;
    return pages + skipped;
}
