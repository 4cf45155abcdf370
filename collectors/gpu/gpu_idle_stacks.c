/* The `gpu_idle_stacks` table. gpu_idle.c cuts each gap into parts, and says whose each is. */
#include "collectors/gpu/gpu_device.h"
#include "collectors/shared/threads/thread_history.h"
#include "shim/record/names.h"
#include "shim/record/rows.h"

/* Most gaps are too short to hold a CPU sample, so their time waits for one that does. More than a
 * few samples' worth means that the thread is not being seen. */
#define MAX_WAITING_NS 40000000

struct idle_stack_row {
    cell api;
    cell device;
    cell cause;
    cell stack;
    cell total_ns;
};

static const struct column columns[] = {
    GPU_DEVICE_KEYS(struct idle_stack_row),
    {"cause", "", "As in gpu_idle.", KEY_NAME(struct idle_stack_row, cause)},
    {"stack", "", "What the launching thread was doing, or else the launch that ended the gap.",
     KEY_NAME(struct idle_stack_row, stack)},
    {"total_ns", "ns", "Time with no kernel running. It is an estimate where launches are sampled.",
     SUM_OF(struct idle_stack_row, total_ns)},
};

static const struct table_declaration tables[] = {
    {"gpu_idle_stacks", "A row for each call stack and cause of a device's idle time.",
     COLUMNS(columns), .order = "-total_ns", .keep = "total_ns>0",
     .hints =
         GPU_HINTS "; " GPU_CAUSE_HINT "; rank 64; diff-if-asked total_ns; "
                   "measure total_ns gpu-idle gpu_idle GPU idle time; lines gpu_idle_ns total_ns"},
};

static struct row_store idle_store = {
    "gpu",
    ROWS_OF(struct idle_stack_row, tables),
    .key_cells = 4,
    .max_rows = 131072,
    .overflow_keeps = 3,
};
REGISTER(row_store, idle_store);

void gpu_idle_stacks_add(struct gpu_device *device, enum gpu_cause cause, name_id stack, int64_t ns)
{
    ASSERT(lock_is_held(&device->lock));
    if (ns <= 0) {
        return;
    }
    struct gpu_cached_row *cached = &device->state.idle_stack_rows[cause];
    if (!cached->row || cached->stack != stack) {
        cell key[] = {device->api_name, device->name, gpu_cause_name(cause),
                      stack != NAME_NONE ? stack : names_string(NULL, FRAME_NOT_SAMPLED)};
        *cached = (struct gpu_cached_row){stack, rows_find_shared(&idle_store, key)};
    }
    struct idle_stack_row *row = cached->row;
    if (row) {
        row->total_ns += ns;
    }
}

static void give_host_time(name_id stack, int64_t ns, void *device)
{
    gpu_idle_stacks_add(device, GPU_CAUSE_HOST, stack, ns);
}

void gpu_idle_stacks_add_host(struct gpu_device *device, const struct gpu_origin *origin,
                              int64_t from, int64_t to, int64_t ns)
{
    struct gpu_idle_state *idle = &device->state.idle;
    if (!origin->history) {
        gpu_idle_stacks_add_source(device, GPU_CAUSE_HOST, origin->source, ns);
        return;
    }
    idle->waiting_host_ns = thread_history_share(
        origin->history, from, to, idle->waiting_host_ns + ns, give_host_time, device);
    if (origin->source.weight != 0) {
        idle->last_launch_stack = origin->source.stack;
        if (idle->waiting_host_ns > MAX_WAITING_NS) {
            gpu_idle_stacks_flush(device);
        }
    }
}

void gpu_idle_stacks_flush(struct gpu_device *device)
{
    struct gpu_idle_state *idle = &device->state.idle;
    give_host_time(idle->last_launch_stack, idle->waiting_host_ns, device);
    idle->waiting_host_ns = 0;
}
