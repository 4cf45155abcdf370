/* What the Python package in shim/python calls through ctypes, beyond perfshim.h. The two are
 * released together, so these are no public interface. */
#include "collectors/heap/heap_estimates.h"
#include "collectors/heap/heap_stacks.h"
#include "collectors/heap/heap_total.h"
#include "collectors/heap/unseen_allocators.h"
#include "collectors/mmap/mapping_rows.h"
#include "collectors/regions/ranges.h"
#include "report/core/base/numbers.h"
#include "shim/stacks/stack.h"

#define SAMPLES_IN_LIMIT 16
#define SAMPLES_IN_ESTIMATED_LIMIT 1024 /* for an error of 10% */
#define LEAST_GAP_BYTES 1024

EXPORT uint64_t perfshim_range_start(const char *name)
{
    return collector_is_on(&region_collector)
               ? ranges_start(REGION_OWN_DOMAIN, names_string(&region_name_quota, name))
               : 0;
}

EXPORT void perfshim_range_end(uint64_t range)
{
    ranges_end(range);
}

/* Starts the rise of collectors/shared/stack_memory/rise.h, in place of any that is open. Until it
 * ends, the heap is sampled densely enough to find the holders of `limit_bytes`. */
EXPORT void perfshim_rise_begin(int64_t limit_bytes)
{
    if (!thread_current()) {
        return;
    }
    if (heap_is_sampled()) {
        heap_stacks_limit_gap(larger(limit_bytes / SAMPLES_IN_ESTIMATED_LIMIT, 1));
        heap_estimates_open_rise();
    } else {
        heap_stacks_limit_gap(larger(limit_bytes / SAMPLES_IN_LIMIT, LEAST_GAP_BYTES));
        heap_total_open_rise();
    }
}

/* The latest rise is within this of the truth. It is 0 unless the heap is only sampled. */
EXPORT int64_t perfshim_rise_error(void)
{
    return heap_is_sampled() ? heap_estimates_rise_error_bytes() : 0;
}

static const char *why_rise_is_unknown(bool was_open)
{
    unseen_allocators_check();
    const char *loss = warnings_loss_of("heap");
    loss = loss ? loss : warnings_loss_of("mmap_stacks");
    if (loss) {
        return loss;
    }
    if (!heap_is_tracked()) {
        return "the counter `heap` is off; add it to PERFSHIM_COUNTERS";
    }
    if (!collector_is_selected("mmap")) {
        return "the counter `mmap` is off; add it to PERFSHIM_COUNTERS";
    }
    if (memory_rise.was_paused || !collector_is_on(&heap_collector) ||
        !collector_is_on(collector_named("mmap"))) {
        return "the counter `heap` or `mmap` was paused";
    }
    return was_open ? NULL : "the process forked, or began another measurement";
}

/* Ends it. Returns NULL, or the reason why `bytes` cannot be trusted. */
EXPORT const char *perfshim_rise_end(int64_t *bytes)
{
    bool was_open = thread_current() && rise_is_open();
    *bytes = rise_close();
    heap_stacks_limit_gap(INT64_MAX);
    return why_rise_is_unknown(was_open);
}

/* `frames` has a label and a file's path for each of `count` Python frames, innermost first. */
typedef void holder_visitor(int64_t bytes, const char *const *frames, int count);

static void visit_holder(void *ledger_row, void *visitor)
{
    const struct ledger_row *row = ledger_row;
    int64_t bytes = rise_share_at_high(&row->rise);
    if (bytes == 0) {
        return;
    }
    const char *frames[2 * STACK_MAX_INSERTS];
    size_t used = 0;
    for (const struct recorded_node *step = names_node_of((name_id)row->stack);
         step && used < COUNT_OF(frames); step = names_node_of(step->parent)) {
        const char *label = names_text_of(step->label);
        if (*label && step->address != 0) {
            frames[used++] = label;
            frames[used++] = names_text_of((name_id)step->address);
        }
    }
    (*(holder_visitor **)visitor)(bytes, frames, (int)(used / 2));
}

/* Visits each stack that had gained or lost memory at the high of the rise that ended last. */
EXPORT void perfshim_rise_holders(holder_visitor *visit)
{
    if (thread_current()) {
        rows_each(heap_ledger.store, visit_holder, (void *)&visit);
        rows_each(mapping_ledger.store, visit_holder, (void *)&visit);
    }
}
