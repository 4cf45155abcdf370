#include "report/summary/build/build_view.h"

#include "report/cli/cells.h"
#include "report/cli/chart.h"

#include <math.h>

#define CHART_WIDTH 50
/* Of a run with no make or the like. A job that calls a compiler now and then is no build. */
#define MIN_SHARE_IN_TOOLS 0.25

static int by_weighted_time(const void *left, const void *right)
{
    return compare_numbers((*(struct step *const *)right)->weighted_ns,
                           (*(struct step *const *)left)->weighted_ns);
}

/* A folder may hold several runs, with gaps between them. */
static void read_processes(struct build_view *view, const struct run_set *set)
{
    long double covered_until = 0;
    for (size_t i = 0; i < set->count; i++) {
        const struct process *process = &set->processes[i];
        long double end = (long double)process->started_unix_ns + process->wall_ns;
        if (process->wall_ns > 0 && end > covered_until) {
            view->wall_ns += end - fmaxl(covered_until, process->started_unix_ns);
            covered_until = end;
        }
        view->cpus = process->cpus > 0 ? fmaxl(view->cpus, process->cpus) : view->cpus;
        if (process->memory_bytes > 0) {
            view->memory_bytes = fminl(view->memory_bytes, process->memory_bytes);
        }
    }
}

struct build_view build_view_of(const struct summary *summary)
{
    g_autoptr(GPtrArray) steps = steps_of_kept_processes(summary->set);
    struct build_view view = {
        .overlap = step_times_overlap(steps), .cpus = NAN, .memory_bytes = NAN};
    read_processes(&view, summary->set);
    view.wall_ns = fmaxl(view.wall_ns, view.overlap.busy_ns);
    bool has_runner = false;
    long double tools_ns = 0;
    for (size_t i = 0; i < steps->len; i++) {
        const struct step *step = steps->pdata[i];
        has_runner |= step->is_under_runner;
        tools_ns += step->kind != STEP_OTHER || step->is_probe ? MAX(step->weighted_ns, 0) : 0;
        view.cpu_ns += MAX(step->cpu_ns, 0);
        view.kind_counts[step->kind]++;
        view.misses += step->cache == STEP_CACHE_WAS_MISSED;
    }
    bool is_by_script = build_tool_of(summary->set->processes[0].program) == BUILD_TOOL_SHELL &&
                        steps->len - view.kind_counts[STEP_OTHER] > 1;
    bool is_mostly_tools = steps->len > 1 && tools_ns >= MIN_SHARE_IN_TOOLS * view.wall_ns;
    bool uses_cache = view.misses + view.kind_counts[STEP_CACHE_HIT] > 0;
    if (has_runner || is_by_script || is_mostly_tools || uses_cache) {
        g_ptr_array_sort(steps, by_weighted_time);
        view.steps = g_steal_pointer(&steps);
    }
    return view;
}

char *build_view_describe(const struct step *step)
{
    static const char *const verbs[STEP_KIND_COUNT] = {
        "Running", "Compiling", "Preprocessing", "Assembling", "Linking", "Archiving", "Fetching"};
    return g_strdup_printf("%s %s", verbs[step->kind], step->name);
}

/* Each step's CPU time is spread evenly over its life. */
char *build_view_cores(const struct build_view *view, double *highest)
{
    long double first = INFINITY;
    long double last = 0;
    for (size_t i = 0; i < view->steps->len; i++) {
        const struct step *step = view->steps->pdata[i];
        first = fminl(first, step->start_unix_ns);
        last = fmaxl(last, step->start_unix_ns + MAX(step->wall_ns, 1));
    }
    double cores[CHART_WIDTH] = {0};
    for (size_t i = 0; i < view->steps->len; i++) {
        const struct step *step = view->steps->pdata[i];
        long double from = CHART_WIDTH * (step->start_unix_ns - first) / (last - first);
        long double to = from + CHART_WIDTH * (long double)step->wall_ns / (last - first);
        for (size_t at = (size_t)from; step->cpu_ns > 0 && at < to && at < CHART_WIDTH; at++) {
            long double part = fminl(to, at + 1) - fmaxl(from, at);
            cores[at] += step->wall_ns > 0 ? (double)(part * step->cpu_ns / step->wall_ns) : 0;
        }
    }
    *highest = 0;
    for (size_t at = 0; at < CHART_WIDTH; at++) {
        cores[at] = fmin(cores[at], (double)view->cpus);
        *highest = fmax(*highest, cores[at]);
    }
    return chart_sparkline(cores, CHART_WIDTH);
}
