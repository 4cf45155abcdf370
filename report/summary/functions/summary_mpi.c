/* Each rank's time inside MPI and outside it, and the ranks that the others waited for. */
#include "report/cli/grid.h"
#include "report/cli/human.h"
#include "report/summary/functions/mpi_rank.h"
#include "report/summary/mpi_calls.h"
#include "report/summary/rank_spread.h"
#include "report/summary/summary.h"

#include <math.h>

/* A straggler has this many times the others' time outside MPI. */
#define MIN_RATIO 1.3
/* What even shares would save: in all, and of its span for a finding and for the first place. */
#define MIN_SAVING_NS 25e6
#define MIN_SAVING_SHARE 0.1
#define MIN_LEADING_SHARE 0.2
/* A master works for less than this share of the slowest rank's time, and collects results. */
#define MAX_MASTER_SHARE 0.1
#define COLLECTING "^MPI_(Recv|Mrecv|Probe|Mprobe|Wait|Test|Iprobe|Improbe|Gather|Reduce$)"

struct state {
    struct frame_cache cache;
    GPtrArray *ranks; /* of struct mpi_rank * */
    GPtrArray *jobs;  /* each with its slowest rank first */
};

/* The mean of the ranks that waited. */
struct waiters {
    size_t count;
    double outside_ns;
    double work_ns;
    GHashTable *calls;
    GHashTable *lines;
};

static void visit(struct summary *summary, void *data, const struct process *process,
                  const struct profile *profile)
{
    struct state *state = data;
    if (!state->ranks) {
        state->cache = frame_cache_new(&summary->set->names);
        state->ranks = g_ptr_array_new_with_free_func(mpi_rank_free);
    }
    struct mpi_rank *rank = mpi_rank_read(&state->cache, process, profile);
    if (rank) {
        g_ptr_array_add(state->ranks, rank);
    }
}

static int by_time_outside(const void *left_item, const void *right_item)
{
    const struct mpi_rank *left = *(const struct mpi_rank *const *)left_item;
    const struct mpi_rank *right = *(const struct mpi_rank *const *)right_item;
    int order = compare_numbers(right->outside_ns, left->outside_ns);
    return order ? order : compare_numbers(left->process->rank, right->process->rank);
}

/* One that polls sleeps between its calls, which is outside MPI but no work. */
static bool is_master(const struct mpi_rank *rank, const struct mpi_rank *slowest)
{
    const char *call = times_greatest(rank->calls, NULL);
    bool sleeps = rank->polls && rank->wait_ns > 0;
    return rank->process->rank == 0 &&
           (sleeps ? rank->cpu_ns : rank->outside_ns) < MAX_MASTER_SHARE * slowest->outside_ns &&
           (rank->polls || (call && g_regex_match_simple(COLLECTING, call, G_REGEX_RAW, 0)));
}

static void add_share(GHashTable *means, GHashTable *times, size_t count)
{
    g_autoptr(GList) keys = g_hash_table_get_keys(times);
    for (const GList *key = keys; key; key = key->next) {
        times_add(means, key->data, times_of(times, key->data) / (double)count);
    }
}

static struct waiters waiters_from(const GPtrArray *ranks, size_t first)
{
    struct waiters waiters = {ranks->len - first, .calls = times_new(), .lines = times_new()};
    for (size_t i = first; i < ranks->len; i++) {
        const struct mpi_rank *rank = ranks->pdata[i];
        waiters.outside_ns += rank->outside_ns / (double)waiters.count;
        waiters.work_ns += (rank->cpu_ns + rank->wait_ns) / (double)waiters.count;
        add_share(waiters.calls, rank->calls, waiters.count);
        add_share(waiters.lines, rank->lines, waiters.count);
    }
    return waiters;
}

static char *list_first(const GPtrArray *ranks, size_t count)
{
    g_autoptr(GArray) values = g_array_new(false, false, sizeof(struct rank_value));
    for (size_t i = 0; i < count; i++) {
        const struct mpi_rank *rank = ranks->pdata[i];
        g_array_append_vals(values, &(struct rank_value){rank->process->rank, 0}, 1);
    }
    rank_spread_combine(values, true);
    return rank_spread_list_above(values, 0, &count);
}

static void add_line_evidence(struct finding *finding, const char *what, const struct name *line,
                              const struct mpi_rank *slowest, const struct waiters *waiters)
{
    finding_evidence(finding, "%s is %s: about %s, against %s on the others", what, line->text,
                     TIME(times_of(slowest->lines, line)), TIME(times_of(waiters->lines, line)));
}

/* The line to change is where the ranks differ, which need not be the hottest. */
static void add_cause(struct finding *finding, const struct mpi_rank *slowest,
                      const struct waiters *waiters)
{
    double work_ns = slowest->cpu_ns + slowest->wait_ns;
    if (work_ns > 0 && work_ns < MIN_RATIO * waiters->work_ns &&
        slowest->run_queue_ns >= (slowest->outside_ns - waiters->outside_ns) / 2) {
        finding_evidence(finding, "It did little more work than they, but lacked a CPU for %s",
                         TIME(slowest->run_queue_ns));
        finding->level = FINDING_NOTE;
        finding->advice = "Give each rank a core of its own, on a machine with no other load.";
        return;
    }
    finding->advice = "Share that work more evenly among the ranks, or make it faster. The time "
                      "in MPI is only waiting.";
    const struct name *hottest = times_greatest(slowest->lines, NULL);
    finding->line = times_greatest(slowest->lines, waiters->lines);
    finding->is_cause = true;
    if (hottest) {
        add_line_evidence(finding, "Its hottest line", hottest, slowest, waiters);
    }
    if (finding->line && finding->line != hottest) {
        add_line_evidence(finding, "The line that differs most", finding->line, slowest, waiters);
    }
}

/* Findings on time and on skew describe what a straggler causes. */
static void put_before_symptoms(struct finding *finding, const GPtrArray *findings)
{
    for (size_t i = 0; i < findings->len; i++) {
        const struct finding *other = findings->pdata[i];
        if (g_str_equal(other->kind, "time_spent") || g_str_equal(other->kind, "rank_skew")) {
            finding->weight = fmax(finding->weight, nextafter(other->weight, INFINITY));
        }
    }
}

static struct finding *add_finding(struct summary *summary, const GPtrArray *ranks,
                                   const struct waiters *waiters, const char *call)
{
    const struct mpi_rank *slowest = ranks->pdata[0];
    size_t count = ranks->len - waiters->count;
    g_autofree char *stragglers = list_first(ranks, count);
    g_autofree char *others = waiters->count == 1
                                  ? g_strdup("another rank")
                                  : g_strdup_printf("%s others", COUNT(waiters->count));
    struct finding *finding = finding_add(
        summary, FINDING_ADVICE, "mpi_straggler", "Rank%s %s of %s kept %s waiting in %s, for %s%s",
        human_plural(count), stragglers, slowest->process->program, others, call,
        TIME(times_of(waiters->calls, call)), waiters->count > 1 ? " on average" : "");
    finding_evidence(finding,
                     "Rank %" G_GINT64_FORMAT " spent %s outside MPI, against %s on the others",
                     slowest->process->rank, TIME(slowest->outside_ns), TIME(waiters->outside_ns));
    add_cause(finding, slowest, waiters);
    return finding;
}

/* `ranks` are those that can be compared, the slowest first. */
static void find_stragglers(struct summary *summary, const GPtrArray *ranks)
{
    const struct mpi_rank *slowest = ranks->pdata[0];
    double mean_ns = 0;
    for (size_t i = 0; i < ranks->len; i++) {
        mean_ns += ((const struct mpi_rank *)ranks->pdata[i])->outside_ns / ranks->len;
    }
    double saving_ns = slowest->outside_ns - mean_ns;
    double span_ns = slowest->outside_ns + slowest->inside_ns;
    if (saving_ns < fmax(MIN_SAVING_NS, MIN_SAVING_SHARE * span_ns)) {
        return;
    }
    size_t count = 1;
    while (count + 1 < ranks->len &&
           ((const struct mpi_rank *)ranks->pdata[count])->outside_ns >= mean_ns + saving_ns / 2) {
        count++;
    }
    struct waiters waiters = waiters_from(ranks, count);
    double excess_ns = slowest->outside_ns - waiters.outside_ns;
    const char *call = times_greatest(waiters.calls, slowest->calls);
    /* Ranks that ended early, or were killed early, waited for nobody. */
    bool have_waited = call && times_of(waiters.calls, call) - times_of(slowest->calls, call) >=
                                   MIN_SAVING_SHARE * excess_ns;
    if (have_waited && slowest->outside_ns >= MIN_RATIO * waiters.outside_ns) {
        struct finding *finding = add_finding(summary, ranks, &waiters, call);
        finding->weight = finding_time_weight(excess_ns, span_ns);
        if (saving_ns >= MIN_LEADING_SHARE * span_ns) {
            put_before_symptoms(finding, summary->findings);
        }
    }
    g_hash_table_unref(waiters.calls);
    g_hash_table_unref(waiters.lines);
}

static void find(struct summary *summary, void *data)
{
    struct state *state = data;
    if (!state->ranks || state->ranks->len == 0) {
        return;
    }
    state->jobs = mpi_rank_jobs(state->ranks);
    for (size_t i = 0; i < state->jobs->len; i++) {
        GPtrArray *job = state->jobs->pdata[i];
        g_ptr_array_sort(job, by_time_outside);
        g_autoptr(GPtrArray) compared = g_ptr_array_new();
        for (size_t nth = 0; nth < job->len; nth++) {
            struct mpi_rank *rank = job->pdata[nth];
            if (!rank->is_unknown && !is_master(rank, job->pdata[0])) {
                g_ptr_array_add(compared, rank);
            }
        }
        if (compared->len > 1) {
            find_stragglers(summary, compared);
        }
    }
}

static void add_row(struct grid *grid, const struct mpi_rank *rank)
{
    const char *mark = rank->is_unknown ? "?" : rank->is_estimated ? "~" : "";
    const char *call = times_greatest(rank->calls, NULL);
    grid_cell(grid, STYLE_STRONG, "%" G_GINT64_FORMAT, rank->process->rank);
    grid_cell(grid, STYLE_PLAIN, "%s%s", mark, TIME(rank->outside_ns));
    grid_cell(grid, STYLE_PLAIN, "%s%s", mark, TIME(rank->inside_ns));
    grid_text(grid, SHARE(rank->inside_ns, rank->inside_ns + rank->outside_ns));
    grid_text(grid, TIME(rank->start_up_ns > 0 ? rank->start_up_ns : NAN));
    grid_text(grid, TIME(rank->shutdown_ns > 0 ? rank->shutdown_ns : NAN));
    grid_text(grid, call && mpi_call_phase(call) == MPI_PHASE_WORK ? call : "");
}

static void print_job(struct screen *screen, const GPtrArray *job, size_t limit)
{
    const struct mpi_rank *slowest = job->pdata[0];
    screen_heading(screen, "MPI");
    screen_line(screen, STYLE_FAINT, "%s; wall time between start-up and shutdown",
                slowest->process->program);
    struct grid *grid = grid_new("rank,outside,in MPI,share,start-up,shutdown,<most time in");
    bool is_estimated = false;
    bool is_unknown = false;
    for (size_t i = 0; i < job->len; i++) {
        const struct mpi_rank *rank = job->pdata[i];
        if (i < limit || i + limit >= job->len) {
            add_row(grid, rank);
            is_estimated |= rank->is_estimated;
            is_unknown |= rank->is_unknown;
        }
    }
    grid_print(grid, screen);
    if (job->len > 2 * limit) {
        screen_line(screen, STYLE_FAINT, "  Of %s ranks, those with most and least time outside.",
                    COUNT(job->len));
    }
    if (is_estimated) {
        screen_line(screen, STYLE_FAINT,
                    "  ~ is from samples: calls were unfinished, untimed or too short to time.");
    }
    if (is_unknown) {
        screen_line(screen, STYLE_FAINT,
                    "  ? is not compared: a call was unfinished, or several threads were in MPI.");
    }
}

static void print(struct summary *summary, void *data, struct screen *screen)
{
    const struct state *state = data;
    size_t left_out = state->ranks ? state->ranks->len : 0;
    size_t shown = 0;
    for (size_t i = 0; state->jobs && i < state->jobs->len && shown < summary->limit; i++) {
        const GPtrArray *job = state->jobs->pdata[i];
        if (job->len > 1 || state->jobs->len == 1) {
            print_job(screen, job, summary->limit);
            left_out -= job->len;
            shown++;
        }
    }
    if (left_out > 0) {
        screen_heading(screen, "MPI");
        screen_line(screen, STYLE_FAINT,
                    "%s ranks of several jobs are not shown; give each job a folder of its own",
                    COUNT(left_out));
    }
}

static void release(void *data)
{
    struct state *state = data;
    g_clear_pointer(&state->jobs, g_ptr_array_unref);
    if (state->ranks) {
        g_ptr_array_unref(state->ranks);
        frame_cache_clear(&state->cache);
    }
}

static struct summary_section mpi = {
    .order = 21,
    .state_bytes = sizeof(struct state),
    .reads = (const char *const[]){MPI_RANK_TABLES, NULL},
    .visit = visit,
    .find = find,
    .print = print,
    .release = release,
};
REGISTER(summary_section, mpi);
