/* The call sites that allocate most, over the workload's processes, and the finding for memory that
 * is allocated only to be freed again. */
#include "report/cli/cells.h"
#include "report/cli/grid.h"
#include "report/cli/human.h"
#include "report/stacks/call_sites.h"
#include "report/stacks/sampling.h"
#include "report/summary/summary.h"
#include "report/summary/timeline_reading.h"
#include "report/summary/workload.h"

#include <math.h>

/* Churn is allocating this many times the peak heap, at a rate that costs a noticeable share of
 * CPU time: in calls, or in the page faults of large blocks. */
#define MIN_TURNOVER 10
#define MIN_CALLS 100000
#define MIN_CALLS_PER_SECOND 1000000
#define MIN_BYTES (256 << 20)
#define MIN_BYTES_PER_SECOND (1 << 30)

/* One sample of a small block stands for thousands of calls, so a few mean nothing. */
#define MIN_SAMPLES 3
#define SITES_SHOWN 2

/* Roughly what a block and a fresh byte cost, for the finding's weight. */
#define NS_PER_CALL 30
#define NS_PER_BYTE 0.1L
/* Of the churn, for one line to be the headline. */
#define MIN_HEADLINE_SHARE 0.25L

/* Over the workload's processes. */
struct state {
    struct totals totals;
    long double peak_bytes; /* these are sums */
    long double peak_blocks;
    long double cpu_ns;
};

static void visit(struct summary *summary, void *data, const struct process *process,
                  const struct profile *profile)
{
    struct state *state = data;
    const struct table *heap = profile_table(profile, "heap");
    const struct table *stacks = profile_table(profile, "heap_stacks");
    if (!heap || !workload_includes(summary->set, process)) {
        return;
    }
    state->totals.set = summary->set;
    totals_add(&state->totals, process, heap);
    if (stacks) {
        totals_add(&state->totals, process, stacks);
    }
    state->cpu_ns += fmaxl(timeline_cost(profile).cpu_ns, 0);
    state->peak_bytes += fmaxl(cells_sum(heap, "peak_bytes"), 0);
    state->peak_blocks += fmaxl(cells_sum(heap, "peak_blocks"), 0);
}

static const struct table *table_of(const struct state *state, const char *name)
{
    return profile_table(&state->totals.profile, name);
}

/* Where the heap was only sampled, its stacks have the only count of calls. */
static long double total_of(const struct state *state, const char *column)
{
    const struct table *heap = table_of(state, "heap");
    bool is_lacking = sampling_replaces_counts(heap) && strcmp(column, "allocations") == 0;
    return cells_sum(is_lacking ? table_of(state, "heap_stacks") : heap, column);
}

/* The sums of a site. */
enum {
    RANKED_BY,
    CALLS,
    REQUESTED_BYTES,
    SHORT_LIVED,
    SAMPLES
};

static GPtrArray *rank_sites(const struct state *state, bool by_calls)
{
    const char *ranked_by = by_calls ? "allocations" : "requested_bytes";
    GPtrArray *sites = CALL_SITES(table_of(state, "heap_stacks"), ranked_by, "allocations",
                                  "requested_bytes", "short_lived", "samples");
    call_sites_fit(sites, RANKED_BY, total_of(state, ranked_by));
    for (size_t i = sites->len; i-- > 0;) {
        long double *sums = ((struct call_site *)sites->pdata[i])->sums;
        long double scale = sums[RANKED_BY] / sums[by_calls ? CALLS : REQUESTED_BYTES];
        for (size_t sum = CALLS; sum <= SHORT_LIVED; sum++) {
            sums[sum] *= scale;
        }
        if (sums[SAMPLES] < MIN_SAMPLES) {
            g_ptr_array_remove_index(sites, i);
        }
    }
    return sites;
}

/* Sampling is by bytes, so it can miss a great many tiny blocks altogether. */
static void add_sites(struct finding *finding, const GPtrArray *sites, long double amount)
{
    if (call_sites_total(sites) < amount / 10) {
        return;
    }
    for (size_t i = 0; i < MIN(sites->len, SITES_SHOWN); i++) {
        const struct call_site *site = sites->pdata[i];
        if (i > 0 && site->sums[RANKED_BY] < call_sites_total(sites) / 10) {
            break;
        }
        finding_evidence(
            finding, "about %s blocks of %s%s from %s", ROUGH_COUNT(site->sums[CALLS]),
            BYTES(site->sums[REQUESTED_BYTES] / site->sums[CALLS]),
            site->sums[SHORT_LIVED] >= site->sums[CALLS] / 2 ? ", most of them short-lived," : "",
            site->text);
    }
}

static void find(struct summary *summary, void *data)
{
    struct state *state = data;
    if (!state->totals.set || !totals_finish(&state->totals)) {
        return;
    }
    const struct table *heap = table_of(state, "heap");
    long double calls = total_of(state, "allocations");
    const char *about = sampling_replaces_counts(heap) ? "about " : "";
    long double bytes = cells_sum(heap, "requested_bytes");
    long double seconds = state->cpu_ns > 0 ? state->cpu_ns / 1e9L : NAN;
    bool turns_over = (*about ? bytes >= MIN_TURNOVER * state->peak_bytes
                              : calls >= MIN_TURNOVER * state->peak_blocks) ||
                      cells_sum(table_of(state, "heap_stacks"), "short_lived") >= calls / 2;
    bool by_calls = calls >= MIN_CALLS && turns_over && !(calls / seconds < MIN_CALLS_PER_SECOND);
    bool by_bytes = bytes >= fmaxl(MIN_BYTES, MIN_TURNOVER * state->peak_bytes) &&
                    !(bytes / seconds < MIN_BYTES_PER_SECOND);
    if (!by_calls && !by_bytes) {
        return;
    }
    const char *unit = by_calls ? "" : "bytes";
    long double amount = by_calls ? calls : bytes;
    g_autofree char *rate =
        g_strdup_printf(", %s per CPU second", AMOUNT(roundl(amount / seconds), unit));
    g_autoptr(GPtrArray) sites = rank_sites(state, by_calls);
    g_autoptr(GPtrArray) top = call_sites_of_top_function(sites);
    long double top_amount = call_sites_total(top);
    const struct name *line = top_amount >= MIN_HEADLINE_SHARE * amount
                                  ? ((const struct call_site *)top->pdata[0])->function
                                  : NULL;
    g_autofree char *where =
        line ? g_strdup_printf(", %s of that in %s", SHARE(top_amount, amount), line->text) : NULL;
    struct finding *finding =
        finding_add(summary, FINDING_ADVICE, "allocation_churn",
                    "Allocation churn: %s%s %s%s%s, though the heap peaked at only %s%s", about,
                    AMOUNT(amount, unit), by_calls ? "blocks allocated" : "allocated",
                    isnan(seconds) ? "" : rate, where ? where : "", about,
                    BYTES(cells_sum(heap, "peak_bytes")));
    finding->line = line;
    finding->is_cause = true;
    finding->advice =
        "Allocate once outside the loop and reuse it, reserve room, or work in place.";
    long double cost_ns = (line ? top_amount : amount / 2) * (by_calls ? NS_PER_CALL : NS_PER_BYTE);
    finding->weight = finding_time_weight(fminl(cost_ns, state->cpu_ns / 2), state->cpu_ns);
    add_sites(finding, sites, amount);
    if (finding->evidence->len == 0) {
        finding_evidence(finding, "Too few stacks were sampled to say where; use --counters "
                                  "+stacks, or lower --sample-bytes.");
    }
}

static void print(struct summary *summary, void *data, struct screen *screen)
{
    const struct state *state = data;
    const struct table *stacks = table_of(state, "heap_stacks");
    long double calls = total_of(state, "allocations");
    if (!stacks || !(calls >= MIN_CALLS)) {
        return;
    }
    g_autoptr(GPtrArray) sites = rank_sites(state, true);
    struct grid *grid = grid_new(summary->set->count > 1
                                     ? "calls,share,bytes,<allocates most often in all processes"
                                     : "calls,share,bytes,<allocates most often");
    for (size_t i = 0; i < MIN(sites->len, (summary->limit + 1) / 2); i++) {
        const struct call_site *site = sites->pdata[i];
        if (i > 0 && site->sums[RANKED_BY] < calls / 100) {
            break;
        }
        grid_cell(grid, STYLE_STRONG, "%s", ROUGH_COUNT(site->sums[CALLS]));
        grid_text(grid, SHARE(site->sums[RANKED_BY], calls));
        grid_text(grid, BYTES(site->sums[REQUESTED_BYTES]));
        grid_cell_abridged_by(grid, call_sites_abridged, site->text);
    }
    grid_print(grid, screen);
}

static void release(void *data)
{
    totals_release(&((struct state *)data)->totals);
}

static struct summary_section churn = {
    .order = 31,
    .state_bytes = sizeof(struct state),
    .reads = (const char *const[]){"timeline", NULL},
    .visit = visit,
    .find = find,
    .print = print,
    .release = release,
};
REGISTER(summary_section, churn);
