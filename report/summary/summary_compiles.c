/* Compilations over a whole run: totals, the units that took most time and memory, and repeats. */
#include "report/cli/cells.h"
#include "report/cli/human.h"
#include "report/cli/table_view.h"
#include "report/stacks/own_frame.h"
#include "report/summary/summary.h"

#include <math.h>

#define LEAST_WASTE_NS 1e6
/* For one compile to be a finding. */
#define MIN_SLOW_NS 250e6
#define MIN_SLOW_SHARE 0.1

struct unit {
    const char *compiler;
    const char *name;
    const char *process;
    double wall_ns; /* these may be NaN */
    double heap_rise_bytes;
    double collected_bytes;
    double max_rss_bytes;     /* of a command */
    const struct name *stack; /* may be NULL */
};

/* The compiles of one source with one set of options. */
struct repeat {
    struct unit first;
    size_t repeats;
    double wasted_ns;
    const struct name *stack; /* of the last repeat; may be NULL */
};

/* Commands that are no compiles of the user's code. */
struct left_out {
    size_t count;
    double wall_ns;
};

/* Only outermost compiles are kept, so nothing counts twice. */
struct state {
    struct left_out preprocessing;
    struct left_out probes;
    double commands_ns;
    GArray *units;
    GArray *unfinished;
    struct unit slowest;
    GHashTable *repeats; /* by the name of a fingerprint */
};

static void note_repeat(struct state *state, const struct name *fingerprint, struct unit unit,
                        const struct name *stack)
{
    struct repeat *repeat = g_hash_table_lookup(state->repeats, fingerprint);
    if (!repeat) {
        g_hash_table_insert(state->repeats, (void *)fingerprint,
                            g_memdup2(&(struct repeat){.first = unit}, sizeof *repeat));
    } else if (!isnan(unit.wall_ns)) {
        repeat->repeats++;
        repeat->stack = stack;
        repeat->wasted_ns += unit.wall_ns;
    }
}

/* False if it is left out of the lists and the findings. */
static bool note_command(struct state *state, const char *purpose, double wall_ns)
{
    struct left_out *left_out = g_str_equal(purpose, "probe")        ? &state->probes
                                : g_str_equal(purpose, "preprocess") ? &state->preprocessing
                                                                     : NULL;
    state->commands_ns += *purpose ? wall_ns : 0;
    if (left_out) {
        left_out->count++;
        left_out->wall_ns += wall_ns;
    }
    return !left_out;
}

static void visit(struct summary *summary, void *context, const struct process *process,
                  const struct profile *profile)
{
    (void)summary;
    struct state *state = context;
    const struct table *table = profile_table(profile, "compiles");
    if (!state->units) {
        state->units = g_array_new(false, false, sizeof(struct unit));
        state->unfinished = g_array_new(false, false, sizeof(struct unit));
        state->repeats = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    }
    EACH_ROW(table, row) {
        if (!isnan(cells_number(table, row, "parent_id"))) {
            continue;
        }
        const char *name = cells_text(table, row, "unit");
        struct unit unit = {
            cells_text(table, row, "compiler"),
            *name ? name : cells_text(table, row, "entry"),
            process->name,
            (double)cells_number(table, row, "wall_ns"),
            (double)cells_number(table, row, "heap_rise_bytes"),
            (double)cells_number(table, row, "collected_bytes"),
            (double)cells_number(table, row, "max_rss_bytes"),
            cells_name(table, row, "stack"),
        };
        const char *purpose = cells_text(table, row, "purpose");
        if (*purpose && isnan(unit.max_rss_bytes) && process->max_rss_bytes > 0) {
            unit.max_rss_bytes = (double)process->max_rss_bytes;
        }
        if (strcmp(cells_text(table, row, "status"), "unfinished") == 0 &&
            strcmp(process->ended, "died") == 0) {
            g_array_append_val(state->unfinished, unit);
        }
        if (!note_command(state, purpose, fmax(unit.wall_ns, 0))) {
            continue;
        }
        g_array_append_val(state->units, unit);
        if (unit.wall_ns > state->slowest.wall_ns &&
            strcmp(cells_text(table, row, "status"), "cached") != 0) {
            state->slowest = unit;
        }
        const struct name *fingerprint = cells_name(table, row, "fingerprint");
        if (fingerprint && strcmp(fingerprint->text, "(overflow)") != 0) {
            note_repeat(state, fingerprint, unit, cells_name(table, row, "stack"));
        }
    }
}

/* The greater first, and the unknown last. */
static int descending(double left, double right)
{
    return isnan(left) || isnan(right) ? !!isnan(left) - !!isnan(right)
                                       : compare_numbers(right, left);
}

static int by_time(const void *left, const void *right)
{
    return descending(((const struct unit *)left)->wall_ns, ((const struct unit *)right)->wall_ns);
}

static int by_heap(const void *left, const void *right)
{
    return descending(((const struct unit *)left)->heap_rise_bytes,
                      ((const struct unit *)right)->heap_rise_bytes);
}

static int by_rss(const void *left, const void *right)
{
    return descending(((const struct unit *)left)->max_rss_bytes,
                      ((const struct unit *)right)->max_rss_bytes);
}

static int by_waste(const void *left, const void *right)
{
    return descending(((const struct repeat *)left)->wasted_ns,
                      ((const struct repeat *)right)->wasted_ns);
}

static const struct name *own_line_of(struct summary *summary, const struct name *stack)
{
    struct frame_cache cache = frame_cache_new(&summary->set->names);
    const struct name *line = own_frame_line(&cache, stack);
    frame_cache_clear(&cache);
    return line;
}

/* In a parallel build, a compile costs the run only its share of the jobs. */
static double weight_of(const struct summary *summary, const struct state *state, double part_ns)
{
    long double wall_ns = summary_wall_ns(summary);
    return finding_time_weight(part_ns / fmaxl(state->commands_ns / wall_ns, 1), wall_ns);
}

static void find_repeats(struct summary *summary, const struct state *state)
{
    g_autoptr(GList) repeats = g_list_sort(g_hash_table_get_values(state->repeats), by_waste);
    size_t count = 0;
    double wasted_ns = 0;
    for (const GList *link = repeats; link; link = link->next) {
        count += ((const struct repeat *)link->data)->repeats;
        wasted_ns += ((const struct repeat *)link->data)->wasted_ns;
    }
    if (!repeats || wasted_ns < LEAST_WASTE_NS) {
        return;
    }
    const struct name *line = own_line_of(summary, ((const struct repeat *)repeats->data)->stack);
    struct finding *finding = finding_add(
        summary, FINDING_ADVICE, "repeated_compiles",
        "%s went to %s compile%s that repeated an earlier one's source, includes and options%s%s",
        TIME(wasted_ns), COUNT(count), human_plural(count), line ? ", most of all in " : "",
        line ? line->text : "");
    finding->line = line;
    finding->advice = "Compile once, and keep the result or cache it.";
    finding->is_cause = true;
    finding->weight = weight_of(summary, state, wasted_ns);
    for (const GList *link = repeats; link; link = link->next) {
        const struct repeat *repeat = link->data;
        if (repeat->repeats > 0) {
            finding_example(finding, "%s compiled %s times by %s; the repeats took %s",
                            repeat->first.name, COUNT(repeat->repeats + 1), repeat->first.compiler,
                            TIME(repeat->wasted_ns));
        }
    }
}

static bool has_recompiles(const struct summary *summary, const struct name *line)
{
    for (size_t i = 0; i < summary->findings->len; i++) {
        const struct finding *finding = summary->findings->pdata[i];
        if (finding->line == line && strcmp(finding->kind, "recompiles") == 0) {
            return true;
        }
    }
    return false;
}

static void tell_total(struct finding *finding, const struct table *totals, const struct unit *unit)
{
    EACH_ROW(totals, row) {
        if (g_str_equal(cells_text(totals, row, "unit"), unit->name) &&
            cells_number(totals, row, "compiles") > 1) {
            finding_evidence(finding, "that was by %s; its %s compiles took %s in all",
                             unit->compiler, COUNT(cells_number(totals, row, "compiles")),
                             TIME(cells_number(totals, row, "total_ns")));
        }
    }
}

static void find_slowest(struct summary *summary, const struct state *state)
{
    const struct unit *unit = &state->slowest;
    long double wall_ns = fmaxl(summary_wall_ns(summary), unit->wall_ns);
    if (unit->wall_ns < fmaxl(MIN_SLOW_NS, MIN_SLOW_SHARE * wall_ns)) {
        return;
    }
    const struct name *line = own_line_of(summary, unit->stack);
    if (line ? has_recompiles(summary, line) : summary->is_build) {
        return;
    }
    struct finding *finding =
        finding_add(summary, FINDING_NOTE, "slow_compile",
                    "Compiling %s%s%s took %s, %s of the run", unit->name, line ? " in " : "",
                    line ? line->text : "", TIME(unit->wall_ns), SHARE(unit->wall_ns, wall_ns));
    finding->line = line;
    finding->is_cause = true;
    finding->advice = line
                          ? "Cache the compiled code between runs, or compile beside other work."
                          : "Split it, or have it include and instantiate less. --counters +passes "
                            "shows where the compiler's time goes.";
    finding->weight = weight_of(summary, state, unit->wall_ns);
    tell_total(finding, summary_table(summary, "compile_units"), unit);
}

static void find_unfinished(struct summary *summary, const struct state *state)
{
    size_t count = state->unfinished->len;
    if (count == 0) {
        return;
    }
    struct finding *finding = finding_add(summary, FINDING_PROBLEM, "died_compiling",
                                          "%s compile%s under way when a process died",
                                          COUNT(count), count == 1 ? " was" : "s were");
    for (size_t i = 0; i < count; i++) {
        const struct unit *unit = &g_array_index(state->unfinished, struct unit, i);
        finding_example(finding, "%s, by %s in the process %s", unit->name, unit->compiler,
                        unit->process);
    }
}

static void find(struct summary *summary, void *context)
{
    const struct state *state = context;
    if (state->units) {
        find_unfinished(summary, state);
        find_repeats(summary, state);
        find_slowest(summary, state);
    }
}

static void print_units(const struct summary *summary, GArray *units, struct screen *screen,
                        const char *title)
{
    g_autofree char *headings =
        g_strconcat("time,peak RSS,heap rise,collected,<compiler,<", title, NULL);
    struct grid *grid = grid_new(headings);
    for (size_t i = 0; i < MIN(units->len, summary->limit); i++) {
        const struct unit *unit = &g_array_index(units, struct unit, i);
        grid_text(grid, TIME(unit->wall_ns));
        grid_text(grid, BYTES(unit->max_rss_bytes));
        grid_text(grid, BYTES(unit->heap_rise_bytes));
        grid_text(grid, BYTES(unit->collected_bytes));
        grid_text(grid, unit->compiler);
        grid_text(grid, unit->name);
    }
    grid_print(grid, screen);
}

/* It would repeat the list of the slowest if each unit had one compile. */
static void print_unit_totals(const struct summary *summary, struct screen *screen)
{
    const struct table *table = summary_table(summary, "compile_units");
    if (!(cells_maximum(table, "compiles") > 1)) {
        return;
    }
    struct grid *grid = grid_new("time,CPU,peak RSS,compiles,<units in total");
    size_t shown = 0;
    EACH_ROW(table, row) {
        if (cells_number(table, row, "compiles") > 0 && shown++ < summary->limit) {
            grid_text(grid, TIME(cells_number(table, row, "total_ns")));
            grid_text(grid, TIME(cells_number(table, row, "cpu_ns")));
            grid_text(grid, BYTES(cells_number(table, row, "max_rss_bytes")));
            grid_text(grid, COUNT(cells_number(table, row, "compiles")));
            grid_text(grid, cells_text(table, row, "unit"));
        }
    }
    grid_print(grid, screen);
}

/* A compile inside a program has no RSS of its own, so those go by their heap. */
static void print_hungriest(const struct summary *summary, GArray *units, struct screen *screen)
{
    if (units->len <= summary->limit) {
        return;
    }
    g_array_sort(units, by_rss);
    if (!isnan(g_array_index(units, struct unit, 0).max_rss_bytes)) {
        print_units(summary, units, screen, "hungriest units");
        return;
    }
    g_array_sort(units, by_heap);
    if (!isnan(g_array_index(units, struct unit, 0).heap_rise_bytes)) {
        print_units(summary, units, screen, "units with the largest heap rise");
    }
}

static void print_left_out(struct screen *screen, struct left_out left_out, const char *what)
{
    if (left_out.count > 0) {
        screen_line(screen, STYLE_FAINT, "  %s run%s %s, in %s; not listed below",
                    COUNT(left_out.count), human_plural(left_out.count), what,
                    TIME(left_out.wall_ns));
    }
}

static void print(struct summary *summary, void *context, struct screen *screen)
{
    const struct state *state = context;
    size_t left_out = state->preprocessing.count + state->probes.count;
    if (!state->units || state->units->len + left_out == 0) {
        return;
    }
    screen_heading(screen, "Compiles");
    screen_line(
        screen, STYLE_FAINT,
        "wall time, and heap rise of the calling thread; a nested compile counts in the one "
        "around it");
    const struct table *totals = summary_table(summary, "compile_totals");
    if (state->units->len + left_out > 1) {
        table_view_print(screen, totals,
                         "compiles=count,total_ns=time,mean_ns=mean,p50_ns=median,max_ns=max,"
                         "total_heap_rise_bytes=heap rise,mean_heap_rise_bytes=mean,"
                         "p50_heap_rise_bytes=median,max_heap_rise_bytes=max,compiler",
                         SIZE_MAX);
    }
    print_left_out(screen, state->preprocessing, "only preprocessed");
    print_left_out(screen, state->probes, "probed the compiler");
    g_array_sort(state->units, by_time);
    print_units(summary, state->units, screen, "slowest units");
    print_unit_totals(summary, screen);
    print_hungriest(summary, state->units, screen);
}

static void release(void *context)
{
    struct state *state = context;
    if (state->units) {
        g_array_unref(state->units);
        g_array_unref(state->unfinished);
        g_hash_table_unref(state->repeats);
    }
}

static struct summary_section compiles = {
    .order = 60,
    .state_bytes = sizeof(struct state),
    .reads = (const char *const[]){"compiles", "compile_units", NULL},
    .visit = visit,
    .find = find,
    .print = print,
    .release = release,
};
REGISTER(summary_section, compiles);
