/* The `gpu_memory` and `gpu_memory_stacks` tables. */
#include "collectors/gpu/gpu_device.h"
#include "collectors/shared/timeline/timeline.h"
#include "shim/record/collector.h"
#include "shim/record/names.h"
#include "shim/record/rows.h"
#include "shim/stacks/stack.h"

/* One layout for both tables; `gpu_memory` has rows of its own because peaks do not add up. */
struct memory_row {
    cell api;
    cell device;
    cell kind;
    cell stack;
    cell allocations;
    cell frees;
    cell allocated_bytes;
    cell largest_bytes;
    cell peak_bytes;
    cell live_bytes;
    cell live_allocations;
};

// clang-format off
#define MEMORY_KEYS \
    GPU_DEVICE_KEYS(struct memory_row), \
    {"kind", "", "device, host_shared, pinned, managed, static for the variables of modules, or " \
     "pool for what memory pools hold.", \
     KEY_NAME(struct memory_row, kind)}
#define MEMORY_VALUES \
    {"allocations", "", "Blocks allocated.", SUM_OF(struct memory_row, allocations)}, \
    {"peak_bytes", "bytes", "The most that one process held at a time.", \
     MAX_OF(struct memory_row, peak_bytes)}, \
    {"live_bytes", "bytes", "What has not been released.", \
     SUM_OF(struct memory_row, live_bytes), .level = true}, \
    {"live_allocations", "", "The number of those blocks.", \
     SUM_OF(struct memory_row, live_allocations), .level = true}, \
    {"frees", "", "Blocks released.", SUM_OF(struct memory_row, frees)}, \
    {"allocated_bytes", "bytes", "The size of all blocks allocated.", \
     SUM_OF(struct memory_row, allocated_bytes)}, \
    {"largest_bytes", "bytes", "The largest block.", MAX_OF(struct memory_row, largest_bytes)}
// clang-format on

static const struct column kind_columns[] = {MEMORY_KEYS, MEMORY_VALUES};

static const struct column stack_columns[] = {
    MEMORY_KEYS,
    {"stack", "", "The call stack that allocated it.", KEY_NAME(struct memory_row, stack)},
    MEMORY_VALUES,
};

#define MEMORY_HINTS GPU_HINTS "; words kind device host_shared pinned managed static pool"

static const struct table_declaration kind_tables[] = {
    {"gpu_memory", "A row for each device and kind of memory.", COLUMNS(kind_columns),
     .order = "-peak_bytes",
     .hints = MEMORY_HINTS "; rank 70; "
                           "diff peak_bytes live_bytes; limit peak_bytes 64KiB"},
};

static const struct table_declaration stack_tables[] = {
    {"gpu_memory_stacks", "A row for each call stack that allocated GPU memory. None is sampled.",
     COLUMNS(stack_columns), .order = "-peak_bytes",
     .hints = MEMORY_HINTS "; rank 80; "
                           "diff live_bytes peak_bytes; diff-snapshots live_bytes; "
                           "measure allocated_bytes allocated alloc_space GPU memory allocated; "
                           "measure live_bytes live inuse_space GPU memory never released; "
                           "measure allocations allocations alloc_objects GPU memory, count of "
                           "allocations"},
};

static struct row_store kind_store = {
    "gpu",
    ROWS_OF(struct memory_row, kind_tables),
    .key_cells = 3,
    .max_rows = 1024,
};
REGISTER(row_store, kind_store);

static struct row_store stack_store = {
    "gpu",
    ROWS_OF(struct memory_row, stack_tables),
    .key_cells = 4,
    .max_rows = 16384,
    .overflow_keeps = 3,
};
REGISTER(row_store, stack_store);

static const char *const kind_names[GPU_MEMORY_KINDS] = {
    [GPU_MEMORY_DEVICE] = "device", [GPU_MEMORY_HOST_SHARED] = "host_shared",
    [GPU_MEMORY_PINNED] = "pinned", [GPU_MEMORY_MANAGED] = "managed",
    [GPU_MEMORY_STATIC] = "static", [GPU_MEMORY_POOL] = "pool",
};

/* Over all devices. */
static _Atomic int64_t device_bytes;

struct gpu_memory_origin gpu_memory_origin_here(void)
{
    if (thread_current()) {
        stack_start();
    }
    struct gpu_memory_origin origin = {0};
    struct thread *thread = thread_enter();
    if (thread) {
        origin.stack = stack_capture(thread);
        origin.region = region_current(thread);
        thread_leave(thread);
    }
    return origin;
}

region_ticket gpu_memory_region_here(void)
{
    struct thread *thread = thread_current();
    return thread ? region_current(thread) : 0;
}

static void change_row(struct memory_row *row, int64_t bytes, bool allocated)
{
    if (!row) {
        return;
    }
    if (allocated) {
        row->allocations++;
        row->live_allocations++;
        cell_add(&row->live_bytes, bytes);
        cell_add(&row->allocated_bytes, bytes);
        cell_raise(&row->largest_bytes, bytes);
        cell_raise(&row->peak_bytes, row->live_bytes);
    } else {
        /* After a reset, the peak starts from what was live. */
        cell_raise(&row->peak_bytes, row->live_bytes);
        row->frees++;
        row->live_allocations--;
        cell_add(&row->live_bytes, -bytes);
    }
}

static bool change(const struct gpu_block *block, bool allocated, int64_t time)
{
    struct gpu_device *device = block->device;
    if (!gpu_device_lock(device)) {
        return false;
    }
    cell key[] = {device->api_name, device->name, names_string(NULL, kind_names[block->kind]),
                  block->origin.stack};
    change_row(rows_find_shared(&kind_store, key), block->bytes, allocated);
    if (block->origin.stack != NAME_NONE) {
        change_row(rows_find_shared(&stack_store, key), block->bytes, allocated);
    }
    if (block->kind == GPU_MEMORY_DEVICE) {
        int64_t delta = allocated ? block->bytes : -block->bytes;
        timeline_note_gpu_memory(time, atomic_fetch_add(&device_bytes, delta) + delta);
    }
    gpu_device_unlock(device);
    return true;
}

struct gpu_block gpu_memory_allocate(struct gpu_device *device, enum gpu_memory_kind kind,
                                     int64_t bytes, struct gpu_memory_origin origin, int64_t time)
{
    struct gpu_block block = {device, bytes, origin, kind, 0};
    if (change(&block, true, time)) {
        block.generation = generation_now();
        attribute_gpu_usage(origin.region, kind == GPU_MEMORY_DEVICE
                                               ? &(struct gpu_usage){.device_bytes = bytes}
                                               : &(struct gpu_usage){.shared_bytes = bytes});
    }
    return block;
}

void gpu_memory_release(const struct gpu_block *block, region_ticket region, int64_t time)
{
    if (generation_is_current(block->generation) && change(block, false, time)) {
        attribute_gpu_usage(region,
                            block->kind == GPU_MEMORY_DEVICE
                                ? &(struct gpu_usage){.released_device_bytes = block->bytes}
                                : &(struct gpu_usage){.released_shared_bytes = block->bytes});
    }
}

static void after_fork(struct thread *inherited, struct thread *inherited_newest)
{
    (void)inherited;
    (void)inherited_newest;
    if (device_bytes != 0) {
        device_bytes = 0;
    }
}

static struct collector memory_collector = {.after_fork = after_fork};
REGISTER(collector, memory_collector);
