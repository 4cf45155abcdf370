/* The benchmarks that page/sweep.js plots. */
#pragma once

#include "report/core/table.h"

#include <jansson.h>

/* `table` is `benchmarks`, merged over processes; it may be NULL. */
json_t *sweep_data_of(const struct table *table);
