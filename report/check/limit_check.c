#include "report/check/limit_check.h"

#include "report/check/baseline_rows.h"
#include "report/check/limit_binding.h"
#include "report/cli/cells.h"
#include "report/cli/command.h"
#include "report/cli/human.h"
#include "report/core/csv.h"
#include "report/lines/lines.h"
#include "report/runs/completeness.h"
#include "report/runs/hints.h"
#include "report/stacks/sampling.h"

#include <math.h>

#define MAX_DETAILS 5
#define FRAMES_SHOWN 3
/* An error that does not affect the verdict is shown only if it is this share of its figure. */
#define MIN_ERROR_SHOWN 0.01L

enum verdict {
    VERDICT_HOLDS,
    VERDICT_TOO_CLOSE, /* it holds for some of the figures within the error, and not for others */
    VERDICT_BROKEN,
    VERDICTS
};

/* What has been read so far of the run, or of the baseline. */
struct run_state {
    size_t processes;
    size_t rows;
    struct estimate sum;
    struct table *merged; /* for a table with the hint check-merged */
    char *why_incomplete; /* the first reason to think the figures incomplete */
};

struct limit_check {
    const struct limit *limit;
    struct limit_binding binding;
    struct run_state baseline;
    struct run_state run;
    struct arena arena;
    struct baseline_rows *baseline_rows;
    /* What the baseline left unmeasured, the run may leave unmeasured too. */
    GHashTable *baseline_programs_without_counter;
    int64_t baseline_missing_ranks;
    bool baseline_has_loss; /* of this figure, by damage or by a warning */
    bool is_waived;
    bool may_lack_table_by_loss;
    size_t compared;
    size_t counts[VERDICTS];
    enum verdict worst;
    GPtrArray *details; /* the first few comparisons with that verdict */
    char *tightest; /* the comparison that came nearest to its bound, or went furthest past it */
    long double tightest_margin;
};

struct limit_check *limit_check_new(const struct limit *limit, struct run_set *run)
{
    struct limit_check *check = g_new0(struct limit_check, 1);
    check->limit = limit;
    check->baseline_rows = baseline_rows_new();
    check->baseline_programs_without_counter = g_hash_table_new(g_str_hash, g_str_equal);
    check->details = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *problem = limit_bind(&check->binding, limit, run);
    if (problem) {
        command_warn("%s: %s", limit->origin ? limit->origin : limit->text, problem);
        limit_check_free(check);
        return NULL;
    }
    return check;
}

void limit_check_free(void *check)
{
    struct limit_check *freed = check;
    g_free(freed->binding.missing);
    g_free(freed->baseline.why_incomplete);
    g_free(freed->run.why_incomplete);
    g_free(freed->tightest);
    arena_release(&freed->arena);
    baseline_rows_free(freed->baseline_rows);
    g_hash_table_unref(freed->baseline_programs_without_counter);
    g_ptr_array_unref(freed->details);
    g_free(freed);
}

/* Keeps the first reason, and frees later ones. */
static void note_incomplete(struct run_state *state, char *why_incomplete)
{
    if (state->why_incomplete) {
        g_free(why_incomplete);
    } else {
        state->why_incomplete = why_incomplete;
    }
}

static const char *last_frames(const char *stack)
{
    const char *start = stack + strlen(stack);
    for (int frames = 0; start > stack; start--) {
        if (start[-1] == ';' && ++frames == FRAMES_SHOWN) {
            break;
        }
    }
    return start;
}

/* The row's keys, as a new string. A stack is cut down to its last frames. */
static char *keys_of(const struct table *table, const struct row *row)
{
    if (lines_is_table(table)) {
        return lines_describe(table, row);
    }
    char number[OUTPUT_NUMBER_BYTES];
    GString *keys = g_string_new(NULL);
    for (size_t i = 0; i < table->declaration->column_count; i++) {
        const struct column *column = &table->declaration->columns[i];
        if (column_is_a_shown_key(column)) {
            const char *text = csv_value_text(table->names, row->values[i], number);
            g_string_append_printf(keys, "%s%s=%s", keys->len > 0 ? ", " : "", column->name,
                                   strcmp(column->name, "stack") == 0 ? last_frames(text) : text);
        }
    }
    return g_string_free(keys, false);
}

static void remember_row(struct limit_check *check, const struct process *process,
                         const struct table *table, const struct row *row, struct estimate figure)
{
    baseline_rows_add(check->baseline_rows, process->program, table, row, figure);
}

/* Of the baseline's rows with the same keys: the worst, or for == and != the nearest. */
static struct estimate counterpart(const struct limit *limit, const GArray *sorted,
                                   long double value)
{
    const struct estimate *first = &g_array_index(sorted, struct estimate, 0);
    const struct estimate *last = first + sorted->len - 1;
    if (!limit_tests_equality(limit)) {
        return limit_is_floor(limit) ? *first : *last;
    }
    while (last - first > 1) {
        const struct estimate *middle = first + (last - first) / 2;
        if (middle->value < value) {
            first = middle;
        } else {
            last = middle;
        }
    }
    return value - first->value < last->value - value ? *first : *last;
}

/* Frees `comparison`. Among those of one verdict, the least `margin` is the tightest. */
static void note_comparison(struct limit_check *check, enum verdict verdict, long double margin,
                            char *comparison)
{
    bool is_worse = check->compared++ == 0 || verdict > check->worst;
    check->counts[verdict]++;
    if (is_worse) {
        check->worst = verdict;
        g_ptr_array_set_size(check->details, 0);
    }
    if (verdict == check->worst && check->details->len < MAX_DETAILS) {
        g_ptr_array_add(check->details, g_strdup(comparison));
    }
    if (is_worse || (verdict == check->worst && margin < check->tightest_margin)) {
        g_free(check->tightest);
        check->tightest = g_steal_pointer(&comparison);
        check->tightest_margin = margin;
    }
    g_free(comparison);
}

/* Three digits, and all of them too where those would hide a difference from `other`. */
static void append_figure(GString *text, struct estimate figure, long double other,
                          const char *unit, bool error_decides)
{
    struct human_text brief = human_amount(figure.value, unit);
    g_string_append(text, brief.text);
    if (figure.value != other && strcmp(brief.text, AMOUNT(other, unit)) == 0) {
        g_string_append_printf(text, " (%.15Lg)", figure.value);
    }
    long double error =
        fmaxl(estimate_high(figure) - figure.value, figure.value - estimate_low(figure));
    if (error > 0 && (error_decides || error >= MIN_ERROR_SHOWN * figure.value)) {
        g_string_append_printf(text, " +/- %s", AMOUNT(ceill(error), unit));
    }
}

/* The limit holds only if it does over the whole range of the figure's error. */
static void compare_with_bound(struct limit_check *check, struct estimate figure, const char *where)
{
    enum comparison comparison = check->limit->comparison;
    long double bound = check->binding.bound;
    long double low = estimate_low(figure);
    long double high = estimate_high(figure);
    int holding = condition_holds_for_number(comparison, low, bound) +
                  condition_holds_for_number(comparison, high, bound) +
                  condition_holds_for_number(comparison, CLAMP(bound, low, high), bound);
    enum verdict verdict = holding == 3   ? VERDICT_HOLDS
                           : holding == 0 ? VERDICT_BROKEN
                                          : VERDICT_TOO_CLOSE;
    GString *text = g_string_new(NULL);
    append_figure(text, figure, bound, check->binding.unit, verdict == VERDICT_TOO_CLOSE);
    g_string_append(text, where);
    long double distance = fabsl(bound - (limit_is_floor(check->limit) ? low : high));
    note_comparison(check, verdict, verdict == VERDICT_HOLDS ? distance : -distance,
                    g_string_free(text, false));
}

/* Only a change that the two errors cannot explain counts. */
static void compare_with_baseline(struct limit_check *check, struct estimate figure,
                                  struct estimate before, const char *where)
{
    const struct limit *limit = check->limit;
    const struct limit_binding *binding = &check->binding;
    long double tolerance =
        fmaxl(binding->tolerance, fabsl(before.value) * binding->tolerance_percent / 100);
    long double rise = estimate_low(figure) - estimate_high(before);
    long double fall = estimate_low(before) - estimate_high(figure);
    long double change = limit_is_floor(limit) ? fall : rise;
    bool is_strict = limit->comparison == COMPARE_LESS || limit->comparison == COMPARE_GREATER;
    bool holds = is_strict ? change < tolerance : change <= tolerance;
    if (limit_tests_equality(limit)) {
        change = fmaxl(rise, fall);
        holds = (change <= tolerance) == (limit->comparison == COMPARE_EQUAL);
    }
    GString *text = g_string_new(NULL);
    append_figure(text, figure, before.value, binding->unit, false);
    g_string_append(text, " against ");
    append_figure(text, before, figure.value, binding->unit, false);
    if (before.value > 0 && figure.value != before.value) {
        g_string_append_printf(text, " (%+.1Lf%%)",
                               100 * (figure.value - before.value) / before.value);
    }
    g_string_append(text, where);
    long double distance = fabsl(tolerance - change) / fmaxl(fabsl(before.value) + tolerance, 1);
    note_comparison(check, holds ? VERDICT_HOLDS : VERDICT_BROKEN, holds ? distance : -distance,
                    g_string_free(text, false));
}

static char *place_of(const struct process *process, const struct table *table,
                      const struct row *row)
{
    bool is_process = strcmp(table->declaration->name, "process") == 0;
    g_autofree char *keys = is_process ? g_strdup("") : keys_of(table, row);
    return g_strdup_printf(" in %s%s%s", process->name, *keys ? ", " : "", keys);
}

/* A row that the baseline lacks has nothing to be compared with; a limit on the sum catches it. */
static void check_row(struct limit_check *check, const struct process *process,
                      const struct table *table, const struct row *row, struct estimate figure)
{
    const struct limit *limit = check->limit;
    g_autofree char *where = place_of(process, table, row);
    if (check->binding.is_text) {
        char number[OUTPUT_NUMBER_BYTES];
        const char *text =
            csv_value_text(table->names, table_value(table, row, limit->column), number);
        struct condition condition = {NULL, limit->comparison, limit->bound,
                                      .is_simple_glob = true};
        bool holds = condition_holds_for_text(&condition, text);
        note_comparison(check, holds ? VERDICT_HOLDS : VERDICT_BROKEN, 0,
                        g_strdup_printf("'%s'%s", text, where));
    } else if (limit->bound) {
        compare_with_bound(check, figure, where);
    } else {
        const GArray *before =
            baseline_rows_find(check->baseline_rows, process->program, table, row);
        if (before) {
            compare_with_baseline(check, figure, counterpart(limit, before, figure.value), where);
        }
    }
}

typedef void row_handler(struct limit_check *check, const struct process *process,
                         const struct table *table, const struct row *row, struct estimate figure);

/* A compile's cheapest items share the row "(other)" of their kind. None took longer than that
 * row, so a ceiling above its time holds for each. A baseline compares only its own rows. */
static bool hides_items(const struct limit_check *check, const struct table *table,
                        const struct row *row)
{
    const struct limit *limit = check->limit;
    bool is_ceiling_on_time = !limit->is_summed && !limit_is_floor(limit) &&
                              !limit_tests_equality(limit) &&
                              g_str_has_suffix(limit->column, "_ns");
    bool is_beneath =
        is_ceiling_on_time &&
        (!limit->bound || cells_number(table, row, limit->column) < check->binding.bound);
    return strcmp(limit->table, "compile_items") == 0 && !is_beneath &&
           strcmp(cells_text(table, row, "name"), "(other)") == 0 &&
           (strcmp(limit->column, "name") == 0 || row_filter_mentions(limit->filter, "name")) &&
           row_filter_accepts_row(limit->filter, table, row, "name");
}

/* An overflow row keeps a table's sums whole, but hides the rows that went into it. */
static bool hides_rows(const struct limit_check *check, const struct table *table,
                       const struct row *row)
{
    const struct limit *limit = check->limit;
    if (limit->is_summed && !limit->filter) {
        return false;
    }
    for (size_t i = 0; i < table->declaration->column_count; i++) {
        const struct column *column = &table->declaration->columns[i];
        const char *text = row->values[i].kind == VALUE_NAME ? row->values[i].name->text : "";
        if (strcmp(text, "(overflow)") == 0 &&
            (column->role == COLUMN_KEY || strcmp(column->name, limit->column) == 0 ||
             row_filter_mentions(limit->filter, column->name))) {
            return true;
        }
    }
    return hides_items(check, table, row);
}

/* An empty text counts as known only to a limit that asks whether it is empty. */
static bool is_known(const struct limit_check *check, const struct table *table,
                     const struct row *row)
{
    const struct limit *limit = check->limit;
    return table_value(table, row, limit->column).kind != VALUE_UNKNOWN ||
           (check->binding.is_text && g_strcmp0(limit->bound, "") == 0);
}

/* A new string, or NULL. A default limit skips the cells that the baseline lacks too. */
static char *why_row_is_incomplete(struct limit_check *check, const struct run_state *state,
                                   const struct process *process, const struct table *table,
                                   const struct row *row)
{
    const struct limit *limit = check->limit;
    const char *lack = NULL;
    if (is_known(check, table, row)) {
        lack = completeness_row_doubt(table, row, limit->column);
    } else if (!limit->is_optional ||
               (state == &check->run &&
                baseline_rows_find(check->baseline_rows, process->program, table, row))) {
        lack = "is unknown";
    }
    g_autofree char *where = lack ? place_of(process, table, row) : NULL;
    return lack ? g_strdup_printf("%s %s%s", limit->column, lack, where) : NULL;
}

static void check_counters(struct limit_check *check, struct run_state *state,
                           const struct process *process, const struct profile *profile)
{
    const char *counters = completeness_counter_off(process, profile, check->binding.table);
    GHashTable *excused = check->baseline_programs_without_counter;
    if (counters && state == &check->baseline) {
        g_hash_table_add(excused, (void *)process->program);
    } else if (counters && !g_hash_table_contains(excused, process->program)) {
        /* `heap` stands for both of its forms. */
        g_autoptr(GString) names = g_string_new(counters);
        g_string_replace(names, ",heap-sampled", "", 1);
        note_incomplete(state, g_strdup_printf("%s ran with %s off", process->name, names->str));
    }
}

/* A default limit is not for a figure that the user has chosen to go without. */
static bool sampling_left_out(const struct profile *profile, const struct table *table,
                              const char *column)
{
    bool is_of_heap = strcmp(column, "allocations") == 0 || strstr(column, "heap_");
    return is_of_heap && profile && sampling_replaces_counts(profile_table(profile, "heap")) &&
           cells_row(table, 0) && isnan(cells_sum(table, column));
}

static void add_rows(struct limit_check *check, struct run_state *state,
                     const struct process *process, const struct profile *profile,
                     const struct table *table, row_handler *handle)
{
    const struct limit *limit = check->limit;
    size_t rows_before = state->rows;
    check->is_waived |= limit->is_optional && sampling_left_out(profile, table, limit->column);
    EACH_ROW(table, row) {
        if (hides_rows(check, table, row)) {
            note_incomplete(state, g_strdup_printf("%s has rows past a cap", process->name));
        }
        if (!row_filter_accepts_row(limit->filter, table, row, "")) {
            continue;
        }
        note_incomplete(state, why_row_is_incomplete(check, state, process, table, row));
        if (is_known(check, table, row)) {
            struct estimate figure = estimate_of(profile, table, row, limit->column);
            estimate_add(&state->sum, figure, state->rows++ == rows_before);
            if (!limit->is_summed) {
                handle(check, process, table, row, figure);
            }
        }
    }
}

static void add_process(struct limit_check *check, struct run_state *state,
                        const struct process *process, const struct profile *profile,
                        row_handler *handle)
{
    const struct limit *limit = check->limit;
    if (!row_filter_accepts_process(limit->filter, process, check->binding.table)) {
        return;
    }
    state->processes++;
    note_incomplete(state,
                    completeness_doubt(process, profile, check->binding.table, limit->column));
    check_counters(check, state, process, profile);
    const struct table *table = profile ? profile_table(profile, limit->table) : NULL;
    if (!table) {
        return;
    }
    if (!hints_find(table->declaration, "check-merged")) {
        add_rows(check, state, process, profile, table, handle);
        return;
    }
    if (!state->merged) {
        state->merged = table_create(table->declaration, &check->arena, table->names);
    }
    if (!state->merged || !table_merge(state->merged, table)) {
        note_incomplete(state, g_strdup("there is not enough memory to merge the processes"));
    }
}

static void add_merged(struct limit_check *check, struct run_state *state, row_handler *handle)
{
    static const struct process all = {.name = "the merged processes", .program = ""};
    static const struct profile no_tables;
    if (state->merged && table_finish(state->merged)) {
        add_rows(check, state, &all, &no_tables, state->merged, handle);
    }
}

void limit_check_add_baseline(struct limit_check *check, const struct process *process,
                              const struct profile *profile)
{
    if (!check->limit->bound) {
        add_process(check, &check->baseline, process, profile, remember_row);
        check->baseline_has_loss |=
            process->problem || completeness_warning(profile_table(profile, "warnings"),
                                                     check->limit->table, check->limit->column);
    }
}

void limit_check_add(struct limit_check *check, const struct process *process,
                     const struct profile *profile)
{
    if (!check->binding.missing) {
        add_process(check, &check->run, process, profile, check_row);
    } else if (!check->binding.table && profile) {
        /* A loss may be the reason why the run lacks the table. */
        const char *loss = completeness_warning(profile_table(profile, "warnings"),
                                                check->limit->table, check->limit->column);
        note_incomplete(&check->run, loss ? g_strdup_printf("%s: %s", process->name, loss) : NULL);
        check->may_lack_table_by_loss |= loss != NULL;
    }
}

void limit_check_add_missing_ranks(struct limit_check *check, int64_t count, bool in_baseline)
{
    const struct limit *limit = check->limit;
    bool names_its_ranks = row_filter_mentions(limit->filter, "rank") ||
                           row_filter_mentions(limit->filter, "host") ||
                           row_filter_mentions(limit->filter, "process");
    if (in_baseline) {
        check->baseline_missing_ranks = limit->bound ? 0 : count;
    } else if (!names_its_ranks && count > check->baseline_missing_ranks) {
        note_incomplete(&check->run,
                        g_strdup_printf("%s of the job's ranks left no recording here; the filter "
                                        "[rank=*] checks the others alone",
                                        COUNT(count)));
    }
}

static void describe_worst(struct limit_check *check, struct outcome *outcome)
{
    bool is_broken = check->worst == VERDICT_BROKEN;
    enum result result = is_broken ? RESULT_FAILED : RESULT_UNPROVEN;
    size_t count = check->counts[check->worst];
    if (count == 1) {
        outcome_set(outcome, result, "%s%s",
                    is_broken ? "" : "too close to tell: ", check->tightest);
    } else {
        outcome_set(outcome, result, "%zu of %zu rows %s; the worst is %s", count, check->compared,
                    is_broken ? "break it" : "are too close to tell", check->tightest);
    }
    for (size_t i = 0; count > 1 && i < check->details->len; i++) {
        g_ptr_array_add(outcome->details, g_strdup(check->details->pdata[i]));
    }
    if (!is_broken && (check->run.sum.variance > 0 || check->run.sum.sample_variance > 0)) {
        g_ptr_array_add(outcome->details,
                        g_strdup("A lower PERFSHIM_SAMPLE_BYTES makes the error smaller."));
    }
}

/* Only in `warnings` do no rows mean a sum of 0; elsewhere a counter may have been off. */
static bool has_sum(const struct limit *limit, const struct run_state *state)
{
    return state->rows > 0 || (state->processes > 0 && strcmp(limit->table, "warnings") == 0);
}

static void check_sum(struct limit_check *check)
{
    const struct limit *limit = check->limit;
    if (!limit->is_summed || !has_sum(limit, &check->run)) {
        return;
    }
    if (limit->bound) {
        compare_with_bound(check, check->run.sum, "");
    } else if (has_sum(limit, &check->baseline)) {
        compare_with_baseline(check, check->run.sum, check->baseline.sum, "");
    }
}

void limit_check_finish(struct limit_check *check, GPtrArray *outcomes)
{
    const struct limit *limit = check->limit;
    add_merged(check, &check->baseline, remember_row);
    add_merged(check, &check->run, check_row);
    bool baseline_lost_it = check->baseline_has_loss && check->run.rows > 0;
    if (check->is_waived ||
        (limit->is_optional && check->baseline.rows == 0 && !baseline_lost_it)) {
        return;
    }
    check_sum(check);
    struct outcome *outcome = outcome_add(outcomes, limit->table, limit->text);
    bool is_complete = !check->run.why_incomplete && !check->baseline.why_incomplete;
    if (check->worst == VERDICT_BROKEN || (check->worst == VERDICT_TOO_CLOSE && is_complete)) {
        describe_worst(check, outcome);
    } else if (check->may_lack_table_by_loss) {
        outcome_set(outcome, RESULT_UNPROVEN, "the data is incomplete: %s; %s",
                    check->run.why_incomplete, check->binding.missing);
    } else if (check->binding.missing) {
        outcome_set(outcome, RESULT_UNPROVEN, "it matches nothing: %s", check->binding.missing);
    } else if (check->run.why_incomplete) {
        outcome_set(outcome, RESULT_UNPROVEN, "the data is incomplete: %s",
                    check->run.why_incomplete);
    } else if (check->baseline.why_incomplete) {
        outcome_set(outcome, RESULT_UNPROVEN, "the baseline is incomplete: %s",
                    check->baseline.why_incomplete);
    } else if (check->compared == 0) {
        outcome_set(outcome, RESULT_UNPROVEN, "it matches no row%s",
                    check->run.rows > 0 ? " of the baseline" : "");
    } else if (check->compared == 1) {
        outcome_set(outcome, RESULT_PASSED, "%s", check->tightest);
    } else {
        outcome_set(outcome, RESULT_PASSED, "%zu rows; the nearest is %s", check->compared,
                    check->tightest);
    }
}
