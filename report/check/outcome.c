#include "report/check/outcome.h"

#include "report/cli/command.h"
#include "report/cli/screen.h"

#include <stdlib.h>

static const struct {
    const char *word;
    enum style style;
    const char *junit_element;
} results[] = {
    [RESULT_PASSED] = {"PASS", STYLE_GOOD, "system-out"},
    [RESULT_MEASURED] = {NULL, STYLE_PLAIN, "system-out"},
    [RESULT_SKIPPED] = {"SKIP", STYLE_FAINT, "skipped"},
    [RESULT_FAILED] = {"FAIL", STYLE_BAD, "failure"},
    [RESULT_UNPROVEN] = {"FAIL", STYLE_BAD, "failure"},
};

static void free_outcome(void *item)
{
    struct outcome *outcome = item;
    g_free(outcome->group);
    g_free(outcome->name);
    g_free(outcome->message);
    g_ptr_array_unref(outcome->details);
    g_clear_pointer(&outcome->figures, g_ptr_array_unref);
    g_free(outcome);
}

GPtrArray *outcome_list_new(void)
{
    return g_ptr_array_new_with_free_func(free_outcome);
}

struct outcome *outcome_add(GPtrArray *outcomes, const char *group, const char *name)
{
    struct outcome *outcome = g_new0(struct outcome, 1);
    outcome->group = g_strdup(group);
    outcome->name = g_strdup(name);
    outcome->details = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(outcomes, outcome);
    return outcome;
}

void outcome_set(struct outcome *outcome, enum result result, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_free(outcome->message);
    outcome->message = g_strdup_vprintf(format, arguments);
    outcome->result = result;
    va_end(arguments);
}

size_t outcome_count(const GPtrArray *outcomes, enum result result)
{
    size_t count = 0;
    for (size_t i = 0; i < outcomes->len; i++) {
        count += ((const struct outcome *)outcomes->pdata[i])->result == result;
    }
    return count;
}

static void print_outcome(struct screen *screen, const struct outcome *outcome)
{
    screen_put(screen, results[outcome->result].style, "%s  ", results[outcome->result].word);
    screen_put(screen, STYLE_STRONG, "%s", outcome->name);
    screen_put(screen, STYLE_PLAIN, ": %s", outcome->message);
    screen_end_line(screen);
    for (size_t i = 0; i < outcome->details->len; i++) {
        screen_put(screen, STYLE_FAINT, "      %s", (const char *)outcome->details->pdata[i]);
        screen_end_line(screen);
    }
}

void outcome_print_all(const GPtrArray *outcomes, FILE *file)
{
    struct screen screen = screen_open(file);
    for (size_t i = 0; i < outcomes->len; i++) {
        const struct outcome *outcome = outcomes->pdata[i];
        if (outcome->result != RESULT_MEASURED) {
            print_outcome(&screen, outcome);
        }
    }
    size_t measured = outcome_count(outcomes, RESULT_MEASURED);
    size_t skipped = outcome_count(outcomes, RESULT_SKIPPED);
    size_t passed = outcome_count(outcomes, RESULT_PASSED);
    size_t failed = outcomes->len - passed - skipped - measured;
    screen_put(&screen, failed ? STYLE_BAD : STYLE_GOOD, "%zu passed, %zu failed", passed, failed);
    if (skipped > 0) {
        screen_put(&screen, STYLE_PLAIN, ", %zu skipped", skipped);
    }
    if (measured > 0) {
        screen_put(&screen, STYLE_PLAIN, ", %zu with no verdict", measured);
    }
    screen_end_line(&screen);
    screen_close(&screen, file);
}

/* XML 1.0 cannot hold control characters or these two, even as references. */
static void put_text(FILE *file, const char *text)
{
    g_autofree char *safe = screen_safe_text(text);
    g_autoptr(GString) allowed = g_string_new(safe);
    g_string_replace(allowed, "\xef\xbf\xbe", "\\ufffe", 0);
    g_string_replace(allowed, "\xef\xbf\xbf", "\\uffff", 0);
    g_autofree char *escaped = g_markup_escape_text(allowed->str, -1);
    (void)fputs(escaped, file);
}

static void put_attribute(FILE *file, const char *name, const char *value)
{
    (void)fprintf(file, " %s=\"", name);
    put_text(file, value);
    (void)fputs("\"", file);
}

static void put_lines(FILE *file, const GPtrArray *lines)
{
    for (size_t i = 0; lines && i < lines->len; i++) {
        (void)fputs("\n", file);
        put_text(file, lines->pdata[i]);
    }
}

/* Jenkins' schema has no properties on a case, so a benchmark's figures are its output. */
static void put_result(FILE *file, const struct outcome *outcome)
{
    const char *element = results[outcome->result].junit_element;
    (void)fprintf(file, "      <%s", element);
    if (outcome->result >= RESULT_FAILED) {
        put_attribute(file, "type", outcome->result == RESULT_FAILED ? "limit" : "unproven");
        put_attribute(file, "message", outcome->message);
    }
    (void)fputs(">", file);
    put_text(file, outcome->message);
    put_lines(file, outcome->details);
    if (outcome->figures && outcome->result >= RESULT_SKIPPED) {
        (void)fprintf(file, "</%s>\n      <system-out>", element);
        put_text(file, outcome->message);
        element = "system-out";
    }
    put_lines(file, outcome->figures);
    (void)fprintf(file, "</%s>\n", element);
}

/* GitLab drops a case whose name repeats. `taken` maps each name to the last number tried on it. */
static char *unique_name(GHashTable *taken, const char *name)
{
    unsigned copy = MAX(GPOINTER_TO_UINT(g_hash_table_lookup(taken, name)), 1);
    char *unique = g_strdup(name);
    while (g_hash_table_contains(taken, unique)) {
        g_free(unique);
        unique = g_strdup_printf("%s (%u)", name, ++copy);
    }
    g_hash_table_insert(taken, g_strdup(unique), NULL);
    g_hash_table_insert(taken, g_strdup(name), GUINT_TO_POINTER(copy));
    return unique;
}

int outcome_write_junit(FILE *file, void *outcomes)
{
    const GPtrArray *list = outcomes;
    g_autoptr(GHashTable) taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    (void)fprintf(file,
                  "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n  <testsuite "
                  "name=\"perfshim\" tests=\"%u\" failures=\"%zu\" errors=\"0\" skipped=\"%zu\">\n",
                  list->len,
                  outcome_count(list, RESULT_FAILED) + outcome_count(list, RESULT_UNPROVEN),
                  outcome_count(list, RESULT_SKIPPED));
    for (size_t i = 0; i < list->len; i++) {
        const struct outcome *outcome = list->pdata[i];
        g_autofree char *class_name = g_strconcat("perfshim.", outcome->group, NULL);
        g_autofree char *name = unique_name(taken, outcome->name);
        (void)fputs("    <testcase", file);
        put_attribute(file, "classname", class_name);
        put_attribute(file, "name", name);
        if (outcome->figures) {
            lldiv_t time = lldiv(outcome->time_ns, 1000000000);
            (void)fprintf(file, " time=\"%lld.%09lld\"", time.quot, time.rem);
        }
        (void)fputs(">\n", file);
        put_result(file, outcome);
        (void)fputs("    </testcase>\n", file);
    }
    (void)fputs("  </testsuite>\n</testsuites>\n", file);
    return STATUS_FINE;
}
