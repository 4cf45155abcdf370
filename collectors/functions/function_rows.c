#include "collectors/functions/function_rows.h"

#define MAX_ROWS 100000

// clang-format off
#define FUNCTION_KEYS \
    {"library", "", "The file that defines it.", KEY_NAME(struct function_row, library)}, \
    {"function", "", "Its name, demangled.", KEY_NAME(struct function_row, function)}

#define FUNCTION_FIGURES \
    {"calls", "", "Calls from other modules.", SUM_OF(struct function_row, calls)}, \
    {"self_ns", "ns", "Its time, less that of the timed calls inside it.", \
     SUM_OF(struct function_row, self_ns)}, \
    TIME_STATS(struct function_row, time, "The wall time of the calls that returned")

#define SLOW(rule, member) \
    rule(struct function_row, slowest[0].member), ARRAY(SLOWEST_CALLS_KEPT, struct slow_call)
// clang-format on

static const struct column columns[] = {
    FUNCTION_KEYS,
    FUNCTION_FIGURES,
    {"unfinished", "",
     "Calls with no time: they were left by an exception or a longjmp, or had not returned.",
     INTEGER_FORMULA("max(calls - time.count, 0)")},
    {"function_set", "", "The set that it was chosen with: mpi, blas or io.",
     LAST_NAME(struct function_row, set), .level = true},
    {"slow_from_ns", "ns", "", MAX_OF(struct function_row, slow_from_ns), .hidden = true},
};

static const struct column region_columns[] = {
    {"path", "", "The innermost region that was open, after those around it.",
     KEY_NAME(struct function_row, path)},
    FUNCTION_KEYS,
    FUNCTION_FIGURES,
    {"is_in_region", "", "", MAX_OF(struct function_row, is_in_region), .level = true,
     .hidden = true},
};

static const struct column slow_columns[] = {
    FUNCTION_KEYS,
    {"duration_ns", "ns", "How long the call took.", SLOW(LAST_OF, duration_ns)},
    {"start_ns", "ns", "When it began, from the start of the process.",
     SLOW(KEY_INTEGER, start_ns)},
    {"tid", "", "The thread that made it.", SLOW(KEY_INTEGER, tid)},
    {"stack", "", "Where it was made.", SLOW(LAST_NAME, stack)},
};

static const struct table_declaration tables[] = {
    {"functions", "A row for each function that PERFSHIM_FUNCTIONS names, and that was called.",
     COLUMNS(columns), .order = "-total_ns,-calls", .keep = "calls",
     .hints = "counters functions; rank 45; diff total_ns calls"},
    {"region_functions", "A row for each timed function in each region.", COLUMNS(region_columns),
     .order = "-total_ns,-calls", .keep = "calls * is_in_region",
     .hints = "counters functions; diff-if-asked total_ns calls"},
    {"slowest_calls",
     "A row for each of a timed function's three slowest calls, by thread and region.",
     COLUMNS(slow_columns), .order = "-duration_ns", .keep = "duration_ns", .per_process = true,
     .repeat = SLOWEST_CALLS_KEPT, .hints = "counters functions"},
};

struct row_store function_store = {
    "functions",          ROWS_OF(struct function_row, tables), .key_cells = 3, .overflow_keeps = 2,
    .max_rows = MAX_ROWS,
};
REGISTER(row_store, function_store);
