/* The `gpu_kernel_shapes` table, and `gpu_kernels` as its subtotal. */
#include "collectors/gpu/gpu_work.h"
#include "report/core/base/hash.h"
#include "shim/base/memory.h"
#include "shim/record/names.h"
#include "shim/record/rows.h"

#include <inttypes.h>
#include <stdio.h>

#define MAX_KERNEL_NAMES 65536
#define MAX_SHAPES_PER_DEVICE 8192
#define MAX_ROWS 65536

struct shape_row {
    cell api;
    cell device;
    cell kernel;
    cell grid;
    cell block;
    cell graph_launches;
    cell registers;
    cell shared_bytes;
    cell local_bytes;
    struct gpu_work_stats stats;
};

// clang-format off
#define KERNEL_KEYS \
    GPU_DEVICE_KEYS(struct shape_row), \
    {"kernel", "", "The kernel's name, demangled.", KEY_NAME(struct shape_row, kernel)}
#define KERNEL_VALUES \
    {"launches", "", "Times launched.", SUM_OF(struct shape_row, stats.commands)}, \
    GPU_WORK_COLUMNS(struct shape_row, "launches"), \
    {"graph_launches", "", "Launches as a node of a CUDA graph.", \
     SUM_OF(struct shape_row, graph_launches)}, \
    {"registers", "", "Registers for each thread, at most.", MAX_OF(struct shape_row, registers)}, \
    {"shared_bytes", "bytes", "Static and dynamic shared memory for each block, at most.", \
     MAX_OF(struct shape_row, shared_bytes)}, \
    {"local_bytes", "bytes", "Local memory for each thread, at most.", \
     MAX_OF(struct shape_row, local_bytes)}
// clang-format on

static const struct column kernel_columns[] = {KERNEL_KEYS, KERNEL_VALUES};

static const struct column shape_columns[] = {
    KERNEL_KEYS,
    {"grid", "",
     "Blocks in CUDA, the global work size in OpenCL, and workgroups or a render area in Vulkan, "
     "as XxYxZ.",
     KEY_NAME(struct shape_row, grid)},
    {"block", "", "Threads in a block, or the local work size; empty if the driver chose it.",
     KEY_NAME(struct shape_row, block)},
    KERNEL_VALUES,
};

static const struct table_declaration tables[] = {
    {"gpu_kernel_shapes", "A row for each kernel and launch shape.", COLUMNS(shape_columns),
     .order = "-total_ns,-launches", .keep = "launches",
     .hints = GPU_HINTS "; diff-if-asked total_ns"},
    {"gpu_kernels", "A row for each kernel on each device.", COLUMNS(kernel_columns),
     .order = "-total_ns,-launches", .keep = "launches",
     .hints = GPU_HINTS "; rank 60; diff total_ns launches; limit sum(launches) 1; "
                        "limit total_ns 50ms; headline sum(launches) kernel launches; "
                        "headline sum(total_ns) in kernels"},
};

static struct row_store shape_store = {
    "gpu",
    ROWS_OF(struct shape_row, tables),
    .key_cells = 5,
    .max_rows = MAX_ROWS,
    .overflow_keeps = 3,
};
REGISTER(row_store, shape_store);

name_id gpu_kernel_name(const char *name)
{
    static struct name_quota quota = {"gpu", "kernel names", .max_names = MAX_KERNEL_NAMES};
    return names_string(&quota, name);
}

static name_id dimensions_name(const uint64_t size[3])
{
    if (size[0] == 0 && size[1] == 0 && size[2] == 0) {
        return NAME_NONE;
    }
    char text[3 * sizeof "18446744073709551615"];
    snprintf(text, sizeof text, "%" PRIu64 "x%" PRIu64 "x%" PRIu64, size[0], size[1], size[2]);
    return names_string(NULL, text);
}

static struct gpu_kernel *find_kernel(struct gpu_device *device, name_id name)
{
    struct lookup *kernels = &device->state.kernels;
    struct gpu_kernel *kernel = lookup_find(kernels, name, lookup_hash_suffices, NULL);
    if (kernel) {
        return kernel;
    }
    kernel = memory_take(sizeof *kernel);
    if (!kernel) {
        return NULL;
    }
    kernel->idle_rows.next_kernel = name;
    return lookup_add(kernels, name, kernel) ? kernel : NULL;
}

static struct gpu_work *make_work(const struct gpu_device *device, struct gpu_kernel *kernel,
                                  name_id grid, name_id block)
{
    name_id name = kernel->idle_rows.next_kernel;
    cell key[] = {device->api_name, device->name, name, grid, block};
    struct shape_row *row = rows_find_shared(&shape_store, key);
    struct gpu_work *work = row ? memory_take(sizeof *work) : NULL;
    if (work) {
        *work = (struct gpu_work){{.kernel = name}, kernel, &row->stats, row, .grid = grid};
    }
    return work;
}

static struct gpu_work *other_shapes(const struct gpu_device *device, struct gpu_kernel *kernel)
{
    static struct warning warning;
    warning_repeat(&warning, 1, "gpu",
                   "past the cap of %d launch shapes on a device, each kernel's further shapes "
                   "share one row",
                   MAX_SHAPES_PER_DEVICE);
    if (!kernel->other_shapes) {
        kernel->other_shapes = make_work(device, kernel, NAME_OVERFLOW, NAME_OVERFLOW);
    }
    return kernel->other_shapes;
}

COLD static struct gpu_work *add_shape(struct gpu_device *device, const struct gpu_shape *shape,
                                       uint64_t hash, bool *is_first)
{
    struct gpu_kernel *kernel = find_kernel(device, shape->kernel);
    if (!kernel) {
        return NULL;
    }
    if (device->state.shapes.count >= MAX_SHAPES_PER_DEVICE) {
        return other_shapes(device, kernel);
    }
    struct gpu_work *work =
        make_work(device, kernel, dimensions_name(shape->grid), dimensions_name(shape->block));
    if (work) {
        work->shape = *shape;
        lookup_add(&device->state.shapes, hash, work);
        *is_first = true;
    }
    return work;
}

static inline bool shape_matches(const void *item, const void *key)
{
    const struct gpu_shape *known = &((const struct gpu_work *)item)->shape;
    const struct gpu_shape *shape = key;
    return known->kernel == shape->kernel &&
           memcmp(known->grid, shape->grid, sizeof shape->grid) == 0 &&
           memcmp(known->block, shape->block, sizeof shape->block) == 0;
}

__attribute__((noinline)) static struct gpu_work *
find_shape(struct gpu_device *device, const struct gpu_shape *shape, bool *is_first)
{
    uint64_t hash = shape->kernel;
    for (int i = 0; i < 3; i++) {
        hash = hash_word(hash, shape->grid[i] << 16 ^ shape->block[i] << 48);
    }
    struct gpu_work *work = lookup_find(&device->state.shapes, hash, shape_matches, shape);
    return LIKELY(work) ? work : add_shape(device, shape, hash, is_first);
}

struct gpu_work *gpu_kernels_count(struct gpu_queue *queue, const struct gpu_shape *shape,
                                   int64_t count, bool *is_first)
{
    ASSERT(lock_is_held(&queue->device->lock));
    struct gpu_work *work = queue->state.last_launch;
    if (!work || !shape_matches(work, shape)) {
        work = find_shape(queue->device, shape, is_first);
        queue->state.last_launch = work;
    }
    if (LIKELY(work)) {
        struct shape_row *row = work->row;
        row->stats.commands += count;
        row->graph_launches += shape->in_graph ? count : 0;
    }
    return work;
}

/* A kernel nearly always uses what it did before, and seeing that needs no lock. */
void gpu_command_set_resources(const struct gpu_command *command,
                               const struct gpu_resources *resources)
{
    struct shape_row *row = command->work ? command->work->row : NULL;
    bool rises = row && (resources->registers > row->registers ||
                         resources->shared_bytes > row->shared_bytes ||
                         resources->local_bytes > row->local_bytes);
    if (rises && gpu_device_lock(command->queue->device)) {
        cell_raise(&row->registers, resources->registers);
        cell_raise(&row->shared_bytes, resources->shared_bytes);
        cell_raise(&row->local_bytes, resources->local_bytes);
        gpu_device_unlock(command->queue->device);
    }
}
