/* Matches the endings that profiled parents noted to the processes that did not note their own. */
#pragma once

#include "report/core/run_files.h"
#include "report/runs/run_set.h"

/* A new array of the struct recorded_ending in a run's folder. */
GArray *run_endings_read(const char *folder);

/* Sets `seen_ending` and `ended`. A process for which the match is in any doubt is left as `died`.
 * The processes must be in order of starting. */
void run_endings_match(struct run_set *set);

/* The kernel's greatest resident size for a pid covers its earlier images and its children too.
 * Returns `bytes` if no other process of the set can account for it, and otherwise 0. */
int64_t run_endings_own_rss(const struct run_set *set, const struct process *process,
                            int64_t bytes);
