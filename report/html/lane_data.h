#pragma once

#include "report/runs/run_set.h"

#include <jansson.h>

/* The events of `trace` by thread and device queue, as page/lanes.js reads them. `gathered` has the
 * tables of all processes, with their column `process`. Of very many events it keeps the longest.
 * `left_out` counts those that the table already lacks. */
json_t *lane_data_of(const struct profile *gathered, json_int_t left_out);

/* The steps of a build, each as [start, duration, kind, name], with times from `first_unix_ns`. */
json_t *lane_data_of_steps(const struct run_set *set, int64_t first_unix_ns);
