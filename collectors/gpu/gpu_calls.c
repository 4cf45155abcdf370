/* The `gpu_calls` table, and each thread's host activity. */
#include "collectors/gpu/gpu_device.h"
#include "collectors/gpu/gpu_sampler.h"
#include "collectors/shared/threads/thread_history.h"
#include "collectors/shared/trace/trace.h"
#include "shim/record/collector.h"
#include "shim/record/distribution.h"
#include "shim/record/rows.h"
#include "shim/record/state.h"

#define CACHED_ROWS 64

struct call_row {
    cell api;
    cell function;
    cell errors;
    cell untimed_calls;
    struct distribution time;
};

static const struct column columns[] = {
    {"api", "", "opencl, cuda or vulkan.", KEY_NAME(struct call_row, api)},
    {"function", "", "The API function.", KEY_NAME(struct call_row, function)},
    {"calls", "", "Times called.", INTEGER_FORMULA("time.count+either(untimed_calls,0)")},
    {"untimed_calls", "", "Those that only recorded a Vulkan command.",
     SUM_OF(struct call_row, untimed_calls), .hidden = true},
    {"errors", "", "Calls that returned an error.", SUM_OF(struct call_row, errors)},
    {"time", "ns", "Host time in the call.", DISTRIBUTION_OF(struct call_row, time)},
    {"total_ns", "ns", "Host time in the call, summed; empty if it only records a Vulkan command.",
     INTEGER_FORMULA("if(time.count,time.sum,unknown)")},
    {"mean_ns", "ns", "Its mean.", INTEGER_FORMULA("time.mean")},
    TIME_SPREAD(time),
    {"percent", "percent", "Its share of the table's time.",
     REAL_FORMULA("100*total_ns/total(total_ns)")},
};

static const struct table_declaration tables[] = {
    {"gpu_calls", "A row for each function of a GPU API that was called.", COLUMNS(columns),
     .order = "-total_ns", .keep = "calls", .hints = GPU_HINTS},
};

static struct row_store call_store = {
    "gpu", ROWS_OF(struct call_row, tables), .key_cells = 2, .max_rows = 16384, .overflow_keeps = 2,
};
REGISTER(row_store, call_store);

struct caller {
    struct host_activity activity;
    struct gpu_sampler sampler;
    struct thread_history *history;
    bool has_asked_for_history;
    struct call_row *rows[CACHED_ROWS];
};

static struct thread_slot caller_slot = {.bytes = sizeof(struct caller)};

static const uint8_t cause_of_kind[] = {
    [GPU_CALL_OTHER] = GPU_CAUSE_LAUNCH,    [GPU_CALL_LAUNCH] = GPU_CAUSE_LAUNCH,
    [GPU_CALL_TRANSFER] = GPU_CAUSE_COPY,   [GPU_CALL_WAIT] = GPU_CAUSE_SYNC,
    [GPU_CALL_COMPILE] = GPU_CAUSE_COMPILE,
};

static inline void take_origin(struct thread *thread, struct caller *caller,
                               struct gpu_origin *origin, int64_t call_start, int64_t call_end,
                               uint64_t link)
{
    origin->call_start = call_start;
    origin->call_end = call_end;
    origin->link = link;
    origin->region = region_current(thread);
    origin->waits_on_events = false;
    origin->source = gpu_sampler_draw(thread, &caller->sampler, call_end);
    origin->draw = (uint16_t)gpu_sampler_bits(&caller->sampler);
    if (UNLIKELY(!caller->has_asked_for_history)) {
        caller->has_asked_for_history = true;
        caller->history = thread_history_open(thread);
    }
    origin->history = caller->history;
    if (caller->history) {
        thread_history_seal(caller->history);
    }
    origin->activity = caller->activity;
    host_activity_clear(&caller->activity);
}

/* What the driver does inside a call is the call's time, and not the host's own code. */
static inline void drop_history_of(const struct caller *caller, const struct gpu_call *call)
{
    if (caller->history && UNLIKELY(caller->history->newest_end > call->start)) {
        thread_history_drop_after(caller->history, call->start);
    }
}

/* Waits, copies and compiles have stacks of their own. Their length counts towards their chance. */
static void note_source(struct thread *thread, struct caller *caller, const struct gpu_call *call)
{
    struct host_activity *activity = &caller->activity;
    if (call->kind == GPU_CALL_WAIT) {
        if (!host_activity_repeats_wait(activity, call->end - call->start)) {
            activity->wait_source = gpu_sampler_draw(thread, &caller->sampler, call->end);
        }
    } else if (call->kind == GPU_CALL_TRANSFER) {
        activity->copy_source = gpu_sampler_draw(thread, &caller->sampler, call->end);
    } else if (call->end - call->start >= activity->compiles.inside) {
        activity->compile_source = gpu_sampler_draw(thread, &caller->sampler, call->end);
    }
}

static inline void add_activity(struct thread *thread, struct caller *caller,
                                const struct gpu_call *call, const struct gpu_origin *origin)
{
    enum gpu_cause cause = cause_of_kind[call->kind];
    if (cause == GPU_CAUSE_COPY && origin) {
        caller->activity.copy_source = origin->source;
    } else if (cause != GPU_CAUSE_LAUNCH) {
        note_source(thread, caller, call);
    }
    host_activity_add(&caller->activity, cause, call->start, call->end);
}

static void add_to_trace(const struct gpu_call *call, pid_t tid, uint64_t link)
{
    trace_add(&(struct trace_event){TRACE_CALL, call->function, tid, call->start, call->end,
                                    .link = link});
}

static inline struct call_row *row_of(struct thread *thread, struct caller *caller,
                                      enum gpu_api api, name_id function)
{
    struct call_row **cached = &caller->rows[function % CACHED_ROWS];
    if (UNLIKELY(!*cached || (*cached)->function != function)) {
        *cached = rows_find(thread, &call_store, (cell[]){gpu_api_name(api), function});
    }
    return *cached;
}

__attribute__((always_inline)) static inline void
count(struct thread *thread, struct caller *caller, const struct gpu_call *call)
{
    struct call_row *row = row_of(thread, caller, call->api, call->function);
    if (LIKELY(row)) {
        row->errors += call->failed;
        distribution_add(&row->time, (uint64_t)(call->end - call->start));
    }
}

/* NULL, with `origin` marked as unseen, if this thread cannot record now. */
static inline struct caller *enter(struct thread **thread, struct gpu_origin *origin)
{
    *thread = thread_enter();
    struct caller *caller = *thread ? thread_state(*thread, &caller_slot) : NULL;
    if (UNLIKELY(!caller)) {
        if (*thread) {
            thread_leave(*thread);
        }
        if (origin) {
            *origin = (struct gpu_origin){.call_start = CELL_UNKNOWN};
        }
    }
    return caller;
}

void gpu_call_record(const struct gpu_call *call, struct gpu_origin *origin)
{
    struct thread *thread;
    struct caller *caller = enter(&thread, origin);
    if (!caller) {
        return;
    }
    uint64_t link = 0;
    if (UNLIKELY(trace_is_on())) {
        link = origin ? trace_new_link() : 0;
        add_to_trace(call, thread->tid, link);
    }
    drop_history_of(caller, call);
    if (origin) {
        take_origin(thread, caller, origin, call->start, call->end, link);
    }
    add_activity(thread, caller, call, origin);
    count(thread, caller, call);
    thread_leave(thread);
    /* One call is work enough for a forked child to keep its recording. */
    state_note_work(STATE_TENTATIVE_WORK);
}

void gpu_origin_take(struct gpu_origin *origin, int64_t call_start, uint64_t link)
{
    struct thread *thread;
    struct caller *caller = enter(&thread, origin);
    if (caller) {
        take_origin(thread, caller, origin, call_start, call_start, link);
        thread_leave(thread);
    }
}

/* The limit depends only on what came before, so the estimates stay without bias. Judging the same
 * bits again keeps every stack that was already taken. */
void gpu_origin_sample_rare(struct gpu_origin *origin, uint64_t key)
{
    uint32_t limit = gpu_sampler_weight_limit(key);
    if (LIKELY(limit == 0 || (origin->draw & (limit - 1)) != 0) ||
        origin->call_start == CELL_UNKNOWN) {
        return;
    }
    if (origin->source.weight != 0) {
        origin->source.weight = (uint32_t)smaller(origin->source.weight, limit);
        return;
    }
    struct thread *thread;
    struct caller *caller = enter(&thread, NULL);
    if (caller) {
        origin->source = gpu_sampler_take(thread, &caller->sampler, limit);
        thread_leave(thread);
    }
}

void gpu_call_add_activity(const struct gpu_call *call)
{
    struct thread *thread;
    struct caller *caller = enter(&thread, NULL);
    if (caller) {
        drop_history_of(caller, call);
        add_activity(thread, caller, call, NULL);
        thread_leave(thread);
    }
}

void gpu_call_count(const struct gpu_call *call, pid_t tid, uint64_t link)
{
    struct thread *thread;
    struct caller *caller = enter(&thread, NULL);
    if (caller) {
        count(thread, caller, call);
        thread_leave(thread);
    }
    if (trace_is_on()) {
        add_to_trace(call, tid, link);
    }
}

void gpu_call_count_untimed(enum gpu_api api, name_id function)
{
    struct thread *thread;
    struct caller *caller = enter(&thread, NULL);
    if (caller) {
        struct call_row *row = row_of(thread, caller, api, function);
        if (LIKELY(row)) {
            row->untimed_calls++;
        }
        thread_leave(thread);
    }
}

static void thread_end(struct thread *thread)
{
    struct caller *caller = thread_peek(thread, &caller_slot);
    if (caller) {
        caller->activity = (struct host_activity){0};
    }
}

static struct collector calls_collector = {.thread_end = thread_end};
REGISTER(collector, calls_collector);
