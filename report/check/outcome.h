/* The result of one check: a limit, or a row of `benchmarks`. */
#pragma once

#include <glib.h>
#include <stdio.h>

enum result {
    RESULT_PASSED,
    RESULT_MEASURED, /* a benchmark with no verdict, which only JUnit lists */
    RESULT_SKIPPED,
    RESULT_FAILED,
    RESULT_UNPROVEN, /* it matched nothing, or rests on incomplete data; this does not pass */
};

/* Its texts hold users' names, so escape them for wherever they go. */
struct outcome {
    enum result result;
    char *group; /* the table */
    char *name;
    char *message;
    GPtrArray *details; /* of char *, a line each */
    /* Of a benchmark; otherwise 0 and NULL. */
    int64_t sequence;
    int64_t time_ns;
    GPtrArray *figures; /* of char *: "name=value" */
};

/* A list that frees its outcomes, and a new outcome at its end. */
GPtrArray *outcome_list_new(void);
struct outcome *outcome_add(GPtrArray *outcomes, const char *group, const char *name);

void outcome_set(struct outcome *outcome, enum result result, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

size_t outcome_count(const GPtrArray *outcomes, enum result result);

void outcome_print_all(const GPtrArray *outcomes, FILE *file);

/* JUnit XML that both Jenkins and GitLab accept. It is a callback for export_to_file. */
int outcome_write_junit(FILE *file, void *outcomes);
