/* The parts of a timed call that need a library or a lock. */
#include "collectors/functions/cycle_clock.h"
#include "collectors/functions/functions.h"
#include "collectors/shared/trace/trace.h"
#include "shim/base/clock.h"
#include "shim/base/signals.h"
#include "shim/hooks/hook_matching.h"
#include "shim/record/state.h"
#include "shim/stacks/stack.h"

#include <errno.h>

struct thread_slot call_slot = {.bytes = sizeof(struct call_thread)};

/* A handler may leave a timed call by a longjmp, which would keep the thread busy for good. */
static struct thread *enter_without_signals(struct signal_hold *hold)
{
    struct thread *thread = thread_current();
    if (!thread || thread->busy) {
        return NULL;
    }
    *hold = signals_hold();
    thread_mark_busy(thread);
    return thread;
}

static void leave_and_allow_signals(struct thread *thread, struct signal_hold hold)
{
    thread_leave(thread);
    signals_release(hold);
    state_note_work(1);
}

static struct function_row *row_for(struct thread *thread, struct call_thread *state,
                                    const struct timed_function *function)
{
    cell path = call_region_path(thread);
    uint64_t key = call_row_key(function, path);
    struct function_row *row = lookup_find(&state->rows, key, lookup_hash_suffices, NULL);
    if (row) {
        return row;
    }
    row = rows_find(thread, &function_store, (cell[]){function->library, function->label, path});
    if (row) {
        row->set = names_recorded(function->set);
        row->is_in_region = path != NAME_NONE;
        lookup_add(&state->rows, key, row);
    }
    return row;
}

void call_prepare(void *preparation)
{
    struct call_preparation *call = preparation;
    struct timed_function *function = call->binding->state;
    if (call->binding->unbound_slot) {
        call->target = hook_matching_bind_late(call->binding);
        return;
    }
    struct signal_hold hold;
    struct thread *thread = enter_without_signals(&hold);
    if (!thread) {
        function->calls_without_row++;
        return;
    }
    int host_errno = errno;
    call->state = thread_state(thread, &call_slot);
    if (call->state) {
        call->state->calls[0].place = UINTPTR_MAX;
        call->state->reads_clock = !cycle_clock_calibrate();
        call->row = row_for(thread, call->state, function);
    }
    leave_and_allow_signals(thread, hold);
    errno = host_errno;
}

static void keep_if_slow(struct thread *thread, struct function_row *row, int64_t start_ns,
                         int64_t duration_ns)
{
    struct slow_call *quickest = row->slowest;
    for (struct slow_call *call = row->slowest; call < row->slowest + SLOWEST_CALLS_KEPT; call++) {
        quickest = call->duration_ns < quickest->duration_ns ? call : quickest;
    }
    if (duration_ns > quickest->duration_ns) {
        *quickest = (struct slow_call){duration_ns, start_ns, thread->tid, stack_capture(thread)};
    }
    int64_t least_ns = duration_ns;
    for (struct slow_call *call = row->slowest; call < row->slowest + SLOWEST_CALLS_KEPT; call++) {
        least_ns = smaller(least_ns, call->duration_ns);
    }
    row->slow_from_ns = least_ns;
}

/* A call that interrupted perfshim's own code cannot make a bucket, and so stays without a time. */
void call_finish(void *ending)
{
    const struct open_call *call = ((const struct call_ending *)ending)->call;
    int64_t duration_ns = ((const struct call_ending *)ending)->duration_ns;
    struct function_row *row = call->row;
    struct signal_hold hold;
    struct thread *thread = enter_without_signals(&hold);
    if (!thread) {
        return;
    }
    int host_errno = errno;
    distribution_add(&row->time, (uint64_t)duration_ns);
    if (duration_ns > row->slow_from_ns) {
        keep_if_slow(thread, row, clock_now() - duration_ns, duration_ns);
        cycle_clock_calibrate();
    }
    leave_and_allow_signals(thread, hold);
    errno = host_errno;
}

void call_trace(void *ending)
{
    const struct timed_function *function = ((const struct call_ending *)ending)->call->function;
    int64_t end_ns = clock_now();
    int64_t start_ns = end_ns - ((const struct call_ending *)ending)->duration_ns;
    trace_add(&(struct trace_event){TRACE_FUNCTION, function->label, thread_locals.self->tid,
                                    start_ns, end_ns, .detail = function->library});
}

void call_read_clock(void *ns)
{
    *(uint64_t *)ns = (uint64_t)clock_read(CLOCK_MONOTONIC);
}

void call_count_untimed(void *reason)
{
    warning_add_loss("functions", "*functions.*_ns", "calls that %s were counted, but not timed",
                     (const char *)reason);
}
