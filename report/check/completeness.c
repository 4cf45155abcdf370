#include "report/check/completeness.h"

#include "report/command/cells.h"

/* The words with which warnings tell of something that no row counts. What goes to an overflow row
 * is still in the table, and is judged there. */
#define LOSS_WORDS "dropped|lost|left out|unseen|not recorded|stopped early|turned off"
#define TIMING_LOSS_WORDS "not timed|no times"

/* Whose warnings bear on which tables. Those of the recording itself bear on all. */
static const struct {
    const char *tables;
    const char *collectors;
} sources[] = {
    {".", "^recording$"},
    {"^(heap|threads)", "^heap$"},
    {"^heap_stacks$", "^stacks$"},
    {"^mmap_", "^(mmap|stacks)$"},
    {"^(region|snapshot|benchmarks|counters|latency)", "^regions$"},
    {"^gpu_", "^(gpu|opencl|cuda|hooks?)$"},
    {"^(compile|kernel_code)", "^(compile|passes|hooks?)$"},
};

static bool matches(const char *pattern, const char *text)
{
    return g_regex_match_simple(pattern, text, 0, 0);
}

static bool bears_on(const char *collector, const char *table)
{
    for (size_t i = 0; i < G_N_ELEMENTS(sources); i++) {
        if (matches(sources[i].tables, table) && matches(sources[i].collectors, collector)) {
            return true;
        }
    }
    return false;
}

static const char *warning_of_loss(const struct table *warnings, const char *table,
                                   const char *column)
{
    g_autofree char *capped = g_strdup_printf(" rows in %s,", table);
    EACH_ROW(warnings, row) {
        const char *message = cells_text(warnings, row, "message");
        bool tells_of_loss =
            matches("\\b(" LOSS_WORDS ")\\b", message) && !strstr(message, "would have lost");
        bool spoils_times = matches(TIMING_LOSS_WORDS, message) && g_str_has_suffix(column, "_ns");
        if (strstr(message, capped) || ((tells_of_loss || spoils_times) &&
                                        bears_on(cells_text(warnings, row, "collector"), table))) {
            return message;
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
    const char *warning = warning_of_loss(profile_table(profile, "warnings"), table, column);
    return warning ? g_strdup_printf("%s: %s", process->name, warning) : NULL;
}
