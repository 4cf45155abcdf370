/* Checks one limit: add the baseline's processes, then the run's, and finish. */
#pragma once

#include "report/check/limit.h"
#include "report/check/outcome.h"
#include "report/runs/run_set.h"

/* NULL, after a message, if the limit makes no sense for its column: a time for a size, say. A
 * table or column that the run lacks is no such error: that check fails in the end. */
struct limit_check *limit_check_new(const struct limit *limit, struct run_set *run);
void limit_check_free(void *check);

/* `profile` must have the limit's table, `warnings` and `heap`. It is NULL for a process that
 * cannot be read. */
void limit_check_add_baseline(struct limit_check *check, const struct process *process,
                              const struct profile *profile);
void limit_check_add(struct limit_check *check, const struct process *process,
                     const struct profile *profile);
void limit_check_add_missing_ranks(struct limit_check *check, int64_t count, bool in_baseline);

void limit_check_finish(struct limit_check *check, GPtrArray *outcomes);
