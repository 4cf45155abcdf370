/* The rows of `functions`, `region_functions` and `slowest_calls`. */
#pragma once

#include "shim/record/distribution.h"
#include "shim/record/rows.h"

#define SLOWEST_CALLS_KEPT 3

struct slow_call {
    cell duration_ns;
    cell start_ns;
    cell tid;
    cell stack;
};

/* One function, in one region, on one thread. */
struct function_row {
    cell library;
    cell function;
    cell path;
    cell calls;
    cell self_ns;
    cell slow_from_ns; /* a longer call is one of the slowest */
    struct distribution time;
    cell set;
    cell is_in_region;
    struct slow_call slowest[SLOWEST_CALLS_KEPT];
};

extern INTERNAL struct row_store function_store;
