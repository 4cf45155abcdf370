/* The table `ratios`. Each process gives its operands by path, and the division is a formula, so it
 * comes after any merging. A definition in one process holds for the whole run. */
#include "report/cli/cells.h"
#include "report/core/base/typed_text.h"
#include "report/runs/derived_tables.h"

#include <math.h>

enum side {
    NUMERATOR,
    DENOMINATOR,
    SIDES
};

/* Positions in `columns`. The last two are followed by the same for the denominator. */
enum {
    NAME,
    PATH,
    SUMMED,
    RAISED = SUMMED + SIDES
};

#define HIDDEN(rule) .role = (rule), .type = COLUMN_INTEGER, .hidden = true, .formula = ""
#define KEY .role = COLUMN_KEY, .type = COLUMN_NAME, .formula = ""
/* A counter's maximum stays a maximum over processes, so it is kept apart from what is summed. */
#define OPERAND(side) \
    INTEGER_FORMULA("subtree(summed_" side " + either(raised_" side ", 0)) + 0 * summed_" side)

static const struct column columns[] = {
    {"name", "", "The ratio's name.", KEY},
    {"path", "", "The name, then the first steps of a key or of a counter's category.", KEY},
    {"summed_above", "", "The numerator at this path alone; unknown if its name is.",
     HIDDEN(COLUMN_SUM)},
    {"summed_below", "", "The same for the denominator.", HIDDEN(COLUMN_SUM)},
    {"raised_above", "", "What maxima add to the numerator.", HIDDEN(COLUMN_MAX)},
    {"raised_below", "", "The same for the denominator.", HIDDEN(COLUMN_MAX)},
    {"numerator", "", "Summed over this level and below; empty if the run has no such name.",
     OPERAND("above")},
    {"denominator", "", "The same for the denominator.", OPERAND("below")},
    {"ratio", "", "The one over the other; empty if the denominator is 0.",
     REAL_FORMULA("numerator / denominator")},
};

enum source {
    SOURCE_NONE,
    SOURCE_COUNTER,
    SOURCE_METRIC_SUM,
    SOURCE_METRIC_COUNT,
};

struct operand {
    const struct name *text; /* as the program wrote it */
    enum source source;
    const struct name *name;
};

struct ratio {
    const struct name *name;
    struct operand operands[SIDES];
    const char *process; /* the name of the first that defined it */
    bool lacks_counters; /* some of its counters may be among those past the cap */
    bool is_disputed;    /* it was also defined with other operands */
};

struct survey {
    GArray *ratios;
    GHashTable *counters; /* the names that the run has */
    GHashTable *metrics;
};

static bool declare(struct run_set *set, struct table_declaration *declaration)
{
    *declaration = (struct table_declaration){
        "ratios",
        "A row for each ratio that the program defined, and for each level of its paths.",
        COLUMNS(columns),
        .order = "path",
        .tree = "path",
        .keep = "",
        .hints = "counters regions; rank 115; diff ratio; diff-keys path; check-merged; "
                 "made-from ratio counters value; made-from ratio latency_levels total; "
                 "made-from numerator counters value; made-from numerator latency_levels total; "
                 "made-from denominator counters value; made-from denominator latency_levels total",
    };
    return run_set_declaration(set, "ratio_definitions") != NULL;
}

static void add_definition(GArray *ratios, struct ratio ratio)
{
    for (size_t i = 0; i < ratios->len; i++) {
        struct ratio *known = &g_array_index(ratios, struct ratio, i);
        if (known->name == ratio.name) {
            known->is_disputed |=
                known->operands[NUMERATOR].text != ratio.operands[NUMERATOR].text ||
                known->operands[DENOMINATOR].text != ratio.operands[DENOMINATOR].text;
            return;
        }
    }
    if (ratio.name && ratio.operands[NUMERATOR].text && ratio.operands[DENOMINATOR].text) {
        g_array_append_val(ratios, ratio);
    }
}

static void add_names(GHashTable *names, const struct table *table, const char *column)
{
    EACH_ROW(table, row) {
        g_hash_table_add(names, (void *)cells_name(table, row, column));
    }
}

static void survey_process(const struct process *process, const struct profile *profile,
                           void *context)
{
    struct survey *survey = context;
    const struct table *table = profile_table(profile, "ratio_definitions");
    EACH_ROW(table, row) {
        struct ratio ratio = {cells_name(table, row, "name"), .process = process->name};
        ratio.operands[NUMERATOR].text = cells_name(table, row, "numerator");
        ratio.operands[DENOMINATOR].text = cells_name(table, row, "denominator");
        add_definition(survey->ratios, ratio);
    }
    add_names(survey->counters, profile_table(profile, "counters"), "name");
    add_names(survey->metrics, profile_table(profile, "latency_levels"), "metric");
}

static bool find_plain(struct operand *operand, const struct survey *survey,
                       const struct name *name)
{
    operand->name = name;
    if (g_hash_table_contains(survey->counters, name)) {
        operand->source = SOURCE_COUNTER;
    } else if (g_hash_table_contains(survey->metrics, name)) {
        operand->source = SOURCE_METRIC_SUM;
    }
    return operand->source != SOURCE_NONE;
}

/* A name that is itself "count(x)" wins over that reading of it. */
static void resolve(struct operand *operand, const struct survey *survey, struct name_pool *names)
{
    g_autofree char *text = g_strstrip(g_strdup(operand->text->text));
    if (find_plain(operand, survey, operand->text) ||
        find_plain(operand, survey, name_pool_string(names, text))) {
        return;
    }
    char *open = strchr(text, '(');
    if (!open || !g_str_has_suffix(open, ")")) {
        return;
    }
    text[strlen(text) - 1] = '\0';
    *open = '\0';
    operand->name = name_pool_string(names, g_strstrip(open + 1));
    if (!g_hash_table_contains(survey->metrics, operand->name)) {
        return;
    }
    if (g_ascii_strcasecmp(g_strstrip(text), "count") == 0) {
        operand->source = SOURCE_METRIC_COUNT;
    } else if (g_ascii_strcasecmp(text, "sum") == 0) {
        operand->source = SOURCE_METRIC_SUM;
    }
}

static void *prepare(struct run_set *set)
{
    g_autoptr(GHashTable) counters = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) metrics = g_hash_table_new(NULL, NULL);
    struct survey survey = {g_array_new(false, false, sizeof(struct ratio)), counters, metrics};
    static const char *const tables[] = {"ratio_definitions", "counters", "latency_levels", NULL};
    run_set_each(set,
                 &(struct run_pass){.tables = tables, .visit = survey_process, .context = &survey});
    bool has_overflow =
        g_hash_table_contains(counters, name_pool_string(&set->names, "(overflow)"));
    for (size_t i = 0; i < survey.ratios->len; i++) {
        struct ratio *ratio = &g_array_index(survey.ratios, struct ratio, i);
        for (enum side side = NUMERATOR; side < SIDES; side++) {
            resolve(&ratio->operands[side], &survey, &set->names);
            ratio->lacks_counters |= has_overflow && ratio->operands[side].source == SOURCE_COUNTER;
        }
    }
    return survey.ratios;
}

static void release(void *ratios)
{
    g_array_unref(ratios);
}

static struct value amount_of(long double number)
{
    if (isnan(number)) {
        return (struct value){0};
    }
    return fabsl(number) <= INT64_MAX ? (struct value){VALUE_INTEGER, .integer = (int64_t)number}
                                      : (struct value){VALUE_REAL, .real = (double)number};
}

/* Gives `path` and each level above it a row, with 0 for each operand that exists. */
static struct row *row_at(struct table *table, const struct ratio *ratio, const struct name *path)
{
    struct value values[TABLE_MAX_COLUMNS] = {[NAME] = {VALUE_NAME, .name = ratio->name}};
    for (enum side side = NUMERATOR; side < SIDES; side++) {
        values[SUMMED + side] = amount_of(ratio->operands[side].source == SOURCE_NONE ? NAN : 0);
    }
    struct row *own = NULL;
    for (const struct name *level = path; level; level = level->parent) {
        values[PATH] = (struct value){VALUE_NAME, .name = level};
        struct row *row = table_add(table, values);
        own = level == path ? row : own;
    }
    return own;
}

static void add_counters(struct table *table, const struct ratio *ratio, enum side side,
                         const struct table *counters)
{
    EACH_ROW(counters, row) {
        if (cells_name(counters, row, "name") != ratio->operands[side].name) {
            continue;
        }
        const struct name *path = ratio->name;
        struct text_span rest = typed_text_of(cells_text(counters, row, "category"));
        for (struct text_span step; path && typed_text_next_item(&rest, ";", &step);) {
            path = name_pool_step(table->names, path,
                                  name_pool_text(table->names, step.start, step.length));
        }
        struct row *into = row_at(table, ratio, path);
        if (into) {
            long double summed = cells_add(cells_number(counters, row, "added"),
                                           cells_number(counters, row, "assigned"));
            value_fold(&into->values[SUMMED + side], amount_of(summed), COLUMN_SUM);
            value_fold(&into->values[RAISED + side],
                       amount_of(cells_number(counters, row, "raised")), COLUMN_SUM);
        }
    }
}

// NOLINTNEXTLINE(misc-no-recursion): PATH_MAX_DEPTH bounds it
static const struct name *with_root(struct name_pool *names, const struct name *path,
                                    const struct name *root)
{
    return path && path->parent
               ? name_pool_step(names, with_root(names, path->parent, root), path->label)
               : root;
}

static void add_metric(struct table *table, const struct ratio *ratio, enum side side,
                       const struct table *levels)
{
    const struct operand *operand = &ratio->operands[side];
    EACH_ROW(levels, row) {
        if (cells_name(levels, row, "metric") != operand->name) {
            continue;
        }
        struct value measured = table_value(levels, row, "measured");
        struct row *into = row_at(
            table, ratio, with_root(table->names, cells_name(levels, row, "path"), ratio->name));
        if (into && measured.kind == VALUE_HISTOGRAM) {
            const struct moments *moments = &measured.histogram->moments;
            wide_sum amount =
                operand->source == SOURCE_METRIC_COUNT ? moments->count : moments->sum;
            value_fold(&into->values[SUMMED + side], amount_of((long double)amount), COLUMN_SUM);
        }
    }
}

static void fill(struct run_set *set, const struct process *process, const struct profile *sources,
                 struct table *table)
{
    const GArray *ratios = derived_tables_find(set, "ratios")->state;
    for (size_t i = 0; i < ratios->len; i++) {
        const struct ratio *ratio = &g_array_index(ratios, struct ratio, i);
        bool has_any_source = false;
        for (enum side side = NUMERATOR; side < SIDES; side++) {
            enum source source = ratio->operands[side].source;
            has_any_source |= source != SOURCE_NONE;
            if (source == SOURCE_COUNTER) {
                add_counters(table, ratio, side, profile_table(sources, "counters"));
            } else if (source != SOURCE_NONE) {
                add_metric(table, ratio, side, profile_table(sources, "latency_levels"));
            }
        }
        if (!has_any_source && ratio->process == process->name) {
            row_at(table, ratio, ratio->name);
        }
    }
}

static void add_losses(struct run_set *set, const struct process *process, struct table *warnings)
{
    const GArray *ratios = derived_tables_find(set, "ratios")->state;
    for (size_t i = 0; i < ratios->len; i++) {
        const struct ratio *ratio = &g_array_index(ratios, struct ratio, i);
        if (ratio->process != process->name) {
            continue;
        }
        for (enum side side = NUMERATOR; side < SIDES; side++) {
            if (ratio->operands[side].source == SOURCE_NONE) {
                g_autofree char *message =
                    g_strdup_printf("the ratio '%.100s' is empty: no counter or latency metric "
                                    "'%.100s' was recorded",
                                    ratio->name->text, ratio->operands[side].text->text);
                derived_tables_add_loss(warnings, "regions", "", message);
            }
        }
        if (ratio->lacks_counters) {
            derived_tables_add_loss(warnings, "regions", "ratios",
                                    "ratios lack the counters that went to (overflow)");
        }
        if (ratio->is_disputed) {
            g_autofree char *message = g_strdup_printf(
                "the ratio '%.100s' has several definitions; '%.100s' over '%.100s' is shown",
                ratio->name->text, ratio->operands[NUMERATOR].text->text,
                ratio->operands[DENOMINATOR].text->text);
            derived_tables_add_loss(warnings, "regions", "", message);
        }
    }
}

static struct derived_table ratios_table = {declare, fill, prepare, release, add_losses};
REGISTER(derived_table, ratios_table);
