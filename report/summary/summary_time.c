/* Why the run took as long as it did: the lead thread's wall time, and what the others did. */
#include "report/cli/grid.h"
#include "report/cli/human.h"
#include "report/stacks/call_sites.h"
#include "report/summary/costly_line.h"
#include "report/summary/lead_thread.h"
#include "report/summary/summary.h"
#include "report/summary/workload.h"

#include <math.h>

/* Of the lead's wall time, for a section, for its stacks, for a finding and for advice. */
#define MIN_SECTION_NS 30e6
#define MIN_STACKS_NS 100e6
#define MIN_FINDING_NS 250e6
#define MIN_ADVICE_NS 1e9

/* Shares of that time. A list of N rows leaves out spots with less than the first divided by N. */
#define MIN_LISTED_SHARES 0.05
#define MIN_NOTABLE_SHARE 0.1
/* Some of the time on the run queue lies within waits, so it never matches the rest exactly. */
#define MIN_QUEUED_SHARE_OF_REST 0.75
#define SPOTS_IN_A_FINDING 3
#define WEIGHT_WITHOUT_A_LINE 0.5

#define REST "the run queue, page faults and calls that perfshim does not see"
#define SPREAD_ADVICE \
    "No one line stands out. The flame graph of -f html shows which callers add up."
#define IDLE_ADVICE                                                                               \
    "Its loop had nothing to run. Unless it is an idle server, start together the tasks that it " \
    "awaits one by one."

/* Lists of struct hot_spot *, and what they add up to. */
struct activity {
    GPtrArray *on_cpu;
    GPtrArray *waits;
    double cpu_ns;
    double wait_ns;
    double idle_ns;
};

struct state {
    struct thread_times times;
    GPtrArray *path;
    const struct timed_thread *lead; /* NULL if there is nothing to say */
    struct activity own;
    double rest_ns;
    struct activity others;   /* its lists are NULL if they did little */
    struct activity workload; /* the same without build tools */
};

static void visit(struct summary *summary, void *data, const struct process *process,
                  const struct profile *profile)
{
    struct thread_times *times = &((struct state *)data)->times;
    if (summary_skims(summary, process)) {
        thread_times_add_skimmed(times, process, profile);
    } else {
        thread_times_add(times, process, profile, workload_is_build_tool(summary->set, process));
    }
}

static gboolean is_imports(const void *spot, const void *unused)
{
    (void)unused;
    return strcmp(((const struct hot_spot *)spot)->text, HOT_SPOT_IMPORTS) == 0;
}

/* Imports are one line, so their waits go with their CPU time. */
static void join_imports(struct activity *activity)
{
    guint at;
    if (!g_ptr_array_find_with_equal_func(activity->on_cpu, NULL, is_imports, &at)) {
        return;
    }
    struct hot_spot *imports = activity->on_cpu->pdata[at];
    double wait_ns = 0;
    while (g_ptr_array_find_with_equal_func(activity->waits, NULL, is_imports, &at)) {
        wait_ns += ((const struct hot_spot *)activity->waits->pdata[at])->amount;
        g_ptr_array_remove_index(activity->waits, at);
    }
    if (wait_ns >= MIN_NOTABLE_SHARE * imports->amount) {
        g_free(imports->text);
        imports->text = g_strdup_printf(HOT_SPOT_IMPORTS ", which also waited %s", TIME(wait_ns));
    }
}

/* Waits are estimates, and clocks are read at different instants, so parts can overlap a little. */
static void read_lead(struct state *state, struct frame_cache *cache)
{
    const struct timed_thread *lead = state->lead;
    struct activity *own = &state->own;
    own->cpu_ns = fmin(lead->cpu_ns, lead->wall_ns);
    own->wait_ns = fmin(lead->wait_ns, lead->wall_ns - own->cpu_ns);
    state->rest_ns = lead->wall_ns - own->cpu_ns - own->wait_ns;
    g_autoptr(GArray) waits = g_array_new(false, false, sizeof(struct stack_amount));
    EACH_WAIT(lead, wait)
    {
        struct stack_amount amount = wait->amount;
        amount.amount *= lead->wait_ns > 0 ? own->wait_ns / lead->wait_ns : 1;
        g_array_append_val(waits, amount);
    }
    own->on_cpu = hot_spots_find(cache, lead->samples, own->cpu_ns);
    own->waits = hot_spots_find(cache, waits, lead->wall_ns);
    join_imports(own);
}

/* What a share is judged against. A busy machine adds to the rest, and should not hide a spot. */
static double counted_ns(const struct state *state)
{
    return fmax(state->lead->wall_ns - state->rest_ns, state->lead->wall_ns / 4);
}

static void add_other(struct activity *others, const struct timed_thread *thread, GArray *samples,
                      GArray *waits)
{
    g_array_append_vals(samples, thread->samples->data, thread->samples->len);
    others->cpu_ns += thread->cpu_ns;
    EACH_WAIT(thread, wait)
    {
        if (timed_wait_is_work(thread, wait)) {
            g_array_append_val(waits, wait->amount);
            others->wait_ns += wait->amount.amount;
        } else {
            others->idle_ns += wait->amount.amount;
        }
    }
}

static struct activity read_others(const struct state *state, struct frame_cache *cache,
                                   bool with_build_tools)
{
    struct activity others = {0};
    g_autoptr(GArray) samples = g_array_new(false, false, sizeof(struct stack_amount));
    g_autoptr(GArray) waits = g_array_new(false, false, sizeof(struct stack_amount));
    for (size_t i = 0; i < state->times.processes->len; i++) {
        const struct timed_process *process = state->times.processes->pdata[i];
        for (size_t nth = 0; nth < process->threads->len; nth++) {
            const struct timed_thread *thread = process->threads->pdata[nth];
            if (!g_ptr_array_find(state->path, thread, NULL) &&
                (with_build_tools || !process->is_build_tool)) {
                add_other(&others, thread, samples, waits);
            }
        }
    }
    double work_ns = others.cpu_ns + others.wait_ns;
    if (work_ns >= MIN_NOTABLE_SHARE * counted_ns(state)) {
        others.on_cpu = hot_spots_find(cache, samples, others.cpu_ns);
        others.waits = hot_spots_find(cache, waits, work_ns);
        join_imports(&others);
    }
    return others;
}

static char *describe_lead(const struct timed_thread *lead)
{
    const struct process *image = lead->process->image;
    GString *text = g_string_new(NULL);
    if (lead->tid == image->pid) {
        g_string_append(text, "main thread");
    } else {
        g_string_append_printf(text, "thread %" G_GINT64_FORMAT, lead->tid);
        if (*lead->name && !g_str_has_prefix(image->program, lead->name)) {
            g_string_append_printf(text, " (%s)", lead->name);
        }
    }
    g_string_append_printf(text, " of %s", image->program);
    if (image->ranks > 1) {
        g_string_append_printf(text, ", rank %" G_GINT64_FORMAT, image->rank);
    }
    return g_string_free(text, false);
}

static bool waits_for_workers(const struct state *state)
{
    return state->others.on_cpu && lead_thread_handover_ns(state->lead) >= counted_ns(state) / 2;
}

static int by_amount(const void *left, const void *right)
{
    return compare_numbers((*(const struct hot_spot *const *)right)->amount,
                           (*(const struct hot_spot *const *)left)->amount);
}

static void add_evidence(struct finding *finding, const struct activity *activity, const char *who,
                         double least_ns)
{
    g_autoptr(GPtrArray) spots = g_ptr_array_new();
    g_ptr_array_extend(spots, activity->on_cpu, NULL, NULL);
    g_ptr_array_extend(spots, activity->waits, NULL, NULL);
    g_ptr_array_sort(spots, by_amount);
    for (size_t i = 0; i < MIN(spots->len, SPOTS_IN_A_FINDING); i++) {
        const struct hot_spot *spot = spots->pdata[i];
        if (spot->amount >= least_ns) {
            finding_evidence(finding, "%s%s %s in %s", who, TIME(spot->amount),
                             spot->kind ? "waiting" : "of CPU", spot->text);
        }
    }
}

static double polled_ns(const struct timed_thread *thread)
{
    double ns = 0;
    EACH_WAIT(thread, wait)
    {
        bool is_idle = wait->role == WAIT_ROLE_POLL && !timed_wait_is_for_child(thread, wait);
        ns += is_idle ? wait->amount.amount : 0;
    }
    return ns;
}

static bool lacks_debug_information(const struct costly_line *top)
{
    const struct frame_place *place = top->line->place;
    return !top->is_installed && place && place->module && place->line == 0 &&
           !g_str_has_suffix(place->module->text, ".map");
}

static struct finding *add_headline(struct summary *summary, const struct state *state,
                                    const struct costly_line *top, const char *overall)
{
    double wall_ns = state->lead->wall_ns;
    enum finding_level level = wall_ns >= MIN_ADVICE_NS ? FINDING_ADVICE : FINDING_NOTE;
    double work_ns = fmax(counted_ns(state) - top->import_ns, counted_ns(state) / 4);
    double line_ns = fmin(top->ns, wall_ns);
    struct finding *finding;
    if (top->line && line_ns >= MIN_NOTABLE_SHARE * work_ns) {
        finding = finding_add(summary, level, "time_spent", "%s%s took %s%s %s, %s of the run",
                              top->line->text, top->is_inferred ? INFERRED : "", TIME(line_ns),
                              top->is_mixed ? ", mostly" : "", top->how, SHARE(line_ns, wall_ns));
        finding_evidence(finding, "%s", overall);
        if (lacks_debug_information(top)) {
            finding_evidence(
                finding,
                "Its lines are not known. Build with -g and do not strip, or give --debug-dir.");
        }
        finding->line = top->line;
        finding->advice = top->advice;
    } else {
        finding = finding_add(summary, level, "time_spent", "%s", overall);
        finding->advice = polled_ns(state->lead) >= wall_ns / 2 ? IDLE_ADVICE
                          : top->line                           ? SPREAD_ADVICE
                                                                : NULL;
    }
    /* A stripped program has no line to name, but its CPU time still explains the run. */
    double nameless_ns = WEIGHT_WITHOUT_A_LINE * (state->own.cpu_ns - top->import_ns);
    finding->weight = finding_time_weight(top->line ? line_ns : nameless_ns, work_ns);
    return finding;
}

static void add_finding(struct summary *summary, const struct state *state,
                        const struct costly_line *top)
{
    const struct activity *own = &state->own;
    double wall_ns = state->lead->wall_ns;
    double most_ns = fmax(fmax(own->cpu_ns, own->wait_ns), state->rest_ns);
    bool is_starved = state->lead->run_queue_ns >= MIN_QUEUED_SHARE_OF_REST * state->rest_ns;
    const char *rest = is_starved ? "without a CPU, since the machine was busy"
                                  : "neither on a CPU nor in a wait that was seen";
    const char *how = most_ns == own->cpu_ns      ? "on a CPU"
                      : most_ns == state->rest_ns ? rest
                      : waits_for_workers(state)  ? "waiting, while its workers ran"
                                                  : "waiting";
    g_autofree char *lead = describe_lead(state->lead);
    g_autofree char *overall = g_strdup_printf("%s of %s was spent %s (%s)",
                                               SHARE(most_ns, wall_ns), TIME(wall_ns), how, lead);
    struct finding *finding = add_headline(summary, state, top, overall);
    if (!state->lead->process->is_build_tool) {
        add_evidence(finding, own, "", MIN_NOTABLE_SHARE * counted_ns(state));
    }
    if (state->workload.on_cpu) {
        double work_ns = state->workload.cpu_ns + state->workload.wait_ns;
        add_evidence(finding, &state->workload,
                     waits_for_workers(state) ? "workers: " : "other threads: ",
                     MIN_NOTABLE_SHARE * fmax(work_ns, counted_ns(state)));
    }
}

static void find(struct summary *summary, void *data)
{
    struct state *state = data;
    state->path = lead_thread_path(&state->times);
    const struct timed_thread *lead =
        state->path->len > 0 ? state->path->pdata[state->path->len - 1] : NULL;
    if (!lead || lead->wall_ns < MIN_SECTION_NS) {
        return;
    }
    state->lead = lead;
    struct frame_cache cache = frame_cache_new(&summary->set->names);
    read_lead(state, &cache);
    state->others = read_others(state, &cache, true);
    state->workload = read_others(state, &cache, false);
    bool is_only_tools =
        !state->workload.on_cpu && !workload_includes(summary->set, lead->process->image);
    if (summary->is_build && is_only_tools) {
        state->lead = NULL;
    } else if (lead->wall_ns >= MIN_FINDING_NS) {
        struct costly_line top = costly_line_find(&cache, &state->times, state->path);
        /* A launcher's functions are nothing that its user can change. */
        bool is_tools = top.is_installed && !workload_includes(summary->set, lead->process->image);
        top = is_tools ? (struct costly_line){0} : top;
        bool is_told_by_steps = summary->is_build && !top.line;
        if (!is_told_by_steps &&
            (top.line || state->workload.on_cpu || !lead->process->is_build_tool)) {
            add_finding(summary, state, &top);
        }
    }
    frame_cache_clear(&cache);
}

/* A spot gets rows for its callees in proportion to its size. */
static void add_spots(struct grid *grid, const GPtrArray *spots, double whole_ns, double busy_ns,
                      size_t limit)
{
    for (size_t i = 0; i < MIN(spots->len, limit); i++) {
        const struct hot_spot *spot = spots->pdata[i];
        if (spot->amount < fmax(busy_ns, whole_ns / 4) * MIN_LISTED_SHARES / (double)limit) {
            break;
        }
        grid_cell(grid, STYLE_STRONG, "%s", TIME(spot->amount));
        grid_text(grid, SHARE(spot->amount, whole_ns));
        grid_text(grid, spot->kind ? spot->kind->text : "CPU");
        grid_cell_abridged_by(grid, call_sites_abridged, spot->text);
        double callees = round((double)limit * spot->amount / busy_ns);
        for (size_t nth = 0; nth < spot->callees->len && (double)nth < callees; nth++) {
            const struct hot_spot *callee = spot->callees->pdata[nth];
            grid_text(grid, "");
            grid_text(grid, "");
            grid_text(grid, "");
            grid_cell(grid, STYLE_FAINT, "  %s of it in %s", SHARE(callee->amount, spot->amount),
                      callee->text);
        }
    }
}

static void print_activity(struct screen *screen, const struct activity *activity, double whole_ns,
                           size_t limit)
{
    struct grid *grid = grid_new("time,share,<on,<where");
    double busy_ns = activity->cpu_ns + activity->wait_ns;
    bool is_cpu_first = activity->cpu_ns >= activity->wait_ns;
    add_spots(grid, is_cpu_first ? activity->on_cpu : activity->waits, whole_ns, busy_ns, limit);
    add_spots(grid, is_cpu_first ? activity->waits : activity->on_cpu, whole_ns, busy_ns, limit);
    grid_print(grid, screen);
}

static void print_split(struct screen *screen, const struct state *state)
{
    double wall_ns = state->lead->wall_ns;
    bool has_waits = state->lead->process->has_waits;
    screen_put(screen, STYLE_PLAIN, "  %s wall = %s CPU (%s)", TIME(wall_ns),
               TIME(state->own.cpu_ns), SHARE(state->own.cpu_ns, wall_ns));
    if (has_waits) {
        screen_put(screen, STYLE_PLAIN, " + %s waits (%s)", TIME(state->own.wait_ns),
                   SHARE(state->own.wait_ns, wall_ns));
    }
    screen_put(screen, STYLE_PLAIN, " + %s rest (%s)", TIME(state->rest_ns),
               SHARE(state->rest_ns, wall_ns));
    screen_end_line(screen);
    screen_line(screen, STYLE_FAINT, "  The rest is %s.",
                has_waits ? REST : "waits, whose counter was off, the run queue and page faults");
    if (fmin(state->lead->run_queue_ns, state->rest_ns) >= MIN_NOTABLE_SHARE * wall_ns) {
        screen_line(screen, STYLE_FAINT, "  It was on the run queue for %s.",
                    TIME(state->lead->run_queue_ns));
    }
}

static void print(struct summary *summary, void *data, struct screen *screen)
{
    const struct state *state = data;
    if (!state->lead) {
        return;
    }
    const struct timed_thread *first = state->path->pdata[0];
    g_autofree char *lead = describe_lead(state->lead);
    screen_heading(screen, "Time");
    if (first == state->lead) {
        screen_line(screen, STYLE_FAINT, "%s", lead);
    } else {
        screen_line(screen, STYLE_FAINT, "%s; the main thread of %s mostly waited for it, in %s",
                    lead, first->process->image->program, TIME(first->wall_ns));
    }
    print_split(screen, state);
    if (state->lead->wall_ns < MIN_STACKS_NS) {
        return;
    }
    print_activity(screen, &state->own, state->lead->wall_ns, summary->limit);
    const struct activity *others = &state->others;
    if (others->on_cpu) {
        screen_end_line(screen);
        screen_line(screen, STYLE_PLAIN, "  %s: %s CPU + %s waits, leaving out %s of idling",
                    waits_for_workers(state) ? "Its workers" : "Other threads and processes",
                    TIME(others->cpu_ns), TIME(others->wait_ns), TIME(others->idle_ns));
        print_activity(screen, others, others->cpu_ns + others->wait_ns,
                       waits_for_workers(state) ? summary->limit : (summary->limit + 1) / 2);
    }
}

static void activity_clear(struct activity *activity)
{
    g_clear_pointer(&activity->on_cpu, g_ptr_array_unref);
    g_clear_pointer(&activity->waits, g_ptr_array_unref);
}

static void release(void *data)
{
    struct state *state = data;
    activity_clear(&state->own);
    activity_clear(&state->others);
    activity_clear(&state->workload);
    g_clear_pointer(&state->path, g_ptr_array_unref);
    thread_times_release(&state->times);
}

static struct summary_section time_section = {
    .order = 8,
    .state_bytes = sizeof(struct state),
    .reads = (const char *const[]){THREAD_TIMES_TABLES, "cpu_stacks", "wait_stacks", NULL},
    .visit = visit,
    .find = find,
    .print = print,
    .release = release,
};
REGISTER(summary_section, time_section);
