/* How a collector describes a table. Merging, every writer and the column reference work from these
 * declarations, which travel inside the recording.
 *
 * The collector keeps its rows as a struct of cells, keys first, and each column names a member:
 *
 *     struct kernel_row { cell kernel; struct distribution time; };
 *
 *     static const struct column columns[] = {
 *         {"kernel", "", "The kernel's name.", KEY_NAME(struct kernel_row, kernel)},
 *         {"launches", "", "Times launched.", INTEGER_FORMULA("time.count")},
 *         TIME_STATS(struct kernel_row, time, "Device time"),
 *     };
 *
 * Rows with equal keys are merged, across threads and then across processes. Several tables can
 * read the same stored rows, each with keys of its own: one with fewer keys is a subtotal. Several
 * stores can fill one table, if each declares the same columns in the same order.
 *
 * A table's hints tell the reports what its columns are. They are one text, with ";" between hints
 * and spaces between words:
 *
 *     .hints = "counters cpu; measure cpu_ns; diff cpu_ns; limit sum(cpu_ns) 50ms"
 *
 * measure COLUMN [WORD [PPROF_TYPE [TITLE]]]
 *                        A measure by `stack` or `tree`, for flame graphs, pprof and folded stacks.
 *                        The first is the default, and the summary ranks by it. WORD is for
 *                        --measure; it and the type default to COLUMN without its unit.
 * lines COLUMN [FROM]    Its column FROM, by default of the same name, adds to that of `lines`.
 * made-from COLUMN TABLE FROM   The reverse, on a table that the command derives.
 * diff COLUMN...         What `diff` compares. The default is a descending first term of `order`.
 * diff-if-asked COLUMN...   The same, but only with --table.
 * diff-snapshots COLUMN...  What it compares instead between two times of one process.
 * diff-first COLUMN...   Rows in which one of these grew are the first lines of `diff`.
 * diff-keys COLUMN...    The keys that match rows across runs, if not all of them do.
 * diff-callers           Its stacks are sampled time, which scatters over leaves. `diff` also
 *                        compares the sums under their callers.
 * diff-waits             Its rows are waits, with a `kind`. `diff` allows for the scheduler.
 * check-merged           Its figures are quotients, so `check` merges the processes first.
 * breaks-down TABLE      Its rows add up to that table's one row; at_X adds up to X.
 * limit FIGURE [FLOOR]   A default limit of `check --baseline`. FIGURE is COLUMN or sum(COLUMN).
 *                        A change within FLOOR passes, whatever its percentage.
 * headline FIGURE TITLE  A tile at the top of the HTML page: the greatest value, or the sum.
 * rank NUMBER            Places the hints after it among those of other tables, lowest first.
 * words COLUMN WORD...   All that a column of text can hold.
 * counters NAME,NAME     It gets rows only if one of these counters is on.
 * one-row                Each process with such a counter on has exactly one row.
 * varies GLOB...         Columns that differ from run to run, as all those in ns do.
 * row-unit GLOB...       Columns in the unit that each row names. They vary too.
 * at-exit GLOB...        Columns that are complete only if the library saw the process end.
 * heap-level GLOB...     Columns that share the error heap.peak_error_bytes.
 *
 * A table with `samples` and `error_percent` holds estimates, which `diff` and `check` judge by
 * that standard error, or by a column's own, such as live_error_bytes for live_bytes:
 *
 * estimates GLOB...      Columns that are such estimates, in a table with only their own errors.
 * bounded-if-sampled GLOB...  Columns that are exact in a row whose `samples` is empty. In any
 *                        other they are estimates, and their own errors are bounds.
 * exact GLOB...          Columns that `check` takes as exact all the same.
 * level GLOB...          Columns that can fall, as live bytes do; the others are running sums.
 *
 * `measure` (up to 8 times), `lines`, `made-from`, `limit`, `headline`, `rank` and `words` may be
 * repeated. */
#pragma once

#include "report/core/format.h"

#include <stdbool.h>
#include <stddef.h>

#define TABLE_MAX_COLUMNS 128
#define TABLE_MAX_REPEAT (1U << 20)

/* The numbers of roles and types are part of the recording format. */
enum column_role {
    COLUMN_KEY = 1,
    COLUMN_SUM = 2, /* distributions are merged by this rule too */
    COLUMN_MIN = 3, /* of names, the first in byte order */
    COLUMN_MAX = 4,
    COLUMN_LAST = 5, /* the known value of the row that was created last */
    COLUMN_FORMULA = 6,
};

enum column_type {
    COLUMN_INTEGER = 1,
    COLUMN_REAL = 2,
    COLUMN_NAME = 3, /* a text, a path or a stack */
    COLUMN_DISTRIBUTION = 4,
    /* For repeating tables. With i as the repetition: */
    COLUMN_INDEX = 5,        /* i, modulo `count` if that is set */
    COLUMN_OCTAVE_COUNT = 6, /* a distribution's values of bit length i: 0, 1, 2-3, 4-7... */
    COLUMN_EXACT_COUNT = 7,  /* a distribution's values that equal i, as far as it keeps them */
    /* How the process ended, which only the reader can tell: the process may have died. */
    COLUMN_ENDING = 8,
    /* The cell is a Unix time. The value is the time from then until now, if the process runs, and
     * otherwise until the recording's `as_of_unix_ns`. */
    COLUMN_ELAPSED = 9,
};

struct column {
    const char *name;
    const char *unit; /* "ns", "bytes", "percent"..., or "" for a count or a text */
    const char *description;
    const char *formula; /* the language is in formula.h */
    enum column_role role;
    enum column_type type;
    bool hidden;       /* for keys, formulas and order only; no writer shows it */
    bool optional;     /* a sum that starts unknown, as minima, maxima and last values always do */
    bool level;        /* a present state, such as live bytes, which a reset must leave alone */
    bool greatest;     /* a formula, such as a peak: merged processes give the greatest of theirs */
    bool has_row_unit; /* not for collectors: a run's declarations get it from the hint row-unit */
    uint32_t offset;
    /* An array of `count` cells, `stride` bytes apart. A repeating table takes one in each
     * repetition; any other table folds them all by the column's role. */
    uint32_t count;
    uint32_t stride;
};

struct table_declaration {
    const char *name;
    const char *description; /* "A row for each ..." */
    const struct column *columns;
    size_t column_count;
    const char *order; /* columns to sort by, "-" for descending: "compile_id,-total_ns" */
    /* A key column of paths. Rows then come in tree order, with `order` among siblings, and
     * formulas can refer to children. A row's parent has the same other keys. */
    const char *tree;
    const char *keep; /* a formula; rows where it is 0 or unknown are left out */
    /* Each stored row gives up to this many rows, from its arrays or its distribution. A
     * repetition whose cells are all 0 or unknown gives none. */
    uint32_t repeat;
    /* The keys mean something only within one process, as a serial number, a thread id or a time
     * from its start does, so rows of different processes are never folded together. */
    bool per_process;
    bool on_request; /* it is read only when asked for by name, and so is in no CSV file unasked */
    const char *hints; /* see the top of this file; NULL if it has none */
};

#define COLUMNS(array) .columns = (array), .column_count = COUNT_OF(array)

#define STORED(rule, kind, row, member) \
    .role = (rule), .type = (kind), .offset = offsetof(row, member)
#define KEY_NAME(row, member) STORED(COLUMN_KEY, COLUMN_NAME, row, member)
#define KEY_INTEGER(row, member) STORED(COLUMN_KEY, COLUMN_INTEGER, row, member)
#define KEY_INDEX .role = COLUMN_KEY, .type = COLUMN_INDEX
#define SUM_OF(row, member) STORED(COLUMN_SUM, COLUMN_INTEGER, row, member)
#define REAL_SUM_OF(row, member) STORED(COLUMN_SUM, COLUMN_REAL, row, member)
#define MIN_OF(row, member) STORED(COLUMN_MIN, COLUMN_INTEGER, row, member)
#define MAX_OF(row, member) STORED(COLUMN_MAX, COLUMN_INTEGER, row, member)
#define LAST_OF(row, member) STORED(COLUMN_LAST, COLUMN_INTEGER, row, member)
#define LAST_NAME(row, member) STORED(COLUMN_LAST, COLUMN_NAME, row, member)
#define ELAPSED_SINCE(row, member) \
    STORED(COLUMN_SUM, COLUMN_ELAPSED, row, member), .optional = true, .level = true
#define OCTAVE_COUNT_OF(row, member) STORED(COLUMN_SUM, COLUMN_OCTAVE_COUNT, row, member)
#define EXACT_COUNT_OF(row, member) STORED(COLUMN_SUM, COLUMN_EXACT_COUNT, row, member)
#define DISTRIBUTION_OF(row, member) \
    STORED(COLUMN_SUM, COLUMN_DISTRIBUTION, row, member), .hidden = true
#define ARRAY(length, element) .count = (length), .stride = sizeof(element)
#define INTEGER_FORMULA(text) .role = COLUMN_FORMULA, .type = COLUMN_INTEGER, .formula = (text)
#define REAL_FORMULA(text) .role = COLUMN_FORMULA, .type = COLUMN_REAL, .formula = (text)

/* A distribution of nanoseconds, as a hidden column named after its member, and the eight columns
 * that every timed table shows. */
// clang-format off
#define TIME_STATS(row, member, what) \
    {#member, "ns", what ".", DISTRIBUTION_OF(row, member)}, \
    {"total_ns", "ns", what ", summed.", INTEGER_FORMULA(#member ".sum")}, \
    {"mean_ns", "ns", "Its mean.", INTEGER_FORMULA(#member ".mean")}, \
    TIME_SPREAD(member)

/* The last six of those, for a table that defines its total and its mean in its own way. */
#define TIME_SPREAD(member) \
    {"stdev_ns", "ns", "Its standard deviation.", INTEGER_FORMULA(#member ".stdev")}, \
    {"min_ns", "ns", "The shortest.", INTEGER_FORMULA(#member ".min")}, \
    {"p50_ns", "ns", "The median.", INTEGER_FORMULA(#member ".p50")}, \
    {"p90_ns", "ns", "The 90th percentile.", INTEGER_FORMULA(#member ".p90")}, \
    {"p99_ns", "ns", "The 99th percentile.", INTEGER_FORMULA(#member ".p99")}, \
    {"max_ns", "ns", "The longest.", INTEGER_FORMULA(#member ".max")}
// clang-format on

/* The size of a declaration's RECORD_TABLE payload, and the payload itself. */
size_t declaration_encoded_bytes(const struct table_declaration *declaration);
void declaration_encode(const struct table_declaration *declaration, size_t row_bytes,
                        void *payload);

/* The reverse, into `arena`, with "" for each absent string but the hints. NULL if the payload is
 * damaged; otherwise every column lies within `*row_bytes`, and the names of the table and its
 * columns are made of lower-case letters, digits and underscores. */
struct arena;
const struct table_declaration *declaration_decode(const void *payload, size_t bytes,
                                                   struct arena *arena, size_t *row_bytes);

/* The position of the column whose name is the `length` bytes at `name`, or -1. */
int declaration_find_column(const struct table_declaration *declaration, const char *name,
                            size_t length);

/* True for the types that have no cell of their own in a stored row, and for formulas. */
bool column_is_computed(const struct column *column);

bool column_reads_distribution(const struct column *column);
