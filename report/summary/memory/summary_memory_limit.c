/* The finding for a process that died with its control group's memory nearly used up. The kernel
 * kills with SIGKILL and the process cannot record why, so this is evidence and not proof. */
#include "report/cli/cells.h"
#include "report/cli/human.h"
#include "report/stacks/call_sites.h"
#include "report/summary/summary.h"
#include "report/summary/workload.h"

#include <math.h>
#include <signal.h>

/* The kernel's own memory and shared files count against a limit too, and readings lag. */
#define NEAR_THE_LIMIT 0.75L
#define MAX_FINDINGS 3
#define HOLDERS_SHOWN 3

/* A process that had a limit, as it was last seen. */
struct member {
    const struct process *process;
    const struct name *cgroup;
    long double limit;
    long double resident;
    long double allocated; /* heap and mappings, which are up to date when `resident` may not be */
    long double last_seen_unix_ns;
    bool may_be_killed;
};

struct state {
    GArray *members;
};

static long double last_known(const struct table *timeline, const char *column)
{
    long double last = NAN;
    EACH_ROW(timeline, row) {
        long double value = cells_number(timeline, row, column);
        last = isnan(value) ? last : value;
    }
    return last;
}

static void visit(struct summary *summary, void *data, const struct process *process,
                  const struct profile *profile)
{
    (void)summary;
    struct state *state = data;
    const struct table *table = profile_table(profile, "process");
    const struct row *row = cells_row(table, 0);
    if (!(cells_number(table, row, "memory_limit_bytes") > 0)) {
        return;
    }
    const struct table *timeline = profile_table(profile, "timeline");
    long double signal = cells_number(table, row, "signal");
    bool died = strcmp(process->ended, "died") == 0;
    long double age = fmaxl(cells_number(table, row, "wall_ns"), last_known(timeline, "time_ns"));
    struct member member = {
        .process = process,
        .cgroup = cells_name(table, row, "cgroup"),
        .limit = cells_number(table, row, "memory_limit_bytes"),
        .resident = fmaxl(0, last_known(timeline, "rss_bytes")),
        .allocated = fmaxl(0, cells_sum(profile_table(profile, "heap"), "live_bytes")) +
                     fmaxl(0, cells_sum(profile_table(profile, "mmap_stacks"), "live_bytes")),
        .last_seen_unix_ns = process->started_unix_ns + fmaxl(0, age),
        .may_be_killed = died && (isnan(signal) || signal == SIGKILL),
    };
    state->members = state->members ? state->members : g_array_new(FALSE, FALSE, sizeof member);
    g_array_append_val(state->members, member);
}

static long double memory_of(const struct member *member)
{
    return fmaxl(member->resident, member->allocated);
}

/* When a process died is not known, only when it was last active. One that died at some other time
 * is taken to have lived until then and no longer. */
static long double resident_beside(const GArray *members, const struct member *victim)
{
    long double sum = 0;
    for (size_t i = 0; i < members->len; i++) {
        const struct member *other = &g_array_index(members, struct member, i);
        bool shares = other != victim && other->cgroup == victim->cgroup &&
                      other->limit == victim->limit &&
                      strcmp(other->process->host, victim->process->host) == 0;
        bool was_alive = other->process->started_unix_ns <= victim->last_seen_unix_ns &&
                         (other->last_seen_unix_ns >= victim->last_seen_unix_ns ||
                          strcmp(other->process->ended, "running") == 0);
        sum += shares && was_alive ? other->resident : 0;
    }
    return sum;
}

static void show_holders(const struct process *process, const struct profile *profile,
                         void *context)
{
    (void)process;
    struct finding *finding = context;
    g_autoptr(GPtrArray) sites = call_sites_holding(profile, "live_bytes");
    for (size_t i = 0; i < MIN(sites->len, HOLDERS_SHOWN); i++) {
        const struct call_site *site = sites->pdata[i];
        finding->line = i == 0 ? site->function : finding->line;
        finding_evidence(finding, "%s held by %s", BYTES(site->sums[0]), site->text);
    }
}

static void add_finding(struct summary *summary, const struct member *victim, long double beside)
{
    static const char *const stack_tables[] = {"heap", "heap_stacks", "mmap_stacks", NULL};
    struct finding *finding =
        finding_add(summary, FINDING_PROBLEM, "memory_limit",
                    "%s died near its %smemory limit of %s, and was probably killed for memory",
                    victim->process->name, victim->cgroup ? "cgroup's " : "", BYTES(victim->limit));
    finding->advice = "Hold less there, or raise the limit.";
    finding_evidence(finding, "It had %s allocated, and %s resident at the last reading.",
                     BYTES(victim->allocated), BYTES(victim->resident));
    if (beside > victim->limit / 100) {
        finding_evidence(finding, "Other processes under that limit had %s resident.",
                         BYTES(beside));
    }
    if (workload_is_build_tool(summary->set, victim->process)) {
        finding->advice = "Run fewer jobs at once, or raise the limit.";
        return;
    }
    run_set_visit(summary->set, victim->process,
                  &(struct run_pass){NAMING_LINES, .tables = stack_tables, .visit = show_holders,
                                     .context = finding});
}

static int by_memory(const void *left, const void *right)
{
    return compare_numbers(memory_of(right), memory_of(left));
}

/* The kernel picks a large process, so only the largest few that died are looked at. */
static void find(struct summary *summary, void *data)
{
    const struct state *state = data;
    if (!state->members) {
        return;
    }
    g_array_sort(state->members, by_memory);
    for (size_t i = 0, seen = 0; i < state->members->len && seen < MAX_FINDINGS; i++) {
        const struct member *member = &g_array_index(state->members, struct member, i);
        seen += member->may_be_killed;
        long double beside = member->may_be_killed ? resident_beside(state->members, member) : 0;
        if (member->may_be_killed && memory_of(member) + beside >= NEAR_THE_LIMIT * member->limit) {
            add_finding(summary, member, beside);
        }
    }
}

static void release(void *data)
{
    g_clear_pointer(&((struct state *)data)->members, g_array_unref);
}

static struct summary_section memory_limit = {
    .order = 9,
    .state_bytes = sizeof(struct state),
    .reads = (const char *const[]){"process", "timeline", "heap", "mmap_stacks", NULL},
    .visit = visit,
    .find = find,
    .release = release,
};
REGISTER(summary_section, memory_limit);
