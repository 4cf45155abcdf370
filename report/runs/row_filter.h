/* The one filter of processes and rows. It serves --where, --process, --rank, --tag and the
 * brackets of a limit. A filter is a GArray of terms, which must all hold. */
#pragma once

#include "report/cli/condition.h"
#include "report/runs/run_set.h"

/* What the subject of a term's condition names. */
enum filter_subject {
    FILTER_COLUMN,   /* unknown in a recording that lacks it */
    FILTER_TAG,      /* "" in a process that lacks it */
    FILTER_ARGUMENT, /* of a benchmark, by the program's name for it; "" in a row that lacks it */
    /* A column if the table has it; otherwise `process`, `program`, `host`, `rank`, or a tag in any
     * letter case. A process that lacks it is rejected, unless it cannot be read. */
    FILTER_ANY,
};

/* Creates `*filter` if it is NULL, which is the empty filter. It takes the condition's strings. */
void row_filter_add(GArray **filter, enum filter_subject subject, struct condition condition);

/* The condition of the nth term; NULL past the last. */
const struct condition *row_filter_condition(const GArray *filter, size_t nth);

bool row_filter_mentions(const GArray *filter, const char *subject);

/* Makes each FILTER_ANY term that names the column of a benchmark's argument a FILTER_ARGUMENT. */
void row_filter_bind_arguments(GArray *filter, struct run_set *set,
                               const struct table_declaration *table);

/* A subject that neither the table nor any process has, or NULL. */
const char *row_filter_unknown_subject(const GArray *filter, const struct run_set *set,
                                       const struct table_declaration *table);

/* A row is selected if both accept it. Terms on the column `ignored` are skipped. */
bool row_filter_accepts_process(const GArray *filter, const struct process *process,
                                const struct table_declaration *table);
bool row_filter_accepts_row(const GArray *filter, const struct table *table, const struct row *row,
                            const char *ignored);

/* A new message if the column holds one of a few words and the operand matches none; else NULL. */
char *row_filter_check_word(const struct run_set *set, const char *table, const char *column,
                            struct condition condition);

/* --process, --rank and --tag. */
extern const GOptionEntry process_filter_flags[];

/* Drops the processes that those flags reject. False, after a message unless the set is quiet, if
 * none is left. */
bool process_filter_apply(struct run_set *set);
