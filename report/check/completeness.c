#include "report/check/completeness.h"

#include "report/command/cells.h"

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

const char *completeness_warning(const struct table *warnings, const char *table,
                                 const char *column)
{
    EACH_ROW(warnings, row) {
        if (is_among(cells_text(warnings, row, "incomplete"), table, column)) {
            return cells_text(warnings, row, "message");
        }
    }
    return NULL;
}

char *completeness_doubt(const struct process *process, const struct profile *profile,
                         const char *table, const char *column)
{
    if (process->problem) {
        return g_strdup_printf("%s: %s", process->name, process->problem);
    }
    /* These two tables are how a limit asks about such things. */
    if (strcmp(table, "process") == 0 || strcmp(table, "warnings") == 0) {
        return NULL;
    }
    if (strcmp(process->ended, "running") == 0) {
        return g_strdup_printf("%s is still running", process->name);
    }
    if (strcmp(process->ended, "exit") != 0 && strcmp(process->ended, "exec") != 0) {
        return g_strdup_printf("%s died before its end", process->name);
    }
    const char *warning = completeness_warning(profile_table(profile, "warnings"), table, column);
    return warning ? g_strdup_printf("%s: %s", process->name, warning) : NULL;
}
