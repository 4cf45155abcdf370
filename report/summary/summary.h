/* The summary of a run: findings first, then sections. Each section is one file with one
 * registration, and may add findings, print, or both:
 *
 *     static struct summary_section gpu = {.order = 40, .find = find, .print = print};
 *     REGISTER(summary_section, gpu);
 */
#pragma once

#include "report/cli/screen.h"
#include "report/core/base/registry.h"
#include "report/runs/totals.h"

/* Problems come first, in the order of their sections. The rest are listed by weight. */
enum finding_level {
    FINDING_PROBLEM, /* something went wrong: a death, a missing rank, lost data */
    FINDING_ADVICE,  /* something is probably worth changing */
    FINDING_NOTE,    /* a fact that explains the run */
};

/* The texts are valid UTF-8 but hold users' names, so escape them for wherever they go. */
struct finding {
    const char *kind; /* a fixed word for programs: "heap_growth" */
    enum finding_level level;
    char *headline;      /* one sentence with its figures and no full stop */
    GPtrArray *evidence; /* of char *, a line each */
    /* The user's line to change, as a frame's `with_line`, and its text. Either may be NULL. */
    const struct name *line;
    const char *source;
    const char *advice; /* what to try, in fixed sentences; may be NULL */
    bool is_cause;      /* it tells why its line is costly, so it goes before others on that line */
    /* How much of the run it explains, from 0 to about 1. */
    double weight;
};

struct summary {
    struct run_set *set;
    /* Every table that folds across processes, and the `per_process` ones that a section keeps. */
    struct totals totals;
    GPtrArray *findings; /* of struct finding * */
    size_t limit;        /* how many rows a list should show */
    size_t depth;        /* how many levels a tree should show */
    struct arena arena;  /* for sections, and released with the summary */
    GArray *sections;
    bool is_build; /* its steps tell the story; known from order 7 on */
    bool may_skim;
    size_t skimmed_count;
};

/* Every member but `order` is optional. Each summary gives a section `state_bytes` of zeros. */
struct summary_section {
    /* 6 lines, 7 open waits, 8 time, 10 processes, 20 ranks, 21 MPI, 30 heap, 40 regions, 45
     * functions, 50 GPU, 60 compiles, 70 counters, 80 latency, 85 unclaimed tables, 90 warnings. */
    int order;
    size_t state_bytes;
    const char *const *keeps; /* `per_process` tables to gather in the totals; ends with NULL */
    const char *const *reads; /* others that it needs or shows */
    /* Each process in turn; copy what is needed from its tables. Its names stay valid. */
    void (*visit)(struct summary *summary, void *state, const struct process *process,
                  const struct profile *profile);
    void (*find)(struct summary *summary, void *state);
    void (*print)(struct summary *summary, void *state, struct screen *screen);
    void (*release)(void *state);
};

/* Reads the set and works out the findings. NULL, after a message, if memory runs out. */
struct summary *summary_read(struct run_set *set, enum naming naming);
void summary_print(struct summary *summary, struct screen *screen);
void summary_free(struct summary *summary);

/* --depth and --all-frames. */
extern const GOptionEntry summary_flags[];

/* Reads, prints and frees. Stacks have lines, and lists `limit` rows, or the default for 0. Unlike
 * summary_read, it skims a large build. */
bool summary_show(struct run_set *set, int limit, struct screen *screen);

/* If so, a visit gets only the tables that large_build_skim_reads accepts, and the process has no
 * row in the gathered table `process`. */
bool summary_skims(const struct summary *summary, const struct process *process);

/* A merged table, or NULL if no process has rows in it. */
struct table *summary_table(const struct summary *summary, const char *name);

/* The wall time of the longest process, or NaN. */
long double summary_wall_ns(const struct summary *summary);

/* True for a table with hints that no section keeps or reads. The summary shows its top rows. */
bool summary_is_unclaimed(const struct summary *summary, const struct table_declaration *table);

/* The summary owns the finding. */
struct finding *finding_add(struct summary *summary, enum finding_level level, const char *kind,
                            const char *format, ...) G_GNUC_PRINTF(4, 5);
void finding_evidence(struct finding *finding, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The same for one of many cases: it does nothing after three lines. */
void finding_example(struct finding *finding, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The weight of `part` of the run's time, or of its peak memory. A large share of little counts for
 * little. An unknown whole is taken to be the part. */
double finding_time_weight(long double part_ns, long double whole_ns);
double finding_memory_weight(long double part_bytes, long double whole_bytes);

/* There is little that a user can do about what an import costs. */
#define WEIGHT_OF_IMPORTS 0.2

/* Gives each finding the text of its line, and puts them in the order in which they are shown. */
void findings_finish(struct summary *summary);

/* "problem", "advice" or "note". */
const char *finding_level_name(enum finding_level level);
