/* The allocator that the hooks forward to: glibc's, or one that the host links or preloads. */
#pragma once

#include "shim/base/compiler.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* X(result, name, parameters, arguments) */
#define EACH_ALLOCATING_FUNCTION(X)                                              \
    X(void *, malloc, (size_t size), (size))                                     \
    X(void *, calloc, (size_t count, size_t size), (count, size))                \
    X(void *, realloc, (void *block, size_t size), (block, size))                \
    X(void *, memalign, (size_t alignment, size_t size), (alignment, size))      \
    X(void *, aligned_alloc, (size_t alignment, size_t size), (alignment, size)) \
    X(int, posix_memalign, (void **block, size_t alignment, size_t size),        \
      (block, alignment, size))                                                  \
    X(void *, valloc, (size_t size), (size))                                     \
    X(void *, pvalloc, (size_t size), (size))

// NOLINTNEXTLINE(bugprone-macro-parentheses): a declaration
#define DECLARE_POINTER(result, name, parameters, arguments) result(*name) parameters;

/* Each pointer starts at a stub that resolves them all, so no call asks whether that is done. */
struct next_allocator {
    EACH_ALLOCATING_FUNCTION(DECLARE_POINTER)
    void (*free)(void *block);
    size_t (*malloc_usable_size)(void *block);
    /* It is glibc's, and a block's header agrees with malloc_usable_size. */
    bool has_glibc_headers;
    bool hides_sizes;   /* it has no malloc_usable_size, so the heap cannot be counted */
    const void *module; /* that defines malloc_usable_size */
};

extern INTERNAL struct next_allocator next_allocator;

/* True if the code at `address` is the allocator's own, or a wrapper's in front of it. */
bool next_allocator_holds(const void *address);

/* False for glibc's, whose other entry points all pass through the hooks. */
bool next_allocator_is_foreign(void);

#define NEXT_ALLOCATOR_SMALL_BYTES 4096

/* The usable size of what malloc and calloc give for each small request, or 0 if it is unknown. */
extern INTERNAL _Atomic uint16_t next_allocator_small_sizes[NEXT_ALLOCATOR_SMALL_BYTES + 1];

/* `good_size` is the allocator's promise of the usable size for a request, such as nallocx. Only an
 * allocator that has one gets entries in next_allocator_small_sizes. */
void next_allocator_set_good_size(size_t (*good_size)(size_t size, int flags));

/* The usable size of a block that malloc or calloc has just given for `size`. Enters it in
 * next_allocator_small_sizes if it is what the allocator promises. */
int64_t next_allocator_learn_size(void *block, size_t size);

#define GLIBC_CHUNK_IS_MAPPED 2
#define GLIBC_CHUNK_FLAGS 7

static inline size_t glibc_chunk_header(const void *block)
{
    return *(const size_t *)((uintptr_t)block - sizeof(size_t));
}

/* For a chunk that is not mmapped. */
static inline int64_t glibc_chunk_usable(size_t header)
{
    return (int64_t)((header & ~(size_t)GLIBC_CHUNK_FLAGS) - sizeof(size_t));
}

static inline bool glibc_chunk_is_mapped(const void *block)
{
    return *(const uint8_t *)((uintptr_t)block - sizeof(size_t)) & GLIBC_CHUNK_IS_MAPPED;
}

static inline bool next_allocator_has_header(const void *block)
{
    return next_allocator.has_glibc_headers && !glibc_chunk_is_mapped(block);
}

static inline int64_t next_allocator_usable(void *block)
{
    if (next_allocator_has_header(block)) {
        return glibc_chunk_usable(glibc_chunk_header(block));
    }
    return (int64_t)next_allocator.malloc_usable_size(block);
}
