#include "collectors/heap/heap_estimates.h"

#include "collectors/heap/heap_stacks.h"
#include "collectors/heap/poisson.h"
#include "collectors/shared/timeline/timeline.h"
#include "report/core/base/numbers.h"
#include "shim/base/clock.h"

#include <stdlib.h>

/* A bound is three standard errors, plus this many mean gaps for what has no sample: that much
 * escapes altogether once in a thousand times. */
#define SQUARED_STANDARD_ERRORS 9
#define UNSAMPLED_GAPS 7

#define TIMELINE_CHANGE_BYTES (32 << 10)

/* Variances are in units of 2^LEDGER_VARIANCE_SHIFT. A forked child inherits these. */
static struct {
    _Atomic cell bytes;
    _Atomic cell variance;
    _Atomic cell most_variance;
    _Atomic cell requested_variance;
    _Atomic cell reported_bytes; /* last sent to the timeline */
    _Atomic bool has_kept_bytes;
    int64_t mean_gap; /* the widest that is used */
    struct heap_row *row;
} total;

static struct {
    _Atomic uint16_t number;
    _Atomic cell unsubtracted_bytes;
    _Atomic cell variance;
    _Atomic cell most_variance;
    _Atomic cell requested_bytes;
    int64_t mean_gap;
} rise;

/* Three of Newton's steps from above leave it at most 0.1% too high. */
static int64_t square_root(uint64_t square)
{
    uint64_t root = 1ULL << (65 - __builtin_clzll(square | 1)) / 2;
    for (int i = 0; i < 3 && root > 1; i++) {
        root = (root + square / root + 1) / 2;
    }
    return square == 0 ? 0 : (int64_t)root;
}

/* The greatest of many noisy readings is too high by about sqrt(2 ln n) standard errors. The heap
 * gives a fresh reading each time that it turns over. */
static int64_t error_bound(int64_t variance, int64_t turnovers, int64_t mean_gap)
{
    int doublings = 63 - __builtin_clzll((uint64_t)larger(turnovers, 1));
    uint64_t squared_errors = SQUARED_STANDARD_ERRORS + (uint64_t)doublings * 3 / 2;
    int64_t spread = square_root(squared_errors * (uint64_t)larger(variance, 0));
    return (spread << LEDGER_VARIANCE_SHIFT / 2) + (mean_gap > 1 ? UNSAMPLED_GAPS * mean_gap : 0);
}

static void add_to(cell *sum, int64_t amount)
{
    ledger_add((_Atomic cell *)sum, amount);
}

static void update_live_error(struct heap_row *row)
{
    int64_t error = error_bound(total.variance, 1, total.mean_gap);
    row->live_error_bytes = error;
    if (!total.has_kept_bytes) {
        row->kept_error_bytes = error;
    }
}

/* The peak's error covers every level that the heap has had, and so those of the timeline. */
static void update_errors(struct heap_row *row)
{
    update_live_error(row);
    row->requested_error_bytes = error_bound(total.requested_variance, 1, total.mean_gap);
    cell_raise_shared(&total.most_variance, total.variance);
    int64_t turnovers = row->counted.requested_bytes / larger(row->peak_bytes, 1);
    cell_raise_shared(&row->peak_error_bytes,
                      error_bound(total.most_variance, turnovers, total.mean_gap));
}

void heap_estimates_update_timeline(void)
{
    if (collector_is_on(&heap_collector)) {
        int64_t bytes = total.bytes;
        total.reported_bytes = bytes;
        timeline_note_heap(bytes, bytes);
    }
}

static void note_level(struct heap_row *row, int64_t bytes)
{
    if (collector_is_on(&heap_collector) && cell_raise_shared(&row->peak_bytes, bytes)) {
        ledger_note_peak(&heap_ledger);
    }
}

static void change_live(struct heap_row *row, int64_t bytes, int64_t variance)
{
    if (work_has_ended() && total.has_kept_bytes) {
        ledger_add(&row->shutdown_bytes, -bytes);
    }
    int64_t level = atomic_fetch_add(&total.bytes, bytes) + bytes;
    ledger_add(&total.variance, variance);
    add_to(&row->counted.live_bytes, bytes);
    note_level(row, level);
    if (llabs(level - total.reported_bytes) >= TIMELINE_CHANGE_BYTES) {
        heap_estimates_update_timeline();
    }
}

void heap_estimates_add(const struct tracked_block *sample, int64_t size, int64_t usable)
{
    struct heap_row *row = total.row;
    if (!row) {
        return;
    }
    int64_t requested = poisson_bytes(sample->weight, size);
    int64_t variance = poisson_variance(sample->weight, usable, LEDGER_VARIANCE_SHIFT);
    if (collector_is_on(&heap_collector)) {
        add_to(&row->samples, 1);
        add_to(&row->counted.requested_bytes, requested);
        ledger_add(&total.requested_variance,
                   poisson_variance(sample->weight, size, LEDGER_VARIANCE_SHIFT));
    }
    change_live(row, poisson_bytes(sample->weight, usable), variance);
    update_errors(row);
    if (UNLIKELY(rise_is_open())) {
        rise.requested_bytes += requested;
        cell_raise_shared(&rise.most_variance, rise.variance += variance);
        heap_estimates_update_rise();
    }
}

void heap_estimates_remove(const struct tracked_block *sample, int64_t usable)
{
    struct heap_row *row = total.row;
    if (!row) {
        return;
    }
    int64_t bytes = poisson_bytes(sample->weight, usable);
    int64_t variance = poisson_variance(sample->weight, usable, LEDGER_VARIANCE_SHIFT);
    change_live(row, -bytes, -variance);
    update_live_error(row);
    if (UNLIKELY(rise_is_open()) && sample->weight != POISSON_WEIGHT_ONE) {
        if (sample->rise_number == rise.number) {
            rise.variance -= variance;
        } else {
            rise.unsubtracted_bytes += bytes;
        }
    }
}

/* The peak and the running sums start again from what is live. */
static void begin_counts(struct heap_row *row)
{
    total.most_variance = 0;
    total.requested_variance = 0;
    row->samples = 0;
    row->counted.requested_bytes = 0;
    row->peak_bytes = total.bytes;
    row->peak_error_bytes = 0;
    update_errors(row);
}

static void begin_row(int64_t inherited_bytes)
{
    struct heap_row *row = rows_find_shared(&heap_store, (cell[]){0, 0});
    rows_each(&heap_store, heap_row_erase, NULL);
    total.has_kept_bytes = false;
    if (row) {
        row->inherited_bytes = inherited_bytes;
        row->counted.live_bytes = total.bytes;
        row->shutdown_bytes = 0;
        begin_counts(row);
    }
    total.row = row;
}

static void adopt(const struct tracked_block *block)
{
    if (block->weight != 0) {
        total.bytes += poisson_bytes(block->weight, next_allocator_usable(block->address));
    }
}

void heap_estimates_start(void)
{
    total.mean_gap = heap_stacks_mean_gap;
    tracked_blocks_each(adopt);
    begin_row(0);
    if (total.row) {
        total.row->counted.requested_bytes = total.bytes;
    }
}

void heap_estimates_start_in_child(void)
{
    if (rise_is_open()) {
        rise_close();
    }
    begin_row(total.bytes);
}

void heap_estimates_keep(void)
{
    if (total.row) {
        total.has_kept_bytes = true;
        total.row->work_end_ns = clock_now();
    }
}

void heap_estimates_note_resume(void)
{
    if (total.row) {
        note_level(total.row, total.bytes);
    }
}

void heap_estimates_reset_peak(void)
{
    if (total.row) {
        begin_counts(total.row);
        heap_estimates_update_timeline();
    }
}

int64_t heap_estimates_most_bytes(void)
{
    const struct heap_row *row = total.row;
    return row ? larger(row->peak_bytes, total.bytes) + row->peak_error_bytes : CELL_UNKNOWN;
}

void heap_estimates_open_rise(void)
{
    rise.number++;
    rise.unsubtracted_bytes = 0;
    rise.variance = 0;
    rise.most_variance = 0;
    rise.requested_bytes = 0;
    rise.mean_gap = heap_stacks_mean_gap;
    rise_open(total.bytes);
}

void heap_estimates_update_rise(void)
{
    if (rise_is_open()) {
        rise_note_heap(total.bytes + rise.unsubtracted_bytes);
    }
}

uint16_t heap_estimates_rise_number(void)
{
    return rise.number;
}

int64_t heap_estimates_rise_error_bytes(void)
{
    int64_t bytes = memory_rise.high_bytes - memory_rise.start_bytes;
    return error_bound(rise.most_variance, rise.requested_bytes / larger(bytes, 1), rise.mean_gap);
}
