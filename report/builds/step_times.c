#include "report/builds/step_times.h"

#include <math.h>

struct progress {
    struct step *step;
    struct progress *outer;
    bool is_open;
    size_t open_inside;
    size_t lane;
    /* The clock's readings are subtracted when it starts to run, and added when it stops. */
    long double weighted_ns;
    long double alone_ns;
};

struct edge {
    int64_t unix_ns;
    bool is_start;
    struct progress *progress;
};

struct sweep {
    struct step_overlap overlap;
    size_t running;
    long double weighted_ns; /* what a step would have by now if it had run all along */
    long double rss_bytes;
    GArray *taken_lanes; /* of bool */
};

static bool is_running(const struct progress *progress)
{
    return progress && progress->is_open && progress->open_inside == 0;
}

/* Called with -1 before a change to the step, and with 1 after it. */
static void count(struct sweep *sweep, struct progress *progress, int sign)
{
    if (is_running(progress)) {
        sweep->running += (size_t)sign;
        progress->weighted_ns -= sign * sweep->weighted_ns;
        progress->alone_ns -= sign * sweep->overlap.alone_ns;
    }
}

static size_t take_lane(GArray *taken)
{
    const char *free_lane = taken->len > 0 ? memchr(taken->data, false, taken->len) : NULL;
    size_t lane = free_lane ? (size_t)(free_lane - taken->data) : taken->len;
    g_array_set_size(taken, MAX(taken->len, lane + 1));
    g_array_index(taken, bool, lane) = true;
    return lane;
}

static void pass_edge(struct sweep *sweep, const struct edge *edge)
{
    struct progress *progress = edge->progress;
    int sign = edge->is_start ? 1 : -1;
    count(sweep, progress, -1);
    count(sweep, progress->outer, -1);
    progress->is_open = edge->is_start;
    if (progress->outer) {
        progress->outer->open_inside += (size_t)sign;
    }
    count(sweep, progress, 1);
    count(sweep, progress->outer, 1);
    if (edge->is_start) {
        progress->lane = take_lane(sweep->taken_lanes);
    } else {
        g_array_index(sweep->taken_lanes, bool, progress->lane) = false;
    }
    sweep->rss_bytes += sign * (long double)MAX(progress->step->max_rss_bytes, 0);
    sweep->overlap.rss_at_once_bytes = fmaxl(sweep->overlap.rss_at_once_bytes, sweep->rss_bytes);
    sweep->overlap.most_at_once = MAX(sweep->overlap.most_at_once, sweep->running);
}

static int by_time(const void *left_item, const void *right_item)
{
    const struct edge *left = left_item;
    const struct edge *right = right_item;
    int order = compare_numbers(left->unix_ns, right->unix_ns);
    return order != 0 ? order : left->is_start - right->is_start;
}

static GArray *edges_of(const GPtrArray *steps, struct progress *progresses)
{
    GArray *edges = g_array_new(false, false, sizeof(struct edge));
    g_autoptr(GHashTable) by_step = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < steps->len; i++) {
        g_hash_table_insert(by_step, steps->pdata[i], &progresses[i]);
    }
    for (size_t i = 0; i < steps->len; i++) {
        struct step *step = steps->pdata[i];
        progresses[i] = (struct progress){step, .outer = g_hash_table_lookup(by_step, step->outer)};
        struct edge both[] = {{step->start_unix_ns, true, &progresses[i]},
                              {step->start_unix_ns + step->wall_ns, false, &progresses[i]}};
        g_array_append_vals(edges, both, step->wall_ns > 0 ? 2 : 0);
    }
    g_array_sort(edges, by_time);
    return edges;
}

static struct step_overlap sweep_over(const GPtrArray *steps, struct progress *progresses)
{
    g_autoptr(GArray) edges = edges_of(steps, progresses);
    g_autoptr(GArray) taken_lanes = g_array_new(false, true, sizeof(bool));
    struct sweep sweep = {.taken_lanes = taken_lanes};
    for (size_t i = 0; i < edges->len; i++) {
        const struct edge *edge = &g_array_index(edges, struct edge, i);
        if (sweep.running > 0) {
            long double passed_ns = edge->unix_ns - edge[-1].unix_ns;
            sweep.weighted_ns += passed_ns / sweep.running;
            sweep.overlap.busy_ns += passed_ns;
            sweep.overlap.alone_ns += sweep.running == 1 ? passed_ns : 0;
        }
        pass_edge(&sweep, edge);
    }
    return sweep.overlap;
}

void step_times_share(const GPtrArray *steps)
{
    g_autofree struct progress *progresses = g_new(struct progress, steps->len);
    sweep_over(steps, progresses);
    for (size_t i = 0; i < steps->len; i++) {
        struct step *step = progresses[i].step;
        bool is_timed = step->wall_ns >= 0;
        step->weighted_ns = is_timed ? llroundl(progresses[i].weighted_ns) : PROCESS_UNKNOWN;
        step->alone_ns = is_timed ? llroundl(progresses[i].alone_ns) : PROCESS_UNKNOWN;
        step->lane = progresses[i].lane;
    }
}

struct step_overlap step_times_overlap(const GPtrArray *steps)
{
    g_autofree struct progress *progresses = g_new(struct progress, steps->len);
    return sweep_over(steps, progresses);
}
