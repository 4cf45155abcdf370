/* What the tests of timed functions share. */
#pragma once

#include "tests/support/support.h"

#include <stdlib.h>

#define HOST(name, ...) LIST(host_path("functions/" name), __VA_ARGS__)

/* Runs `command` with those patterns. The rest is more of its environment, or NULL. */
#define TIMED(patterns, command, ...) \
    RUN_OK(.argv = (command),         \
           .env = LIST(formatted("PERFSHIM_FUNCTIONS=%s", patterns), __VA_ARGS__))

static inline int64_t figure_of(const struct run *run, const char *function, const char *column)
{
    struct csv *functions = run_table(run, NULL, "functions");
    return csv_integer(functions, csv_find(functions, "function", function), column);
}

static inline void expect_calls(const struct run *run, const char *function, int64_t calls,
                                int64_t unfinished)
{
    cr_expect(figure_of(run, function, "calls") == calls &&
                  figure_of(run, function, "unfinished") == unfinished,
              "%s should have %ld calls, %ld unfinished:\n%s", function, calls, unfinished,
              run_table(run, NULL, "functions")->text);
}

/* The sum of the counts of the warnings that match a shell pattern. */
static inline int64_t warned(const struct run *run, const char *message)
{
    if (!process_has_table(process_folder(run->folder, NULL), "warnings")) {
        return 0;
    }
    return csv_sum(csv_matching(run_table(run, NULL, "warnings"), "message", message), "count");
}
