/* The `gpu_launch_stacks` table. */
#include "collectors/gpu/gpu_work.h"
#include "shim/record/rows.h"

struct gpu_launch_row {
    cell api;
    cell device;
    cell stack;
    cell kernel;
    cell direction;
    cell samples;
    cell launches;
    cell transfers;
    cell bytes;
    cell total_ns;
    cell variance;
};

#define ESTIMATE(member) SUM_OF(struct gpu_launch_row, member), .optional = true

static const struct column columns[] = {
    GPU_DEVICE_KEYS(struct gpu_launch_row),
    {"stack", "", "The calls that enqueued it, from the root.",
     KEY_NAME(struct gpu_launch_row, stack)},
    {"kernel", "", "The kernel; empty for a transfer.", KEY_NAME(struct gpu_launch_row, kernel)},
    {"direction", "", "A transfer's direction, as in gpu_transfers.",
     KEY_NAME(struct gpu_launch_row, direction)},
    {"samples", "", "The commands whose stack was taken, from which the rest is estimated.",
     SUM_OF(struct gpu_launch_row, samples)},
    {"error_percent", "percent", "The count's standard error, judged from this row's samples.",
     REAL_FORMULA("100 * sqrt(variance) / (either(launches, 0) + either(transfers, 0))")},
    {"launches", "", "Times launched.", ESTIMATE(launches)},
    {"transfers", "", "Transfers made.", ESTIMATE(transfers)},
    {"bytes", "bytes", "Their size.", ESTIMATE(bytes)},
    {"total_ns", "ns", "Device time, summed.", ESTIMATE(total_ns)},
    {"variance", "", "", SUM_OF(struct gpu_launch_row, variance), .hidden = true},
};

static const struct table_declaration tables[] = {
    {"gpu_launch_stacks", "A row for each call stack, and kernel or direction of transfer.",
     COLUMNS(columns), .order = "-total_ns,-launches", .keep = "samples",
     .hints = GPU_HINTS "; varies samples; rank 62; diff-if-asked total_ns launches; "
                        "lines gpu_ns total_ns; lines launches; "
                        "measure total_ns gpu gpu GPU time, by launching stack; "
                        "measure launches launches launches Kernel launches"},
};

static struct row_store launch_store = {
    "gpu",
    ROWS_OF(struct gpu_launch_row, tables),
    .key_cells = 5,
    .max_rows = 131072,
    .overflow_keeps = 2,
};
REGISTER(row_store, launch_store);

static struct gpu_launch_row *row_of(const struct gpu_command *command)
{
    const struct gpu_device *device = command->queue->device;
    struct gpu_work *work = command->work;
    name_id stack = command->origin.source.stack;
    ASSERT(lock_is_held(&device->lock));
    if (!work->launch_stack.row || work->launch_stack.stack != stack) {
        cell key[] = {device->api_name, device->name, stack,
                      work->kernel ? work->shape.kernel : NAME_NONE,
                      work->kernel ? NAME_NONE : work->shape.kernel};
        work->launch_stack = (struct gpu_cached_row){stack, rows_find_shared(&launch_store, key)};
    }
    return work->launch_stack.row;
}

void gpu_launch_stacks_count(const struct gpu_command *command, int64_t count)
{
    struct gpu_launch_row *row = command->work ? row_of(command) : NULL;
    if (!row) {
        return;
    }
    int64_t weight = command->origin.source.weight;
    row->samples += count;
    row->variance += count * count * weight * (weight - 1);
    cell_add(command->work->kernel ? &row->launches : &row->transfers, count * weight);
    if (!command->work->kernel && command->bytes != CELL_UNKNOWN) {
        cell_add(&row->bytes, count * weight * command->bytes);
    }
}

void gpu_launch_stacks_time(const struct gpu_command *command, int64_t ns)
{
    struct gpu_launch_row *row = row_of(command);
    if (row) {
        cell_add(&row->total_ns, ns * command->origin.source.weight);
    }
}
