/* The ranks of a job: how heap, regions and kernels vary over them, which stand out, and which are
 * missing. A rank spins while it waits, so its wall and CPU time are shown but never judged. */
#include "report/cli/cells.h"
#include "report/cli/grid.h"
#include "report/cli/human.h"
#include "report/stacks/frame_text.h"
#include "report/stacks/sampling.h"
#include "report/summary/rank_spread.h"
#include "report/summary/summary.h"
#include "report/summary/timeline_reading.h"

#include <math.h>

/* A rank stands out at this many times the typical one, if the excess also matters by itself. */
#define OUTLIER_RATIO 1.3
#define MIN_EXCESS_BYTES (1 << 20)
#define MIN_EXCESS_NS 1e6
#define MIN_EXCESS_SHARE 0.05

/* A rank that spends longer in such a region is waiting for the others, and not slow. */
#define WAITING "wait|barrier|sync|idle|reduce|gather|bcast|broadcast|recv|alltoall|nccl"

enum figure_kind {
    HEAP_PEAK,
    RSS_PEAK,
    ALLOCATIONS,
    CPU_TIME,
    REGION_TIME,
    KERNEL_TIME,
    FIGURE_KINDS,
};

static const struct {
    const char *label;
    const char *unit;
    bool takes_greatest; /* of a rank's processes, and not their sum */
} kinds[] = {
    [HEAP_PEAK] = {"peak heap", "bytes", true}, [RSS_PEAK] = {"peak RSS", "bytes", true},
    [ALLOCATIONS] = {"allocations", "", false}, [CPU_TIME] = {"CPU time", "ns", false},
    [REGION_TIME] = {"region", "ns", false},    [KERNEL_TIME] = {"kernel", "ns", false},
};

struct figure {
    enum figure_kind kind;
    const struct name *name; /* of the region or kernel */
    GArray *values;
    struct rank_spread spread;
};

struct state {
    long double sampling_error_bytes; /* the greatest of any heap's peak */
    GArray *ranks;                    /* of struct rank_value: those that were recorded */
    int64_t expected;
    GPtrArray *figures;
    GHashTable *by_name[FIGURE_KINDS];
};

static void free_figure(void *figure)
{
    g_array_unref(((struct figure *)figure)->values);
    g_free(figure);
}

static void add_value(struct state *state, enum figure_kind kind, const struct name *name,
                      const struct process *process, long double value)
{
    if (!(value >= 0 && value <= INT64_MAX)) {
        return;
    }
    struct figure *figure = g_hash_table_lookup(state->by_name[kind], name);
    if (!figure) {
        figure = g_new(struct figure, 1);
        *figure = (struct figure){kind, name,
                                  .values = g_array_new(false, false, sizeof(struct rank_value))};
        g_hash_table_insert(state->by_name[kind], (void *)name, figure);
        g_ptr_array_add(state->figures, figure);
    }
    g_array_append_vals(figure->values, &(struct rank_value){process->rank, value}, 1);
}

static void add_times(struct state *state, enum figure_kind kind, const struct process *process,
                      const struct table *table, const char *key)
{
    EACH_ROW(table, row) {
        if (cells_name(table, row, key)) {
            add_value(state, kind, cells_name(table, row, key), process,
                      cells_number(table, row, "total_ns"));
        }
    }
}

static void visit(struct summary *summary, void *data, const struct process *process,
                  const struct profile *profile)
{
    (void)summary;
    struct state *state = data;
    if (process->rank < 0 || process->rank > INT32_MAX) {
        return;
    }
    if (!state->ranks) {
        state->ranks = g_array_new(false, false, sizeof(struct rank_value));
        state->figures = g_ptr_array_new_with_free_func(free_figure);
        for (size_t i = 0; i < FIGURE_KINDS; i++) {
            state->by_name[i] = g_hash_table_new(NULL, NULL);
        }
    }
    struct process_cost cost = timeline_cost(profile);
    g_array_append_vals(state->ranks, &(struct rank_value){process->rank, 0}, 1);
    state->expected = CLAMP(process->ranks, state->expected, INT32_MAX);
    const struct table *heap = profile_table(profile, "heap");
    state->sampling_error_bytes =
        fmaxl(state->sampling_error_bytes, sampling_bound(heap, cells_row(heap, 0), "peak_bytes"));
    add_value(state, HEAP_PEAK, NULL, process, cost.heap_peak_bytes);
    add_value(state, RSS_PEAK, NULL, process, cost.max_rss_bytes);
    add_value(state, ALLOCATIONS, NULL, process, cost.allocations);
    add_value(state, CPU_TIME, NULL, process, cost.cpu_ns);
    add_times(state, REGION_TIME, process, profile_table(profile, "regions"), "path");
    add_times(state, KERNEL_TIME, process, profile_table(profile, "gpu_kernels"), "kernel");
}

static char *label_of(struct summary *summary, const struct figure *figure)
{
    if (!figure->name) {
        return g_strdup(kinds[figure->kind].label);
    }
    const char *name = name_pool_render(&summary->set->names, figure->name);
    g_autofree char *brief = figure->kind == KERNEL_TIME ? frame_text_of_kernel(name) : NULL;
    return g_strjoin(" ", kinds[figure->kind].label, brief ? brief : name, NULL);
}

static double excess_of(const struct figure *figure)
{
    return figure->spread.max - figure->spread.typical;
}

/* Within a kind, those that differ most come first. */
static int by_kind_and_excess(const void *left_item, const void *right_item)
{
    const struct figure *left = *(const struct figure *const *)left_item;
    const struct figure *right = *(const struct figure *const *)right_item;
    if (left->kind != right->kind) {
        return (int)left->kind - (int)right->kind;
    }
    return compare_numbers(excess_of(right), excess_of(left));
}

static bool stands_out(const struct state *state, const struct figure *figure, double longest_ns)
{
    if (!(figure->spread.max >= OUTLIER_RATIO * figure->spread.typical)) {
        return false;
    }
    if (!figure->name) {
        return figure->kind == HEAP_PEAK &&
               excess_of(figure) >= MIN_EXCESS_BYTES + state->sampling_error_bytes;
    }
    return excess_of(figure) >= fmax(MIN_EXCESS_NS, MIN_EXCESS_SHARE * longest_ns) &&
           !g_regex_match_simple(WAITING, figure->name->text, G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

static void add_outliers(struct summary *summary, const struct figure *figure,
                         struct finding **finding)
{
    const struct rank_spread *spread = &figure->spread;
    const char *unit = kinds[figure->kind].unit;
    g_autofree char *label = label_of(summary, figure);
    if (!*finding) {
        *finding = finding_add(summary, FINDING_ADVICE, "rank_skew",
                               "Rank %u stands out in %s: %s, against %s on a typical rank",
                               spread->highest_rank, label, AMOUNT(spread->max, unit),
                               AMOUNT(spread->typical, unit));
        (*finding)->advice = "Share the work and the data more evenly among the ranks.";
        (*finding)->weight = figure->name
                                 ? finding_time_weight(excess_of(figure), summary_wall_ns(summary))
                                 : finding_memory_weight(excess_of(figure), spread->max) / 2;
    }
    size_t count;
    double floor = fmax(OUTLIER_RATIO * spread->typical, spread->typical + excess_of(figure) / 4);
    g_autofree char *outliers = rank_spread_list_above(figure->values, floor, &count);
    finding_example(*finding, "%s: min %s, mean %s, max %s; high on rank%s %s", label,
                    AMOUNT(spread->min, unit), AMOUNT(spread->mean, unit),
                    AMOUNT(spread->max, unit), human_plural(count), outliers);
}

static void find_missing(struct summary *summary, const struct state *state)
{
    size_t count;
    g_autofree char *missing = rank_spread_list_missing(state->ranks, state->expected, &count);
    if (count > 0 && !summary->set->is_narrowed && summary->set->count > 1) {
        struct finding *finding =
            finding_add(summary, FINDING_PROBLEM, "missing_ranks",
                        "%zu of %" G_GINT64_FORMAT " ranks %s missing: %s", count, state->expected,
                        count == 1 ? "is" : "are", missing);
        finding_evidence(finding, "A missing rank has not started, was not given LD_PRELOAD, or "
                                  "wrote to another folder or to its own machine's disk.");
    }
}

static void find(struct summary *summary, void *data)
{
    struct state *state = data;
    if (!state->ranks) {
        return;
    }
    rank_spread_combine(state->ranks, true);
    find_missing(summary, state);
    double longest_ns[FIGURE_KINDS] = {0};
    for (size_t i = 0; i < state->figures->len; i++) {
        struct figure *figure = state->figures->pdata[i];
        rank_spread_combine(figure->values, kinds[figure->kind].takes_greatest);
        /* A rank with no such region spent no time in it; one with no RSS did not record it. */
        figure->spread = rank_spread_of(figure->values, figure->name ? state->ranks->len : 0);
        longest_ns[figure->kind] = fmax(longest_ns[figure->kind], figure->spread.max);
    }
    g_ptr_array_sort(state->figures, by_kind_and_excess);
    struct finding *findings[FIGURE_KINDS] = {0};
    for (size_t i = 0; i < state->figures->len; i++) {
        const struct figure *figure = state->figures->pdata[i];
        if (stands_out(state, figure, longest_ns[figure->kind])) {
            add_outliers(summary, figure, &findings[figure->kind]);
        }
    }
}

static void add_row(struct summary *summary, struct grid *grid, const struct figure *figure)
{
    const struct rank_spread *spread = &figure->spread;
    const char *unit = kinds[figure->kind].unit;
    double skew = spread->mean > 0 ? spread->max / spread->mean : 1;
    g_autofree char *label = label_of(summary, figure);
    grid_text(grid, AMOUNT(spread->min, unit));
    grid_text(grid, AMOUNT(round(spread->mean), unit));
    grid_text(grid, AMOUNT(spread->max, unit));
    grid_cell(grid, skew >= OUTLIER_RATIO ? STYLE_NOTABLE : STYLE_PLAIN, "%.2f", skew);
    grid_cell(grid, STYLE_PLAIN, "%u", spread->highest_rank);
    grid_text(grid, label);
}

static void print(struct summary *summary, void *data, struct screen *screen)
{
    const struct state *state = data;
    if (!state->ranks || state->ranks->len < 2) {
        return;
    }
    screen_heading(screen, "Ranks");
    screen_line(screen, STYLE_FAINT,
                "%u ranks; skew is max divided by mean; CPU time includes busy waiting",
                state->ranks->len);
    struct grid *grid = grid_new("min,mean,max,skew,max at rank,<figure");
    size_t shown[FIGURE_KINDS] = {0};
    for (size_t i = 0; i < state->figures->len; i++) {
        const struct figure *figure = state->figures->pdata[i];
        if (shown[figure->kind]++ < summary->limit) {
            add_row(summary, grid, figure);
        }
    }
    grid_print(grid, screen);
}

static void release(void *data)
{
    struct state *state = data;
    g_clear_pointer(&state->ranks, g_array_unref);
    g_clear_pointer(&state->figures, g_ptr_array_unref);
    for (size_t i = 0; i < FIGURE_KINDS; i++) {
        g_clear_pointer(&state->by_name[i], g_hash_table_unref);
    }
}

static struct summary_section ranks = {
    .order = 20,
    .state_bytes = sizeof(struct state),
    .reads = (const char *const[]){"timeline", NULL},
    .visit = visit,
    .find = find,
    .print = print,
    .release = release,
};
REGISTER(summary_section, ranks);
