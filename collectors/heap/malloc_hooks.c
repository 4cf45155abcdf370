/* malloc and its family. A call is counted on one of four paths:
 *
 * - The fast path, in `counted` and `free`, takes no lock, atomic, clock or call. It is for glibc.
 * - The foreign path is its twin for malloc, calloc and free on any other allocator. It looks the
 * usable size of a small request up, and calls malloc_usable_size for the rest.
 * - The medium path also updates the thread's meter, or calls malloc_usable_size.
 * - The slow path handles the rest: a sampled or mmapped block, a thread's first call, a new forked
 * child, perfshim's own allocations. It then chooses the path of the next call.
 *
 * The last two are in slower_paths.c. */
#include "collectors/heap/malloc_hooks.h"

#include "collectors/heap/heap_total.h"
#include "collectors/heap/next_allocator.h"

#include <malloc.h>
#include <stdlib.h>

/* Each export jumps to its counting function, or straight to the allocator once it is clear that
 * this process is not counted. A sanitizer then sees the true caller, which it relies on. */
#define DECLARE_COUNTING(result, name, parameters, arguments) \
    static result counting_##name parameters;
#define POINT_AT_NEXT(result, name, parameters, arguments) heap_entries.name = next_allocator.name;
#define DEFINE_EXPORT(result, name, parameters, arguments) \
    EXPORT result name parameters                          \
    {                                                      \
        ASSERT(thread_may_allocate());                     \
        return heap_entries.name arguments;                \
    }

EACH_ALLOCATING_FUNCTION(DECLARE_COUNTING)
static void counting_free(void *block);

/* Only these two read the filter before a block has been tracked, so the first call prepares it. */
static void *first_realloc(void *block, size_t size);
static void first_free(void *block);

struct heap_entries heap_entries = {
    .malloc = counting_malloc,
    .calloc = counting_calloc,
    .realloc = first_realloc,
    .memalign = counting_memalign,
    .aligned_alloc = counting_aligned_alloc,
    .posix_memalign = counting_posix_memalign,
    .valloc = counting_valloc,
    .pvalloc = counting_pvalloc,
    .free = first_free,
};

static void *first_realloc(void *block, size_t size)
{
    tracked_filter_prepare();
    __sync_bool_compare_and_swap(&heap_entries.realloc, first_realloc, counting_realloc);
    return counting_realloc(block, size);
}

static void first_free(void *block)
{
    tracked_filter_prepare();
    __sync_bool_compare_and_swap(&heap_entries.free, first_free, counting_free);
    counting_free(block);
}

EACH_ALLOCATING_FUNCTION(DEFINE_EXPORT)

EXPORT void free(void *block)
{
    heap_entries.free(block);
}

/* Undoes the caller's subtraction from the countdown, which must stay at most 0 when disabled. */
__attribute__((noinline)) static void *leave_fast_path(void *block, size_t size)
{
    struct heap_fast_state *fast = thread_locals.heap_fast_state;
    if (LIKELY(fast->medium_path)) {
        return heap_count_allocation(block, size);
    }
    if (!heap_is_tracked()) {
        EACH_ALLOCATING_FUNCTION(POINT_AT_NEXT)
        heap_entries.free = next_allocator.free;
        return block;
    }
    fast->bytes_until_sample = fast->owner ? fast->bytes_until_sample + (int64_t)size : 0;
    return heap_count_allocation(block, size);
}

static inline __attribute__((always_inline)) void *counted(void *block, size_t size)
{
    if (UNLIKELY(!block)) {
        return block;
    }
    struct heap_fast_state *fast = thread_locals.heap_fast_state;
    if (UNLIKELY(heap_fast_count_down(fast, size) || glibc_chunk_is_mapped(block))) {
        return leave_fast_path(block, size);
    }
    int64_t usable = heap_fast_usable(block);
    heap_fast_count_allocation(fast, size, heap_fast_size_slot(size), usable);
    return UNLIKELY(heap_fast_take_headroom(fast, usable))
               ? heap_total_after_allocation(block, fast)
               : block;
}

static void *counting_malloc(size_t size)
{
    return counted(next_allocator.malloc(size), size);
}

static void *counting_calloc(size_t count, size_t size)
{
    return counted(next_allocator.calloc(count, size), count * size);
}

static inline __attribute__((always_inline)) void *
count_on_foreign_path(void *block, size_t size, struct heap_fast_state *fast, int64_t usable)
{
    heap_latest.allocated = block;
    heap_fast_count_allocation(fast, size, heap_fast_size_slot(size), usable);
    return UNLIKELY(heap_fast_take_headroom(fast, usable))
               ? heap_total_after_allocation(block, fast)
               : block;
}

__attribute__((noinline)) static void *learn_size_and_count(void *block, size_t size,
                                                            struct heap_fast_state *fast)
{
    return count_on_foreign_path(block, size, fast, next_allocator_learn_size(block, size));
}

__attribute__((noinline)) static void *leave_foreign_path(void *block, size_t size,
                                                          struct heap_fast_state *fast)
{
    fast->bytes_until_sample = fast->owner ? fast->bytes_until_sample + (int64_t)size : 0;
    return counted(block, size);
}

static inline __attribute__((always_inline)) void *counted_foreign(void *block, size_t size)
{
    struct heap_fast_state *fast =
        ((const struct heap_fast_state *)thread_locals.heap_fast_state)->foreign_path;
    if (UNLIKELY(!block || !fast)) {
        return counted(block, size);
    }
    if (UNLIKELY(heap_fast_count_down(fast, size))) {
        return leave_foreign_path(block, size, fast);
    }
    int64_t usable =
        LIKELY(size <= NEXT_ALLOCATOR_SMALL_BYTES)
            ? atomic_load_explicit(&next_allocator_small_sizes[size], memory_order_relaxed)
            : 0;
    return LIKELY(usable != 0) ? count_on_foreign_path(block, size, fast, usable)
                               : learn_size_and_count(block, size, fast);
}

static void *foreign_malloc(size_t size)
{
    return counted_foreign(next_allocator.malloc(size), size);
}

static void *foreign_calloc(size_t count, size_t size)
{
    return counted_foreign(next_allocator.calloc(count, size), count * size);
}

__attribute__((noinline)) static void free_off_fast_path(void *block,
                                                         const struct heap_fast_state *fast)
{
    if (!block) {
        /* glibc frees NULL as each thread ends, so even one that never allocated gets its row. */
        if (!thread_locals.self && thread_locals.own_allocations == 0) {
            heap_thread_current();
        }
        return;
    }
    if ((fast->medium_path || heap_is_tracked()) && block != heap_latest.released) {
        heap_count_free(block);
    }
    next_allocator.free(block);
}

__attribute__((noinline)) static void flush_and_free(void *block, struct heap_fast_state *fast)
{
    heap_total_after_free(fast);
    next_allocator.free(block);
}

/* NULL, a disabled fast state, a sampled block and an mmapped block all fail this one test. */
static inline bool frees_on_fast_path(const struct heap_fast_state *fast, const void *block)
{
    return tracked_filter[tracked_filter_slot(block, fast->filter_mask)] == 0;
}

static void foreign_free(void *block)
{
    const struct heap_fast_state *disabled = thread_locals.heap_fast_state;
    struct heap_fast_state *fast = disabled->foreign_path;
    if (UNLIKELY(!fast || !frees_on_fast_path(fast, block) || block == heap_latest.released)) {
        free_off_fast_path(block, disabled);
        return;
    }
    int64_t usable = (int64_t)next_allocator.malloc_usable_size(block);
    if (UNLIKELY(heap_fast_count_free(fast, usable))) {
        flush_and_free(block, fast);
    } else {
        next_allocator.free(block);
    }
}

void heap_use_foreign_entries(void)
{
    if (heap_entries.malloc == counting_malloc) {
        tracked_filter_prepare();
        heap_entries.malloc = foreign_malloc;
        heap_entries.calloc = foreign_calloc;
        heap_entries.free = foreign_free;
    }
}

static void counting_free(void *block)
{
    struct heap_fast_state *fast = thread_locals.heap_fast_state;
    if (UNLIKELY(!frees_on_fast_path(fast, block))) {
        free_off_fast_path(block, fast);
    } else if (UNLIKELY(heap_fast_count_free(fast, heap_fast_usable(block)))) {
        flush_and_free(block, fast);
    } else {
        next_allocator.free(block);
    }
}

__attribute__((noinline)) static void *realloc_off_fast_path(void *block, size_t size)
{
    if (!block) {
        return counted(next_allocator.realloc(NULL, size), size);
    }
    struct heap_release release = heap_release_begin(block);
    void *moved = next_allocator.realloc(block, size);
    if (moved || size == 0) {
        heap_release_commit(&release);
    } else {
        heap_release_cancel(&release);
    }
    return counted(moved, size);
}

/* glibc's reallocarray calls this one. */
static void *counting_realloc(void *block, size_t size)
{
    struct heap_fast_state *fast = thread_locals.heap_fast_state;
    if (UNLIKELY(!frees_on_fast_path(fast, block))) {
        return realloc_off_fast_path(block, size);
    }
    int64_t usable = heap_fast_usable(block);
    void *moved = next_allocator.realloc(block, size);
    /* A signal handler may have forked meanwhile, and so wiped the fast state. */
    if ((moved || size == 0) && fast->owner && heap_fast_count_free(fast, usable)) {
        heap_total_after_free(fast);
    }
    return counted(moved, size);
}

static void *counting_memalign(size_t alignment, size_t size)
{
    return counted(next_allocator.memalign(alignment, size), size);
}

static void *counting_aligned_alloc(size_t alignment, size_t size)
{
    return counted(next_allocator.aligned_alloc(alignment, size), size);
}

static int counting_posix_memalign(void **block, size_t alignment, size_t size)
{
    int error = next_allocator.posix_memalign(block, alignment, size);
    if (error == 0) {
        counted(*block, size);
    }
    return error;
}

static void *counting_valloc(size_t size)
{
    return counted(next_allocator.valloc(size), size);
}

static void *counting_pvalloc(size_t size)
{
    void *block = next_allocator.pvalloc(size);
    /* jemalloc has none, and cannot tell the size of a block from glibc's. */
    return next_allocator_holds((void *)next_allocator.pvalloc) ? counted(block, size) : block;
}
