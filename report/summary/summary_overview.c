/* The summary's first lines, its last, and the findings about how processes ended. */
#include "report/cli/cells.h"
#include "report/cli/human.h"
#include "report/stacks/sampling.h"
#include "report/summary/summary.h"
#include "report/summary/timeline_reading.h"

#include <math.h>
#include <signal.h>

/* Parts of the warnings of collectors/functions. */
#define REFUSED " cannot be timed: "
#define UNMATCHED " matched no function "

struct state {
    const struct process *first;
    struct process_cost cost; /* of the whole run */
    /* Some process exited unseen by the library, and has only the timeline's last reading. */
    bool lacks_wall;
    bool lacks_cpu;
    bool lacks_rss;
};

static char *describe_ending(const struct table *table, const struct row *row)
{
    const char *ended = cells_text(table, row, "ended");
    long double signal = cells_number(table, row, "signal");
    long double code = cells_number(table, row, "exit_code");
    if (signal > 0 && signal < NSIG) {
        const char *name = sigabbrev_np((int)signal);
        return name ? g_strdup_printf("killed by SIG%s", name)
                    : g_strdup_printf("killed by signal %d", (int)signal);
    }
    if (strcmp(ended, "exit") == 0) {
        return isnan(code) ? g_strdup("exited") : g_strdup_printf("exit %.0Lf", code);
    }
    return g_strdup(*ended ? ended : "ending unknown");
}

/* The last image of the process that started first. */
static const struct row *first_process(const struct table *table)
{
    const struct row *first = cells_row(table, 0);
    EACH_ROW(table, row) {
        if (strcmp(cells_text(table, first, "ended"), "exec") == 0 &&
            cells_number(table, row, "pid") == cells_number(table, first, "pid") &&
            cells_name(table, row, "host") == cells_name(table, first, "host")) {
            first = row;
        }
    }
    return first;
}

static void visit(struct summary *summary, void *data, const struct process *process,
                  const struct profile *profile)
{
    (void)summary;
    struct state *state = data;
    struct process_cost cost = timeline_cost(profile);
    if (!state->first || state->first->started_unix_ns == PROCESS_UNKNOWN) {
        *state = (struct state){process, .cost = PROCESS_COST_UNKNOWN};
    }
    if (profile->ended_unaware && strcmp(profile->ended, "exit") == 0) {
        const struct table *table = profile_table(profile, "process");
        /* A parent that waited for it outlasted it. */
        state->lacks_wall |= process == state->first && isnan(cells_sum(table, "wall_ns"));
        state->lacks_cpu = true;
        state->lacks_rss |= isnan(cells_sum(table, "max_rss_bytes"));
    }
    cost.wall_ns += (long double)process->started_unix_ns - state->first->started_unix_ns;
    process_cost_add(&state->cost, cost);
}

static void put_fact(struct screen *screen, long double amount, const char *unit, const char *what)
{
    if (!isnan(amount)) {
        screen_put(screen, STYLE_PLAIN, ", ");
        screen_put(screen, STYLE_STRONG, "%s", AMOUNT(amount, unit));
        screen_put(screen, STYLE_PLAIN, " %s", what);
    }
}

static void print_head(struct summary *summary, void *data, struct screen *screen)
{
    const struct state *state = data;
    if (!state->first) {
        return;
    }
    const struct table *table = summary_table(summary, "process");
    const struct table *heap = summary_table(summary, "heap");
    const struct row *first = first_process(table);
    g_autofree char *ending = describe_ending(table, first);
    bool is_well = strcmp(ending, "exit 0") == 0 || strcmp(ending, "running") == 0;
    g_autofree char *command =
        screen_abridged(cells_text(table, cells_row(table, 0), "command"), screen->width);
    screen_put(screen, STYLE_HEADING, "%s", command);
    screen_end_line(screen);
    screen_put(screen, is_well ? STYLE_GOOD : STYLE_BAD, "  %s", ending);
    put_fact(screen, summary->set->count > 1 ? summary->set->count : NAN, "", "processes");
    put_fact(screen, strcmp(ending, "running") == 0 ? NAN : state->cost.wall_ns, "ns",
             state->lacks_wall ? "wall or more" : "wall");
    put_fact(screen, state->cost.cpu_ns, "ns", state->lacks_cpu ? "CPU or more" : "CPU");
    long double peak_bytes = cells_sum(heap, "peak_bytes");
    put_fact(screen, peak_bytes, "bytes",
             sampling_replaces_counts(heap) ? "estimated peak heap" : "peak heap");
    screen_put(screen, STYLE_PLAIN, "%s",
               BYTES_ERROR(peak_bytes, state->cost.heap_peak_high_bytes - peak_bytes));
    put_fact(screen, state->cost.max_rss_bytes, "bytes",
             state->lacks_rss ? "peak RSS or more" : "peak RSS");
    screen_end_line(screen);
    if (sampling_replaces_counts(heap)) {
        screen_line(screen, STYLE_FAINT,
                    "  The heap was only sampled (heap-sampled), so its figures are estimates.");
    }
    if (summary->set->count > 1) {
        screen_line(screen, STYLE_FAINT,
                    "  Peaks are those of the largest process; other figures are totals.");
    }
    if (summary->skimmed_count > 0) {
        screen_line(screen, STYLE_FAINT,
                    "  The stacks of %s build tools and shells are left out; --table has them.",
                    COUNT(summary->skimmed_count));
    }
}

/* SIGTERM is how a pool or a server stops its workers, as at the end of `with Pool()`. */
static bool were_dismissed(const struct table *table, const GPtrArray *dead)
{
    g_autofree char *overall = describe_ending(table, first_process(table));
    bool were_all = g_str_equal(overall, "exit 0");
    for (size_t i = 0; were_all && i < dead->len; i++) {
        were_all = cells_number(table, dead->pdata[i], "signal") == SIGTERM;
    }
    return were_all;
}

static void find_deaths(struct summary *summary, const struct table *table)
{
    g_autoptr(GPtrArray) dead = g_ptr_array_new();
    EACH_ROW(table, row) {
        if (strcmp(cells_text(table, row, "ended"), "died") == 0) {
            g_ptr_array_add(dead, (void *)row);
        }
    }
    if (dead->len == 0) {
        return;
    }
    g_autofree char *who = dead->len == 1 ? g_strdup(cells_text(table, dead->pdata[0], "program"))
                                          : g_strdup_printf("%u processes", dead->len);
    enum finding_level level = were_dismissed(table, dead) ? FINDING_NOTE : FINDING_PROBLEM;
    struct finding *finding = finding_add(summary, level, "died",
                                          "%s died; counts are complete up to that moment, but "
                                          "times and RSS only up to the last periodic reading",
                                          who);
    for (size_t i = 0; i < dead->len; i++) {
        g_autofree char *ending = describe_ending(table, dead->pdata[i]);
        finding_example(
            finding, "%s: %s", cells_text(table, dead->pdata[i], "process"),
            strcmp(ending, "died") == 0
                ? "the cause is not known: a signal, or an exit that bypassed libc as in Go"
                : ending);
    }
}

static void find_damage(struct summary *summary)
{
    const struct run_set *set = summary->set;
    if (set->problem_count == 0) {
        return;
    }
    struct finding *finding = finding_add(
        summary, FINDING_PROBLEM, "incomplete",
        "The recordings of %zu of %zu processes are incomplete, so totals may be too low",
        set->problem_count, set->count);
    for (size_t i = 0; i < set->count; i++) {
        if (set->processes[i].problem) {
            finding_example(finding, "%s: %s", set->processes[i].name, set->processes[i].problem);
        }
    }
}

static void find(struct summary *summary, void *state)
{
    (void)state;
    find_deaths(summary, summary_table(summary, "process"));
    find_damage(summary);
}

static const char *function_warning_part(const struct table *table, const struct row *row,
                                         const char *part)
{
    return g_str_equal(cells_text(table, row, "collector"), "functions")
               ? strstr(cells_text(table, row, "message"), part)
               : NULL;
}

/* A pattern may have matched in another process; the finding `pattern_unmatched` knows. */
static GPtrArray *warnings_to_list(const struct table *table)
{
    GPtrArray *rows = g_ptr_array_new();
    EACH_ROW(table, row) {
        if (!function_warning_part(table, row, REFUSED) &&
            !function_warning_part(table, row, UNMATCHED)) {
            g_ptr_array_add(rows, (void *)row);
        }
    }
    return rows;
}

/* "dlopen, dlsym (it looks at its caller); vfork (it returns twice)", or "". */
static char *describe_refusals(const struct table *table)
{
    GString *text = g_string_new(NULL);
    g_autoptr(GHashTable) told = g_hash_table_new(g_str_hash, g_str_equal);
    EACH_ROW(table, row) {
        const char *verdict = function_warning_part(table, row, REFUSED);
        if (!verdict || !g_hash_table_add(told, (void *)verdict)) {
            continue;
        }
        const char *separator = text->len > 0 ? "; " : "";
        for (size_t i = row->position; i < table->row_count; i++) {
            const char *message = cells_text(table, table->rows[i], "message");
            const char *end = function_warning_part(table, table->rows[i], verdict);
            if (end) {
                g_string_append_printf(text, "%s%.*s", separator, (int)(end - message), message);
                separator = ", ";
            }
        }
        g_string_append_printf(text, " (%s)", verdict + strlen(REFUSED));
    }
    return g_string_free(text, false);
}

static void print_warnings(const struct summary *summary, struct screen *screen)
{
    const struct table *table = summary_table(summary, "warnings");
    g_autoptr(GPtrArray) rows = warnings_to_list(table);
    g_autofree char *refused = describe_refusals(table);
    if (rows->len == 0 && !*refused) {
        return;
    }
    screen_heading(screen, "Warnings");
    screen_line(screen, STYLE_FAINT, "what was dropped, capped or turned off");
    for (size_t i = 0; i < MIN(rows->len, summary->limit); i++) {
        long double count = cells_number(table, rows->pdata[i], "count");
        screen_put(screen, STYLE_NOTABLE, "  %s", cells_text(table, rows->pdata[i], "collector"));
        screen_put(screen, STYLE_PLAIN, ": ");
        screen_line(screen, STYLE_PLAIN, "%s%s%s%s", cells_text(table, rows->pdata[i], "message"),
                    count > 1 ? " (" : "", count > 1 ? COUNT(count) : "",
                    count > 1 ? " times)" : "");
    }
    if (*refused) {
        screen_put(screen, STYLE_NOTABLE, "  functions");
        screen_put(screen, STYLE_PLAIN, ": ");
        screen_line(screen, STYLE_PLAIN, "these cannot be timed: %s", refused);
    }
    if (rows->len > summary->limit) {
        screen_line(screen, STYLE_FAINT, "  and %zu more in the table warnings",
                    rows->len - summary->limit);
    }
}

static void print_foot(struct summary *summary, void *state, struct screen *screen)
{
    (void)state;
    print_warnings(summary, screen);
    const char *path = summary->set->paths[1] ? "RUN..." : summary->set->paths[0];
    g_autofree char *quoted = g_shell_quote(path);
    screen_end_line(screen);
    screen_put(screen, STYLE_FAINT, "More: perfshim report %s [--table NAME | -o report.html]",
               strpbrk(path, " \t\n'\"\\$&;|<>()*?[]#~`!") ? quoted : path);
    screen_end_line(screen);
}

static struct summary_section head = {
    .order = 0,
    .state_bytes = sizeof(struct state),
    .keeps = (const char *const[]){"process", NULL},
    .reads = (const char *const[]){"timeline", "heap", NULL},
    .visit = visit,
    .find = find,
    .print = print_head,
};
REGISTER(summary_section, head);

static struct summary_section foot = {.order = 90, .print = print_foot};
REGISTER(summary_section, foot);
