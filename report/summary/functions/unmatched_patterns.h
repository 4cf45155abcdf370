/* The patterns of PERFSHIM_FUNCTIONS that matched nothing in any process. */
#pragma once

#include "report/core/table.h"

/* A sentence that names them, as a new string, from the merged table `function_patterns`. NULL if
 * there are none, or no table. */
char *unmatched_patterns_describe(const struct table *patterns);
