/* The library functions that were timed. */
#include "report/cli/cells.h"
#include "report/cli/human.h"
#include "report/cli/table_view.h"
#include "report/stacks/call_sites.h"
#include "report/stacks/hot_spots.h"
#include "report/stacks/own_frame.h"
#include "report/summary/functions/unmatched_patterns.h"
#include "report/summary/mpi_calls.h"
#include "report/summary/summary.h"
#include "report/summary/workload.h"

#include <math.h>

/* Of a function's self time, for a finding. */
#define MIN_FINDING_NS 100e6
#define MIN_FINDING_SHARE 0.3
/* A line tells the user more than a function does. */
#define WEIGHT_OF_A_FUNCTION 0.5

/* The function with most self time in one process. */
struct state {
    const char *function;
    const struct name *slowest_stack;
    long double calls;
    long double self_ns;
    long double max_ns;
};

char *unmatched_patterns_describe(const struct table *patterns)
{
    g_autoptr(GString) names = g_string_new(NULL);
    size_t count = 0;
    EACH_ROW(patterns, row) {
        if (cells_number(patterns, row, "functions") == 0) {
            g_string_append(names, count++ > 0 ? ", " : "");
            g_string_append(names, cells_text(patterns, row, "pattern"));
        }
    }
    return count == 0 ? NULL
                      : g_strdup_printf("The pattern%s %s matched no function that is called "
                                        "across modules",
                                        human_plural(count), names->str);
}

/* NULL if another thread called it too: threads' times overlap, and an idle worker's cost nothing.
 */
static const struct row *slowest_on_main_thread(const struct table *slowest,
                                                const struct name *function, int64_t pid)
{
    const struct row *found = NULL;
    EACH_ROW(slowest, row) {
        if (cells_name(slowest, row, "function") != function) {
            continue;
        }
        if (cells_number(slowest, row, "tid") != pid) {
            return NULL;
        }
        if (!found || cells_number(slowest, row, "duration_ns") >
                          cells_number(slowest, found, "duration_ns")) {
            found = row;
        }
    }
    return found;
}

static void visit(struct summary *summary, void *data, const struct process *process,
                  const struct profile *profile)
{
    struct state *state = data;
    const struct table *table = profile_table(profile, "functions");
    const struct table *slowest = profile_table(profile, "slowest_calls");
    EACH_ROW(table, row) {
        const char *function = cells_text(table, row, "function");
        long double self_ns = cells_number(table, row, "self_ns");
        if (!(self_ns > fmaxl(state->self_ns, MIN_FINDING_NS)) || mpi_call_of_symbol(function) ||
            !workload_includes(summary->set, process)) {
            continue;
        }
        const struct row *call =
            slowest_on_main_thread(slowest, cells_name(table, row, "function"), process->pid);
        if (call) {
            *state = (struct state){function, cells_name(slowest, call, "stack"),
                                    cells_number(table, row, "calls"), self_ns,
                                    cells_number(table, row, "max_ns")};
        }
    }
}

static void find_unmatched(struct summary *summary)
{
    g_autofree char *unmatched =
        unmatched_patterns_describe(summary_table(summary, "function_patterns"));
    if (unmatched) {
        struct finding *finding =
            finding_add(summary, FINDING_PROBLEM, "pattern_unmatched", "%s", unmatched);
        finding->advice =
            "Check the spelling and the case against nm -D -u PROGRAM. A function that is linked "
            "statically, inlined, a macro, or called only inside its own library cannot be timed.";
    }
}

static void find_slow_function(struct summary *summary, const struct state *state)
{
    long double wall_ns = fmaxl(summary_wall_ns(summary), state->self_ns);
    if (!state->function || state->self_ns < MIN_FINDING_SHARE * wall_ns) {
        return;
    }
    struct frame_cache cache = frame_cache_new(&summary->set->names);
    const struct name *line =
        state->slowest_stack ? own_frame_line(&cache, state->slowest_stack) : NULL;
    frame_cache_clear(&cache);
    g_autofree char *headline = g_strdup_printf(
        "%s took %s in %s call%s, %s of the run", state->function, TIME(state->self_ns),
        COUNT(state->calls), human_plural(state->calls), SHARE(state->self_ns, wall_ns));
    for (size_t i = 0; line && i < summary->findings->len; i++) {
        struct finding *other = summary->findings->pdata[i];
        if (other->line == line && g_str_equal(other->kind, "time_spent")) {
            finding_evidence(other, "%s", headline);
            return;
        }
    }
    struct finding *finding = finding_add(summary, FINDING_NOTE, "slow_function", "%s", headline);
    finding_evidence(finding, "The slowest call took %s%s%s", TIME(state->max_ns),
                     line ? ", from " : "", line ? line->text : "");
    finding->line = line;
    finding->advice = "Call it less often or on less data, or keep its result.";
    finding->weight = WEIGHT_OF_A_FUNCTION * finding_time_weight(state->self_ns, wall_ns);
}

static void find(struct summary *summary, void *state)
{
    find_unmatched(summary);
    find_slow_function(summary, state);
}

/* One call for each function and line. MPI's start-up and shutdown have their own columns. */
static void print_slowest(struct summary *summary, struct screen *screen)
{
    const struct table *table = summary_table(summary, "slowest_calls");
    struct frame_cache cache = frame_cache_new(&summary->set->names);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct grid *grid = grid_new("slowest,at,<process,<function,<called from");
    EACH_ROW(table, row) {
        if (g_hash_table_size(seen) == summary->limit) {
            break;
        }
        const char *function = cells_text(table, row, "function");
        const char *call = mpi_call_of_symbol(function);
        const struct name *stack = cells_name(table, row, "stack");
        g_autofree char *site = stack ? hot_spots_own_line(&cache, stack) : g_strdup("");
        if ((!call || mpi_call_phase(call) == MPI_PHASE_WORK) &&
            g_hash_table_add(seen, g_strjoin(CALLED_BY, function, site, NULL))) {
            grid_cell(grid, STYLE_STRONG, "%s", TIME(cells_number(table, row, "duration_ns")));
            grid_text(grid, TIME(cells_number(table, row, "start_ns")));
            grid_text(grid, summary->set->count > 1 ? cells_text(table, row, "process") : "");
            grid_text(grid, function);
            grid_cell_abridged_by(grid, call_sites_abridged, site);
        }
    }
    grid_print(grid, screen);
    frame_cache_clear(&cache);
}

static void print(struct summary *summary, void *state, struct screen *screen)
{
    (void)state;
    const struct table *functions = summary_table(summary, "functions");
    const struct table *in_regions = summary_table(summary, "region_functions");
    if (!functions) {
        if (cells_sum(summary_table(summary, "function_patterns"), "functions") > 0) {
            screen_heading(screen, "Functions");
            screen_line(screen, STYLE_FAINT, "the patterns matched, but no call was counted");
        }
        return;
    }
    screen_heading(screen, "Functions");
    screen_line(screen, STYLE_FAINT, "wall time, summed over threads%s",
                summary->set->count > 1 ? " and processes" : "");
    g_autofree char *columns = g_strconcat(
        "calls,", cells_sum(functions, "unfinished") > 0 ? "unfinished," : "",
        "total_ns=total,self_ns=self,mean_ns=mean,p99_ns=p99,max_ns=max,function,library", NULL);
    table_view_print(screen, functions, columns, 2 * summary->limit);
    if (in_regions) {
        table_view_print(screen, in_regions,
                         "calls,total_ns=total,self_ns=self,mean_ns=mean,path=in region,function",
                         2 * summary->limit);
    }
    print_slowest(summary, screen);
}

static struct summary_section functions = {
    .order = 45,
    .state_bytes = sizeof(struct state),
    .keeps = (const char *const[]){"slowest_calls", NULL},
    .reads = (const char *const[]){"functions", "region_functions", "function_patterns", NULL},
    .visit = visit,
    .find = find,
    .print = print,
};
REGISTER(summary_section, functions);
