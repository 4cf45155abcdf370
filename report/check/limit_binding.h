/* Ties a limit to the column that it names in a run. */
#pragma once

#include "report/check/limit.h"
#include "report/runs/run_set.h"

struct limit_binding {
    const struct table_declaration *table;
    const struct column *column;
    char *missing; /* if either is NULL, or a filter is unknown: what the run lacks; a new string */
    bool is_text;
    const char *unit;
    long double bound;             /* of a limit with a number */
    long double tolerance_percent; /* from the baseline; the greater of the two is allowed */
    long double tolerance;
};

/* NULL, or a new message that says why the limit makes no sense for its column. */
char *limit_bind(struct limit_binding *binding, const struct limit *limit, struct run_set *run);
