#include "report/diff/diff_pairs.h"

#include "report/cli/cells.h"
#include "report/diff/line_matching.h"
#include "report/runs/hints.h"
#include "report/stacks/sampling.h"
#include "report/stacks/stack_fold.h"
#include "report/stacks/wait_role.h"

#include <math.h>

#define FEWEST_TIMINGS 3

/* What the scheduler can add to each wait. */
#define WAIT_JITTER_NS 200e3L

static char **keys_of(const struct table_declaration *declaration)
{
    const char *hinted = hints_find(declaration, "diff-keys");
    if (hinted) {
        return g_strsplit(hinted, " ", -1);
    }
    GPtrArray *keys = g_ptr_array_new();
    for (size_t i = 0; i < declaration->column_count; i++) {
        const struct column *column = &declaration->columns[i];
        if (column->role == COLUMN_KEY && strcmp(column->name, "process") != 0) {
            g_ptr_array_add(keys, g_strdup(column->name));
        }
    }
    g_ptr_array_add(keys, NULL);
    return (char **)g_ptr_array_free(keys, FALSE);
}

/* Unless lines are kept, it is a name that survives a rebuild: a function without its line, or a
 * module without the offset. */
static void append_matched_name(GString *text, const struct comparison *comparison,
                                const struct name *frame)
{
    const struct frame_place *place = frame->label->place;
    bool keeps_lines = comparison->question->keeps_lines;
    if (!keeps_lines && place && place->module) {
        g_string_append(text,
                        place->function ? place->function->text : basename(place->module->text));
        return;
    }
    if (comparison->ignores_packages) {
        stack_fold_append_released(text, frame);
    } else {
        g_string_append(text, frame->text);
    }
    if (!keeps_lines && stack_fold_is_python(frame)) {
        g_string_truncate(text, text->len - strlen(strrchr(frame->text, ':')));
    }
}

static void append_matched_names(GString *text, const struct comparison *comparison,
                                 const struct name *frame)
{
    for (; frame; frame = frame->parent) {
        append_matched_name(text, comparison, frame);
        g_string_append_c(text, ';');
    }
}

static void append_key(GString *text, struct name_pool *names, struct value value)
{
    g_string_append(text, text->len > 0 && value.kind != VALUE_UNKNOWN ? " " : "");
    if (value.kind == VALUE_NAME) {
        g_string_append(text, name_pool_render(names, value.name));
    } else if (value.kind != VALUE_UNKNOWN) {
        g_string_append_printf(text, "%.19Lg", value_number(value));
    }
}

/* One stack can have a row for each of these. */
static const char *subject_of(const struct table *table, const struct row *row)
{
    static const char *const columns[] = {"kernel", "direction", "cause"};
    for (size_t i = 0; i < G_N_ELEMENTS(columns); i++) {
        const char *text = cells_text(table, row, columns[i]);
        if (*text) {
            return g_intern_string(text);
        }
    }
    return NULL;
}

/* The frames inside `marker`. */
static const struct name *inside(struct name_pool *pool, const struct name *stack,
                                 const struct name *marker)
{
    return stack == marker
               ? NULL
               : name_pool_step(pool, inside(pool, stack->parent, marker), stack->label);
}

static bool has_leads(const struct table *table)
{
    EACH_ROW(table, row) {
        if (stack_fold_marker(cells_name(table, row, "stack"))) {
            return true;
        }
    }
    return false;
}

static bool lacks_packages(const struct table *table)
{
    const struct name *python = NULL;
    for (size_t i = 0; table && i < table->row_count && !python; i++) {
        python = stack_fold_innermost_python(cells_name(table, table->rows[i], "stack"));
    }
    return python && !python->label->place;
}

static struct pair *pair_of(struct comparison *comparison, const struct table *table,
                            const struct row *row)
{
    const struct diff_question *question = comparison->question;
    g_autoptr(GString) exact = g_string_new("");
    g_autoptr(GString) group = g_string_new("");
    g_autoptr(GString) name = g_string_new("");
    const struct name *stack = NULL;
    const struct name *compared = NULL;
    for (char **key = comparison->keys; *key; key++) {
        struct value value = table_value(table, row, *key);
        append_key(exact, table->names, value);
        g_string_append_c(exact, '\n');
        if (strcmp(*key, "stack") == 0 && value.kind == VALUE_NAME) {
            stack = question->keeps_interpreter ? value.name : stack_fold(table->names, value.name);
            const struct name *marker =
                comparison->ignores_leads ? stack_fold_marker(value.name) : NULL;
            /* Which of a pool's paths does a line's work is chance, as when it steals tasks. */
            if (!marker && !question->keeps_interpreter && stack_fold_marker(stack)) {
                stack = stack_fold_marker(stack);
            }
            compared =
                marker && marker != value.name ? inside(table->names, value.name, marker) : stack;
            value.name = stack;
        }
        append_key(name, table->names, value);
        if (value.kind != VALUE_NAME || value.name != stack) {
            append_key(group, table->names, value);
        } else {
            append_matched_names(group, comparison, compared);
        }
        g_string_append_c(group, '\n');
    }
    if (comparison->lines) {
        line_matching_name(comparison->lines, table, row, group, name);
    }
    struct pair *pair = g_hash_table_lookup(comparison->pairs, exact->str);
    if (!pair) {
        const struct column *column = comparison->column;
        const char *unit = column->has_row_unit ? cells_text(table, row, "unit") : column->unit;
        pair = g_new(struct pair, 1);
        *pair = (struct pair){g_strdup(group->str),
                              g_strdup(name->str),
                              .stack = name_pool_join(question->names, NULL, stack),
                              .compared = name_pool_join(question->names, NULL, compared),
                              .unit = g_intern_string(unit),
                              .subject = subject_of(table, row)};
        g_hash_table_insert(comparison->pairs, g_strdup(exact->str), pair);
    }
    return pair;
}

static void free_pair(void *item)
{
    struct pair *pair = item;
    g_free(pair->group);
    g_free(pair->name);
    g_free(pair);
}

/* The variance of a sum of `count` timings, widened when they are few; NaN under three. */
static long double variance_of_timings(long double count, long double stdev)
{
    long double widened = stdev * (1 + FEWEST_TIMINGS / count);
    return count >= FEWEST_TIMINGS ? count * widened * widened : NAN;
}

/* The spread of the timings that a column sums or averages, where the table tells it. */
static long double timing_variance(const struct table *table, const struct row *row,
                                   const char *column)
{
    if (strcmp(column, "mean") == 0) {
        long double values = cells_number(table, row, "count");
        return variance_of_timings(values, cells_number(table, row, "stdev")) / (values * values);
    }
    long double count = cells_number(table, row, "total_ns") / cells_number(table, row, "mean_ns");
    long double variance = variance_of_timings(roundl(count), cells_number(table, row, "stdev_ns"));
    if (strcmp(column, "mean_ns") == 0) {
        return variance / (count * count);
    }
    return strcmp(column, "total_ns") == 0 || strcmp(column, "self_ns") == 0 ? variance : NAN;
}

/* A wait is exact, but ends only when its thread gets a CPU again. */
static void allow_for_scheduler(struct pair *pair, const struct table *table, const struct row *row)
{
    const char *kind = cells_text(table, row, "kind");
    const struct name *stack = cells_name(table, row, "stack");
    enum wait_role role = stack ? wait_role_of(kind, stack) : WAIT_ROLE_OWN;
    pair->is_echo =
        role == WAIT_ROLE_HANDOVER || role == WAIT_ROLE_POLL || strcmp(kind, "gil") == 0 ||
        cells_number(table, row, "blocked_ns") < cells_number(table, row, "wait_ns") / 2;
    long double jitter_ns = WAIT_JITTER_NS * fmaxl(cells_number(table, row, "samples"), 0);
    /* Each of the two runs adds its half. */
    pair->bound += fminl(jitter_ns, fmaxl(cells_number(table, row, "wait_ns"), 0)) / 2;
}

static void add_side(struct comparison *comparison, const struct table *table, enum side side)
{
    if (!table) {
        return;
    }
    const struct column *column = comparison->column;
    bool is_summed = column->role == COLUMN_SUM || column->role == COLUMN_FORMULA;
    EACH_ROW(table, row) {
        struct pair *pair = pair_of(comparison, table, row);
        struct sampled_amount *amount = &pair->amounts[side];
        long double value = cells_number(table, row, column->name);
        pair->is_unknown |= isnan(value);
        amount->value = is_summed || !pair->is_present[side] ? amount->value + value
                                                             : fmaxl(amount->value, value);
        pair->is_present[side] = true;
        if (comparison->is_of_waits && strcmp(column->name, "wait_ns") == 0) {
            allow_for_scheduler(pair, table, row);
        }
        /* How much CPU time escapes the samples depends on the scheduler. */
        pair->is_echo |= pair->stack && strcmp(pair->stack->text, FRAME_NOT_SAMPLED) == 0;
        if (comparison->is_sampled) {
            amount->allocated = sampling_total(table, row, column->name);
            amount->variance += sampling_variance(table, row, column->name);
        } else if (comparison->varies) {
            pair->variance += timing_variance(table, row, column->name);
        } else if (strcmp(column->name, "peak_bytes") == 0) {
            pair->bound += fmaxl(cells_number(table, row, "peak_error_bytes"), 0);
        } else {
            pair->bound += sampling_bound(table, row, column->name);
        }
    }
}

void diff_pairs_collect(struct comparison *comparison, const struct table *table)
{
    const struct table *before = comparison->question->before;
    const struct table *after = comparison->question->after;
    /* An older recording has no leads. */
    comparison->ignores_leads = has_leads(before) != has_leads(after);
    comparison->ignores_packages = lacks_packages(before) || lacks_packages(after);
    comparison->lines = lines_is_table(table) ? line_matching_new(before, after) : NULL;
    comparison->keys = keys_of(table->declaration);
    comparison->pairs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_pair);
    add_side(comparison, before, BEFORE);
    add_side(comparison, after, AFTER);
    g_clear_pointer(&comparison->keys, g_strfreev);
    g_clear_pointer(&comparison->lines, line_matching_free);
}

const struct name *diff_pairs_matched_path(const struct comparison *comparison,
                                           const struct name *stack)
{
    if (!stack) {
        return NULL;
    }
    struct name_pool *names = comparison->question->names;
    g_autoptr(GString) text = g_string_new(NULL);
    append_matched_name(text, comparison, stack);
    return name_pool_step(names, diff_pairs_matched_path(comparison, stack->parent),
                          name_pool_string(names, text->str));
}
