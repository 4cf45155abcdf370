/* The `gpu_idle` table. A device is idle while it runs no kernel; docs/gpu.md gives the rules. */
#include "collectors/compilers/tables/compile.h"
#include "collectors/gpu/gpu_pauses.h"
#include "collectors/gpu/gpu_work.h"
#include "collectors/shared/timeline/timeline.h"
#include "report/core/base/numbers.h"
#include "shim/record/names.h"
#include "shim/record/rows.h"

/* No launch takes this long to start on an idle device unless its code has to be made or loaded. */
#define FIRST_LAUNCH_COMPILE_NS 5000000

struct gpu_idle_row {
    cell api;
    cell device;
    cell cause;
    cell next_kernel;
    cell gaps;
    cell total_ns;
    cell transfer_ns;
    cell max_ns;
};

static const struct column columns[] = {
    GPU_DEVICE_KEYS(struct gpu_idle_row),
    {"cause", "", "host_code, launch_overhead, synchronisation, copy, compile or unknown.",
     KEY_NAME(struct gpu_idle_row, cause)},
    {"next_kernel", "", "The kernel that ended the gap; empty after the last kernel.",
     KEY_NAME(struct gpu_idle_row, next_kernel)},
    {"gaps", "", "Gaps of which this was the main cause.", SUM_OF(struct gpu_idle_row, gaps)},
    {"total_ns", "ns", "Time with no kernel running. A gap's time is shared among its causes.",
     SUM_OF(struct gpu_idle_row, total_ns)},
    {"percent", "percent", "Its share of all idle time.",
     REAL_FORMULA("100*total_ns/total(total_ns)")},
    {"max_ns", "ns", "The most that it added to one gap.", MAX_OF(struct gpu_idle_row, max_ns)},
    {"transfer_ns", "ns", "The part of total_ns in which the device ran a transfer.",
     SUM_OF(struct gpu_idle_row, transfer_ns)},
};

static const struct table_declaration tables[] = {
    {"gpu_idle", "A row for each cause of a device's idle time and the kernel that came next.",
     COLUMNS(columns), .order = "-total_ns", .keep = "total_ns>0",
     .hints = GPU_HINTS "; " GPU_CAUSE_HINT},
};

static struct row_store idle_store = {
    "gpu",
    ROWS_OF(struct gpu_idle_row, tables),
    .key_cells = 4,
    .max_rows = 32768,
    .overflow_keeps = 3,
};
REGISTER(row_store, idle_store);

static const char *const cause_names[GPU_CAUSES] = {
    [GPU_CAUSE_HOST] = "host_code",       [GPU_CAUSE_LAUNCH] = "launch_overhead",
    [GPU_CAUSE_SYNC] = "synchronisation", [GPU_CAUSE_COPY] = "copy",
    [GPU_CAUSE_COMPILE] = "compile",      [GPU_CAUSE_UNKNOWN] = "unknown",
};

name_id gpu_cause_name(enum gpu_cause cause)
{
    return names_string(NULL, cause_names[cause]);
}

static struct gpu_idle_row *row_for(const struct gpu_device *device, struct gpu_idle_rows *rows,
                                    enum gpu_cause cause)
{
    if (UNLIKELY(!rows->by_cause[cause])) {
        cell key[] = {device->api_name, device->name, gpu_cause_name(cause), rows->next_kernel};
        rows->by_cause[cause] = rows_find_shared(&idle_store, key);
    }
    return rows->by_cause[cause];
}

static inline void add_to_gap(struct gpu_device *device, enum gpu_cause cause,
                              struct gpu_source source, int64_t ns)
{
    if (ns > 0) {
        device->state.idle.gap.causes |= 1U << cause;
        device->state.idle.gap.ns[cause] += ns;
        gpu_idle_stacks_add_source(device, cause, source, ns);
    }
}

__attribute__((always_inline)) static inline void count_gap(const struct gpu_device *device,
                                                            struct gpu_idle_rows *rows)
{
    const struct gpu_gap *gap = &device->state.idle.gap;
    struct gpu_idle_row *main_row = NULL;
    int64_t most = 0;
    for (unsigned causes = gap->causes; causes != 0; causes &= causes - 1) {
        enum gpu_cause cause = __builtin_ctz(causes);
        int64_t ns = gap->ns[cause];
        struct gpu_idle_row *row = row_for(device, rows, cause);
        if (!row) {
            continue;
        }
        row->total_ns += ns;
        row->transfer_ns += cause == GPU_CAUSE_COPY ? gap->transfer_ns : 0;
        cell_raise(&row->max_ns, ns);
        if (ns > most) {
            most = ns;
            main_row = row;
        }
    }
    if (main_row) {
        main_row->gaps++;
    }
}

static void hide_open_gap(struct gpu_idle_state *idle)
{
    if (LIKELY(!idle->gap_is_shown)) {
        return;
    }
    for (enum gpu_cause cause = 0; cause < GPU_CAUSES; cause++) {
        struct gpu_idle_row *row = idle->open_rows.by_cause[cause];
        if (row) {
            row->gaps = 0;
            row->total_ns = 0;
            row->transfer_ns = 0;
            row->max_ns = CELL_UNKNOWN;
        }
    }
    idle->gap_is_shown = false;
}

static void close_gap(struct gpu_device *device, struct gpu_idle_rows *rows)
{
    struct gpu_idle_state *idle = &device->state.idle;
    if (idle->gap.causes != 0) {
        hide_open_gap(idle);
        count_gap(device, rows);
        idle->gap = (struct gpu_gap){0};
    }
}

/* Why the device, idle since `idle_from`, had to wait for a command that was already enqueued. */
static enum gpu_cause cause_of_delay(const struct gpu_timed_command *timed, int64_t idle_from,
                                     int64_t delay)
{
    const struct gpu_command *command = &timed->command;
    if (!command->work->kernel) {
        return GPU_CAUSE_COPY;
    }
    if (command->is_first && delay > FIRST_LAUNCH_COMPILE_NS) {
        return GPU_CAUSE_COMPILE;
    }
    /* A wait that emptied the queue is to blame: queued work would have hidden the delay. */
    return host_activity_blocked_after(&command->origin.activity, idle_from);
}

/* The call that is to blame for time with this cause before the command was enqueued. */
static inline struct gpu_source source_of(const struct gpu_origin *origin, enum gpu_cause cause)
{
    const struct host_activity *activity = &origin->activity;
    if (cause == GPU_CAUSE_COMPILE && activity->compiles.inside > 0) {
        return activity->compile_source;
    }
    return cause == GPU_CAUSE_SYNC   ? activity->wait_source
           : cause == GPU_CAUSE_COPY ? activity->copy_source
                                     : origin->source;
}

static void explain_host(struct gpu_device *device, const struct gpu_origin *origin, int64_t from,
                         int64_t to)
{
    int64_t ns[GPU_CAUSES] = {0};
    host_activity_explain(&origin->activity, from, to, ns);
    /* Compilers outside the GPU's API, such as NVRTC and LLVM, are not in `activity`. */
    int64_t other_compiles = compile_overlap_ns(from, to) - ns[GPU_CAUSE_COMPILE];
    ns[GPU_CAUSE_COMPILE] += gpu_take_ns(&ns[GPU_CAUSE_HOST], larger(0, other_compiles));
    add_to_gap(device, GPU_CAUSE_HOST, (struct gpu_source){0}, ns[GPU_CAUSE_HOST]);
    gpu_idle_stacks_add_host(device, origin, from, to, ns[GPU_CAUSE_HOST]);
    for (enum gpu_cause cause = GPU_CAUSE_HOST + 1; cause < GPU_CAUSES; cause++) {
        add_to_gap(device, cause, source_of(origin, cause), ns[cause]);
    }
}

/* Divides among its causes the time from `from` to the command's start, in which nothing ran. */
static void explain_empty_time(struct gpu_device *device, const struct gpu_timed_command *timed,
                               int64_t from)
{
    const struct gpu_origin *origin = &timed->command.origin;
    if (origin->call_start == CELL_UNKNOWN) {
        add_to_gap(device, GPU_CAUSE_UNKNOWN, (struct gpu_source){NAME_NONE, 1},
                   timed->times.start - from);
        return;
    }
    int64_t enqueued = larger(from, smaller(origin->call_start, timed->times.start));
    if (enqueued > from) {
        explain_host(device, origin, from, enqueued);
    }
    int64_t delay = timed->times.start - enqueued;
    if (origin->waits_on_events) {
        int64_t released =
            timed->times.submitted == CELL_UNKNOWN ? timed->times.start : timed->times.submitted;
        int64_t held = larger(0, released - larger(enqueued, origin->call_end));
        add_to_gap(device, GPU_CAUSE_SYNC, origin->source, gpu_take_ns(&delay, held));
    }
    enum gpu_cause cause = cause_of_delay(timed, from, delay);
    if (timed->command.is_first) {
        add_to_gap(device, GPU_CAUSE_COMPILE, origin->source,
                   gpu_take_ns(&delay, compile_overlap_ns(enqueued, timed->times.start)));
    }
    bool is_its_own = !timed->command.work->kernel || cause == GPU_CAUSE_COMPILE;
    add_to_gap(device, cause, is_its_own ? origin->source : source_of(origin, cause), delay);
}

/* Time that a command covers and no kernel does belongs to a transfer. */
static void explain_transfers(struct gpu_device *device, int64_t until)
{
    struct gpu_idle_state *idle = &device->state.idle;
    int64_t ns = smaller(idle->busy_until, until) - idle->explained_until;
    if (ns > 0) {
        add_to_gap(device, GPU_CAUSE_COPY, idle->busy_source, ns);
        idle->gap.transfer_ns += ns;
        idle->explained_until += ns;
    }
}

static void add_to_queue(struct gpu_queue *queue, struct gpu_queue_row *row,
                         const struct gpu_timed_command *timed)
{
    struct gpu_queue_state *state = &queue->state;
    if (!state->has_run ||
        gpu_resumed_between(queue->device->api, state->busy_until, timed->times.start)) {
        state->has_run = true;
        state->busy_until = timed->times.start;
    }
    if (UNLIKELY(row->span_ns == CELL_UNKNOWN)) {
        row->span_ns = row->busy_ns = 0;
        row->device_span_ns = row->device_busy_ns = row->device_kernel_ns = 0;
    }
    if (timed->times.end > state->busy_until) {
        row->span_ns += timed->times.end - state->busy_until;
        row->busy_ns += timed->times.end - larger(timed->times.start, state->busy_until);
        state->busy_until = timed->times.end;
    }
}

static void flush_step(struct gpu_idle_state *idle)
{
    timeline_add_gpu_busy(idle->step_start, idle->step_start + idle->step_busy_ns);
    idle->step_busy_ns = 0;
}

static void add_to_timeline(struct gpu_idle_state *idle, int64_t from, int64_t to)
{
    if (LIKELY(from >= idle->step_start && to <= idle->step_start + TIMELINE_FINEST_NS)) {
        idle->step_busy_ns += to - from;
        return;
    }
    flush_step(idle);
    timeline_add_gpu_busy(from, to);
    idle->step_start = to - to % TIMELINE_FINEST_NS;
}

COLD static void count_late(struct gpu_queue_row *row)
{
    static struct warning warning;
    row->late_commands++;
    warning_repeat_loss(&warning, 1, "gpu", "gpu_idle gpu_devices.*_ns gpu_devices.busy_percent",
                        "commands were reported too late to be placed in time, so busy time may be "
                        "too low and idle time too high");
}

void gpu_idle_add(struct gpu_device *device, const struct gpu_timed_command *timed)
{
    struct gpu_idle_state *idle = &device->state.idle;
    struct gpu_queue_row *row = gpu_queue_row(timed->command.queue);
    if (UNLIKELY(!row)) {
        return;
    }
    ASSERT(timed->command.queue->device == device && timed->times.start <= timed->times.end);
    add_to_queue(timed->command.queue, row, timed);
    explain_transfers(device, timed->times.start);
    if (UNLIKELY(!idle->has_run ||
                 gpu_resumed_between(device->api, idle->busy_until, timed->times.start))) {
        idle->has_run = true;
        idle->last_start = idle->busy_until = idle->explained_until = timed->times.start;
    }
    if (UNLIKELY(timed->times.start < idle->last_start)) {
        count_late(row);
    }
    idle->last_start = larger(idle->last_start, timed->times.start);
    if (timed->times.start > idle->busy_until) {
        explain_empty_time(device, timed, idle->busy_until);
        idle->explained_until = timed->times.start;
    }
    struct gpu_kernel *kernel = timed->command.work->kernel;
    if (kernel && timed->times.end >= idle->explained_until) {
        close_gap(device, &kernel->idle_rows);
        row->device_kernel_ns += timed->times.end - idle->explained_until;
        idle->explained_until = timed->times.end;
    }
    if (timed->times.end > idle->busy_until) {
        int64_t busy_from = larger(timed->times.start, idle->busy_until);
        row->device_span_ns += timed->times.end - idle->busy_until;
        row->device_busy_ns += timed->times.end - busy_from;
        add_to_timeline(idle, busy_from, timed->times.end);
        idle->busy_until = timed->times.end;
        idle->busy_source = timed->command.origin.source;
    }
}

void gpu_idle_flush(struct gpu_device *device, int64_t watermark)
{
    ASSERT(lock_is_held(&device->lock));
    struct gpu_idle_state *idle = &device->state.idle;
    flush_step(idle);
    explain_transfers(device, watermark);
    if (idle->gap.causes != 0) {
        hide_open_gap(idle);
        count_gap(device, &idle->open_rows);
        idle->gap_is_shown = true;
    }
}
