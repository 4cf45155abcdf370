#include "report/check/baseline_rows.h"

#include "report/cli/cells.h"
#include "report/core/csv.h"
#include "report/lines/lines.h"
#include "report/runs/sweep.h"
#include "report/stacks/stack_fold.h"

struct baseline_rows {
    /* From a row's keys, with its program in front and with none, to a GArray of estimates. */
    GHashTable *figures;
    GHashTable *programs;
    GHashTable *key_columns; /* an older baseline may lack some of the run's */
    bool is_sorted;
    bool lacks_packages; /* its Python files are named as in the first release */
};

struct baseline_rows *baseline_rows_new(void)
{
    struct baseline_rows *rows = g_new0(struct baseline_rows, 1);
    rows->figures =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_array_unref);
    rows->programs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    rows->key_columns = g_hash_table_new(g_str_hash, g_str_equal);
    return rows;
}

void baseline_rows_free(struct baseline_rows *rows)
{
    g_hash_table_unref(rows->figures);
    g_hash_table_unref(rows->programs);
    g_hash_table_unref(rows->key_columns);
    g_free(rows);
}

/* Some keys differ from run to run, as a pid does, and a line moves when those above it change. */
static bool is_matched(const struct baseline_rows *rows, const struct table *table,
                       const char *column)
{
    static const char *const varying[] = {"host", "pid", "tid", "compile_id", "program", NULL};
    static const char *const within_function[] = {"path", "line", "source", NULL};
    return !g_strv_contains(lines_is_table(table) ? within_function : varying, column) &&
           g_hash_table_contains(rows->key_columns, column);
}

/* In `lines` it is the key of the row's function. */
static char *baseline_key(const struct baseline_rows *rows, const char *program,
                          const struct table *table, const struct row *row)
{
    char number[OUTPUT_NUMBER_BYTES];
    GString *key = g_string_new(program);
    for (size_t i = 0; i < table->declaration->column_count; i++) {
        const struct column *column = &table->declaration->columns[i];
        bool is_key = column_is_a_shown_key(column) || g_str_equal(column->name, SWEEP_EXACT_KEY);
        if (!is_key || !is_matched(rows, table, column->name)) {
            continue;
        }
        g_string_append_printf(key, "\n%s=", column->name);
        if (row->values[i].kind != VALUE_NAME) {
            g_string_append(key, csv_value_text(table->names, row->values[i], number));
            continue;
        }
        for (const struct name *step = row->values[i].name; step; step = step->parent) {
            if (rows->lacks_packages) {
                stack_fold_append_released(key, step);
            } else {
                g_string_append(key, step->text);
            }
            g_string_append_c(key, ';');
        }
    }
    return g_string_free(key, false);
}

/* For a row of `lines` that has its text; otherwise NULL. */
static char *key_with_text(const char *key, const struct table *table, const struct row *row)
{
    const struct name *source = lines_is_table(table) ? cells_name(table, row, "source") : NULL;
    return source ? g_strconcat(key, "\n", source->text, NULL) : NULL;
}

/* Takes ownership of `key`. */
static void keep_figure(struct baseline_rows *rows, char *key, struct estimate figure)
{
    GArray *kept = g_hash_table_lookup(rows->figures, key);
    if (kept) {
        g_free(key);
    } else {
        kept = g_array_new(false, false, sizeof figure);
        g_hash_table_insert(rows->figures, key, kept);
    }
    g_array_append_val(kept, figure);
}

void baseline_rows_add(struct baseline_rows *rows, const char *program, const struct table *table,
                       const struct row *row, struct estimate figure)
{
    for (size_t i = 0; i < table->declaration->column_count; i++) {
        const struct column *column = &table->declaration->columns[i];
        if (column->role == COLUMN_KEY) {
            g_hash_table_add(rows->key_columns, (void *)g_intern_string(column->name));
        }
    }
    const struct name *python = stack_fold_innermost_python(cells_name(table, row, "stack"));
    rows->lacks_packages |= python && !python->label->place;
    g_hash_table_add(rows->programs, g_strdup(program));
    const char *const programs[] = {program, ""};
    for (size_t i = 0; i < COUNT_OF(programs); i++) {
        char *key = baseline_key(rows, programs[i], table, row);
        char *with_text = key_with_text(key, table, row);
        keep_figure(rows, key, figure);
        if (with_text) {
            keep_figure(rows, with_text, figure);
        }
    }
}

static int by_value(const void *left, const void *right)
{
    return compare_numbers(((const struct estimate *)left)->value,
                           ((const struct estimate *)right)->value);
}

static void sort_figures(void *key, void *figures, void *context)
{
    (void)key;
    (void)context;
    g_array_sort(figures, by_value);
}

const GArray *baseline_rows_find(struct baseline_rows *rows, const char *program,
                                 const struct table *table, const struct row *row)
{
    if (!rows->is_sorted) {
        g_hash_table_foreach(rows->figures, sort_figures, NULL);
        rows->is_sorted = true;
    }
    bool was_there = g_hash_table_contains(rows->programs, program);
    g_autofree char *key = baseline_key(rows, was_there ? program : "", table, row);
    g_autofree char *with_text = key_with_text(key, table, row);
    const GArray *same = with_text ? g_hash_table_lookup(rows->figures, with_text) : NULL;
    return same ? same : g_hash_table_lookup(rows->figures, key);
}
