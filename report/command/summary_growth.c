/* The finding for memory that grows all through a run and is never given back. */
#include "report/command/cells.h"
#include "report/command/human.h"
#include "report/command/sites.h"
#include "report/command/summary.h"
#include "report/command/timeline_reading.h"

#include <math.h>

#define HOLDERS_SHOWN 3
#define MIN_HOLDER_SHARE 0.05L
#define MIN_KEPT_SHARE 0.8L

struct state {
    long double longest_ns;
    const struct process *process; /* the one that grew most */
    long double length_ns;
    long double live_bytes;
    struct growth growth;
    GPtrArray *holders;
};

static void release(void *data)
{
    g_clear_pointer(&((struct state *)data)->holders, g_ptr_array_unref);
}

/* A build's compilers all grow until they exit, by design. Only what lasts can be said to leak. */
static bool lasts(const struct state *state, long double length_ns)
{
    return length_ns >= state->longest_ns / 2;
}

static void visit(struct summary *summary, void *data, const struct process *process,
                  const struct profile *profile)
{
    (void)summary;
    struct state *state = data;
    const struct table *timeline = profile_table(profile, "timeline");
    const struct table *stacks = profile_table(profile, "heap_stacks");
    const struct table *mappings = profile_table(profile, "mmap_stacks");
    long double length_ns = fmaxl(timeline_length_ns(timeline),
                                  cells_sum(profile_table(profile, "process"), "wall_ns"));
    long double live_bytes = cells_add(cells_sum(profile_table(profile, "heap"), "live_bytes"),
                                       cells_sum(mappings, "live_bytes"));
    state->longest_ns = fmaxl(state->longest_ns, length_ns);
    struct growth growth;
    if (!lasts(state, length_ns) || !timeline_grows_steadily(timeline, &growth) ||
        !(live_bytes >= MIN_KEPT_SHARE * growth.to_bytes) ||
        growth.to_bytes - growth.from_bytes <= state->growth.to_bytes - state->growth.from_bytes) {
        return;
    }
    release(state);
    const struct table *tables[] = {stacks ? stacks : mappings, stacks ? mappings : NULL, NULL};
    *state = (struct state){
        state->longest_ns, process, length_ns,
        live_bytes,        growth,  sites_rank(tables, (const char *[]){"live_bytes", NULL})};
    sites_cap(state->holders, 0, live_bytes);
}

static void find(struct summary *summary, void *data)
{
    const struct state *state = data;
    if (!state->process || !lasts(state, state->length_ns)) {
        return;
    }
    const struct growth *growth = &state->growth;
    bool is_alone = summary->set->count == 1;
    struct finding *finding =
        finding_add(summary, FINDING_ADVICE, "heap_growth",
                    "Memory%s%s grew steadily, by %s a second, and %s is still held: a leak, or a "
                    "store with no bound",
                    is_alone ? "" : " of ", is_alone ? "" : state->process->name,
                    BYTES((growth->to_bytes - growth->from_bytes) / growth->ns * 1e9L),
                    BYTES(state->live_bytes));
    finding_evidence(finding, "After start-up, its low points rose from %s to %s in %s.",
                     BYTES(growth->from_bytes), BYTES(growth->to_bytes), TIME(growth->ns));
    for (size_t i = 0; i < MIN(state->holders->len, HOLDERS_SHOWN); i++) {
        const struct site *site = state->holders->pdata[i];
        if (i == 0 || site->sums[0] >= MIN_HOLDER_SHARE * state->live_bytes) {
            finding_evidence(finding, "about %s live from %s", BYTES(site->sums[0]), site->text);
        }
    }
}

static const char *const reads[] = {"timeline", NULL};

static struct summary_section growth = {
    .order = 29,
    .state_bytes = sizeof(struct state),
    .reads = reads,
    .visit = visit,
    .find = find,
    .release = release,
};
REGISTER(summary_section, growth);
