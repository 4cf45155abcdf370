/* What the program recorded through the API: regions, benchmarks, snapshots and counters. */
#include "report/cli/cells.h"
#include "report/cli/human.h"
#include "report/cli/table_view.h"
#include "report/summary/summary.h"

static void find(struct summary *summary, void *state)
{
    (void)state;
    const struct table *table = summary_table(summary, "benchmarks");
    g_autoptr(GPtrArray) failed = g_ptr_array_new();
    EACH_ROW(table, row) {
        if (strcmp(cells_text(table, row, "verdict"), "failed") == 0 &&
            cells_name(table, row, "path")) {
            g_ptr_array_add(failed, (void *)row);
        }
    }
    if (failed->len == 0) {
        return;
    }
    struct finding *finding =
        finding_add(summary, FINDING_PROBLEM, "benchmark_failed", "%u benchmark%s reported failure",
                    failed->len, human_plural(failed->len));
    for (size_t i = 0; i < failed->len; i++) {
        finding_example(finding, "%s %s",
                        name_pool_render(table->names, cells_name(table, failed->pdata[i], "path")),
                        cells_text(table, failed->pdata[i], "arguments"));
    }
}

static void print_table(const struct summary *summary, struct screen *screen, const char *name,
                        const char *title, const char *columns)
{
    const struct table *table = summary_table(summary, name);
    if (table) {
        screen_heading(screen, title);
        screen_end_line(screen);
        table_view_print(screen, table, columns, 2 * summary->limit);
    }
}

/* The others are shown only where they are not all zeros. */
static const char *const main_resources[] = {"cpu_percent", "minor_faults", "rss_delta_bytes",
                                             NULL};

static void add_resource(struct grid *grid, const struct table *table, const struct row *row,
                         const char *region)
{
    static const char *const columns[] = {"mean", "min", "max", "stdev"};
    const char *resource = cells_text(table, row, "resource");
    const char *suffix = strrchr(resource, '_');
    if (cells_number(table, row, "mean") == 0 && cells_number(table, row, "stdev") == 0 &&
        !g_strv_contains(main_resources, resource)) {
        return;
    }
    grid_text(grid, COUNT(cells_number(table, row, "hits")));
    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        grid_text(grid, AMOUNT(cells_number(table, row, columns[i]), suffix ? suffix + 1 : ""));
    }
    grid_text(grid, resource);
    grid_text(grid, region);
}

static int by_time(const void *left, const void *right, void *regions)
{
    return compare_numbers(cells_number(regions, *(const struct row *const *)right, "total_ns"),
                           cells_number(regions, *(const struct row *const *)left, "total_ns"));
}

static void print_resources(const struct summary *summary, struct screen *screen)
{
    struct table *regions = summary_table(summary, "regions");
    const struct table *table = summary_table(summary, "region_resources");
    g_autoptr(GHashTable) paths = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) longest = g_ptr_array_new();
    EACH_ROW(table, row) {
        g_hash_table_add(paths, (void *)cells_name(table, row, "path"));
    }
    EACH_ROW(regions, row) {
        const struct name *path = cells_name(regions, row, "path");
        if (path && g_hash_table_contains(paths, path)) {
            g_ptr_array_add(longest, (void *)row);
        }
    }
    if (longest->len == 0) {
        return;
    }
    g_ptr_array_sort_with_data(longest, by_time, regions);
    screen_heading(screen, "Region resources");
    screen_line(screen, STYLE_FAINT,
                "for one hit; rss is the working set, and a delta a net change");
    struct grid *grid = grid_new("hits,mean,least,greatest,deviation,<resource,<region");
    for (size_t i = 0; i < MIN(longest->len, summary->limit); i++) {
        const struct name *path = cells_name(regions, longest->pdata[i], "path");
        EACH_ROW(table, row) {
            if (cells_name(table, row, "path") == path) {
                add_resource(grid, table, row, name_pool_render(table->names, path));
            }
        }
    }
    grid_print(grid, screen);
    if (longest->len > summary->limit) {
        screen_line(screen, STYLE_FAINT, "  and %zu more in --table region_resources",
                    longest->len - summary->limit);
    }
}

static void print_regions(struct summary *summary, void *state, struct screen *screen)
{
    (void)state;
    const struct table *regions = summary_table(summary, "regions");
    if (regions) {
        screen_heading(screen, "Regions");
        screen_line(screen, STYLE_FAINT, "wall time, summed over threads%s",
                    summary->set->count > 1 ? " and processes" : "");
        table_view_print_tree(screen, regions,
                              "hits,mean_ns=mean,p99_ns=p99,allocations=allocs,"
                              "heap_rise_bytes=heap rise,gpu_busy_ns=GPU",
                              summary->depth, 2 * summary->limit);
    }
    print_resources(summary, screen);
    print_table(
        summary, screen, "benchmarks", "Benchmarks",
        "hits,mean_ns=mean,p99_ns=p99,gb_per_s=GB/s,gflop_per_s=GFLOP/s,verdict,path,arguments");
    print_table(summary, screen, "snapshots", "Snapshots",
                "hits,heap_bytes=heap,heap_peak_bytes=peak so far,allocations,name");
}

static void print_counters(struct summary *summary, void *state, struct screen *screen)
{
    (void)state;
    print_table(summary, screen, "counters", "Counters", "value,category,name,description");
}

static struct summary_section regions = {.order = 40, .find = find, .print = print_regions};
REGISTER(summary_section, regions);

static struct summary_section counters = {.order = 70, .print = print_counters};
REGISTER(summary_section, counters);
