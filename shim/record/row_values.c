#include "shim/record/row_values.h"

#include "shim/record/distribution.h"
#include "shim/record/names.h"

static bool is_stored_value(const struct row_store *store, const struct column *column)
{
    return !column_is_computed(column) && column->offset >= store->key_cells * sizeof(cell);
}

static cell first_value(const struct column *column)
{
    bool starts_at_zero = column->type == COLUMN_NAME || column->role == COLUMN_KEY ||
                          (column->role == COLUMN_SUM && !column->optional);
    return starts_at_zero ? 0 : CELL_UNKNOWN;
}

static void fill(const struct column *column, void *row, cell value)
{
    char *first = (char *)row + column->offset;
    for (size_t i = 0; i == 0 || i < column->count; i++) {
        *(cell *)(first + i * column->stride) = value;
    }
}

void row_values_prepare(const struct row_store *store, void *row)
{
    for (size_t table = 0; table < store->table_count; table++) {
        for (size_t i = 0; i < store->tables[table].column_count; i++) {
            const struct column *column = &store->tables[table].columns[i];
            if (is_stored_value(store, column) && first_value(column) != 0) {
                fill(column, row, first_value(column));
            }
        }
    }
}

void row_values_reset(const struct row_store *store, void *row)
{
    for (size_t table = 0; table < store->table_count; table++) {
        for (size_t i = 0; i < store->tables[table].column_count; i++) {
            const struct column *column = &store->tables[table].columns[i];
            if (!is_stored_value(store, column) || column->level) {
                continue;
            }
            if (column_reads_distribution(column)) {
                distribution_clear((struct distribution *)((char *)row + column->offset));
            } else {
                fill(column, row, first_value(column));
            }
        }
    }
}

bool row_values_record_names(const struct row_store *store, const void *row)
{
    bool lacked_any = false;
    for (size_t table = 0; table < store->table_count; table++) {
        for (size_t i = 0; i < store->tables[table].column_count; i++) {
            const struct column *column = &store->tables[table].columns[i];
            const char *first = (const char *)row + column->offset;
            for (size_t k = 0; column->type == COLUMN_NAME && (k == 0 || k < column->count); k++) {
                name_id id = (name_id)(*(const cell *)(first + k * column->stride));
                lacked_any |= id - 1 < names_newest_inherited && names_record_inherited(id);
            }
        }
    }
    return lacked_any;
}

static bool holds_name(const struct row_store *store, size_t key_cell)
{
    for (size_t table = 0; table < store->table_count; table++) {
        for (size_t i = 0; i < store->tables[table].column_count; i++) {
            const struct column *column = &store->tables[table].columns[i];
            if (column->type == COLUMN_NAME && column->offset == key_cell * sizeof(cell)) {
                return true;
            }
        }
    }
    return false;
}

void row_values_overflow_key(const struct row_store *store, const cell *key, cell *overflow)
{
    for (size_t i = 0; i < store->key_cells; i++) {
        if (i < store->overflow_keeps) {
            overflow[i] = key[i];
        } else {
            overflow[i] = holds_name(store, i) ? NAME_OVERFLOW : CELL_UNKNOWN;
        }
    }
}
