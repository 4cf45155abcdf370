/* The `mmap` collector: anonymous and shared memory that the host maps for itself, by the stack
 * that made it accessible. */
#include "collectors/mmap/mappings.h"

#include "collectors/heap/heap_estimates.h"
#include "collectors/heap/heap_total.h"
#include "collectors/mmap/residency.h"
#include "collectors/shared/stack_memory/held_ranges.h"
#include "collectors/shared/timeline/timeline.h"
#include "report/core/base/numbers.h"
#include "shim/record/collector.h"
#include "shim/record/state.h"
#include "shim/stacks/stack.h"

#include <sys/mman.h>

static struct collector mappings_collector;

/* `mapped.lock` guards these too. */
static int64_t peak_bytes;
static int64_t reported_held_bytes;
static int64_t reported_touched_bytes;

static bool is_on(void)
{
    return collector_is_on(&mappings_collector);
}

static void publish_totals(void)
{
    atomic_store_explicit(&memory_rise.mapped_bytes, mapped.anonymous_bytes, memory_order_relaxed);
    if (!is_on()) {
        return;
    }
    if (mapped.held_bytes > peak_bytes) {
        peak_bytes = mapped.held_bytes;
        ledger_note_peak(&mapping_ledger);
    }
    if (mapped.held_bytes != reported_held_bytes ||
        mapped.touched_anonymous_bytes != reported_touched_bytes) {
        reported_held_bytes = mapped.held_bytes;
        reported_touched_bytes = mapped.touched_anonymous_bytes;
        timeline_note_mapped(mapped.anonymous_bytes, reported_touched_bytes);
    }
}

static void look(int64_t going_bytes)
{
    if (is_on()) {
        residency_look(going_bytes);
        publish_totals();
    }
}

void mappings_look_at_rss(int64_t going_bytes)
{
    if (residency_is_due(going_bytes) && is_on() && lock_try(&mapped.lock, LOCK_MAPPINGS)) {
        look(going_bytes);
        lock_release(&mapped.lock);
    }
}

static bool begin_change(void)
{
    return thread_current() && lock_take(&mapped.lock, LOCK_MAPPINGS);
}

static void end_change(void)
{
    publish_totals();
    int64_t held_bytes = mapped.held_bytes;
    lock_release(&mapped.lock);
    if (heap_is_sampled()) {
        heap_estimates_update_rise();
    } else {
        heap_total_update_rise();
    }
    if (held_bytes >= (int64_t)STATE_TENTATIVE_WORK * STATE_BYTES_PER_UNIT_OF_WORK) {
        state_note_work(STATE_TENTATIVE_WORK);
    }
}

static struct mapping_row *count_call(bool is_shared)
{
    return is_on() ? mapping_rows_count_call(is_shared) : NULL;
}

static void measure_before_loss(uintptr_t start, uintptr_t end)
{
    look((int64_t)(end - start));
    for (struct mapped_range *range; (range = mapped_ranges_last_within(start, end));) {
        end = range->start.address;
        residency_measure_before_loss(range);
    }
    publish_totals();
}

static struct mapping_source source_of(const struct mapped_range *range)
{
    struct mapping_source source = {.is_shared = range->is_shared, .is_named = range->is_named};
    const struct shared_mapping *shared = range->shared;
    if (shared) {
        source.device = shared->device;
        source.inode = shared->inode;
        source.offset = shared->offset_bytes + (int64_t)(range->start.address - shared->address);
    }
    return source;
}

static struct mappings_found cut_all(uintptr_t start, uintptr_t end)
{
    struct mappings_found found = {0};
    for (struct mapped_range *range; (range = mapped_ranges_last_within(start, end));) {
        range = mapped_ranges_isolate(range, start, end);
        found = (struct mappings_found){true, range->row ? range->row : found.row, source_of(range),
                                        found.resident_bytes + range->resident_bytes};
        mapped_ranges_remove(range);
    }
    return found;
}

static void charge(struct mapped_range *range, struct mapping_row *row, int64_t resident_bytes)
{
    int64_t bytes = mapped_range_bytes(range);
    mapped_ranges_set(range, 0, 0, false);
    range->row = row;
    range->state = RANGE_IN_USE;
    range->peaks_before = mapping_ledger.peaks;
    resident_bytes = bytes < RESIDENCY_SMALL_BYTES ? bytes : smaller(resident_bytes, bytes - 1);
    mapped_ranges_set(range, bytes, resident_bytes, false);
}

/* Ranges still listed at its addresses were replaced, or unmapped by a raw system call. */
static void hold(uintptr_t start, uintptr_t end, const struct mapping_source *source,
                 struct mapping_row *row, int64_t resident_bytes)
{
    cut_all(start, end);
    struct mapped_range model = {.is_shared = source->is_shared, .is_named = source->is_named};
    struct mapped_range *range = start < end ? mapped_ranges_add(start, end, &model) : NULL;
    if (range) {
        bool is_listed = source->device != 0 && is_on();
        range->shared = is_listed ? shared_mappings_begin(source, start, end, row) : NULL;
        charge(range, row, resident_bytes);
        residency_start();
    }
}

static void count_request(struct mapping_row *row, int64_t bytes)
{
    if (row) {
        ledger_add(&row->ledger.requested_bytes, bytes);
    }
}

void mappings_add(uintptr_t start, uintptr_t end, const struct mapping_source *source, bool usable,
                  int64_t resident_bytes)
{
    if (!thread_current()) {
        return;
    }
    /* A handler that came in during the walk would get no stack, nor would any later call if the
     * handler left by longjmp. */
    struct signal_hold signals = signals_hold();
    struct mapping_row *row = NULL;
    if (usable && is_on()) {
        row = source->is_frame_stack ? mapping_rows_count_frame_stack()
                                     : mapping_rows_count_call(source->is_shared);
    }
    if (begin_change()) {
        look(0);
        count_request(row, (int64_t)(end - start));
        hold(start, end, source, row, resident_bytes);
        end_change();
    }
    signals_release(signals);
}

struct mappings_found mappings_remove(uintptr_t start, uintptr_t end)
{
    struct mappings_found found = {0};
    if (begin_change()) {
        measure_before_loss(start, end);
        found = cut_all(start, end);
        mapped.leaving_bytes += found.resident_bytes;
        end_change();
    }
    return found;
}

void mappings_finish_removal(const struct mappings_found *found)
{
    mapped.leaving_bytes -= found->resident_bytes;
}

struct mappings_found mappings_detach(uintptr_t start)
{
    struct mappings_found found = {0};
    if (!begin_change()) {
        return found;
    }
    struct mapped_range *range = mapped_ranges_last_within(start, start + 1);
    const struct shared_mapping *segment = range ? range->shared : NULL;
    if (segment && segment->device == SYSTEM_V_DEVICE && segment->address == start) {
        uintptr_t end = start + (uintptr_t)segment->bytes;
        measure_before_loss(start, end);
        while ((range = mapped_ranges_last_within(start, end))) {
            end = range->start.address;
            if (range->shared == segment) {
                found.resident_bytes += range->resident_bytes;
                mapped_ranges_remove(range);
            }
        }
    }
    mapped.leaving_bytes += found.resident_bytes;
    end_change();
    return found;
}

void mappings_restore(uintptr_t start, uintptr_t end, const struct mappings_found *found)
{
    if (found->any && begin_change()) {
        hold(start, end, &found->source, found->row, found->resident_bytes);
        end_change();
    }
}

void mappings_protect(uintptr_t start, uintptr_t end, bool usable)
{
    if (!begin_change()) {
        return;
    }
    if (usable) {
        look(0);
    } else {
        measure_before_loss(start, end);
    }
    struct mapping_row *rows[2] = {0}; /* the caller's private and shared ones */
    for (struct mapped_range *range; (range = mapped_ranges_last_within(start, end));) {
        if (usable != (range->row != NULL)) {
            struct mapping_row **row = &rows[range->is_shared];
            *row = usable && !*row ? count_call(range->is_shared) : *row;
            range = mapped_ranges_isolate(range, start, end);
            count_request(*row, mapped_range_bytes(range));
            charge(range, *row, 0);
            if (*row && range->shared && range->shared->stack == CELL_UNKNOWN) {
                range->shared->stack = (*row)->ledger.stack;
            }
        }
        end = range->start.address;
    }
    end_change();
}

/* A small loss needs no measuring of its own, so most of an allocator's calls take no lock here. */
void mappings_expect_loss(uintptr_t start, uintptr_t end)
{
    int64_t bytes = (int64_t)(end - start);
    if ((bytes >= HELD_RANGE_LARGE_BYTES || residency_is_due(bytes)) && begin_change()) {
        measure_before_loss(start, end);
        end_change();
    }
}

/* `bytes` of the range were given back. MADV_DONTNEED takes shared pages out of RSS, but their
 * object keeps them. */
static void take_advice(struct mapped_range *range, int64_t bytes, enum range_state state)
{
    int64_t held = range->held_bytes - (state != RANGE_IN_USE ? bytes : 0);
    int64_t resident = range->resident_bytes - (state != RANGE_LAZILY_FREED ? bytes : 0);
    range->state = state;
    mapped_ranges_set(range, larger(held, 0), larger(resident, 0),
                      range->is_in_large_bytes && state == RANGE_IN_USE);
}

static enum range_state state_after(const struct mapped_range *range, int advice)
{
    if (range->is_shared) {
        return advice == MADV_REMOVE ? RANGE_GIVEN_BACK : range->state;
    }
    return advice == MADV_FREE ? RANGE_LAZILY_FREED : RANGE_GIVEN_BACK;
}

/* An allocator gives the same pages back again and again, which then splits nothing. */
void mappings_give_back(uintptr_t start, uintptr_t end, int advice)
{
    if (!begin_change()) {
        return;
    }
    for (struct mapped_range *range; (range = mapped_ranges_last_within(start, end));) {
        enum range_state state = state_after(range, advice);
        int64_t bytes = smaller((int64_t)end, (int64_t)range->end) -
                        larger((int64_t)start, (int64_t)range->start.address);
        uintptr_t below = range->start.address;
        if (range->row && state == range->state) {
            take_advice(range, bytes, state);
        } else if (range->row) {
            range = mapped_ranges_isolate(range, start, end);
            take_advice(range, mapped_range_bytes(range), state);
            mapped_ranges_join(range);
        }
        end = below;
    }
    end_change();
}

static void start(void)
{
    stack_start();
    held_ranges_watch(mappings_look_at_rss);
    mapping_hooks_start();
}

static void after_fork(struct thread *inherited, struct thread *inherited_newest)
{
    (void)inherited;
    (void)inherited_newest;
    ledger_forget(&mapping_ledger);
    mapped_ranges_forget();
    shared_mappings_forget();
    residency_forget();
    memory_rise.mapped_bytes = 0;
    peak_bytes = 0;
    reported_held_bytes = 0;
    reported_touched_bytes = 0;
}

static void count_as_kept(void *row, void *unused)
{
    (void)unused;
    ((struct ledger_row *)row)->shutdown_bytes = 0;
}

/* Pages that were touched since the last pass are part of what the program kept, and no change that
 * its shutdown made. */
static void work_ended(bool is_late)
{
    (void)is_late;
    if (mapped.tree.count > 0 && is_on() && lock_try(&mapped.lock, LOCK_MAPPINGS)) {
        mapped.is_measuring_kept = true;
        residency_measure_all();
        mapped.is_measuring_kept = false;
        rows_each(mapping_ledger.store, count_as_kept, NULL);
        publish_totals();
        lock_release(&mapped.lock);
    }
}

static void before_write(const struct write_occasion *occasion)
{
    (void)occasion;
    if (mapped.tree.count > 0 && lock_take(&mapped.lock, LOCK_MAPPINGS)) {
        residency_measure_all();
        publish_totals();
        lock_release(&mapped.lock);
    }
}

static void reset(void)
{
    if (begin_change()) {
        residency_reset();
        peak_bytes = mapped.held_bytes;
        ledger_note_peak(&mapping_ledger);
        end_change();
    }
}

static struct collector mappings_collector = {
    .name = "mmap",
    .description = "Anonymous and shared memory that the program maps for itself, by call stack.",
    .on = true,
    .start = start,
    .after_fork = after_fork,
    .work_ended = work_ended,
    .before_write = before_write,
    .reset = reset,
    .switched = rise_note_pause,
};
REGISTER(collector, mappings_collector);
