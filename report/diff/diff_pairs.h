/* The first half of diff_rows: it pairs the rows of two runs, and gives each pair the name by which
 * it is matched, its amounts and their errors. diff_rows.c judges them. */
#pragma once

#include "report/diff/diff_rows.h"

enum side {
    BEFORE,
    AFTER,
};

/* A stack's estimate of some amount in one run. All zeros where the run has no such stack. */
struct sampled_amount {
    long double value;
    long double variance;
    long double allocated; /* from sampling_total */
};

enum sample_overlap {
    SAMPLES_INDEPENDENT, /* two runs */
    SAMPLES_RUNNING_SUM, /* one process at two times: the later sum includes the earlier samples */
    SAMPLES_LEVEL,       /* likewise, for what is held: blocks that outlast both are in both */
};

/* The rows of both runs that have exactly the same keys. */
struct pair {
    char *group; /* the keys as they are matched */
    char *name;
    const struct name *stack;
    const struct name *compared; /* the part of `stack` that is matched */
    const char *unit;
    const char *subject;
    bool is_present[2];
    bool is_unknown;
    struct sampled_amount amounts[2];
    long double variance; /* of timings */
    long double bound;    /* an error that is not random */
    bool is_echo;
    /* While sums under callers are compared: the caller, and the same as it is matched. */
    const struct name *caller;
    const struct name *matched;
};

struct comparison {
    const struct diff_question *question;
    const struct column *column;
    bool is_sampled;
    bool varies; /* from run to run, as times do */
    bool sums_callers;
    bool is_of_waits;
    bool ignores_leads;          /* pool threads' stacks are matched by their own frames alone */
    bool ignores_packages;       /* Python's files are matched as the first release named them */
    struct line_matching *lines; /* for the table `lines`; otherwise NULL */
    enum sample_overlap overlap;
    char **keys;
    GHashTable *pairs;
    GHashTable *groups;
};

/* Sets `ignores_leads`, `ignores_packages` and `pairs`, which the caller frees. `lines` and `keys`
 * are set only meanwhile. `table` is one of the question's two. */
void diff_pairs_collect(struct comparison *comparison, const struct table *table);

/* `stack` with each frame named as it is matched. */
const struct name *diff_pairs_matched_path(const struct comparison *comparison,
                                           const struct name *stack);
