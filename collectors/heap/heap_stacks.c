#include "collectors/heap/heap_stacks.h"

#include "collectors/heap/heap_total.h"
#include "collectors/heap/next_allocator.h"
#include "collectors/heap/poisson.h"
#include "collectors/heap/sample_seed.h"
#include "collectors/shared/stack_memory/held_ranges.h"
#include "report/core/base/assertion.h"
#include "report/core/base/numbers.h"
#include "shim/options/options.h"
#include "shim/stacks/stack.h"

#include <string.h>

#define SHORT_LIFE_BYTES 4096
#define MINOR_BYTES (64 << 10)

/* A steady heap never changes the total, so the timeline is also updated whenever a thread has
 * allocated this much. */
#define TIMELINE_UPDATE_BYTES (512 << 10)

_Static_assert(POISSON_WEIGHT_SHIFT == LEDGER_WEIGHT_SHIFT, "weights go into the ledger unchanged");

static struct option_entry sample_bytes = {
    "PERFSHIM_SAMPLE_BYTES",
    "Mean bytes between heap samples. A block this large is always taken, so 1 takes them all.",
    OPTION_BYTES,
    "512k",
    .least = 1,
    .most = POISSON_MAX_MEAN,
};
REGISTER(option_entry, sample_bytes);

static const struct column columns[] = {
    LEDGER_COLUMNS("allocation", "the heap peaked"),
    {"live_blocks", "", "The blocks that make up live_bytes.",
     INTEGER_FORMULA("floor(live_weight / 65536 + 0.5)")},
    {"short_lived", "", "Blocks that their thread freed before it had allocated another 4 KiB.",
     INTEGER_FORMULA("floor(short_weight / 65536 + 0.5)")},
    {"at_peak_error_bytes", "bytes", "The standard error of at_peak_bytes.",
     INTEGER_FORMULA("sqrt(1024 * peak_variance)")},
    {"live_error_bytes", "bytes", "The standard error of live_bytes.",
     INTEGER_FORMULA("sqrt(1024 * live_variance)")},
    {"live_weight", "", "", LEDGER_LEVEL(live_weight), .hidden = true},
    {"short_weight", "", "", LEDGER_SUM(short_lived_weight), .hidden = true},
    {"peak_variance", "", "", LEDGER_LEVEL(at_peak.variance), .hidden = true},
    {"live_variance", "", "", LEDGER_LEVEL(live.variance), .hidden = true},
    LEDGER_KEPT_COLUMNS,
    {"kept_error_bytes", "bytes", "The standard error of kept_bytes.",
     INTEGER_FORMULA("sqrt(1024 * (live_variance + shutdown_variance))")},
    {"shutdown_variance", "", "", LEDGER_LEVEL(shutdown_variance), .hidden = true},
};

static const struct table_declaration tables[] = {
    {"heap_stacks", "A row for each call stack that allocated.", COLUMNS(columns),
     .order = LEDGER_ORDER, .keep = "samples + at_peak_bytes + live_bytes + kept_bytes",
     .hints = "counters stacks; breaks-down heap; level live_* at_peak_* kept_*; "
              "heap-level at_peak_bytes; exact *large_* *error_*; rank 30; "
              "diff live_bytes at_peak_bytes requested_bytes kept_bytes; "
              "lines at_peak_bytes; lines kept_bytes; "
              "diff-snapshots live_bytes; " LEDGER_MEASURES("Heap")},
};

static struct row_store stack_store = LEDGER_STORE("stacks", tables);
REGISTER(row_store, stack_store);

struct ledger heap_ledger = {.store = &stack_store};
static struct held_ranges large_blocks;
static struct collector stacks_collector;

/* The few allocations before the options are read are all sampled. With `stacks` off, the countdown
 * still runs, to update the timeline. */
int64_t heap_stacks_mean_gap = 1;

static int64_t draw_gap(struct heap_thread *state)
{
    if (state->random == 0) {
        state->random = sample_seed_of_thread(state->serial);
    }
    return poisson_gap(&state->random, heap_stacks_mean_gap);
}

/* A clock in bytes that the thread has allocated. The offset keeps threads' clocks far apart, so
 * that a free by another thread does not look short-lived. */
static uint32_t allocation_clock(const struct heap_thread *state)
{
    return (uint32_t)state->row->counted.requested_bytes + state->serial * 0x9e3779b9U;
}

static inline void change_live(const struct tracked_block *sample, int64_t usable, int64_t sign)
{
    struct ledger_row *row = sample->row;
    ledger_add(&row->live_weight, sign * (int64_t)sample->weight);
    int64_t variance = sample->weight == POISSON_WEIGHT_ONE
                           ? 0
                           : poisson_variance(sample->weight, usable, LEDGER_VARIANCE_SHIFT);
    int64_t bytes = sign * poisson_bytes(sample->weight, usable);
    rise_note_change(&row->rise, bytes);
    ledger_change_live(&heap_ledger, row, bytes, sign * variance);
}

static bool is_large(const struct tracked_block *sample, int64_t usable)
{
    return usable >= HELD_RANGE_LARGE_BYTES && sample->weight == POISSON_WEIGHT_ONE;
}

void heap_stacks_track_pages(const struct tracked_block *sample, int64_t usable)
{
    uintptr_t start = (uintptr_t)sample->address;
    if (is_large(sample, usable) && lock_take(&large_blocks.lock, LOCK_MAPPINGS)) {
        large_blocks.ledger = &heap_ledger;
        if (!held_ranges_last_within(&large_blocks, start, start + (uintptr_t)usable)) {
            held_ranges_add(&large_blocks, start, start + (uintptr_t)usable, sample->row);
        }
        lock_release(&large_blocks.lock);
    }
}

void heap_stacks_untrack_pages(const struct tracked_block *sample, int64_t usable)
{
    uintptr_t start = (uintptr_t)sample->address;
    if (is_large(sample, usable) && lock_take(&large_blocks.lock, LOCK_MAPPINGS)) {
        struct held_range *range = held_ranges_last_within(&large_blocks, start, start + 1);
        if (range) {
            held_ranges_remove(&large_blocks, range);
        }
        lock_release(&large_blocks.lock);
    }
}

/* In a forked child, the row of an inherited block is scratch memory. */
void heap_stacks_count_free_at(uint32_t clock, const struct tracked_block *sample, int64_t usable)
{
    change_live(sample, usable, -1);
    if (clock - sample->allocated_at < SHORT_LIFE_BYTES && collector_is_on(&stacks_collector)) {
        ledger_add(&sample->row->short_lived_weight, (int64_t)sample->weight);
    }
}

void heap_stacks_count_free(const struct heap_thread *state, const struct tracked_block *sample,
                            int64_t usable)
{
    heap_stacks_count_free_at(allocation_clock(state), sample, usable);
}

bool heap_stacks_take_sample(const struct heap_allocation *allocation, struct tracked_block *sample)
{
    static struct warning untracked;
    int64_t size = allocation->size;
    uint64_t weight = sample->weight;
    struct ledger_row *row =
        collector_is_on(&stacks_collector)
            ? ledger_row_here(&heap_ledger, &allocation->from, size < MINOR_BYTES)
            : NULL;
    if (row) {
        ledger_add(&row->samples, 1);
        ledger_add(&row->weight, (int64_t)weight);
        ledger_add(&row->requested_bytes, poisson_bytes(weight, size));
        ledger_add(&row->requested_variance, poisson_variance(weight, size, LEDGER_VARIANCE_SHIFT));
    } else if (!heap_is_sampled()) {
        return false;
    }
    sample->row = row;
    if (!tracked_blocks_add(sample)) {
        warning_repeat_loss(
            &untracked, 1, "stacks", heap_is_sampled() ? "heap*" : "heap_stacks",
            "a sampled block could not be followed, and is missing from the live bytes");
        return false;
    }
    if (row) {
        change_live(sample, allocation->usable, 1);
        heap_stacks_track_pages(sample, allocation->usable);
    }
    return true;
}

static void take_sample(struct heap_thread *state, const struct heap_allocation *allocation,
                        uint64_t weight)
{
    struct tracked_block sample = {allocation->block, NULL, weight,
                                   .allocated_at = allocation_clock(state)};
    heap_stacks_take_sample(allocation, &sample);
}

void heap_stacks_measure_pages(void)
{
    held_ranges_measure(&large_blocks, false);
}

/* Runs before the new block is sampled, since its pages cannot be resident yet. */
static void update_timeline_if_due(struct heap_thread *state)
{
    int64_t requested = state->row->counted.requested_bytes;
    if ((uint64_t)(requested - state->requested_at_update) >= TIMELINE_UPDATE_BYTES) {
        state->requested_at_update = requested;
        heap_total_update_timeline(state);
        held_ranges_measure(&large_blocks, false);
    }
}

/* The countdown is capped at the mean gap, so that a block of that size always comes here. */
void heap_stacks_maybe_sample(struct heap_thread *state, const struct heap_allocation *allocation)
{
    int64_t size = allocation->size;
    ASSERT(state->serial != 0);
    update_timeline_if_due(state);
    if (heap_stacks_mean_gap == 1 && !stacks_collector.selected && !stacks_collector.on) {
        heap_stacks_mean_gap = TIMELINE_UPDATE_BYTES;
    }
    if (size >= heap_stacks_mean_gap || heap_stacks_mean_gap == 1) {
        take_sample(state, allocation, POISSON_WEIGHT_ONE);
        return;
    }
    int64_t left = state->fast->bytes_until_sample + state->bytes_beyond_countdown;
    left = (left > 0 ? left : draw_gap(state)) - size;
    if (left <= 0) {
        left = draw_gap(state);
        take_sample(state, allocation, poisson_weight(size, heap_stacks_mean_gap));
    }
    state->fast->bytes_until_sample = left < heap_stacks_mean_gap ? left : heap_stacks_mean_gap;
    state->bytes_beyond_countdown = left - state->fast->bytes_until_sample;
}

/* Each sample has its own weight, and a gap has no memory, so a thread only has to draw again. If
 * it overwrites these stores, it keeps one gap of the old length. */
void heap_stacks_limit_gap(int64_t most_bytes)
{
    int64_t gap = smaller(option_number(&sample_bytes), most_bytes);
    if (!(stacks_collector.selected || heap_is_sampled()) || gap == heap_stacks_mean_gap) {
        return;
    }
    heap_stacks_mean_gap = gap;
    heap_sampled_redraw();
    for (struct thread *thread = thread_newest(); thread; thread = thread->older) {
        struct heap_thread *state = thread_peek(thread, &heap_slot);
        if (state && state->serial != 0) {
            __atomic_store_n(&state->bytes_beyond_countdown, 0, __ATOMIC_RELAXED);
            __atomic_store_n(&state->fast->bytes_until_sample, 0, __ATOMIC_RELAXED);
        }
    }
}

void heap_stacks_read_gap(void)
{
    heap_stacks_mean_gap = option_number(&sample_bytes);
}

static bool is_another_collector(const char *name)
{
    return strcmp(name, stacks_collector.name) != 0;
}

static void start(void)
{
    if (!heap_collector.selected) {
        collector_give_up(&stacks_collector);
        rows_discard_unwanted(is_another_collector);
        return;
    }
    stack_start();
    if (!heap_is_sampled()) {
        sample_seed_start();
        heap_stacks_read_gap();
    }
    if (heap_stacks_mean_gap == 1 && next_allocator.has_glibc_headers) {
        tracked_blocks_expect_all();
    }
}

static void after_fork(struct thread *inherited, struct thread *inherited_newest)
{
    (void)inherited_newest;
    const struct heap_thread *forker = inherited ? thread_peek(inherited, &heap_slot) : NULL;
    if (!heap_is_sampled()) {
        sample_seed_after_fork(forker ? forker->fork_number : 0);
    }
    ledger_forget(&heap_ledger);
    held_ranges_forget(&large_blocks);
}

static void before_write(const struct write_occasion *occasion)
{
    (void)occasion;
    held_ranges_measure(&large_blocks, true);
}

static void reset(void)
{
    ledger_note_peak(&heap_ledger);
}

static struct collector stacks_collector = {
    .name = "stacks",
    .description = "The call stacks that hold the heap, at its peak and at the end.",
    .on = true,
    .needs = "heap",
    .start = start,
    .after_fork = after_fork,
    .before_write = before_write,
    .reset = reset,
};
REGISTER(collector, stacks_collector);
