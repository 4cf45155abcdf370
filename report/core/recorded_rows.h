/* Reads stored rows into a merged table, as its declaration directs. */
#pragma once

#include "report/core/recorded_names.h"
#include "report/core/table.h"

struct row_source {
    const char *recording; /* where distributions keep their buckets */
    size_t recording_bytes;
    struct recorded_names names;
    const struct name *ending;         /* for COLUMN_ENDING; NULL when unknown */
    int64_t now_unix_ns;               /* for COLUMN_ELAPSED */
    const char *const *unread_columns; /* as in struct profile_input */
};

/* `row` must be as long as the declaration's row, and the table must have the declaration's
 * columns. False when memory runs out. */
bool recorded_rows_add(struct row_source *source, const struct table_declaration *declaration,
                       const void *row, struct table *table);
