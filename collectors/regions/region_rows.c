#include "collectors/regions/region_rows.h"

#define MAX_REGION_NAMES 16384
#define MAX_REGION_ROWS 65536

/* A process that credits nothing has no GPU figures, rather than zeros. */
// clang-format off
#define GPU_COLUMNS(member, unit, description) \
    {"own_" #member, unit, "Without its children.", SUM_OF(struct region_row, member), \
     .hidden = true}, \
    {#member, unit, description, \
     INTEGER_FORMULA("if(total(gpu_credited), subtree(own_" #member "), unknown)")}
// clang-format on

static const struct column region_columns[] = {
    TIMER_COLUMNS,
    {"gpu_credited", "", "Not 0 if it had GPU work.", SUM_OF(struct region_row, gpu_credited),
     .hidden = true},
    GPU_COLUMNS(gpu_launches, "", "Kernels that it and its children launched."),
    GPU_COLUMNS(gpu_transfers, "", "Copies and fills that they launched."),
    GPU_COLUMNS(gpu_transfer_bytes, "bytes", "The bytes of those."),
    GPU_COLUMNS(gpu_busy_ns, "ns", "The device time of both kinds, whenever they ran."),
    GPU_COLUMNS(gpu_device_bytes, "bytes", "Device memory that they allocated."),
    GPU_COLUMNS(gpu_shared_bytes, "bytes", "Memory that they allocated for host and device."),
};

static const struct column size_columns[] = {
    TIMER_PATH_COLUMN,
    SIZE_CLASS_COLUMNS(struct timer_row, size_classes),
};

static const struct table_declaration tables[] = {
    {"regions", "A row for each path in the tree of regions and NVTX ranges.",
     COLUMNS(region_columns), TIMER_TREE("-total_ns")},
    {"region_sizes", "A row for each region and power-of-two class of its allocations.",
     COLUMNS(size_columns), .order = "path,size_class", .repeat = HEAP_SIZE_CLASSES},
};

struct row_store region_store = {
    "regions",
    ROWS_OF(struct region_row, tables),
    TIMER_KEYS,
    .max_rows = MAX_REGION_ROWS,
};
REGISTER(row_store, region_store);

struct name_quota region_name_quota = {
    .collector = "regions",
    .what = "region names",
    .max_names = MAX_REGION_NAMES,
};

/* A little more than the names, so that a flood of names leaves room for its "(overflow)" row. */
struct name_quota region_path_quota = {
    .collector = "regions",
    .what = "region paths",
    .max_names = MAX_REGION_NAMES + MAX_REGION_NAMES / 4,
};
