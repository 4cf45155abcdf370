/* A merged table: a row for each distinct key. Merging is associative, so the same code folds
 * threads into a process and processes into a run. */
#pragma once

#include "report/core/declaration.h"
#include "report/core/histogram.h"
#include "report/core/name_pool.h"

enum value_kind {
    VALUE_UNKNOWN = 0,
    VALUE_INTEGER,
    VALUE_REAL, /* always finite */
    VALUE_NAME,
    VALUE_HISTOGRAM,
};

struct value {
    enum value_kind kind;
    union {
        int64_t integer;
        double real;
        const struct name *name;
        struct histogram *histogram;
    };
};

struct row {
    struct row *older;     /* every row of the table, left out or not, is on this list */
    struct row *parent;    /* in a tree, the nearest ancestor that has a row */
    size_t position;       /* in `rows` */
    struct value values[]; /* one for each column of the declaration */
};

struct table {
    const struct table_declaration *declaration;
    struct arena *arena;
    struct name_pool *names; /* where every name in the table lives */
    struct row **rows;       /* in reading order; set by table_finish */
    size_t row_count;
    struct row *newest;
    struct hash_index index;
};

#define TABLE_MANY_ROWS 256

/* Where to put working memory. A large table's goes in `own`, which the caller then releases; a
 * small table's is not worth the system calls. */
static inline struct arena *table_scratch(const struct table *table, struct arena *own)
{
    return table->row_count >= TABLE_MANY_ROWS ? own : table->arena;
}

/* An empty table, or NULL. The declaration and the pool must outlive it. */
struct table *table_create(const struct table_declaration *declaration, struct arena *arena,
                           struct name_pool *names);

/* Folds in one value for each column, by the column's role; histograms are copied. Returns the row
 * that took them, or NULL when memory runs out. */
struct row *table_add(struct table *table, const struct value *values);

/* Folds in the finished table `from`, which may have another pool, and other columns: they are
 * matched by name. `from` can be released afterwards. False when memory runs out. */
bool table_merge(struct table *into, const struct table *from);

/* Computes the formulas, leaves out the rows that `keep` rejects and sorts the rest. It can be
 * called again after more merging. False when memory runs out. */
bool table_finish(struct table *table);

/* The row with the keys that `values` holds in its key columns, or NULL. */
struct row *table_find_row(const struct table *table, const struct value *values);

/* The position of a column, or -1. */
int table_column(const struct table *table, const char *name);

/* A row's value by column name; unknown if there is no such column. */
struct value table_value(const struct table *table, const struct row *row, const char *column);

/* Folds `from` into `into` by a role. An unknown value changes nothing. Not for histograms. */
void value_fold(struct value *into, struct value from, enum column_role role);

/* An integer or a real as a number; NaN for anything else. */
long double value_number(struct value value);

/* Orders two values of one column. Unknown is less than anything. */
int value_compare(struct value left, struct value right);
