/* perfshim_region_resource of perfshim.h, which documents it. */
#include "collectors/regions/gpu_attribution.h"
#include "collectors/regions/region_rows.h"
#include "collectors/regions/regions.h"
#include "collectors/regions/resources.h"

#include <errno.h>
#include <string.h>

struct search {
    const char *path;
    size_t length;
    struct resource_row sum;
};

static void lower_if_known(cell *minimum, cell value)
{
    if (value != CELL_UNKNOWN) {
        cell_lower(minimum, value);
    }
}

static void merge_row(const struct resource_row *row, void *context)
{
    struct search *search = context;
    struct resource_row *sum = &search->sum;
    if (!region_path_equals((name_id)row->path, search->path, search->length)) {
        return;
    }
    sum->hits += row->hits;
    cell_add(&sum->total, row->total);
    for (size_t i = 0; i < COUNT_OF(row->squares); i++) {
        cell_add(&sum->squares[i], row->squares[i]);
    }
    lower_if_known(&sum->min, row->min);
    lower_if_known(&sum->min, row->provisional > 0 ? row->provisional_min : CELL_UNKNOWN);
    cell_raise(&sum->max, row->max);
}

static struct perfshim_resource_stats describe(const struct resource_row *sum)
{
    long double hits = sum->hits;
    long double total = sum->total;
    long double squares = sum->squares[0] + 0x1p32L * (sum->squares[1] + 0x1p32L * sum->squares[2]);
    double spread = (double)(hits * squares - total * total);
    return (struct perfshim_resource_stats){
        .hits = sum->hits,
        .total = sum->total,
        .min = sum->min,
        .max = sum->max,
        .mean = (double)(total / hits),
        .stdev = spread > 0 ? __builtin_sqrt(spread) / (double)hits : 0,
    };
}

static struct perfshim_resource_stats read_stats(const char *path, const char *name)
{
    struct search search = {path, strlen(path), {.min = CELL_UNKNOWN, .max = CELL_UNKNOWN}};
    enum region_resource resource = resources_named(name);
    if (resource == RESOURCE_COUNT) {
        warning_add("resources",
                    "perfshim_region_resource was asked for %.64s, which is no resource", name);
    } else if (resource >= RESOURCE_gpu_busy_ns) {
        gpu_attribution_each_row(resource, merge_row, &search);
    } else {
        resources_each_row(resource, merge_row, &search);
    }
    return search.sum.hits > 0 ? describe(&search.sum) : (struct perfshim_resource_stats){0};
}

EXPORT int perfshim_region_resource(const char *path, const char *resource,
                                    struct perfshim_resource_stats *stats, size_t size)
{
    if (!stats) {
        return 0;
    }
    int saved_errno = errno;
    struct perfshim_resource_stats found = {0};
    if (resource_collector.selected) {
        found = read_stats(path ? path : "(null)", resource ? resource : "(null)");
    }
    memset(stats, 0, size);
    memcpy(stats, &found, size < sizeof found ? size : sizeof found);
    errno = saved_errno;
    return found.hits > 0;
}
