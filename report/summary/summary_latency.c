/* Latency metrics: a line for each, and for the program's own a histogram, its keys' means and
 * their skew. Then the ratios that the program defined. */
#include "report/cli/cells.h"
#include "report/cli/chart.h"
#include "report/cli/grid.h"
#include "report/cli/human.h"
#include "report/summary/summary.h"

#include <math.h>

#define OCTAVES 64
#define BAR_WIDTH 40
#define MAX_BARS 12
#define MAX_GRID_COLUMNS 8

struct metric {
    const struct name *name;
    const char *unit;
    struct histogram values; /* over all its keys */
    size_t first_row;        /* its rows follow each other */
    size_t row_count;
    unsigned lowest_octave;
    unsigned highest_octave;
};

static unsigned octave_of(uint64_t value)
{
    return value == 0 ? 0 : MIN(g_bit_storage(value), OCTAVES - 1);
}

/* The stages of GPU commands are many, and the GPU section already covers them. */
static bool is_gpu_stage(const struct metric *metric)
{
    return g_str_has_prefix(metric->name->text, "gpu_");
}

static int by_interest(const void *left_item, const void *right_item)
{
    const struct metric *left = left_item;
    const struct metric *right = right_item;
    if (is_gpu_stage(left) != is_gpu_stage(right)) {
        return is_gpu_stage(left) - is_gpu_stage(right);
    }
    return compare_numbers(right->values.moments.count, left->values.moments.count);
}

static GArray *gather_metrics(struct summary *summary, const struct table *table)
{
    GArray *metrics = g_array_new(false, true, sizeof(struct metric));
    struct metric *metric = NULL;
    EACH_ROW(table, row) {
        const struct name *name = cells_name(table, row, "metric");
        struct value values = table_value(table, row, "measured");
        if (!name || values.kind != VALUE_HISTOGRAM) {
            metric = NULL;
            continue;
        }
        if (!metric || metric->name != name) {
            g_array_set_size(metrics, metrics->len + 1);
            metric = &g_array_index(metrics, struct metric, metrics->len - 1);
            *metric =
                (struct metric){name, cells_text(table, row, "unit"), .first_row = row->position};
        }
        metric->row_count++;
        histogram_merge(&metric->values, values.histogram, &summary->arena);
        metric->highest_octave = octave_of(metric->values.moments.max);
        metric->lowest_octave = MIN(octave_of(metric->values.moments.min), metric->highest_octave);
    }
    g_array_sort(metrics, by_interest);
    return metrics;
}

static void add_line(struct grid *grid, const struct metric *metric)
{
    const struct histogram *values = &metric->values;
    double counts[OCTAVES];
    for (unsigned i = 0; i < OCTAVES; i++) {
        counts[i] = (double)histogram_octave_count(values, i);
    }
    g_autofree char *shape = chart_sparkline(counts + metric->lowest_octave,
                                             metric->highest_octave - metric->lowest_octave + 1);
    bool unit_shows = strcmp(metric->unit, "ns") == 0 || strcmp(metric->unit, "bytes") == 0;
    grid_text(grid, COUNT(values->moments.count));
    grid_text(grid, AMOUNT(values->moments.min, metric->unit));
    grid_cell(grid, STYLE_STRONG, "%s", AMOUNT(histogram_percentile(values, 50), metric->unit));
    grid_text(grid, AMOUNT(histogram_percentile(values, 99), metric->unit));
    grid_text(grid, AMOUNT(values->moments.max, metric->unit));
    grid_cell(grid, STYLE_GOOD, "%s", shape);
    grid_cell(grid, STYLE_PLAIN, "%s%s%s", metric->name->text, unit_shows ? "" : ", in ",
              unit_shows ? "" : metric->unit);
}

/* A bar spans several powers of two if one each would make too many. */
static void print_histogram(struct screen *screen, const struct metric *metric)
{
    unsigned step = (metric->highest_octave - metric->lowest_octave) / MAX_BARS + 1;
    struct grid *grid = grid_of_width(3);
    grid_heading(grid, "from", false);
    grid_heading(grid, "count", false);
    grid_heading(grid, metric->name->text, true);
    for (unsigned first = metric->lowest_octave; first <= metric->highest_octave; first += step) {
        double count = 0;
        for (unsigned i = first; i < MIN(first + step, OCTAVES); i++) {
            count += (double)histogram_octave_count(&metric->values, i);
        }
        g_autofree char *bar = chart_bar(count / (double)metric->values.moments.count, BAR_WIDTH);
        grid_text(grid, AMOUNT(floorl(ldexpl(1, (int)first - 1)), metric->unit));
        grid_text(grid, COUNT(count));
        grid_cell(grid, STYLE_GOOD, "%s", bar);
    }
    grid_print(grid, screen);
}

/* A key's first step picks the line of the grid, and its second the column. Deeper steps are
 * folded. */
struct heat_grid {
    GPtrArray *steps[2];
    GHashTable *sums; /* from a key cut to two steps to its struct mean */
};

struct mean {
    long double sum;
    long double count;
};

static void add_key(struct heat_grid *heat, const struct table *table, const struct row *row)
{
    const struct name *key = cells_name(table, row, "path");
    while (key && key->depth > 2) {
        key = key->parent;
    }
    if (!key) {
        return;
    }
    struct mean *mean = g_hash_table_lookup(heat->sums, key);
    if (!mean) {
        mean = g_new0(struct mean, 1);
        g_hash_table_insert(heat->sums, (void *)key, mean);
        g_ptr_array_add(heat->steps[0], (void *)(key->parent ? key->parent : key));
        g_ptr_array_add(heat->steps[1], (void *)(key->parent ? key->label : NULL));
    }
    mean->sum += cells_number(table, row, "total");
    mean->count += cells_number(table, row, "count");
}

static int by_text(const void *left_item, const void *right_item)
{
    const struct name *left = *(const struct name *const *)left_item;
    const struct name *right = *(const struct name *const *)right_item;
    return left && right ? strverscmp(left->text, right->text) : !right - !left;
}

static void sort_distinct(GPtrArray *names)
{
    g_ptr_array_sort(names, by_text);
    size_t kept = 0;
    for (size_t i = 0; i < names->len; i++) {
        if (kept == 0 || names->pdata[kept - 1] != names->pdata[i]) {
            names->pdata[kept++] = names->pdata[i];
        }
    }
    g_ptr_array_set_size(names, (int)kept);
}

static void print_means(struct summary *summary, struct screen *screen, const struct table *table,
                        const struct metric *metric)
{
    g_autoptr(GPtrArray) lines = g_ptr_array_new();
    g_autoptr(GPtrArray) columns = g_ptr_array_new();
    g_autoptr(GHashTable) sums = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (size_t i = 0; i < metric->row_count; i++) {
        add_key(&(struct heat_grid){{lines, columns}, sums}, table,
                table->rows[metric->first_row + i]);
    }
    sort_distinct(lines);
    sort_distinct(columns);
    size_t width = MIN(columns->len, MAX_GRID_COLUMNS);
    size_t height = MIN(lines->len, 2 * summary->limit);
    struct grid *grid = grid_of_width(1 + width);
    g_autofree char *heading = g_strdup_printf("mean of %s by key", metric->name->text);
    grid_heading(grid, heading, true);
    for (size_t x = 0; x < width; x++) {
        const struct name *column = columns->pdata[x];
        grid_heading(grid, column ? column->text : "", false);
    }
    long double overall = histogram_mean(&metric->values);
    for (size_t y = 0; y < height; y++) {
        const struct name *line = lines->pdata[y];
        grid_text(grid, line->text);
        for (size_t x = 0; x < width; x++) {
            const struct name *column = columns->pdata[x];
            const struct mean *mean = g_hash_table_lookup(
                sums, column ? name_pool_step(table->names, line, column) : line);
            long double value = mean ? mean->sum / mean->count : NAN;
            grid_cell(grid, value >= 2 * overall ? STYLE_NOTABLE : STYLE_PLAIN, "%s",
                      AMOUNT(value, metric->unit));
        }
    }
    grid_print(grid, screen);
    if (width < columns->len || height < lines->len) {
        screen_line(screen, STYLE_FAINT,
                    "  only part of the %u by %u keys; the table latency_levels has them all",
                    lines->len, columns->len);
        screen->grid_end = screen->text->len;
    }
}

/* Up to `shown` of the `*count` rows that `accepts` takes, in the table's order. It takes whole
 * levels from the top, so that one deep tree cannot crowd out the others' roots. */
static GPtrArray *top_levels(const struct table *table, size_t shown, size_t *count,
                             bool (*accepts)(const struct table *, const struct row *))
{
    size_t at_depth[PATH_MAX_DEPTH + 1] = {0};
    g_autoptr(GPtrArray) accepted = g_ptr_array_new();
    EACH_ROW(table, row) {
        if (cells_name(table, row, "path") && accepts(table, row)) {
            at_depth[MIN(cells_name(table, row, "path")->depth, PATH_MAX_DEPTH)]++;
            g_ptr_array_add(accepted, (void *)row);
        }
    }
    bool has_any = false;
    for (size_t depth = 0; depth <= PATH_MAX_DEPTH; depth++) {
        bool fits = at_depth[depth] <= shown;
        at_depth[depth] = fits || !has_any ? MIN(at_depth[depth], shown) : 0;
        shown = fits ? shown - at_depth[depth] : 0;
        has_any |= at_depth[depth] > 0;
    }
    GPtrArray *rows = g_ptr_array_new();
    for (size_t i = 0; i < accepted->len; i++) {
        size_t depth = MIN(cells_name(table, accepted->pdata[i], "path")->depth, PATH_MAX_DEPTH);
        if (at_depth[depth] > 0) {
            at_depth[depth]--;
            g_ptr_array_add(rows, accepted->pdata[i]);
        }
    }
    *count = accepted->len;
    return rows;
}

static void print_rest(struct screen *screen, size_t rest, const char *table)
{
    if (rest > 0) {
        screen_line(screen, STYLE_FAINT, "  and %zu more in the table %s", rest, table);
        screen->grid_end = screen->text->len;
    }
}

static bool has_skew(const struct table *table, const struct row *row)
{
    return !g_str_has_prefix(cells_text(table, row, "metric"), "gpu_") &&
           (cells_number(table, row, "branches") > 1 || cells_number(table, row, "leaves") > 1);
}

static void add_skew(struct grid *grid, long double skew)
{
    if (isnan(skew)) {
        grid_text(grid, "-");
    } else {
        grid_cell(grid, skew >= 2 ? STYLE_NOTABLE : STYLE_PLAIN, "%.2Lf", skew);
    }
}

static void print_skews(struct summary *summary, struct screen *screen)
{
    const struct table *table = summary_table(summary, "latency_levels");
    size_t count;
    g_autoptr(GPtrArray) rows = top_levels(table, 2 * summary->limit, &count, has_skew);
    if (rows->len == 0) {
        return;
    }
    struct grid *grid = grid_new("count skew,mean skew,leaf skew,leaves,idle,<greatest over least");
    for (size_t i = 0; i < rows->len; i++) {
        const struct row *row = rows->pdata[i];
        add_skew(grid, cells_number(table, row, "count_skew"));
        add_skew(grid, cells_number(table, row, "mean_skew"));
        add_skew(grid, cells_number(table, row, "leaf_count_skew"));
        grid_text(grid, COUNT(cells_number(table, row, "leaves")));
        grid_text(grid, COUNT(cells_number(table, row, "idle_leaves")));
        grid_text(grid, name_pool_render(table->names, cells_name(table, row, "path")));
    }
    grid_print(grid, screen);
    print_rest(screen, count - rows->len, "latency_levels");
}

static void print(struct summary *summary, void *state, struct screen *screen)
{
    (void)state;
    const struct table *table = summary_table(summary, "latency");
    g_autoptr(GArray) metrics = gather_metrics(summary, table);
    if (metrics->len == 0) {
        return;
    }
    screen_heading(screen, "Latency");
    screen_end_line(screen);
    size_t shown = MIN(metrics->len, 2 * summary->limit);
    struct grid *grid = grid_new("count,min,median,p99,max,<min to max,<metric");
    for (size_t i = 0; i < shown; i++) {
        add_line(grid, &g_array_index(metrics, struct metric, i));
    }
    grid_print(grid, screen);
    print_rest(screen, metrics->len - shown, "latency");
    for (size_t i = 0; i < MIN(metrics->len, MAX(summary->limit / 2, 1)); i++) {
        const struct metric *metric = &g_array_index(metrics, struct metric, i);
        if (is_gpu_stage(metric)) {
            break;
        }
        if (metric->highest_octave > metric->lowest_octave) {
            print_histogram(screen, metric);
        }
        if (metric->row_count > 1) {
            print_means(summary, screen, table, metric);
        }
    }
    print_skews(summary, screen);
}

static bool is_any_row(const struct table *table, const struct row *row)
{
    return table && row;
}

static void print_ratios(struct summary *summary, void *state, struct screen *screen)
{
    (void)state;
    const struct table *table = summary_table(summary, "ratios");
    size_t count;
    g_autoptr(GPtrArray) rows = top_levels(table, 4 * summary->limit, &count, is_any_row);
    if (rows->len == 0) {
        return;
    }
    screen_heading(screen, "Ratios");
    screen_end_line(screen);
    struct grid *grid = grid_new("ratio,numerator,denominator,<path");
    for (size_t i = 0; i < rows->len; i++) {
        const struct row *row = rows->pdata[i];
        long double ratio = cells_number(table, row, "ratio");
        long double numerator = cells_number(table, row, "numerator");
        long double denominator = cells_number(table, row, "denominator");
        if (isnan(ratio)) {
            grid_text(grid, isnan(numerator + denominator) ? "no such name" : "over zero");
        } else {
            grid_cell(grid, STYLE_STRONG, "%.*Lg", fabsl(ratio) < 1000 ? 4 : 7, ratio);
        }
        grid_text(grid, COUNT(numerator));
        grid_text(grid, COUNT(denominator));
        grid_text(grid, name_pool_render(table->names, cells_name(table, row, "path")));
    }
    grid_print(grid, screen);
    print_rest(screen, count - rows->len, "ratios");
}

static struct summary_section latency = {.order = 80, .print = print};
REGISTER(summary_section, latency);

static struct summary_section ratios = {
    .order = 81,
    .reads = (const char *const[]){"ratios", "ratio_definitions", NULL},
    .print = print_ratios,
};
REGISTER(summary_section, ratios);
