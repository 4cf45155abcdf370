#include "collectors/heap/heap_sampled.h"

#include "collectors/heap/heap_estimates.h"
#include "collectors/heap/heap_stacks.h"
#include "collectors/heap/malloc_hooks.h"
#include "collectors/heap/next_allocator.h"
#include "collectors/heap/poisson.h"
#include "collectors/heap/sample_seed.h"
#include "report/core/base/numbers.h"
#include "shim/record/state.h"

_Thread_local struct heap_sampler heap_sampler;

static bool has_started;

/* In bytes that the thread has asked for. */
static uint32_t allocation_clock(void)
{
    return (uint32_t)(heap_sampler.clock_at_zero - heap_sampler.countdown);
}

/* The clock's offset keeps a free by another thread from looking short-lived. */
static int64_t draw_gap(const struct thread *thread)
{
    if (heap_sampler.random == 0) {
        heap_sampler.random = sample_seed_of_thread(thread->serial);
        heap_sampler.clock_at_zero += thread->serial * 0x9e3779b9ULL;
    }
    heap_sampler.mean_gap = heap_stacks_mean_gap;
    return poisson_gap(&heap_sampler.random, heap_sampler.mean_gap);
}

/* Call it with the countdown at 0. */
static void restart_countdown(int64_t bytes_to_sample)
{
    int64_t countdown = smaller(bytes_to_sample, heap_sampler.mean_gap);
    heap_sampler.beyond_countdown = bytes_to_sample - countdown;
    heap_sampler.clock_at_zero += (uint64_t)countdown;
    heap_sampler.countdown = (uint64_t)countdown;
}

void heap_sampled_redraw(void)
{
    heap_sampler_leave_fast_path();
    heap_sampler.beyond_countdown = 0;
}

/* Returns the block's weight, or 0 if it is not sampled. The weight goes by the mean gap that this
 * thread drew with, which keeps it unbiased when that changes. */
static uint64_t pass_bytes(const struct thread *thread, int64_t size)
{
    heap_sampler_leave_fast_path();
    heap_sampler.clock_at_zero += (uint64_t)size;
    int64_t left = heap_sampler.beyond_countdown;
    left = left > 0 ? left : draw_gap(thread);
    int64_t mean_gap = heap_sampler.mean_gap;
    uint64_t weight = 0;
    if (size >= mean_gap || mean_gap == 1) {
        weight = POISSON_WEIGHT_ONE;
    } else if (size >= left) {
        weight = poisson_weight(size, mean_gap);
        left = draw_gap(thread);
    } else {
        left -= size;
    }
    restart_countdown(heap_sampler.mean_gap == heap_stacks_mean_gap ? left : draw_gap(thread));
    return weight;
}

__attribute__((noinline)) static void count_at_end_of_countdown(void *block, int64_t size,
                                                                int64_t usable)
{
    const struct thread *thread = has_started && heap_is_tracked() ? thread_current() : NULL;
    if (!thread) {
        return;
    }
    int64_t unseen_bytes = heap_sampler.random == 0 ? 0 : heap_sampler.mean_gap / 2;
    uint64_t weight = pass_bytes(thread, size);
    if (weight != 0) {
        struct heap_allocation allocation = {block, size,
                                             usable < 0 ? next_allocator_usable(block) : usable,
                                             unwind_registers_here()};
        heap_stacks_measure_pages();
        struct tracked_block sample = {block, NULL, weight, allocation_clock(),
                                       .rise_number = heap_estimates_rise_number()};
        if (heap_stacks_take_sample(&allocation, &sample)) {
            heap_estimates_add(&sample, size, allocation.usable);
        }
    }
    if (state_is_tentative()) {
        state_note_work((uint64_t)(size + unseen_bytes) / STATE_BYTES_PER_UNIT_OF_WORK);
    }
}

void *heap_sampled_count_allocation(void *block, size_t size, int64_t usable)
{
    heap_latest.allocated = block;
    if (!block || thread_locals.own_allocations > 0) {
        return block;
    }
    /* Another hook has stopped the countdown, to see whether its call would come here. */
    int64_t left = heap_sampler.beyond_countdown - (int64_t)size;
    if (heap_sampler.countdown == 0 && left > 0 && (int64_t)size < heap_sampler.mean_gap &&
        heap_sampler.mean_gap > 1 && !state_is_tentative()) {
        heap_sampler.clock_at_zero += size;
        restart_countdown(left);
    } else {
        count_at_end_of_countdown(block, (int64_t)size, usable);
    }
    return block;
}

void heap_sampled_count_release(const struct tracked_block *block, int64_t usable)
{
    if (block->row) {
        heap_stacks_count_free_at(allocation_clock(), block, usable);
    }
    if (block->weight != 0 && has_started) {
        heap_estimates_remove(block, usable);
    }
}

void heap_sampled_count_free(void *block)
{
    struct tracked_block tracked;
    if (!tracked_blocks_may_hold(block) || !state_is_recording() ||
        !tracked_blocks_remove(block, &tracked)) {
        return;
    }
    int64_t usable = next_allocator_usable(block);
    if (tracked.row) {
        heap_stacks_untrack_pages(&tracked, usable);
    }
    heap_sampled_count_release(&tracked, usable);
}

/* True if that has ended the countdown, which is then for undo_count_down. The assembly takes two
 * instructions, where compilers spend five. */
static inline bool count_down(size_t size)
{
#if defined(__x86_64__)
    bool has_ended;
    __asm__("sub %2, %0" : "+m"(heap_sampler.countdown), "=@ccbe"(has_ended) : "r"(size));
    return has_ended;
#else
    uint64_t countdown = heap_sampler.countdown;
    heap_sampler.countdown = countdown - size;
    return countdown <= size;
#endif
}

/* A signal handler that allocated in between can leave it below 0, where it would never end. */
static void undo_count_down(size_t size)
{
    uint64_t countdown = heap_sampler.countdown + size;
    heap_sampler.countdown = countdown <= (uint64_t)heap_sampler.mean_gap ? countdown : 0;
}

/* The choice is made before the allocator is called, so that the usual call is a tail call. */
#define DEFINE_SAMPLED(name, parameters, arguments, size)                              \
    __attribute__((noinline)) static void *name##_at_end_of_countdown parameters       \
    {                                                                                  \
        undo_count_down(size);                                                         \
        return heap_sampled_count_allocation(next_allocator.name arguments, size, -1); \
    }                                                                                  \
    static void *sampled_##name parameters                                             \
    {                                                                                  \
        if (UNLIKELY(count_down(size))) {                                              \
            return name##_at_end_of_countdown arguments;                               \
        }                                                                              \
        return next_allocator.name arguments;                                          \
    }

DEFINE_SAMPLED(malloc, (size_t size), (size), size)
DEFINE_SAMPLED(calloc, (size_t count, size_t size), (count, size), (count * size))
DEFINE_SAMPLED(memalign, (size_t alignment, size_t size), (alignment, size), size)
DEFINE_SAMPLED(aligned_alloc, (size_t alignment, size_t size), (alignment, size), size)
DEFINE_SAMPLED(valloc, (size_t size), (size), size)
DEFINE_SAMPLED(pvalloc, (size_t size), (size), size)
DEFINE_SAMPLED(realloc, (void *block, size_t size), (block, size), size)

static int sampled_posix_memalign(void **block, size_t alignment, size_t size)
{
    if (LIKELY(!count_down(size))) {
        return next_allocator.posix_memalign(block, alignment, size);
    }
    undo_count_down(size);
    int error = next_allocator.posix_memalign(block, alignment, size);
    heap_sampled_count_allocation(error == 0 ? *block : NULL, size, -1);
    return error;
}

__attribute__((noinline)) static void *realloc_maybe_tracked(void *block, size_t size)
{
    struct heap_release release = heap_release_begin(block);
    void *moved = next_allocator.realloc(block, size);
    if (moved || size == 0) {
        heap_sampled_count_release(&release.tracked, release.usable_bytes);
    } else {
        heap_release_cancel(&release);
    }
    return heap_sampled_count_allocation(moved, size, -1);
}

static void *filtered_realloc(void *block, size_t size)
{
    if (UNLIKELY(tracked_blocks_may_hold(block)) && block) {
        return realloc_maybe_tracked(block, size);
    }
    return sampled_realloc(block, size);
}

__attribute__((noinline)) static void free_maybe_tracked(void *block)
{
    if (block) {
        if (block != heap_latest.released) {
            heap_sampled_count_free(block);
        }
        next_allocator.free(block);
    }
}

static void filtered_free(void *block)
{
    if (UNLIKELY(tracked_blocks_may_hold(block))) {
        free_maybe_tracked(block);
    } else {
        next_allocator.free(block);
    }
}

void heap_sampled_start(void)
{
    tracked_filter_prepare();
    sample_seed_start();
    heap_stacks_read_gap();
    heap_estimates_start();
    thread_locals.heap_fast_state = thread_slow_path_state;
    has_started = true;
    /* jemalloc has no pvalloc, and cannot tell the size of a block from glibc's. */
    bool has_pvalloc = next_allocator_holds((void *)next_allocator.pvalloc);
    heap_entries = (struct heap_entries){
        .malloc = sampled_malloc,
        .calloc = sampled_calloc,
        .realloc = filtered_realloc,
        .memalign = sampled_memalign,
        .aligned_alloc = sampled_aligned_alloc,
        .posix_memalign = sampled_posix_memalign,
        .valloc = sampled_valloc,
        .pvalloc = has_pvalloc ? sampled_pvalloc : next_allocator.pvalloc,
        .free = filtered_free,
    };
}

void heap_sampled_after_fork(void)
{
    sample_seed_after_fork(heap_sampler.fork_number);
    heap_sampler = (struct heap_sampler){0};
    heap_estimates_start_in_child();
}

/* heap_collector.c makes the calls. */
struct collector heap_sampled_collector = {
    .name = "heap-sampled",
    .description = "In place of heap: its bytes estimated from samples alone, at less cost.",
    .needs = "heap",
    .replaces_need = true,
};
REGISTER(collector, heap_sampled_collector);
