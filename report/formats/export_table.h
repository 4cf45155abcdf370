/* A table as it is exported: the process, the declared columns, then the tags. In
 * `benchmarks`, `sequence` and the arguments follow those. */
#pragma once

#include "report/cli/cells.h"
#include "report/runs/row_filter.h"
#include "report/runs/sweep.h"

#define EXPORT_MAX_TAGS 256
#define EXPORT_MAX_COLUMNS (TABLE_MAX_COLUMNS + EXPORT_MAX_TAGS + 1 + SWEEP_MAX_COLUMNS)

struct export_table_column {
    struct column column;
    enum filter_subject source;            /* FILTER_ANY for the column `process` */
    const char *tag;                       /* its key, for FILTER_TAG */
    const struct sweep_argument *argument; /* for FILTER_ARGUMENT */
};

struct export_table {
    const struct table_declaration *declaration;
    struct name_pool *names;
    const struct sweep *sweep; /* NULL in any table but `benchmarks` */
    bool is_folded;            /* its rows are totals over processes */
    GArray *columns;           /* of struct export_table_column, hidden ones too */
    GArray *shown;             /* of int: the positions of the columns to write, in order */
    GArray *filter;            /* see row_filter.h */
    GArray *sort_terms;        /* these two belong to selection.c */
    GPtrArray *held_rows;
    void *output; /* the writer's own */
};

/* The keys of the tags that become columns. With `shared_only`, those on which all agree. */
GPtrArray *export_table_tag_keys(const struct run_set *set, bool shared_only);

struct export_table *export_table_new(struct run_set *set,
                                      const struct table_declaration *declaration,
                                      const GPtrArray *tag_keys, bool is_folded);
void export_table_free(void *table);

const struct column *export_table_column(const struct export_table *table, int position);

/* The position of the column with this name in any letter case, or -1. */
int export_table_find_column(const struct export_table *table, const char *name);

/* The position of the nth column to write, and that column. */
int export_table_shown(const struct export_table *table, size_t nth);
const struct column *export_table_shown_column(const struct export_table *table, size_t nth);

/* `values` has one for each of the table's `columns`. */
typedef void export_row_handler(struct export_table *table, const struct value *values,
                                void *context);

/* Calls `take` for each row of `source` that passes the filter. */
void export_table_each_row(struct export_table *table, const struct process *process,
                           const struct table *source, export_row_handler *take, void *context);
