#include "report/core/table.h"

#include "report/core/base/assertion.h"
#include "report/core/base/hash.h"
#include "report/core/formula.h"
#include "report/core/table_order.h"

#include <math.h>

struct row_key {
    const struct table_declaration *declaration;
    const struct value *values;
};

long double value_number(struct value value)
{
    if (value.kind == VALUE_INTEGER) {
        return value.integer;
    }
    return value.kind == VALUE_REAL ? value.real : NAN;
}

int value_compare(struct value left, struct value right)
{
    if (left.kind == VALUE_NAME && right.kind == VALUE_NAME) {
        return name_compare(left.name, right.name);
    }
    if (left.kind == VALUE_INTEGER && right.kind == VALUE_INTEGER) {
        return (left.integer > right.integer) - (left.integer < right.integer);
    }
    long double left_number = value_number(left);
    long double right_number = value_number(right);
    if (isnan(left_number) || isnan(right_number)) {
        return (left.kind > right.kind) - (left.kind < right.kind);
    }
    return (left_number > right_number) - (left_number < right_number);
}

static void add_to(struct value *sum, struct value addend)
{
    if (sum->kind == VALUE_INTEGER && addend.kind == VALUE_INTEGER) {
        /* Wrapping keeps the sum the same in any order. */
        sum->integer = (int64_t)((uint64_t)sum->integer + (uint64_t)addend.integer);
        return;
    }
    double real = (double)(value_number(*sum) + value_number(addend));
    *sum = (struct value){.kind = isfinite(real) ? VALUE_REAL : VALUE_UNKNOWN, .real = real};
}

void value_fold(struct value *into, struct value from, enum column_role role)
{
    if (from.kind == VALUE_UNKNOWN) {
        return;
    }
    if (into->kind == VALUE_UNKNOWN || role == COLUMN_LAST ||
        (role == COLUMN_MIN && value_compare(from, *into) < 0) ||
        (role == COLUMN_MAX && value_compare(from, *into) > 0)) {
        *into = from;
    } else if (role == COLUMN_SUM) {
        add_to(into, from);
    }
}

struct table *table_create(const struct table_declaration *declaration, struct arena *arena,
                           struct name_pool *names)
{
    ASSERT(declaration->column_count <= TABLE_MAX_COLUMNS);
    struct table *table = arena_take(arena, sizeof *table);
    if (table) {
        *table = (struct table){.declaration = declaration, .arena = arena, .names = names};
    }
    return table;
}

static uint64_t key_bits(struct value value)
{
    if (value.kind == VALUE_NAME) {
        return (uintptr_t)value.name;
    }
    return (uint64_t)(value.kind == VALUE_INTEGER ? value.integer : CELL_UNKNOWN);
}

static uint64_t hash_keys(const struct table_declaration *declaration, const struct value *values)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < declaration->column_count; i++) {
        if (declaration->columns[i].role == COLUMN_KEY) {
            hash = hash_word(hash, key_bits(values[i]));
        }
    }
    return hash;
}

static bool keys_match(const void *item, const void *key)
{
    const struct row *row = item;
    const struct row_key *wanted = key;
    for (size_t i = 0; i < wanted->declaration->column_count; i++) {
        if (wanted->declaration->columns[i].role == COLUMN_KEY &&
            key_bits(row->values[i]) != key_bits(wanted->values[i])) {
            return false;
        }
    }
    return true;
}

struct row *table_find_row(const struct table *table, const struct value *values)
{
    struct row_key key = {table->declaration, values};
    return hash_index_find(&table->index, hash_keys(table->declaration, values), keys_match, &key);
}

static struct row *create_row(struct table *table, const struct value *values)
{
    size_t bytes = sizeof(struct row) + table->declaration->column_count * sizeof(struct value);
    struct row *row = arena_take(table->arena, bytes);
    uint64_t hash = hash_keys(table->declaration, values);
    if (!row || !hash_index_add(&table->index, table->arena, hash, row)) {
        return NULL;
    }
    row->older = table->newest;
    table->newest = row;
    return row;
}

static bool fold_histogram(struct value *into, const struct histogram *from, struct arena *arena)
{
    if (into->kind == VALUE_UNKNOWN) {
        into->histogram = arena_take(arena, sizeof *into->histogram);
        if (!into->histogram) {
            return false;
        }
        into->kind = VALUE_HISTOGRAM;
    }
    return histogram_merge(into->histogram, from, arena);
}

struct row *table_add(struct table *table, const struct value *values)
{
    struct row *row = table_find_row(table, values);
    if (!row) {
        row = create_row(table, values);
    }
    for (size_t i = 0; row && i < table->declaration->column_count; i++) {
        if (values[i].kind != VALUE_HISTOGRAM) {
            value_fold(&row->values[i], values[i], table->declaration->columns[i].role);
        } else if (!fold_histogram(&row->values[i], values[i].histogram, table->arena)) {
            return NULL;
        }
    }
    return row;
}

bool table_merge(struct table *into, const struct table *from)
{
    size_t column_count = into->declaration->column_count;
    int sources[TABLE_MAX_COLUMNS];
    for (size_t i = 0; i < column_count; i++) {
        const struct column *column = &into->declaration->columns[i];
        sources[i] = table_column(from, column->name);
        if (sources[i] >= 0 && from->declaration->columns[sources[i]].type != column->type) {
            sources[i] = -1;
        }
    }
    for (size_t position = 0; position < from->row_count; position++) {
        struct value values[TABLE_MAX_COLUMNS];
        for (size_t i = 0; i < column_count; i++) {
            values[i] =
                sources[i] < 0 ? (struct value){0} : from->rows[position]->values[sources[i]];
            if (values[i].kind == VALUE_NAME && into->names != from->names) {
                values[i].name = name_pool_join(into->names, NULL, values[i].name);
            }
        }
        if (into->names->arena.failed || !table_add(into, values)) {
            return false;
        }
    }
    return true;
}

bool table_finish(struct table *table)
{
    table->row_count = 0;
    table->rows = arena_take(table->arena, table->index.count * sizeof(struct row *));
    if (!table->rows) {
        return false;
    }
    table->row_count = table->index.count;
    if (table->row_count == 0) {
        return true;
    }
    size_t position = table->row_count;
    for (struct row *row = table->newest; row; row = row->older) {
        ASSERT(position > 0);
        row->position = --position;
        table->rows[position] = row;
    }
    table_order_link_parents(table);
    return formula_apply(table) && table_order_sort(table);
}

int table_column(const struct table *table, const char *name)
{
    return name ? declaration_find_column(table->declaration, name, strlen(name)) : -1;
}

struct value table_value(const struct table *table, const struct row *row, const char *column)
{
    int position = table_column(table, column);
    return position < 0 ? (struct value){0} : row->values[position];
}
