/* What `passes` adds to a run's summary: phases, passes, headers, templates and functions. */
#include "report/cli/cells.h"
#include "report/cli/human.h"
#include "report/cli/table_view.h"
#include "report/stacks/frame_text.h"
#include "report/stacks/own_code.h"
#include "report/summary/summary.h"

#include <math.h>

/* The compiler, a phase and what is directly below it. */
#define DEEPEST_PHASE 3
#define LEAST_PERCENT 1

/* For a header to be a finding. */
#define MIN_HEADER_NS 100e6
#define MIN_HEADER_SHARE 0.1
/* Of the costliest header's time, for one of the user's own to be named in its place. */
#define MIN_OWN_SHARE 0.5
/* Only part of a header's time can be saved, whereas all of a step's that ran alone can. */
#define WEIGHT_OF_HEADERS 0.25

/* One value from each compile that had the phase. */
struct phase {
    GArray *times;
    GArray *heap_rises;
};

struct state {
    GHashTable *phases; /* by path */
};

static void free_phase(void *item)
{
    struct phase *phase = item;
    g_array_unref(phase->times);
    g_array_unref(phase->heap_rises);
    g_free(phase);
}

static void add_known(GArray *values, long double value)
{
    if (!isnan(value)) {
        g_array_append_vals(values, &(double){(double)value}, 1);
    }
}

static void visit(struct summary *summary, void *context, const struct process *process,
                  const struct profile *profile)
{
    (void)summary;
    (void)process;
    struct state *state = context;
    const struct table *table = profile_table(profile, "compile_phases");
    EACH_ROW(table, row) {
        const struct name *path = cells_name(table, row, "path");
        if (!path || path->depth > DEEPEST_PHASE || cells_number(table, row, "is_pass") != 0 ||
            isnan(cells_number(table, row, "compile_id"))) {
            continue;
        }
        if (!state->phases) {
            state->phases = g_hash_table_new_full(NULL, NULL, NULL, free_phase);
        }
        struct phase *phase = g_hash_table_lookup(state->phases, path);
        if (!phase) {
            phase = g_new(struct phase, 1);
            phase->times = g_array_new(false, false, sizeof(double));
            phase->heap_rises = g_array_new(false, false, sizeof(double));
            g_hash_table_insert(state->phases, (void *)path, phase);
        }
        add_known(phase->times, cells_number(table, row, "total_ns"));
        add_known(phase->heap_rises, cells_number(table, row, "heap_rise_bytes"));
    }
}

static int ascending(const void *left, const void *right)
{
    return compare_numbers(*(const double *)left, *(const double *)right);
}

/* The sum, mean, median and greatest; of one value, the last three would say nothing. */
static void add_statistics(struct grid *grid, GArray *array, const char *unit)
{
    g_array_sort(array, ascending);
    const double *values = (const void *)array->data;
    size_t count = array->len;
    double statistics[] = {NAN, NAN, NAN, NAN};
    for (size_t i = 0; i < count; i++) {
        statistics[0] = (double)cells_add(statistics[0], values[i]);
    }
    if (count > 1) {
        statistics[1] = statistics[0] / (double)count;
        statistics[2] = values[(count - 1) / 2]; /* the nearest rank, as in the tables */
        statistics[3] = values[count - 1];
    }
    for (size_t i = 0; i < COUNT_OF(statistics); i++) {
        grid_text(grid, AMOUNT(statistics[i], unit));
    }
}

/* The merged tree gives the order. */
static void print_phases(const struct table *tree, const struct state *state, struct screen *screen)
{
    struct grid *grid = grid_new("count,time,mean,median,max,heap rise,mean,median,max,<phase");
    EACH_ROW(tree, row) {
        const struct name *path = cells_name(tree, row, "path");
        const struct phase *phase = g_hash_table_lookup(state->phases, path);
        if (phase && cells_number(tree, row, "percent") >= LEAST_PERCENT) {
            grid_text(grid, COUNT(phase->times->len));
            add_statistics(grid, phase->times, "ns");
            add_statistics(grid, phase->heap_rises, "bytes");
            grid_cell(grid, STYLE_PLAIN, "%*s%s", (int)path->depth - 1, "", path->text);
        }
    }
    grid_print(grid, screen);
}

static char *brief_name(const char *kind, const char *name)
{
    if (strcmp(kind, "function") == 0) {
        return frame_text_shorten(name);
    }
    /* In older recordings, the paths of clang's system headers are full of "..". */
    return name[0] == '/' ? g_canonicalize_filename(name, NULL) : g_strdup(name);
}

static bool is_item(const struct table *items, const struct row *row, const char *kind)
{
    const char *name = cells_text(items, row, "name");
    return g_str_equal(cells_text(items, row, "kind"), kind) && !g_str_equal(name, "(other)") &&
           !g_str_equal(name, "(overflow)");
}

/* A header's time includes that of those inside it, so the user's own stands for what it brings. */
static const struct row *header_to_name(const struct table *items, long double least_ns)
{
    const struct row *costliest = NULL;
    EACH_ROW(items, row) {
        long double total_ns = cells_number(items, row, "total_ns");
        if (!is_item(items, row, "header") || !(total_ns >= least_ns)) {
            continue;
        }
        if (own_code_has(&(struct frame_place){.file = cells_name(items, row, "name")})) {
            return row;
        }
        costliest = costliest ? costliest : row;
        least_ns = fmaxl(least_ns, MIN_OWN_SHARE * total_ns);
    }
    return costliest;
}

static void find(struct summary *summary, void *context)
{
    (void)context;
    const struct table *items = summary_table(summary, "compile_items");
    long double all_ns = cells_sum(summary_table(summary, "compile_totals"), "total_ns");
    const struct row *header =
        header_to_name(items, fmaxl(MIN_HEADER_NS, MIN_HEADER_SHARE * all_ns));
    if (!header || !(all_ns > 0)) {
        return;
    }
    long double total_ns = cells_number(items, header, "total_ns");
    size_t compiles = (size_t)fmaxl(cells_number(items, header, "compiles"), 0);
    g_autofree char *name = brief_name("header", cells_text(items, header, "name"));
    struct finding *finding = finding_add(
        summary, FINDING_ADVICE, "costly_header",
        "Including %s took %s in %s compile%s, %s of all compile time", name, TIME(total_ns),
        COUNT(compiles), human_plural(compiles), SHARE(total_ns, all_ns));
    finding_evidence(finding, "%s of that went to the headers and templates inside it",
                     TIME(total_ns - cells_number(items, header, "self_ns")));
    finding->advice = "Include it in fewer files, have it include less, or precompile it.";
    long double wall_ns = summary_wall_ns(summary);
    long double jobs = fmaxl(all_ns / wall_ns, 1);
    finding->weight = WEIGHT_OF_HEADERS * finding_time_weight(total_ns / jobs, wall_ns);
}

static void print_items(const struct summary *summary, struct screen *screen, const char *kind)
{
    const struct table *table = summary_table(summary, "compile_items");
    g_autofree char *headings = g_strdup_printf("time,self,compiles,<costliest %ss", kind);
    struct grid *grid = grid_new(headings);
    size_t shown = 0;
    EACH_ROW(table, row) {
        if (shown == summary->limit || !is_item(table, row, kind)) {
            continue;
        }
        g_autofree char *brief = brief_name(kind, cells_text(table, row, "name"));
        grid_text(grid, TIME(cells_number(table, row, "total_ns")));
        grid_text(grid, TIME(cells_number(table, row, "self_ns")));
        grid_text(grid, COUNT(cells_number(table, row, "compiles")));
        grid_text(grid, brief);
        shown++;
    }
    if (shown > 0) {
        screen_end_line(screen);
    }
    grid_print(grid, screen);
}

static void print(struct summary *summary, void *context, struct screen *screen)
{
    const struct state *state = context;
    const struct table *passes = summary_table(summary, "compile_passes");
    if (!state->phases) {
        return;
    }
    screen_heading(screen, "Compiler phases");
    screen_line(screen, STYLE_FAINT,
                "wall time, and heap rise over the phase's start, per compile that ran it");
    print_phases(summary_table(summary, "compile_phase_totals"), state, screen);
    if (passes) {
        screen_end_line(screen);
        table_view_print(screen, passes,
                         "self_ns=time,percent=share,hits,allocations,compiler,"
                         "pass=costliest passes",
                         summary->limit);
    }
    print_items(summary, screen, "header");
    print_items(summary, screen, "template");
    print_items(summary, screen, "function");
}

static void release(void *context)
{
    g_clear_pointer(&((struct state *)context)->phases, g_hash_table_unref);
}

static struct summary_section phases = {
    .order = 61,
    .state_bytes = sizeof(struct state),
    .reads = (const char *const[]){"compile_phases", NULL},
    .visit = visit,
    .find = find,
    .print = print,
    .release = release,
};
REGISTER(summary_section, phases);
