/* The medium and the slow path of malloc and its family, which malloc_hooks.c describes. */
#include "collectors/heap/malloc_hooks.h"

#include "collectors/heap/heap_stacks.h"
#include "collectors/heap/heap_total.h"
#include "collectors/heap/next_allocator.h"
#include "shim/record/state.h"

_Thread_local struct heap_latest heap_latest;

static void choose_path(struct heap_thread *state)
{
    if (thread_locals.own_allocations > 0) {
        return;
    }
    bool is_permanent = !state_is_tentative();
    bool can_be_fast = is_permanent && state->cpu_has_fast_path && !state->has_meter;
    bool is_foreign = next_allocator_is_foreign();
    if (can_be_fast && is_foreign && !state->disabled_fast.foreign_path) {
        heap_use_foreign_entries();
    }
    state->disabled_fast.foreign_path = can_be_fast && is_foreign ? state->fast : NULL;
    state->disabled_fast.medium_path = is_permanent ? state : NULL;
    thread_locals.heap_fast_state =
        can_be_fast && next_allocator.has_glibc_headers ? state->fast : &state->disabled_fast;
}

static inline bool has_meter(const struct heap_thread *state)
{
    return state->has_meter && collector_is_on(&heap_collector);
}

static inline __attribute__((always_inline)) void add_allocation(struct heap_thread *state,
                                                                 size_t size, int64_t usable)
{
    size_t slot = heap_size_slot(size);
    if (has_meter(state)) {
        struct heap_meter *meter = &state->meter;
        signal_safe_add(&meter->totals.allocations, 1);
        signal_safe_add(&meter->totals.live_bytes, usable);
        signal_safe_add(&meter->totals.requested_bytes, (int64_t)size);
        signal_safe_add(&meter->size_classes[heap_meter_class_of_slot(slot)], 1);
        /* Read in this order, so that a handler's malloc and free in between raise no mark. */
        int64_t allocations = __atomic_load_n(&meter->totals.allocations, __ATOMIC_RELAXED);
        atomic_signal_fence(memory_order_seq_cst);
        int64_t blocks = allocations - meter->totals.frees;
        int64_t bytes = meter->totals.live_bytes;
        signal_safe_raise(&meter->high.bytes, bytes);
        signal_safe_raise(&meter->high.blocks, blocks);
        signal_safe_raise(&meter->snapshot_high.bytes, bytes);
        signal_safe_raise(&meter->snapshot_high.blocks, blocks);
    }
    heap_fast_count_allocation(state->fast, size, slot, usable);
}

static inline __attribute__((always_inline)) void add_free(struct heap_thread *state,
                                                           int64_t usable)
{
    if (has_meter(state)) {
        signal_safe_add(&state->meter.totals.frees, 1);
        signal_safe_subtract(&state->meter.totals.live_bytes, usable);
    }
    if (UNLIKELY(heap_fast_count_free(state->fast, usable))) {
        heap_total_after_free(state->fast);
    }
}

/* NULL if the new block is not to be counted. */
static inline struct heap_thread *thread_to_charge(void *block)
{
    if (thread_locals.own_allocations == 0) {
        return heap_thread_current();
    }
    if (heap_is_tracked()) {
        tracked_blocks_add(&(struct tracked_block){.address = block, .is_own = true});
    }
    return NULL;
}

static inline __attribute__((always_inline)) void
count_and_sample(struct heap_thread *state, void *block, size_t size, int64_t usable)
{
    struct heap_fast_state *fast = state->fast;
    add_allocation(state, size, usable);
    /* A block of the mean gap or more is always sampled, even if a signal handler has left the
     * countdown higher. */
    if (fast->bytes_until_sample > (int64_t)size && (int64_t)size < heap_stacks_mean_gap) {
        fast->bytes_until_sample -= (int64_t)size;
    } else {
        struct heap_allocation allocation = {block, (int64_t)size, usable, unwind_registers_here()};
        heap_stacks_maybe_sample(state, &allocation);
    }
    if (heap_fast_take_headroom(fast, usable)) {
        heap_total_flush_pending(state);
    }
    if (state_is_tentative()) {
        state_note_work(size / STATE_BYTES_PER_UNIT_OF_WORK);
    }
    choose_path(state);
}

__attribute__((noinline)) static void *count_on_slow_path(void *block, size_t size)
{
    if (heap_is_sampled()) {
        return heap_sampled_count_allocation(block, size, -1);
    }
    struct heap_thread *state = thread_to_charge(block);
    if (state) {
        if (next_allocator.has_glibc_headers && glibc_chunk_is_mapped(block)) {
            tracked_blocks_mark(block);
        }
        count_and_sample(state, block, size, next_allocator_usable(block));
    }
    return block;
}

void heap_count_other_allocation(void *block, size_t size, int64_t usable)
{
    if (heap_is_sampled()) {
        tracked_blocks_not_glibcs = block;
        heap_sampled_count_allocation(block, size, usable);
        return;
    }
    struct heap_thread *state = thread_to_charge(block);
    if (state) {
        tracked_blocks_not_glibcs = block;
        count_and_sample(state, block, size, usable);
    }
}

static inline __attribute__((always_inline)) void *
count_on_medium_path(void *block, size_t size, struct heap_thread *state, int64_t usable)
{
    struct heap_fast_state *fast = state->fast;
    fast->bytes_until_sample -= (int64_t)size;
    add_allocation(state, size, usable);
    return UNLIKELY(heap_fast_take_headroom(fast, usable))
               ? heap_total_after_allocation(block, fast)
               : block;
}

/* Not inlined, so that the medium path on glibc makes no call and saves no register. */
__attribute__((noinline)) static void *ask_size_and_count(void *block, size_t size,
                                                          struct heap_thread *state)
{
    return count_on_medium_path(block, size, state,
                                (int64_t)next_allocator.malloc_usable_size(block));
}

/* A fork wipes `state->fast`, whose countdown of 0 then forces the slow path. */
__attribute__((noinline)) void *heap_count_allocation(void *block, size_t size)
{
    heap_latest.allocated = block;
    struct heap_thread *state =
        ((const struct heap_fast_state *)thread_locals.heap_fast_state)->medium_path;
    if (!state || state->fast->bytes_until_sample <= (int64_t)size) {
        return count_on_slow_path(block, size);
    }
    if (!next_allocator.has_glibc_headers) {
        return ask_size_and_count(block, size, state);
    }
    if (glibc_chunk_is_mapped(block)) {
        return count_on_slow_path(block, size);
    }
    return count_on_medium_path(block, size, state, glibc_chunk_usable(glibc_chunk_header(block)));
}

__attribute__((noinline)) static void free_on_slow_path(void *block)
{
    if (heap_is_sampled()) {
        heap_sampled_count_free(block);
        return;
    }
    struct heap_release release = heap_release_begin(block);
    heap_release_commit(&release);
}

__attribute__((noinline)) static void ask_size_and_free(void *block, struct heap_thread *state)
{
    add_free(state, (int64_t)next_allocator.malloc_usable_size(block));
}

__attribute__((noinline)) void heap_count_free(void *block)
{
    struct heap_thread *state =
        ((const struct heap_fast_state *)thread_locals.heap_fast_state)->medium_path;
    if (!state || tracked_filter[tracked_filter_slot(block, state->fast->filter_mask)] != 0) {
        free_on_slow_path(block);
    } else if (!next_allocator_has_header(block)) {
        ask_size_and_free(block, state);
    } else {
        add_free(state, glibc_chunk_usable(glibc_chunk_header(block)));
    }
}

struct heap_release heap_release_begin(void *block)
{
    return heap_is_tracked() ? heap_release_begin_sized(block, next_allocator_usable(block))
                             : (struct heap_release){0};
}

struct heap_release heap_release_begin_sized(void *block, int64_t usable)
{
    struct heap_release release = {.usable_bytes = usable};
    if (tracked_blocks_may_hold(block) && state_is_recording() &&
        tracked_blocks_remove(block, &release.tracked) && release.tracked.row) {
        heap_stacks_untrack_pages(&release.tracked, release.usable_bytes);
    }
    return release;
}

void heap_release_commit(const struct heap_release *release)
{
    const struct tracked_block *tracked = &release->tracked;
    if (heap_is_sampled()) {
        heap_sampled_count_release(tracked, release->usable_bytes);
        return;
    }
    struct heap_thread *state = tracked->is_own ? NULL : heap_thread_current();
    if (!state) {
        return;
    }
    if (tracked->row) {
        heap_stacks_count_free(state, tracked, release->usable_bytes);
    }
    add_free(state, release->usable_bytes);
    choose_path(state);
}

void heap_release_cancel(const struct heap_release *release)
{
    if (release->tracked.address) {
        tracked_blocks_add(&release->tracked);
    }
    if (release->tracked.row) {
        heap_stacks_track_pages(&release->tracked, release->usable_bytes);
    }
}
