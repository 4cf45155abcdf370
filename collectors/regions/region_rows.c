#include "collectors/regions/region_rows.h"

#include "collectors/heap/heap_sampled.h"
#include "collectors/shared/metrics/api_cache.h"
#include "report/core/histogram.h"

#include <errno.h>
#include <string.h>

#define MAX_REGION_NAMES 16384
#define MAX_REGION_ROWS 65536

/* In a process with no GPU work in any region, these columns are empty, not 0. */
// clang-format off
#define GPU_COLUMNS(member, unit, description) \
    {"own_" #member, unit, "Without its children.", SUM_OF(struct region_row, member), \
     .hidden = true}, \
    {#member, unit, description, \
     INTEGER_FORMULA("if(total(gpu_credited), subtree(own_" #member "), unknown)")}
// clang-format on

static const struct column region_columns[] = {
    TIMER_COLUMNS,
    {"gpu_credited", "", "Not 0 if it had GPU work.", SUM_OF(struct region_row, has_gpu_usage),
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
    {"regions", "A row for each path in the tree of regions, NVTX ranges and Vulkan labels.",
     COLUMNS(region_columns), .order = "-total_ns", .tree = "path",
     .keep = "subtree(hits)+subtree(gpu_credited)",
     .hints = "counters regions; at-exit gpu_*; rank 50; diff total_ns hits heap_rise_bytes; "
              "limit allocations 100; limit total_ns 50ms; rank 200; "
              "measure self_ns time time Time in regions"},
    {"region_sizes", "A row for each region and power-of-two class of its allocations.",
     COLUMNS(size_columns), .order = "path,size_class", .repeat = HEAP_SIZE_CLASSES,
     .hints = "counters regions"},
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

struct search {
    const char *path;
    size_t length;
    struct arena arena;
    struct histogram time;
    struct perfshim_stats *stats;
};

bool region_path_equals(name_id path, const char *text, size_t length)
{
    for (const struct recorded_node *node; (node = names_node_of(path)); path = node->parent) {
        const char *label = names_text_of(node->label);
        size_t label_length = strlen(label);
        if (label_length > length ||
            memcmp(text + length - label_length, label, label_length) != 0) {
            return false;
        }
        length -= label_length;
        if (node->parent == NAME_NONE) {
            return length == 0;
        }
        if (length == 0 || text[--length] != ';') {
            return false;
        }
    }
    return false;
}

static void add_known(int64_t *sum, cell amount)
{
    *sum += amount != CELL_UNKNOWN ? amount : 0;
}

static void merge_row(void *item, void *context)
{
    const struct timer_row *row = item;
    struct search *search = context;
    if (!region_path_equals((name_id)row->path, search->path, search->length)) {
        return;
    }
    struct histogram view;
    distribution_view(&row->time, &view);
    histogram_merge(&search->time, &view, &search->arena);
    add_known(&search->stats->allocations, row->heap.allocations);
    add_known(&search->stats->frees, row->heap.frees);
    add_known(&search->stats->requested_bytes, row->heap.requested_bytes);
    add_known(&search->stats->heap_delta_bytes, row->heap.delta_bytes);
    cell_raise(&search->stats->heap_rise_bytes, row->heap.rise_bytes);
}

static int64_t rounded(long double value)
{
    return (int64_t)(value + 0.5L);
}

static void describe_time(const struct histogram *time, struct perfshim_stats *stats)
{
    stats->hits = (int64_t)time->moments.count;
    stats->total_ns = (int64_t)time->moments.sum;
    stats->mean_ns = rounded(histogram_mean(time));
    stats->stdev_ns = rounded(histogram_stdev(time));
    stats->min_ns = (int64_t)time->moments.min;
    stats->p50_ns = rounded(histogram_percentile(time, 50));
    stats->p90_ns = rounded(histogram_percentile(time, 90));
    stats->p99_ns = rounded(histogram_percentile(time, 99));
    stats->max_ns = (int64_t)time->moments.max;
}

bool region_stats_read(const char *path, struct perfshim_stats *stats)
{
    int saved_errno = errno;
    *stats = (struct perfshim_stats){0};
    struct search search = {path, strlen(path), .stats = stats};
    rows_each(&region_store, merge_row, &search);
    bool found = search.time.moments.count > 0 && !search.arena.failed;
    if (found) {
        describe_time(&search.time, stats);
        if (heap_is_sampled()) {
            stats->allocations = stats->frees = stats->requested_bytes = -1;
            stats->heap_rise_bytes = stats->heap_delta_bytes = -1;
        }
    } else {
        *stats = (struct perfshim_stats){0};
    }
    arena_release(&search.arena);
    errno = saved_errno;
    return found;
}
