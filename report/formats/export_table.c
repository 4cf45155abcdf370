#include "report/formats/export_table.h"

#include "report/cli/command.h"
#include "report/core/base/assertion.h"
#include "report/runs/totals.h"

#include <sqlite3.h>

static bool all_agree_on(const struct run_set *set, const struct process_tag *tag)
{
    for (size_t i = 0; i < set->count; i++) {
        if (set->processes[i].is_readable &&
            g_strcmp0(run_set_tag(&set->processes[i], tag->key), tag->value) != 0) {
            return false;
        }
    }
    return true;
}

static int by_text(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

GPtrArray *export_table_tag_keys(const struct run_set *set, bool shared_only)
{
    GPtrArray *keys = g_ptr_array_new();
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < set->count; i++) {
        for (size_t j = 0; j < set->processes[i].tag_count; j++) {
            const struct process_tag *tag = &set->processes[i].tags[j];
            if (g_hash_table_add(seen, (void *)tag->key) &&
                (!shared_only || all_agree_on(set, tag))) {
                g_ptr_array_add(keys, (void *)tag->key);
            }
        }
    }
    g_ptr_array_sort(keys, by_text);
    if (keys->len > EXPORT_MAX_TAGS) {
        command_warn("only %d of the %u tags become columns; the table tags has them all",
                     EXPORT_MAX_TAGS, keys->len);
        g_ptr_array_set_size(keys, EXPORT_MAX_TAGS);
    }
    return keys;
}

static void add_column(struct export_table *table, struct export_table_column column)
{
    int position = (int)table->columns->len;
    column.column.name = g_strdup(column.column.name);
    g_array_append_val(table->columns, column);
    if (!column.column.hidden) {
        g_array_append_val(table->shown, position);
    }
}

static void add_tag_column(struct export_table *table, const char *key)
{
    g_autoptr(GString) name = g_string_new(key);
    while (name->len == 0 || export_table_find_column(table, name->str) >= 0 ||
           g_ascii_strcasecmp(name->str, totals_process_column.name) == 0 ||
           sqlite3_keyword_check(name->str, (int)name->len)) {
        g_string_prepend(name, "tag_");
    }
    struct column column = {name->str, "",          "A tag of the run.",
                            "",        COLUMN_LAST, .type = COLUMN_NAME};
    add_column(table, (struct export_table_column){column, FILTER_TAG, .tag = key});
}

/* These come last, so that --append can tell them from the columns that have to match. */
static void add_sweep_columns(struct export_table *table)
{
    int sequence = export_table_find_column(table, SWEEP_SEQUENCE);
    for (guint i = 0; i < table->shown->len; i++) {
        if (export_table_shown(table, i) == sequence) {
            g_array_remove_index(table->shown, i);
        }
    }
    g_array_append_val(table->shown, sequence);
    for (size_t i = 0; i < table->sweep->column_count; i++) {
        const struct sweep_argument *argument = table->sweep->arguments->pdata[i];
        struct column column = {
            argument->column,      "", "An argument of the benchmark.", "", COLUMN_LAST,
            .type = argument->type};
        add_column(table,
                   (struct export_table_column){column, FILTER_ARGUMENT, .argument = argument});
    }
    sweep_warn(table->sweep);
}

struct export_table *export_table_new(struct run_set *set,
                                      const struct table_declaration *declaration,
                                      const GPtrArray *tag_keys, bool is_folded)
{
    struct export_table *table = g_new(struct export_table, 1);
    *table = (struct export_table){
        .declaration = declaration,
        .names = &set->names,
        .sweep = g_str_equal(declaration->name, SWEEP_TABLE) ? sweep_of(set) : NULL,
        .is_folded = is_folded,
        .columns = g_array_new(false, false, sizeof(struct export_table_column)),
        .shown = g_array_new(false, false, sizeof(int)),
    };
    if (!is_folded) {
        add_column(table,
                   (struct export_table_column){totals_process_column, .source = FILTER_ANY});
    }
    for (size_t i = 0; i < declaration->column_count; i++) {
        if (declaration->columns[i].type != COLUMN_DISTRIBUTION) {
            add_column(table, (struct export_table_column){declaration->columns[i],
                                                           .source = FILTER_COLUMN});
        }
    }
    if (table->sweep && export_table_find_column(table, SWEEP_SEQUENCE) < 0) {
        struct column column = {
            SWEEP_SEQUENCE,        "", "Unknown in a recording of this age.", "", COLUMN_LAST,
            .type = COLUMN_INTEGER};
        add_column(table, (struct export_table_column){column, .source = FILTER_COLUMN});
    }
    for (size_t i = 0; i < tag_keys->len; i++) {
        add_tag_column(table, tag_keys->pdata[i]);
    }
    if (table->sweep) {
        add_sweep_columns(table);
    }
    return table;
}

void export_table_free(void *item)
{
    struct export_table *table = item;
    for (size_t i = 0; i < table->columns->len; i++) {
        g_free((void *)export_table_column(table, (int)i)->name);
    }
    g_array_unref(table->columns);
    g_array_unref(table->shown);
    g_clear_pointer(&table->filter, g_array_unref);
    g_clear_pointer(&table->sort_terms, g_array_unref);
    g_clear_pointer(&table->held_rows, g_ptr_array_unref);
    g_free(table);
}

const struct column *export_table_column(const struct export_table *table, int position)
{
    return &g_array_index(table->columns, struct export_table_column, position).column;
}

int export_table_find_column(const struct export_table *table, const char *name)
{
    for (int i = 0; i < (int)table->columns->len; i++) {
        if (g_ascii_strcasecmp(export_table_column(table, i)->name, name) == 0) {
            return i;
        }
    }
    return -1;
}

int export_table_shown(const struct export_table *table, size_t nth)
{
    return g_array_index(table->shown, int, nth);
}

const struct column *export_table_shown_column(const struct export_table *table, size_t nth)
{
    return export_table_column(table, export_table_shown(table, nth));
}

static struct value text_value(struct name_pool *names, const char *text)
{
    const struct name *name = text ? name_pool_string(names, text) : NULL;
    return (struct value){name ? VALUE_NAME : VALUE_UNKNOWN, .name = name};
}

static void add_arguments(const struct export_table *table, const struct table *source,
                          const struct row *row, struct value *values)
{
    g_auto(GStrv) pairs = sweep_pairs(source, row);
    size_t first = table->columns->len - table->sweep->column_count;
    for (size_t i = 0; i < table->sweep->column_count; i++) {
        values[first + i] = sweep_value(table->sweep->arguments->pdata[i], pairs, table->names);
    }
}

void export_table_each_row(struct export_table *table, const struct process *process,
                           const struct table *source, export_row_handler *take, void *context)
{
    if (!row_filter_accepts_process(table->filter, process, NULL)) {
        return;
    }
    if (table->sweep && !table->is_folded) {
        sweep_renumber(table->sweep, process, source);
    }
    size_t count = table->columns->len;
    ASSERT(count <= EXPORT_MAX_COLUMNS);
    struct value values[EXPORT_MAX_COLUMNS] = {0};
    int sources[COUNT_OF(values)];
    for (size_t i = 0; i < count; i++) {
        const struct export_table_column *column =
            &g_array_index(table->columns, struct export_table_column, i);
        sources[i] = -1;
        if (column->source == FILTER_COLUMN) {
            sources[i] = table_column(source, column->column.name);
        } else if (column->source != FILTER_ARGUMENT) {
            values[i] = text_value(table->names,
                                   column->tag ? run_set_tag(process, column->tag) : process->name);
        }
    }
    for (size_t row = 0; row < source->row_count; row++) {
        if (!row_filter_accepts_row(table->filter, source, source->rows[row], "")) {
            continue;
        }
        for (size_t i = 0; i < count; i++) {
            if (sources[i] >= 0) {
                struct value value = source->rows[row]->values[sources[i]];
                values[i] = value.kind == VALUE_HISTOGRAM ? (struct value){0} : value;
            }
        }
        if (table->sweep) {
            add_arguments(table, source, source->rows[row], values);
        }
        take(table, values, context);
    }
}
