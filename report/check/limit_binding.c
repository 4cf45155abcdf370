#include "report/check/limit_binding.h"

#include "report/cli/cells.h"
#include "report/core/base/typed_text.h"
#include "report/runs/sweep.h"

#include <math.h>

static char *find_column(struct limit_binding *binding, const struct limit *limit,
                         struct run_set *run)
{
    const char *nearest = NULL;
    binding->table = run_set_declaration(run, limit->table);
    if (!binding->table) {
        for (size_t i = 0; i < run->declarations->len; i++) {
            const struct table_declaration *table = run->declarations->pdata[i];
            nearest = typed_text_nearer(typed_text_of(limit->table), nearest, table->name);
        }
        return g_strdup_printf("the run has no table '%s' (the nearest is '%s')", limit->table,
                               nearest ? nearest : "");
    }
    for (size_t i = 0; i < binding->table->column_count; i++) {
        const struct column *column = &binding->table->columns[i];
        if (!column->hidden && strcmp(column->name, limit->column) == 0) {
            binding->column = column;
        } else if (!column->hidden) {
            nearest = typed_text_nearer(typed_text_of(limit->column), nearest, column->name);
        }
    }
    if (!binding->column && g_str_equal(limit->table, SWEEP_TABLE) &&
        sweep_find(sweep_of(run), limit->column)) {
        return g_strdup_printf("%s is an argument, which chooses rows: benchmarks[%s=VALUE].COLUMN",
                               limit->column, limit->column);
    }
    if (!binding->column) {
        return g_strdup_printf("%s has no column '%s' (the nearest is '%s')", limit->table,
                               limit->column, nearest ? nearest : "");
    }
    row_filter_bind_arguments(limit->filter, run, binding->table);
    const char *filter = row_filter_unknown_subject(limit->filter, run, binding->table);
    return filter ? g_strdup_printf("%s has no column or tag '%s'", limit->table, filter) : NULL;
}

static char *bind_tolerances(struct limit_binding *binding, const struct limit *limit)
{
    for (char **text = limit->tolerances; text && *text; text++) {
        bool is_relative = g_str_has_suffix(g_strstrip(*text), "%");
        long double amount = 0;
        if (!is_relative) {
            binding->unit = condition_unit(binding->column, *text);
        }
        char *problem = condition_read_amount(*text, is_relative ? "percent" : binding->unit,
                                              limit->column, &amount);
        if (problem || amount < 0) {
            return problem ? problem : g_strdup("a tolerance cannot be negative");
        }
        long double *allowed = is_relative ? &binding->tolerance_percent : &binding->tolerance;
        *allowed = fmaxl(*allowed, amount);
    }
    return NULL;
}

static char *check_words(const struct limit *limit, const struct run_set *run)
{
    struct condition bound = {.operand = limit->bound, .is_simple_glob = true};
    char *problem =
        limit->bound ? row_filter_check_word(run, limit->table, limit->column, bound) : NULL;
    const struct condition *condition;
    for (size_t i = 0; !problem && (condition = row_filter_condition(limit->filter, i)); i++) {
        problem = row_filter_check_word(run, limit->table, condition->subject, *condition);
    }
    return problem;
}

char *limit_bind(struct limit_binding *binding, const struct limit *limit, struct run_set *run)
{
    *binding = (struct limit_binding){.unit = ""};
    char *problem = check_words(limit, run);
    if (problem) {
        return problem;
    }
    binding->missing = find_column(binding, limit, run);
    if (!binding->column) {
        return NULL;
    }
    binding->unit = binding->column->unit;
    binding->is_text = column_holds_text(binding->column);
    if (binding->is_text && (!limit_tests_equality(limit) || limit->is_summed || !limit->bound)) {
        return g_strdup_printf("%s holds text, so it takes only == or != and a text",
                               limit->column);
    }
    if (binding->is_text) {
        return NULL;
    }
    if (!limit->bound) {
        return bind_tolerances(binding, limit);
    }
    binding->unit = condition_unit(binding->column, limit->bound);
    return condition_read_amount(limit->bound, binding->unit, limit->column, &binding->bound);
}
