#include "report/cli/cells.h"

#include <glib.h>
#include <math.h>

const struct row *cells_row(const struct table *table, size_t position)
{
    return table && position < table->row_count ? table->rows[position] : NULL;
}

long double cells_number(const struct table *table, const struct row *row, const char *column)
{
    return table && row ? value_number(table_value(table, row, column)) : NAN;
}

const struct name *cells_name(const struct table *table, const struct row *row, const char *column)
{
    struct value value = table && row ? table_value(table, row, column) : (struct value){0};
    return value.kind == VALUE_NAME ? value.name : NULL;
}

const char *cells_text(const struct table *table, const struct row *row, const char *column)
{
    const struct name *name = cells_name(table, row, column);
    return name ? name->text : "";
}

long double cells_add(long double left, long double right)
{
    if (isnan(left) || isnan(right)) {
        return isnan(left) ? right : left;
    }
    return left + right;
}

long double cells_sum(const struct table *table, const char *column)
{
    long double sum = NAN;
    int position = table ? table_column(table, column) : -1;
    for (size_t i = 0; position >= 0 && i < table->row_count; i++) {
        sum = cells_add(sum, value_number(table->rows[i]->values[position]));
    }
    return sum;
}

const struct row *cells_greatest(const struct table *table, const char *column)
{
    const struct row *greatest = NULL;
    long double most = -INFINITY;
    EACH_ROW(table, row) {
        long double number = cells_number(table, row, column);
        if (number > most) {
            most = number;
            greatest = row;
        }
    }
    return greatest;
}

long double cells_maximum(const struct table *table, const char *column)
{
    return cells_number(table, cells_greatest(table, column), column);
}

bool column_holds_text(const struct column *column)
{
    return column->type == COLUMN_NAME || column->type == COLUMN_ENDING;
}

bool column_is_an_amount(const struct column *column)
{
    return !column_holds_text(column) &&
           (*column->unit ||
            (column->role != COLUMN_KEY && !g_str_has_suffix(column->name, "pid") &&
             !g_str_has_suffix(column->name, "_id") && strcmp(column->name, "rank") != 0 &&
             strcmp(column->name, "sequence") != 0));
}

bool column_is_a_shown_key(const struct column *column)
{
    return column->role == COLUMN_KEY && (!column->hidden || column->type == COLUMN_INDEX);
}
