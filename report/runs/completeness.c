#include "report/runs/completeness.h"

#include "report/cli/cells.h"
#include "report/runs/derived_tables.h"
#include "report/runs/hints.h"

/* The columns of `process` that are read as it ends. */
#define PROCESS_USAGE "process.*_ns process.max_rss_bytes process.*_faults process.*_switches"

/* `patterns` is a cell of the column warnings.incomplete. */
static bool is_among(const char *patterns, const char *table, const char *column)
{
    g_autofree char *figure = g_strconcat(table, ".", column, NULL);
    g_auto(GStrv) list = g_strsplit(patterns, " ", -1);
    for (char **pattern = list; *pattern; pattern++) {
        if (g_pattern_match_simple(*pattern, strchr(*pattern, '.') ? figure : table)) {
            return true;
        }
    }
    return false;
}

/* Limits ask about endings and losses through `process` and `warnings`. So an ending or a loss
 * casts no doubt on those two, unless the loss names the column itself. */
static bool describes_endings_or_losses(const char *table, const char *column)
{
    return is_among("process warnings", table, column) && !is_among(PROCESS_USAGE, table, column);
}

const char *completeness_warning(const struct table *warnings, const char *table,
                                 const char *column)
{
    g_autofree char *figure = g_strconcat(table, ".", column, NULL);
    EACH_ROW(warnings, row) {
        const char *incomplete = cells_text(warnings, row, "incomplete");
        if (is_among(incomplete, table, column) &&
            (strstr(incomplete, figure) || !describes_endings_or_losses(table, column))) {
            return cells_text(warnings, row, "message");
        }
    }
    return NULL;
}

static bool has_any_counter(const struct process *process, const char *counters)
{
    g_auto(GStrv) own = g_strsplit(process->counters, ",", -1);
    g_auto(GStrv) wanted = g_strsplit(counters, ",", -1);
    for (char **counter = wanted; *counter; counter++) {
        if (g_strv_contains((const char *const *)own, *counter)) {
            return true;
        }
    }
    return false;
}

static const char *counters_if_off(const struct process *process,
                                   const struct table_declaration *table)
{
    const char *counters = hints_find(table, "counters");
    return counters && !has_any_counter(process, counters) ? counters : NULL;
}

bool completeness_counter_off_in_all(const struct run_set *set,
                                     const struct table_declaration *table)
{
    for (size_t i = 0; i < set->count; i++) {
        if (!set->processes[i].counters || !counters_if_off(&set->processes[i], table)) {
            return false;
        }
    }
    return true;
}

/* An empty table shows that nothing happened only if its counter was on. */
const char *completeness_counter_off(const struct process *process, const struct profile *profile,
                                     const struct table_declaration *table)
{
    bool is_empty = profile && table && !cells_row(profile_table(profile, table->name), 0);
    return is_empty ? counters_if_off(process, table) : NULL;
}

static char *doubt_of_ending(const struct process *process, const struct profile *profile,
                             const struct table_declaration *table, const char *column)
{
    if (strcmp(process->ended, "running") == 0) {
        return g_strdup_printf("%s is still running", process->name);
    }
    if (strcmp(process->ended, "exit") != 0 && strcmp(process->ended, "exec") != 0) {
        return g_strdup_printf("%s died before its end", process->name);
    }
    if (process->ended_unaware &&
        (hints_include(table, "at-exit", column) ||
         cells_sum(profile_table(profile, table->name), "unfinished") > 0)) {
        return g_strdup_printf("%s exited by a direct system call, so %s was not finished",
                               process->name, table->name);
    }
    return NULL;
}

/* A derived column lacks what its sources lack. */
static const char *loss_of(const struct table *warnings, const struct table_declaration *table,
                           const char *column)
{
    const char *loss = completeness_warning(warnings, table->name, column);
    g_autoptr(GArray) sources = derived_tables_sources(table);
    for (size_t i = 0; i < sources->len && !loss; i++) {
        const struct derived_source *source = &g_array_index(sources, struct derived_source, i);
        if (strcmp(source->column, column) == 0) {
            loss = completeness_warning(warnings, source->from_table, source->from_column);
        }
    }
    return loss;
}

char *completeness_doubt(const struct process *process, const struct profile *profile,
                         const struct table_declaration *table, const char *column)
{
    if (!table) {
        return NULL;
    }
    if (process->problem) {
        return g_strdup_printf("%s: %s", process->name, process->problem);
    }
    char *doubt = describes_endings_or_losses(table->name, column)
                      ? NULL
                      : doubt_of_ending(process, profile, table, column);
    if (doubt) {
        return doubt;
    }
    const char *loss = loss_of(profile_table(profile, "warnings"), table, column);
    if (loss) {
        return g_strdup_printf("%s: %s", process->name, loss);
    }
    bool needs_a_row = hints_find(table, "one-row") && !counters_if_off(process, table);
    return needs_a_row && !cells_row(profile_table(profile, table->name), 0)
               ? g_strdup_printf("%s has no table %s", process->name, table->name)
               : NULL;
}

const char *completeness_row_doubt(const struct table *table, const struct row *row,
                                   const char *column)
{
    bool is_rate = strcmp(column, "gb_per_s") == 0;
    bool is_time = g_str_has_suffix(column, "_ns") && strcmp(column, "mean_call_ns") != 0;
    /* In `benchmarks` it is a hidden column for skipped hits, which have no time to lack. */
    int untimed = table_column(table, "untimed");
    if ((is_rate || is_time) && untimed >= 0 && !table->declaration->columns[untimed].hidden &&
        value_number(row->values[untimed]) > 0) {
        return "lacks commands that have no time";
    }
    if ((is_rate || g_str_has_suffix(column, "bytes")) && cells_number(table, row, "unsized") > 0) {
        return "lacks transfers of no known size";
    }
    return NULL;
}
