/* A sweep is the rows of `benchmarks` in all of a set's processes. Each row records its arguments
 * in one cell. This makes a column of each, and puts the rows in the order in which they ran. */
#pragma once

#include "report/runs/run_set.h"

#define SWEEP_TABLE "benchmarks"
#define SWEEP_SEQUENCE "sequence"
#define SWEEP_EXACT_KEY "escaped_arguments"
#define SWEEP_MAX_COLUMNS 256

struct sweep_argument {
    char *name;   /* as the program gave it */
    char *column; /* the same, with arg_ in front if that is taken or is an SQL keyword */
    /* A number only if that keeps the spelling of every value, which it would not for "007". */
    enum column_type type;
    size_t rows;
    size_t position; /* the earliest that it has in any row */
};

struct sweep {
    /* Of struct sweep_argument *. The first `column_count` are those that exports have room for. */
    GPtrArray *arguments;
    size_t column_count;
    GArray *starts;  /* sweep.c's */
    bool is_guessed; /* a row of the first release has a cell that can be read in two ways */
};

/* The first call reads the set's benchmarks, and the set keeps the result. It is never NULL. */
const struct sweep *sweep_of(struct run_set *set);
void sweep_free(struct sweep *sweep);

/* Says on stderr which arguments get no column, and whether any are guessed. */
void sweep_warn(const struct sweep *sweep);

/* By its column's name in any letter case, in which _ may stand for a space or a sign; or NULL. */
const struct sweep_argument *sweep_find(const struct sweep *sweep, const char *column);

/* Changes `sequence`, in a table of one process, to each row's place among those of all. */
void sweep_renumber(const struct sweep *sweep, const struct process *process,
                    const struct table *table);

/* A new list of a row's arguments: a name, its text, the next name, and so on. */
char **sweep_pairs(const struct table *table, const struct row *row);

/* The same from a cell: one of `arguments`, or with `is_escaped` one of SWEEP_EXACT_KEY. */
char **sweep_split(const char *cell_text, bool is_escaped);

/* NULL if the row lacks that argument. */
const char *sweep_text(char *const *pairs, const char *name);
struct value sweep_value(const struct sweep_argument *argument, char *const *pairs,
                         struct name_pool *names);
