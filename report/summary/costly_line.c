#include "report/summary/costly_line.h"

#include "report/stacks/own_frame.h"
#include "report/stacks/stack_fold.h"
#include "report/summary/mpi_calls.h"

#include <math.h>

/* Against a line of the user's own, where there are both. */
#define WEIGHT_OF_INSTALLED 0.05
/* Of a line's time, for it to be said to have gone one way; of the lead's, for it to only sleep. */
#define NEARLY_ALL 0.8

enum cost {
    COST_OWN_CODE,
    COST_INTERPRETER,
    COST_LIBRARY,
    COST_ALLOCATOR,
    COST_SLEEP,
    COST_SLEEP_IN_EVENT_LOOP,
    COST_IO,
    COST_IO_IN_EVENT_LOOP,
    COST_LOCK,
    COST_GIL,
    COST_OTHERS,
    COSTS,
};

static const struct {
    const char *how;
    const char *advice;
} costs[COSTS] = {
    {"on a CPU", "Run this line less often, or with a cheaper algorithm or data layout."},
    {"on a CPU",
     "Python runs this line for each item. Vectorise it, look items up in a set or a dict, or "
     "take it out of its loop."},
    {"on a CPU",
     "The time is in what this line calls. Call that less often or on less data, keep its result, "
     "or use a cheaper call."},
    {"on a CPU", "The time is in the allocator. Reserve room once, or reuse the object."},
    {"sleeping", "Remove or shorten the sleep, or wait for the event itself."},
    {"sleeping", "This blocks the event loop and all its tasks. Use await asyncio.sleep."},
    {"waiting for input or output",
     "Make fewer, larger requests, or overlap them with other work."},
    {"waiting for input or output",
     "This blocks the event loop and all its tasks. Await an asynchronous call, or use "
     "asyncio.to_thread."},
    {"waiting for a lock", "Hold the lock for less time, or give each thread its own data."},
    {"waiting for the GIL", "Only one thread runs Python at a time. Use processes for this work."},
    {"waiting for others",
     "Speed up what this line waits for, or do other work before waiting for it."},
};

struct blame {
    const struct name *line;
    bool is_installed;
    double inferred_ns;
    double ns[COSTS];
};

struct blames {
    struct frame_cache *cache;
    GHashTable *by_line;
    double total_ns[COSTS]; /* with or without a line */
    double import_ns;
    double cpu_ns;
    double run_queue_ns;
};

static double sum_of(const double ns[COSTS])
{
    double sum = 0;
    for (enum cost cost = 0; cost < COSTS; cost++) {
        sum += ns[cost];
    }
    return sum;
}

static struct blame *blame_of(struct blames *blames, const struct name *line, bool is_installed)
{
    struct blame *blame = g_hash_table_lookup(blames->by_line, line);
    if (!blame) {
        blame = g_memdup2(&(struct blame){line, .is_installed = is_installed}, sizeof *blame);
        g_hash_table_insert(blames->by_line, (void *)line, blame);
    }
    return blame;
}

static enum cost cost_of_sample(struct frame_cache *cache, const struct name *stack,
                                const struct name *own)
{
    /* A rank spins while it waits. */
    if (mpi_call_of_stack(stack)) {
        return COST_OTHERS;
    }
    if (own && stack_fold_is_python(own)) {
        const struct frame_text *leaf = frame_cache_text(cache, stack_fold(cache->pool, stack));
        return frame_text_same_line(leaf, frame_cache_text(cache, own)) ? COST_INTERPRETER
                                                                        : COST_LIBRARY;
    }
    for (const struct name *frame = stack; frame != own; frame = frame->parent) {
        const char *function = frame_cache_text(cache, frame)->function->text;
        if (strstr(function, "malloc") || g_str_has_prefix(function, "operator new") ||
            g_str_has_prefix(function, "operator delete") || g_str_has_suffix(function, "_free")) {
            return COST_ALLOCATOR;
        }
    }
    if (!own) {
        return COST_OWN_CODE;
    }
    /* A library may be linked into the program, as all of Go's are. */
    const struct frame_text *leaf = frame_cache_text(cache, stack);
    const struct frame_text *line = frame_cache_text(cache, own);
    bool is_inlined =
        leaf->origin == line->origin && (leaf->is_standard || leaf->is_own == line->is_own);
    return is_inlined ? COST_OWN_CODE : COST_LIBRARY;
}

static bool is_in_event_loop(const struct name *stack)
{
    while (stack && !strstr(stack->text, " (asyncio/")) {
        stack = stack->parent;
    }
    return stack != NULL;
}

static enum cost cost_of_wait(const struct timed_thread *thread, const struct timed_wait *wait)
{
    const char *kind = wait->amount.kind->text;
    if (wait->role == WAIT_ROLE_HANDOVER || timed_wait_is_for_child(thread, wait) ||
        mpi_call_of_stack(wait->amount.stack)) {
        return COST_OTHERS;
    }
    if (g_str_equal(kind, "gil") || g_str_equal(kind, "lock")) {
        return g_str_equal(kind, "gil") ? COST_GIL : COST_LOCK;
    }
    if (is_in_event_loop(wait->amount.stack)) {
        return g_str_equal(kind, "sleep") ? COST_SLEEP_IN_EVENT_LOOP : COST_IO_IN_EVENT_LOOP;
    }
    return g_str_equal(kind, "sleep") ? COST_SLEEP : COST_IO;
}

static void add_time(struct blames *blames, const struct name *stack, struct own_frame own,
                     enum cost cost, double ns)
{
    if (own_frame_is_importing(blames->cache, stack)) {
        blames->import_ns += ns;
        return;
    }
    blames->total_ns[cost] += ns;
    if (own.frame) {
        const struct name *line = frame_cache_text(blames->cache, own.frame)->with_line;
        struct blame *blame = blame_of(blames, line, own.is_installed);
        blame->ns[cost] += ns;
        blame->inferred_ns += own.is_inferred ? ns : 0;
    }
}

/* A compiler's lines are nothing that its user can change, even if it has debug information. */
static struct own_frame own_frame_in(struct blames *blames, const struct timed_thread *thread,
                                     const struct name *stack)
{
    return thread->process->is_build_tool ? (struct own_frame){0}
                                          : own_frame_of(blames->cache, stack);
}

/* An event loop that has nothing to do is no line's fault. */
static void add_thread(struct blames *blames, const struct timed_thread *thread, bool is_lead)
{
    blames->cpu_ns += thread->cpu_ns;
    blames->run_queue_ns += thread->run_queue_ns;
    for (size_t i = 0; i < thread->samples->len; i++) {
        const struct stack_amount *sample = &g_array_index(thread->samples, struct stack_amount, i);
        struct own_frame own = own_frame_in(blames, thread, sample->stack);
        enum cost cost = cost_of_sample(blames->cache, sample->stack, own.frame);
        if (is_lead || cost != COST_OTHERS) {
            add_time(blames, sample->stack, own, cost, sample->amount);
        }
    }
    EACH_WAIT(thread, wait)
    {
        enum cost cost = cost_of_wait(thread, wait);
        bool is_idle = wait->role == WAIT_ROLE_POLL;
        struct own_frame own = own_frame_in(blames, thread, wait->amount.stack);
        if (is_lead) {
            add_time(blames, wait->amount.stack, is_idle ? (struct own_frame){0} : own,
                     is_idle ? COST_OTHERS : cost, wait->amount.amount);
        } else if (timed_wait_is_work(thread, wait) && cost != COST_OTHERS) {
            add_time(blames, wait->amount.stack, own, cost,
                     WEIGHT_OF_WORKERS_WAITS * wait->amount.amount);
        }
    }
}

/* A lead that does nothing but sleep while the user's code runs elsewhere is polling for its end,
 * or keeping the process alive. */
static void take_sleep_for_waiting(struct blames *lead, const struct blames *workers)
{
    double computed_ns = 0;
    g_autoptr(GList) lines = g_hash_table_get_values(workers->by_line);
    for (const GList *link = lines; link; link = link->next) {
        const struct blame *work = link->data;
        for (enum cost cost = 0; !work->is_installed && cost <= COST_ALLOCATOR; cost++) {
            computed_ns += work->ns[cost];
        }
        computed_ns -= work->is_installed ? 0 : work->inferred_ns;
    }
    computed_ns *= 1 + workers->run_queue_ns / fmax(workers->cpu_ns, 1);
    double slept_ns = lead->total_ns[COST_SLEEP];
    double busy_ns =
        sum_of(lead->total_ns) - lead->total_ns[COST_GIL] - lead->total_ns[COST_OTHERS];
    if (slept_ns < NEARLY_ALL * busy_ns || computed_ns < slept_ns / 2) {
        return;
    }
    lead->total_ns[COST_OTHERS] += slept_ns;
    lead->total_ns[COST_SLEEP] = 0;
    g_autoptr(GList) sleeps = g_hash_table_get_values(lead->by_line);
    for (const GList *link = sleeps; link; link = link->next) {
        double *ns = ((struct blame *)link->data)->ns;
        ns[COST_OTHERS] += ns[COST_SLEEP];
        ns[COST_SLEEP] = 0;
    }
}

/* What the workers did at no line of the user's stays with the line that waited for them. */
static void pass_on_waits(struct blames *lead, const struct blames *workers)
{
    double waited_ns = lead->total_ns[COST_OTHERS];
    double worked_ns = sum_of(workers->total_ns) + workers->import_ns;
    if (!(waited_ns > 0 && worked_ns > 0)) {
        return;
    }
    double share = fmin(waited_ns / worked_ns, 1);
    double passed_ns = share * workers->import_ns;
    lead->import_ns += passed_ns;
    g_autoptr(GList) lines = g_hash_table_get_values(workers->by_line);
    for (const GList *link = lines; link; link = link->next) {
        const struct blame *work = link->data;
        struct blame *blame = blame_of(lead, work->line, work->is_installed);
        for (enum cost cost = 0; cost < COSTS; cost++) {
            blame->ns[cost] += share * work->ns[cost];
        }
        blame->inferred_ns += share * work->inferred_ns;
        passed_ns += work->is_installed ? 0 : share * sum_of(work->ns);
    }
    /* On a busy machine the lead also waits while that work has no CPU. */
    passed_ns = fmin(passed_ns * (1 + workers->run_queue_ns / worked_ns), waited_ns);
    g_autoptr(GList) all = g_hash_table_get_values(lead->by_line);
    for (const GList *link = all; link; link = link->next) {
        ((struct blame *)link->data)->ns[COST_OTHERS] *= 1 - passed_ns / waited_ns;
    }
}

static double weight_of(const struct blame *blame)
{
    return sum_of(blame->ns) * (blame->is_installed ? WEIGHT_OF_INSTALLED : 1);
}

static int by_blame(const void *left, const void *right)
{
    int order = compare_numbers(weight_of(right), weight_of(left));
    return order ? order
                 : name_compare(((const struct blame *)left)->line,
                                ((const struct blame *)right)->line);
}

static struct costly_line top_of(const struct blames *blames)
{
    struct costly_line found = {.import_ns = blames->import_ns};
    g_autoptr(GList) ranked = g_list_sort(g_hash_table_get_values(blames->by_line), by_blame);
    if (!ranked) {
        return found;
    }
    const struct blame *top = ranked->data;
    enum cost most = 0;
    for (enum cost cost = 0; cost < COSTS; cost++) {
        most = top->ns[cost] > top->ns[most] ? cost : most;
    }
    found.line = top->line;
    found.ns = sum_of(top->ns);
    found.how = costs[most].how;
    double alike_ns = 0;
    for (enum cost cost = 0; cost < COSTS; cost++) {
        alike_ns += g_str_equal(costs[cost].how, found.how) ? top->ns[cost] : 0;
    }
    found.is_mixed = alike_ns < NEARLY_ALL * found.ns;
    found.is_installed = top->is_installed;
    found.advice = costs[most].advice;
    found.is_inferred = top->inferred_ns > found.ns / 2;
    return found;
}

/* Where the lead is an installed program, the user's line is the one that waited for it. */
static struct costly_line or_its_caller(struct costly_line top, struct frame_cache *cache,
                                        const GPtrArray *path)
{
    const struct timed_thread *lead = path->pdata[path->len - 1];
    for (size_t i = path->len - 1; (!top.line || top.is_installed) && i-- > 0;) {
        g_autoptr(GHashTable) lines = g_hash_table_new_full(NULL, NULL, NULL, g_free);
        struct blames blames = {cache, .by_line = lines};
        add_thread(&blames, path->pdata[i], true);
        struct costly_line caller = top_of(&blames);
        if (caller.line && !caller.is_installed && caller.ns >= lead->wall_ns / 2) {
            top = caller;
        }
    }
    return top;
}

struct costly_line costly_line_find(struct frame_cache *cache, const struct thread_times *times,
                                    GPtrArray *path)
{
    g_autoptr(GHashTable) own_lines = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GHashTable) workers_lines = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    struct blames lead = {cache, .by_line = own_lines};
    struct blames workers = {cache, .by_line = workers_lines};
    const struct timed_thread *thread = path->pdata[path->len - 1];
    add_thread(&lead, thread, true);
    /* Go and some pools wait for their other threads in raw system calls, which are not seen. */
    lead.total_ns[COST_OTHERS] +=
        fmax(thread->wall_ns - thread->cpu_ns - thread->wait_ns - thread->run_queue_ns, 0);
    for (size_t i = 0; i < times->processes->len; i++) {
        const struct timed_process *process = times->processes->pdata[i];
        for (size_t nth = 0; nth < process->threads->len; nth++) {
            if (!g_ptr_array_find(path, process->threads->pdata[nth], NULL)) {
                add_thread(&workers, process->threads->pdata[nth], false);
            }
        }
    }
    take_sleep_for_waiting(&lead, &workers);
    pass_on_waits(&lead, &workers);
    return or_its_caller(top_of(&lead), cache, path);
}
