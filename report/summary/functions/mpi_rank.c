#include "report/summary/functions/mpi_rank.h"

#include "report/cli/cells.h"
#include "report/stacks/own_frame.h"
#include "report/summary/mpi_calls.h"
#include "report/summary/timeline_reading.h"

#include <math.h>

#define MIN_POLLS 20
/* Of a rank's span: what samples must find in untimed calls, or other threads spend in MPI. */
#define MIN_UNTIMED_SHARE 0.2
#define MIN_OTHER_THREADS_SHARE 0.1
/* The same for the cost of timing its calls, which is great in a loop that polls. */
#define MIN_TIMING_SHARE 0.05

struct reading {
    struct mpi_rank *rank;
    int64_t tid; /* the thread that started MPI */
    double span_start_ns;
    double span_end_ns;
    double sampled_inside_ns;
    double sampled_timing_ns; /* the part of that in perfshim, around the calls */
    const char *open_call;    /* one that had not returned */
    const char *most_called;
    double most_calls;
    bool has_whole_set;
};

GHashTable *times_new(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, g_free);
}

double times_of(GHashTable *times, const void *key)
{
    const double *ns = times ? g_hash_table_lookup(times, key) : NULL;
    return ns ? *ns : 0;
}

void times_add(GHashTable *times, const void *key, double ns)
{
    ns += times_of(times, key);
    g_hash_table_insert(times, (void *)key, g_memdup2(&ns, sizeof ns));
}

const void *times_greatest(GHashTable *times, GHashTable *less)
{
    const void *greatest = NULL;
    double greatest_ns = 0;
    g_autoptr(GList) keys = g_hash_table_get_keys(times);
    for (const GList *key = keys; key; key = key->next) {
        double ns = times_of(times, key->data) - times_of(less, key->data);
        if (ns > greatest_ns) {
            greatest = key->data;
            greatest_ns = ns;
        }
    }
    return greatest;
}

static double amount_in(const struct table *table, const struct row *row, const char *column)
{
    return (double)fminl(fmaxl(cells_number(table, row, column), 0), INT64_MAX);
}

/* Functions that were named one by one are counted inside each other too, as Fortran's calls to C's
 * are, so only their self times add up. */
static void read_calls(struct reading *reading, const struct table *table)
{
    struct mpi_rank *rank = reading->rank;
    EACH_ROW(table, row) {
        const char *call = mpi_call_of_symbol(cells_text(table, row, "function"));
        if (!call) {
            continue;
        }
        bool is_of_set = g_str_equal(cells_text(table, row, "function_set"), "mpi");
        bool is_open = amount_in(table, row, "unfinished") > 0;
        double ns = amount_in(table, row, is_of_set ? "total_ns" : "self_ns");
        enum mpi_phase phase = mpi_call_phase(call);
        reading->has_whole_set |= is_of_set;
        reading->open_call = is_open ? call : reading->open_call;
        if (amount_in(table, row, "calls") > reading->most_calls) {
            reading->most_calls = amount_in(table, row, "calls");
            reading->most_called = call;
        }
        rank->polls |= amount_in(table, row, "calls") >= MIN_POLLS &&
                       (g_str_has_prefix(call, "MPI_Test") || g_str_equal(call, "MPI_Iprobe") ||
                        g_str_equal(call, "MPI_Improbe"));
        if (phase == MPI_PHASE_START_UP) {
            rank->start_up_ns += ns;
            rank->is_unknown |= is_open;
        } else {
            *(phase == MPI_PHASE_WORK ? &rank->inside_ns : &rank->shutdown_ns) += ns;
            times_add(rank->calls, call, ns);
        }
    }
}

/* MPI starts and ends once, so those calls are always among the slowest of their function. */
static void read_span(struct reading *reading, const struct table *table)
{
    EACH_ROW(table, row) {
        const char *call = mpi_call_of_symbol(cells_text(table, row, "function"));
        enum mpi_phase phase = call ? mpi_call_phase(call) : MPI_PHASE_WORK;
        double start_ns = amount_in(table, row, "start_ns");
        if (phase == MPI_PHASE_START_UP) {
            double end_ns = start_ns + amount_in(table, row, "duration_ns");
            reading->span_start_ns = fmin(reading->span_start_ns, end_ns);
            reading->tid = (int64_t)fmin(amount_in(table, row, "tid"), INT32_MAX);
        } else if (phase == MPI_PHASE_SHUTDOWN) {
            reading->span_end_ns = fmax(reading->span_end_ns, start_ns);
        }
    }
}

static bool is_of_thread(const struct reading *reading, const struct table *table,
                         const struct row *row)
{
    return cells_number(table, row, "tid") == reading->tid;
}

static double other_threads_ns(const struct reading *reading, const struct table *slowest)
{
    double ns = 0;
    EACH_ROW(slowest, row) {
        if (!is_of_thread(reading, slowest, row) &&
            mpi_call_of_symbol(cells_text(slowest, row, "function"))) {
            ns += amount_in(slowest, row, "duration_ns");
        }
    }
    return ns;
}

/* The stacks from which MPI was seen to be called, as a set. */
static GHashTable *callers_of_mpi(const struct table *table)
{
    GHashTable *callers = g_hash_table_new(NULL, NULL);
    EACH_ROW(table, row) {
        const struct name *stack = cells_name(table, row, "stack");
        while (stack && mpi_call_of_stack(stack->parent)) {
            stack = stack->parent;
        }
        if (stack && mpi_call_of_stack(stack)) {
            g_hash_table_add(callers, (void *)stack->parent);
        }
    }
    return callers;
}

/* Returns the time outside MPI. */
static double read_stacks(struct reading *reading, struct frame_cache *cache,
                          const struct table *table, const char *column)
{
    double outside_ns = 0;
    g_autoptr(GHashTable) callers = callers_of_mpi(table);
    EACH_ROW(table, row) {
        const struct name *stack = cells_name(table, row, "stack");
        if (!stack || !is_of_thread(reading, table, row) ||
            g_str_equal(stack->text, FRAME_NOT_SAMPLED) || own_frame_is_importing(cache, stack)) {
            continue;
        }
        double ns = amount_in(table, row, column);
        const char *call = mpi_call_of_stack(stack);
        if (call) {
            bool is_in_span = mpi_call_phase(call) == MPI_PHASE_WORK || call == reading->open_call;
            reading->sampled_inside_ns += is_in_span ? ns : 0;
            continue;
        }
        if (g_str_equal(stack->text, FRAME_PERFSHIM) &&
            g_hash_table_contains(callers, stack->parent)) {
            reading->sampled_inside_ns += ns;
            reading->sampled_timing_ns += ns;
            continue;
        }
        outside_ns += ns;
        const struct name *own = own_frame_of(cache, stack).frame;
        if (own) {
            times_add(reading->rank->lines, frame_cache_text(cache, own)->with_line, ns);
        }
    }
    return outside_ns;
}

/* A call that never returned has no time, and nor has one that no pattern named, nor the timing of
 * a call. Taken for time outside MPI, it would make a straggler of the very rank that waited. */
static void add_untimed(const struct reading *reading, double span_ns)
{
    struct mpi_rank *rank = reading->rank;
    double sampled_ns = reading->sampled_inside_ns + rank->cpu_ns + rank->wait_ns;
    if (sampled_ns == 0) {
        rank->is_unknown |= reading->open_call != NULL;
        return;
    }
    double untimed_ns = span_ns * reading->sampled_inside_ns / sampled_ns - rank->inside_ns;
    const char *call = reading->open_call;
    if (!call && reading->sampled_timing_ns > MIN_TIMING_SHARE * sampled_ns) {
        call = reading->most_called;
    }
    if (!call && !reading->has_whole_set && untimed_ns > MIN_UNTIMED_SHARE * span_ns) {
        call = "untimed MPI calls";
    }
    if (call && untimed_ns > 0) {
        times_add(rank->calls, call, untimed_ns);
        rank->inside_ns += untimed_ns;
        rank->is_estimated = true;
    }
}

struct mpi_rank *mpi_rank_read(struct frame_cache *cache, const struct process *process,
                               const struct profile *profile)
{
    if (process->rank < 0 || process->rank > INT32_MAX) {
        return NULL;
    }
    struct mpi_rank *rank = g_new(struct mpi_rank, 1);
    *rank = (struct mpi_rank){process, .calls = times_new(), .lines = times_new()};
    struct reading reading = {rank, process->pid, .span_start_ns = NAN, .span_end_ns = NAN};
    read_calls(&reading, profile_table(profile, "functions"));
    if (g_hash_table_size(rank->calls) == 0) {
        mpi_rank_free(rank);
        return NULL;
    }
    const struct table *slowest = profile_table(profile, "slowest_calls");
    read_span(&reading, slowest);
    rank->life_ns = (double)fmaxl(timeline_cost(profile).wall_ns, 0);
    const struct table *threads = profile_table(profile, "threads");
    EACH_ROW(threads, row) {
        if (is_of_thread(&reading, threads, row)) {
            rank->life_ns = fmax(rank->life_ns, amount_in(threads, row, "wall_ns"));
            rank->run_queue_ns = amount_in(threads, row, "run_queue_ns");
        }
    }
    rank->cpu_ns =
        read_stacks(&reading, cache, profile_table(profile, "cpu_thread_stacks"), "cpu_ns");
    rank->wait_ns =
        read_stacks(&reading, cache, profile_table(profile, "wait_thread_stacks"), "wait_ns");
    double end_ns = isnan(reading.span_end_ns) ? rank->life_ns : reading.span_end_ns;
    double span_ns = fmax(end_ns - fmax(reading.span_start_ns, 0), 0);
    add_untimed(&reading, span_ns);
    rank->outside_ns = fmax(span_ns - rank->inside_ns, 0);
    rank->is_unknown |= other_threads_ns(&reading, slowest) > MIN_OTHER_THREADS_SHARE * span_ns;
    return rank;
}

void mpi_rank_free(void *item)
{
    struct mpi_rank *rank = item;
    g_hash_table_unref(rank->calls);
    g_hash_table_unref(rank->lines);
    g_free(rank);
}

/* A recording does not name its job. These tell jobs apart, and are tried in order. */
enum split {
    SPLIT_BY_SIZE,
    SPLIT_BY_TIME,
    SPLIT_BY_PROGRAM,
    SPLIT_BY_LAUNCHER,
    SPLITS,
};

static bool is_one_job(const GPtrArray *ranks)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_int64_hash, g_int64_equal);
    const struct mpi_rank *first = ranks->pdata[0];
    for (size_t i = 0; i < ranks->len; i++) {
        const struct process *process = ((const struct mpi_rank *)ranks->pdata[i])->process;
        if (process->ranks != first->process->ranks ||
            !g_hash_table_add(seen, (void *)&process->rank)) {
            return false;
        }
    }
    return true;
}

static GPtrArray *new_groups(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
}

static void add_parts(GPtrArray *groups, const GPtrArray *ranks, enum split split)
{
    g_autoptr(GHashTable) parts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    double latest_end_ns = 0;
    int64_t period = 0;
    for (size_t i = 0; i < ranks->len; i++) {
        struct mpi_rank *rank = ranks->pdata[i];
        const struct process *process = rank->process;
        period += (double)process->started_unix_ns > latest_end_ns;
        latest_end_ns = fmax(latest_end_ns, (double)process->started_unix_ns + rank->life_ns);
        g_autofree char *key =
            split == SPLIT_BY_PROGRAM ? g_strdup(process->program)
            : split == SPLIT_BY_LAUNCHER
                ? process_pid_key(process, process->ppid)
                : g_strdup_printf("%" G_GINT64_FORMAT,
                                  split == SPLIT_BY_SIZE ? process->ranks : period);
        GPtrArray *part = g_hash_table_lookup(parts, key);
        if (!part) {
            part = g_ptr_array_new();
            g_ptr_array_add(groups, part);
            g_hash_table_insert(parts, g_steal_pointer(&key), part);
        }
        g_ptr_array_add(part, rank);
    }
}

GPtrArray *mpi_rank_jobs(const GPtrArray *ranks)
{
    GPtrArray *jobs = new_groups();
    g_autoptr(GPtrArray) mixed = new_groups();
    g_ptr_array_add(mixed, g_ptr_array_ref((GPtrArray *)ranks));
    for (enum split split = 0; split <= SPLITS; split++) {
        GPtrArray *parts = new_groups();
        for (size_t i = 0; i < mixed->len; i++) {
            if (is_one_job(mixed->pdata[i])) {
                g_ptr_array_add(jobs, g_ptr_array_ref(mixed->pdata[i]));
            } else if (split < SPLITS) {
                add_parts(parts, mixed->pdata[i], split);
            }
        }
        g_ptr_array_unref(mixed);
        mixed = parts;
    }
    return jobs;
}
