#include "report/check/gate.h"

#include "report/check/completeness.h"
#include "report/check/gate_binding.h"
#include "report/check/row_choice.h"
#include "report/command/cells.h"
#include "report/command/command.h"
#include "report/command/human.h"

#include <math.h>

#define MOST_DETAILS 5

/* What one of the two runs has shown so far. */
struct tally {
    size_t rows;
    long double sum;
    char *doubt; /* the first reason to think the figures incomplete */
};

struct gate {
    const struct limit *limit;
    struct gate_binding binding;
    struct tally baseline;
    struct tally run;
    /* The worst figure for each row's keys, both with its program in front and with none. */
    GHashTable *baseline_figures;
    GHashTable *baseline_programs;
    size_t compared;
    size_t breaches;
    GPtrArray *details;
    char *tightest; /* the comparison that came nearest to its bound, or went furthest past it */
    long double tightest_margin;
};

struct gate *gate_open(const struct limit *limit, const struct run_set *run)
{
    struct gate *gate = g_new0(struct gate, 1);
    gate->limit = limit;
    gate->baseline_figures = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    gate->baseline_programs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    gate->details = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *problem = gate_bind(&gate->binding, limit, run);
    if (problem) {
        command_warn("%s: %s", limit->origin ? limit->origin : limit->text, problem);
        gate_free(gate);
        return NULL;
    }
    return gate;
}

void gate_free(void *gate)
{
    struct gate *freed = gate;
    g_free(freed->binding.absence);
    g_free(freed->baseline.doubt);
    g_free(freed->run.doubt);
    g_free(freed->tightest);
    g_hash_table_unref(freed->baseline_figures);
    g_hash_table_unref(freed->baseline_programs);
    g_ptr_array_unref(freed->details);
    g_free(freed);
}

const char *gate_table(const struct gate *gate)
{
    return gate->limit->table;
}

/* Takes `doubt` over. */
static void note_doubt(struct tally *tally, char *doubt)
{
    if (tally->doubt) {
        g_free(doubt);
    } else {
        tally->doubt = doubt;
    }
}

static char *baseline_key(const char *program, const struct table *table, const struct row *row)
{
    g_autofree char *keys = row_choice_keys_of(table, row, true);
    return g_strconcat(program, "\n", keys, NULL);
}

static void keep_figure(struct gate *gate, char *key, long double figure)
{
    const long double *kept = g_hash_table_lookup(gate->baseline_figures, key);
    if (kept) {
        figure = limit_is_floor(gate->limit) ? fminl(*kept, figure) : fmaxl(*kept, figure);
    }
    g_hash_table_insert(gate->baseline_figures, key, g_memdup2(&figure, sizeof figure));
}

static void remember_row(struct gate *gate, const struct process *process,
                         const struct table *table, const struct row *row)
{
    long double figure = cells_number(table, row, gate->limit->column);
    g_hash_table_add(gate->baseline_programs, g_strdup(process->program));
    keep_figure(gate, baseline_key(process->program, table, row), figure);
    keep_figure(gate, baseline_key("", table, row), figure);
}

/* Takes `comparison` over. The margin is negative past the bound. */
static void note_comparison(struct gate *gate, bool holds, long double margin, char *comparison)
{
    if (!holds && ++gate->breaches <= MOST_DETAILS) {
        g_ptr_array_add(gate->details, g_strdup(comparison));
    }
    if (gate->compared++ == 0 || margin < gate->tightest_margin) {
        g_free(gate->tightest);
        gate->tightest = g_steal_pointer(&comparison);
        gate->tightest_margin = margin;
    }
    g_free(comparison);
}

/* Three digits, and all of them too where those would hide a difference. */
static char *figure_text(long double figure, long double other, const char *unit)
{
    struct human_text brief = human_amount(figure, unit);
    bool hides = figure != other && strcmp(brief.text, AMOUNT(other, unit)) == 0;
    return hides ? g_strdup_printf("%s (%.15Lg)", brief.text, figure) : g_strdup(brief.text);
}

/* `before` is the baseline's figure, for a limit against it. */
static void compare(struct gate *gate, long double figure, long double before, const char *where)
{
    const struct limit *limit = gate->limit;
    const struct gate_binding *binding = &gate->binding;
    long double direction = limit_is_floor(limit) ? -1 : 1;
    long double slack = fmaxl(binding->slack, fabsl(before) * binding->slack_percent / 100);
    long double bound = limit->bound ? binding->bound : before + direction * slack;
    bool holds = condition_holds_for_number(limit->comparison, figure, bound);
    if (!limit->bound &&
        (limit->comparison == COMPARE_EQUAL || limit->comparison == COMPARE_UNEQUAL)) {
        holds = (fabsl(figure - before) <= slack) == (limit->comparison == COMPARE_EQUAL);
    }
    g_autofree char *now = figure_text(figure, limit->bound ? bound : before, binding->unit);
    GString *text = g_string_new(now);
    if (!limit->bound) {
        g_autofree char *then = figure_text(before, figure, binding->unit);
        g_string_append_printf(text, " against %s", then);
    }
    if (!limit->bound && before > 0 && figure != before) {
        g_string_append_printf(text, " (%+.1Lf%%)", 100 * (figure - before) / before);
    }
    g_string_append(text, where);
    long double distance = fabsl(bound - figure) / fmaxl(fabsl(bound), 1);
    note_comparison(gate, holds, holds ? distance : -1 - distance, g_string_free(text, false));
}

static char *place_of(const struct process *process, const struct table *table,
                      const struct row *row)
{
    bool is_process = strcmp(table->declaration->name, "process") == 0;
    g_autofree char *keys = is_process ? g_strdup("") : row_choice_keys_of(table, row, false);
    return g_strdup_printf(" in %s%s%s", process->name, *keys ? ", " : "", keys);
}

/* A row that the baseline lacks has nothing to be compared with; a limit on the sum catches it. */
static void judge_row(struct gate *gate, const struct process *process, const struct table *table,
                      const struct row *row)
{
    const struct limit *limit = gate->limit;
    g_autofree char *where = place_of(process, table, row);
    struct value value = table_value(table, row, limit->column);
    if (gate->binding.is_text) {
        g_autofree char *text = row_choice_text_of(table, value);
        bool holds = limit_glob_matches(limit->bound, text) == (limit->comparison == COMPARE_EQUAL);
        note_comparison(gate, holds, holds, g_strdup_printf("'%s'%s", text, where));
    } else if (limit->bound) {
        compare(gate, value_number(value), 0, where);
    } else {
        bool was_there = g_hash_table_contains(gate->baseline_programs, process->program);
        g_autofree char *key = baseline_key(was_there ? process->program : "", table, row);
        const long double *before = g_hash_table_lookup(gate->baseline_figures, key);
        if (before) {
            compare(gate, value_number(value), *before, where);
        }
    }
}

typedef void row_handler(struct gate *gate, const struct process *process,
                         const struct table *table, const struct row *row);

/* An overflow row keeps a table's sums whole, but hides the rows that went into it. */
static bool is_overflow(const struct table *table, const struct row *row)
{
    for (size_t i = 0; i < table->declaration->column_count; i++) {
        if (table->declaration->columns[i].role == COLUMN_KEY &&
            row->values[i].kind == VALUE_NAME &&
            strcmp(row->values[i].name->text, "(overflow)") == 0) {
            return true;
        }
    }
    return false;
}

static void see(struct gate *gate, struct tally *tally, const struct process *process,
                const struct profile *profile, row_handler *handle)
{
    const struct limit *limit = gate->limit;
    if (!row_choice_takes_process(limit, process, gate->binding.table)) {
        return;
    }
    note_doubt(tally, completeness_doubt(process, profile, limit->table, limit->column));
    const struct table *table = profile ? profile_table(profile, limit->table) : NULL;
    if (!table) {
        return;
    }
    EACH_ROW(table, row) {
        if (is_overflow(table, row) && (!limit->is_summed || limit->filters->len > 0)) {
            note_doubt(tally, g_strdup_printf("%s has rows past a cap", process->name));
        }
        if (!row_choice_takes_row(limit, table, row)) {
            continue;
        }
        long double figure = cells_number(table, row, limit->column);
        if (gate->binding.is_text || !isnan(figure)) {
            tally->rows++;
            tally->sum += figure;
            if (!limit->is_summed) {
                handle(gate, process, table, row);
            }
        } else if (!limit->is_optional) {
            g_autofree char *where = place_of(process, table, row);
            note_doubt(tally, g_strdup_printf("%s is unknown%s", limit->column, where));
        }
    }
}

void gate_see_baseline(struct gate *gate, const struct process *process,
                       const struct profile *profile)
{
    if (!gate->limit->bound) {
        see(gate, &gate->baseline, process, profile, remember_row);
    }
}

void gate_see(struct gate *gate, const struct process *process, const struct profile *profile)
{
    if (!gate->binding.absence) {
        see(gate, &gate->run, process, profile, judge_row);
    }
}

static void describe_breaches(struct gate *gate, struct outcome *outcome)
{
    if (gate->breaches == 1) {
        outcome_set(outcome, RESULT_FAILED, "%s", gate->tightest);
        return;
    }
    outcome_set(outcome, RESULT_FAILED, "%zu of %zu rows break it; the worst is %s", gate->breaches,
                gate->compared, gate->tightest);
    for (size_t i = 0; i < gate->details->len; i++) {
        g_ptr_array_add(outcome->details, g_strdup(gate->details->pdata[i]));
    }
}

/* Other tables can lack rows because a counter was off, but no warnings means that there were none.
 */
static bool counts_warnings(const struct limit *limit)
{
    return limit->is_summed && strcmp(limit->table, "warnings") == 0;
}

void gate_conclude(struct gate *gate, GPtrArray *outcomes)
{
    const struct limit *limit = gate->limit;
    if (limit->is_optional && gate->baseline.rows == 0) {
        return;
    }
    bool has_sums = gate->run.rows > 0 && (limit->bound || gate->baseline.rows > 0);
    if ((limit->is_summed && has_sums) || (counts_warnings(limit) && !gate->binding.absence)) {
        compare(gate, gate->run.sum, gate->baseline.sum, "");
    }
    struct outcome *outcome = outcome_add(outcomes, limit->table, limit->text);
    if (gate->breaches > 0) {
        describe_breaches(gate, outcome);
    } else if (gate->binding.absence) {
        outcome_set(outcome, RESULT_UNPROVEN, "it matches nothing: %s", gate->binding.absence);
    } else if (gate->run.doubt) {
        outcome_set(outcome, RESULT_UNPROVEN, "the data is incomplete: %s", gate->run.doubt);
    } else if (gate->baseline.doubt) {
        outcome_set(outcome, RESULT_UNPROVEN, "the baseline is incomplete: %s",
                    gate->baseline.doubt);
    } else if (gate->compared == 0) {
        outcome_set(outcome, RESULT_UNPROVEN, "it matches no row%s",
                    gate->run.rows > 0 ? " of the baseline" : "");
    } else if (gate->compared == 1) {
        outcome_set(outcome, RESULT_PASSED, "%s", gate->tightest);
    } else {
        outcome_set(outcome, RESULT_PASSED, "%zu rows; the nearest is %s", gate->compared,
                    gate->tightest);
    }
}
