#include "report/core/recorded_rows.h"

#include "report/core/base/assertion.h"

#include <math.h>
#include <string.h>

/* The view points into the recording. A running process's buckets may lie past the part copied. */
static void view_distribution(const struct row_source *source, const void *stored,
                              struct histogram *view)
{
    const struct distribution *distribution = stored;
    uint32_t exact_limit = distribution->exact_limit;
    view->moments = distribution->moments;
    for (unsigned group = 0; group < BUCKET_GROUPS; group++) {
        uint64_t offset = (uint64_t)distribution->groups[group] * RECORD_ALIGNMENT;
        size_t counts = BUCKETS_PER_GROUP + exact_counts_in(exact_limit, group);
        uint64_t end = offset + counts * sizeof(uint64_t);
        bool present = offset > 0 && end <= source->recording_bytes;
        histogram_view_group(view, group, present ? (uint64_t *)(source->recording + offset) : NULL,
                             exact_limit);
    }
}

static struct value integer_value(int64_t integer)
{
    return (struct value){VALUE_INTEGER, .integer = integer};
}

static struct value name_value(const struct name *name)
{
    return (struct value){name ? VALUE_NAME : VALUE_UNKNOWN, .name = name};
}

static const cell *cell_of(const void *row, const struct column *column, size_t element)
{
    ASSERT(!column_is_computed(column) && (element == 0 || element < column->count));
    return (const cell *)((const char *)row + column->offset + element * column->stride);
}

static struct value read_cell(struct row_source *source, const cell *stored, enum column_type type)
{
    ASSERT((const char *)stored >= source->recording &&
           (const char *)(stored + 1) <= source->recording + source->recording_bytes);
    if (*stored == CELL_UNKNOWN) {
        return (struct value){0};
    }
    if (type == COLUMN_NAME) {
        return name_value(recorded_names_get(&source->names, *stored));
    }
    if (type == COLUMN_REAL) {
        double real;
        memcpy(&real, stored, sizeof real);
        return (struct value){isfinite(real) ? VALUE_REAL : VALUE_UNKNOWN, .real = real};
    }
    if (type == COLUMN_ELAPSED) {
        bool is_known = *stored >= 0 && *stored <= source->now_unix_ns;
        return is_known ? integer_value(source->now_unix_ns - *stored) : (struct value){0};
    }
    return integer_value(*stored);
}

static bool counts_buckets(const struct column *column)
{
    return column->type == COLUMN_OCTAVE_COUNT || column->type == COLUMN_EXACT_COUNT;
}

static int64_t bucket_count(const struct column *column, const struct histogram *view,
                            uint32_t repetition)
{
    if (column->type == COLUMN_OCTAVE_COUNT) {
        return (int64_t)histogram_octave_count(view, repetition);
    }
    return (int64_t)histogram_exact_count(view, repetition);
}

static bool is_unread(const struct row_source *source, const struct column *column)
{
    for (const char *const *name = source->unread_columns; name && *name; name++) {
        if (strcmp(*name, column->name) == 0) {
            return true;
        }
    }
    return false;
}

struct row_reading {
    struct row_source *source;
    const struct table_declaration *declaration;
    const void *row;
    struct histogram *views; /* by column; filled for those that read a distribution */
};

static struct value read_column(const struct row_reading *reading, size_t position,
                                uint32_t repetition)
{
    const struct column *column = &reading->declaration->columns[position];
    struct value value = {0};
    if (column->role == COLUMN_FORMULA ||
        (column->type == COLUMN_NAME && is_unread(reading->source, column))) {
        return value;
    }
    if (column->type == COLUMN_NAME && column->formula && *column->formula) {
        return name_value(name_pool_string(reading->source->names.pool, column->formula));
    }
    if (column->type == COLUMN_ENDING) {
        return name_value(reading->source->ending);
    }
    if (column->type == COLUMN_INDEX) {
        return integer_value(column->count ? repetition % column->count : repetition);
    }
    if (column->type == COLUMN_DISTRIBUTION) {
        return (struct value){VALUE_HISTOGRAM, .histogram = &reading->views[position]};
    }
    if (counts_buckets(column)) {
        return integer_value(bucket_count(column, &reading->views[position], repetition));
    }
    if (column->count == 0 || reading->declaration->repeat > 0) {
        size_t element = column->count ? repetition : 0;
        return read_cell(reading->source, cell_of(reading->row, column, element), column->type);
    }
    for (size_t element = 0; element < column->count; element++) {
        const cell *stored = cell_of(reading->row, column, element);
        value_fold(&value, read_cell(reading->source, stored, column->type), column->role);
    }
    return value;
}

static bool repetition_is_used(const struct row_reading *reading, uint32_t repetition)
{
    for (size_t i = 0; i < reading->declaration->column_count; i++) {
        const struct column *column = &reading->declaration->columns[i];
        cell stored = 0;
        if (counts_buckets(column)) {
            stored = bucket_count(column, &reading->views[i], repetition);
        } else if (column->count > 0 && !column_is_computed(column)) {
            stored = *cell_of(reading->row, column, repetition);
        }
        if (stored != 0 && stored != CELL_UNKNOWN) {
            return true;
        }
    }
    return false;
}

static bool add_repetition(const struct row_reading *reading, uint32_t repetition,
                           struct table *table)
{
    struct value values[TABLE_MAX_COLUMNS];
    for (size_t i = 0; i < reading->declaration->column_count; i++) {
        values[i] = read_column(reading, i, repetition);
    }
    return table_add(table, values) != NULL;
}

/* A table of exact counts declares 64 repetitions, the most that the first release's reader takes.
 * It goes on through the exact groups that the row has, unless an array would be overrun. */
static uint32_t repetitions_of(const struct row_reading *reading)
{
    uint32_t repeat = reading->declaration->repeat;
    for (size_t i = 0; i < reading->declaration->column_count; i++) {
        const struct column *column = &reading->declaration->columns[i];
        if (column->count > 0) {
            return reading->declaration->repeat;
        }
        if (column->type != COLUMN_EXACT_COUNT) {
            continue;
        }
        const struct distribution *stored = (const void *)cell_of(reading->row, column, 0);
        for (unsigned group = FIRST_EXACT_GROUP; exact_counts_in(stored->exact_limit, group) > 0;
             group++) {
            if (stored->groups[group] != 0) {
                repeat = 2 * (uint32_t)exact_counts_in(EXACT_LIMIT, group);
            }
        }
    }
    return repeat;
}

bool recorded_rows_add(struct row_source *source, const struct table_declaration *declaration,
                       const void *row, struct table *table)
{
    ASSERT(declaration->column_count <= TABLE_MAX_COLUMNS);
    struct histogram views[TABLE_MAX_COLUMNS];
    struct row_reading reading = {source, declaration, row, views};
    for (size_t i = 0; i < declaration->column_count; i++) {
        const struct column *column = &declaration->columns[i];
        if (column_reads_distribution(column)) {
            view_distribution(source, cell_of(row, column, 0), &views[i]);
        }
    }
    if (declaration->repeat == 0) {
        return add_repetition(&reading, 0, table);
    }
    uint32_t repetitions = repetitions_of(&reading);
    for (uint32_t repetition = 0; repetition < repetitions; repetition++) {
        if (repetition_is_used(&reading, repetition) &&
            !add_repetition(&reading, repetition, table)) {
            return false;
        }
    }
    return true;
}
