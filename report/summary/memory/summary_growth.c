/* The findings for memory that grows all through a run, and is given back at its end or never. */
#include "report/cli/cells.h"
#include "report/cli/human.h"
#include "report/runs/completeness.h"
#include "report/stacks/call_sites.h"
#include "report/stacks/own_frame.h"
#include "report/stacks/sampling.h"
#include "report/summary/memory/growth.h"
#include "report/summary/memory/memory_account.h"
#include "report/summary/summary.h"
#include "report/summary/timeline_reading.h"
#include "report/summary/workload.h"

#include <math.h>

#define HOLDERS_SHOWN 3
#define MIN_HOLDER_SHARE 0.2L
#define MIN_KEPT_SHARE 0.8L
/* Growth has no bound, so it weighs as much as it would in a run this many times as long. */
#define LONGER_RUN 4

struct state {
    long double longest_ns;
    const struct process *process; /* the one that grew most */
    long double length_ns;
    long double max_rss_bytes;
    struct growth growth;
    const struct name *line; /* the one that grew, or NULL if only the total did */
    bool was_freed;
    bool goes_by_rise; /* it is an unseen allocator's, and `holders` are what raised the RSS */
    GPtrArray *holders;
};

static void release(void *data)
{
    g_clear_pointer(&((struct state *)data)->holders, g_ptr_array_unref);
}

static long double rise_of(const struct growth *growth)
{
    return growth->to_bytes - growth->from_bytes;
}

/* Short-lived processes often free nothing, so only a long-lived one is said to leak. */
static bool is_long_lived(const struct state *state, long double length_ns)
{
    return length_ns >= state->longest_ns / 2;
}

/* A compiler keeps what it builds until it exits, however long that takes. */
static bool is_a_compiler(const struct profile *profile, long double length_ns)
{
    return cells_maximum(profile_table(profile, "compile_totals"), "max_ns") >= length_ns / 2;
}

struct block_totals {
    long double kept;
    long double freed; /* after the peak */
    long double imported;
};

/* Only a stack that allocated again and again can be behind steady growth. */
static void add_stacks(struct block_totals *blocks, const struct table *stacks)
{
    struct frame_cache cache = frame_cache_new(stacks ? stacks->names : NULL);
    EACH_ROW(stacks, row) {
        long double kept = cells_number(stacks, row, memory_account_kept_column(stacks));
        if (kept > 0 && own_frame_is_importing(&cache, cells_name(stacks, row, "stack"))) {
            blocks->imported += kept;
        } else if (cells_number(stacks, row, "allocations") >= GROWTH_PARTS) {
            blocks->kept += kept;
            blocks->freed += fmaxl(cells_number(stacks, row, "at_peak_bytes") - kept, 0);
        }
    }
    frame_cache_clear(&cache);
}

/* A program that frees a few large buffers as it ends can still have leaked, as its stacks show.
 * Imports are start-up, however long they take. */
static bool was_kept(const struct profile *profile, const struct growth *growth)
{
    const struct table *heap = profile_table(profile, "heap");
    const struct table *mappings = profile_table(profile, "mmap_stacks");
    const char *column = memory_account_kept_column(heap);
    long double kept_bytes = cells_add(cells_sum(heap, column), cells_sum(mappings, column));
    struct block_totals blocks = {0};
    add_stacks(&blocks, profile_table(profile, "heap_stacks"));
    add_stacks(&blocks, mappings);
    long double half_the_rise = rise_of(growth) / 2;
    if (blocks.imported >= half_the_rise && blocks.kept < half_the_rise) {
        return false;
    }
    return kept_bytes >= MIN_KEPT_SHARE * growth->to_bytes ||
           (blocks.kept >= half_the_rise && blocks.freed < half_the_rise);
}

typedef bool shape_test(const struct holder_history *holder, long double length_ns,
                        struct growth *growth);

/* Of the lines that pass the test, the one that grew most, or NULL. */
static const struct name *find_line(const GArray *holders, long double length_ns,
                                    shape_test *has_shape, struct growth *most)
{
    const struct name *line = NULL;
    *most = (struct growth){0};
    for (size_t i = 0; i < holders->len; i++) {
        const struct holder_history *holder = &g_array_index(holders, struct holder_history, i);
        struct growth growth;
        if (!holder->is_import && has_shape(holder, length_ns, &growth) &&
            rise_of(&growth) > rise_of(most)) {
            *most = growth;
            line = holder->line;
        }
    }
    return line;
}

/* Fills in the growth, the line and `was_freed`. */
static bool find_growth(const struct profile *profile, struct state *found)
{
    const struct table *timeline = profile_table(profile, "timeline");
    long double work_ns = holder_history_length_ns(profile);
    g_autoptr(GArray) holders = holder_history_read(profile);
    found->line = find_line(holders, work_ns, holder_grows_steadily, &found->growth);
    long double timeline_ns = fminl(timeline_length_ns(timeline), work_ns);
    const struct table *heap = profile_table(profile, "heap");
    long double error_bytes = sampling_bound(heap, cells_row(heap, 0), "kept_bytes");
    if (found->line ||
        (timeline_grows_steadily(timeline, timeline_ns, &found->growth) &&
         rise_of(&found->growth) >= error_bytes && was_kept(profile, &found->growth))) {
        return true;
    }
    found->line = find_line(holders, work_ns, holder_piles_up, &found->growth);
    found->was_freed = true;
    return found->line && strcmp(profile->ended, "running") != 0;
}

/* An unseen allocator's arenas are mapped by whichever call happens to need the next one. */
static void find_holders(const struct profile *profile, struct state *state)
{
    const struct table *heap = profile_table(profile, "heap");
    state->goes_by_rise =
        completeness_warning(profile_table(profile, "warnings"), "heap", "peak_bytes") &&
        cells_sum(heap, "peak_bytes") < rise_of(&state->growth);
    if (state->goes_by_rise) {
        state->line = NULL;
        state->holders = CALL_SITES(profile_table(profile, "cpu_stacks"), "rss_rise_bytes");
    } else {
        state->holders = call_sites_holding(
            profile, state->was_freed ? "at_peak_bytes" : memory_account_kept_column(heap));
    }
}

static bool is_worse(const struct state *one, const struct state *other)
{
    return one->was_freed == other->was_freed ? rise_of(&one->growth) > rise_of(&other->growth)
                                              : other->was_freed;
}

static void visit(struct summary *summary, void *data, const struct process *process,
                  const struct profile *profile)
{
    struct state *state = data;
    struct process_cost cost = timeline_cost(profile);
    state->longest_ns = fmaxl(state->longest_ns, cost.wall_ns);
    if (!is_long_lived(state, cost.wall_ns) || is_a_compiler(profile, cost.wall_ns) ||
        !workload_includes(summary->set, process)) {
        return;
    }
    struct state found = {state->longest_ns, process, cost.wall_ns,
                          .max_rss_bytes = cost.max_rss_bytes};
    if (find_growth(profile, &found) &&
        (!state->process || !is_long_lived(state, state->length_ns) || is_worse(&found, state))) {
        release(state);
        *state = found;
        find_holders(profile, state);
    }
}

/* A new list of the sites, still owned by the state, that may be behind the growth. */
static GPtrArray *suspects_of(const struct state *state)
{
    GPtrArray *suspects = g_ptr_array_new();
    for (size_t i = 0; i < state->holders->len; i++) {
        struct call_site *site = state->holders->pdata[i];
        bool fits = state->line ? site->function == state->line
                                : state->goes_by_rise || site->sums[1] >= GROWTH_PARTS;
        if (fits && !site->is_import) {
            g_ptr_array_add(suspects, site);
        }
    }
    return suspects;
}

static void add_holders(struct finding *finding, const struct state *state,
                        const GPtrArray *suspects)
{
    const char *verb = state->goes_by_rise ? "of the rise in RSS came in"
                       : state->was_freed  ? "was held at the peak by"
                                           : "is still live from";
    for (size_t i = 0; i < MIN(suspects->len, HOLDERS_SHOWN); i++) {
        const struct call_site *site = suspects->pdata[i];
        if (site->sums[0] >= (i > 0) * MIN_HOLDER_SHARE * rise_of(&state->growth)) {
            finding_evidence(finding, "about %s %s %s", BYTES(site->sums[0]), verb, site->text);
        }
    }
}

static const struct name *line_to_blame(const struct state *state, const GPtrArray *suspects)
{
    g_autoptr(GPtrArray) top = call_sites_of_top_function(suspects);
    if (state->line || call_sites_total(top) < rise_of(&state->growth) / 2) {
        return state->line;
    }
    return ((const struct call_site *)top->pdata[0])->function;
}

static void find(struct summary *summary, void *data)
{
    const struct state *state = data;
    if (!state->process || !is_long_lived(state, state->length_ns)) {
        return;
    }
    const struct growth *growth = &state->growth;
    g_autoptr(GPtrArray) suspects = suspects_of(state);
    const struct name *line = line_to_blame(state, suspects);
    g_autofree char *owner =
        summary->set->count == 1 ? g_strdup("") : g_strconcat(" of ", state->process->name, NULL);
    g_autofree char *rate =
        g_strdup_printf("by %s a second%s%s", BYTES(rise_of(growth) / growth->ns * 1e9L),
                        line ? " in " : "", line ? line->text : "");
    struct finding *finding;
    if (state->was_freed) {
        finding = finding_add(summary, FINDING_NOTE, "heap_buildup",
                              "Memory%s piled up, %s, and was freed only at the end", owner, rate);
        finding->advice =
            "Check that all of it is needed at once, and look at what keeps a reference to it.";
        finding->weight = finding_memory_weight(growth->to_bytes, state->max_rss_bytes);
    } else {
        bool is_running = strcmp(state->process->ended, "running") == 0;
        finding = finding_add(
            summary, FINDING_ADVICE, "heap_growth",
            "Memory%s grew steadily, %s, and %s: a leak, or a cache or list with no size limit",
            owner, rate, is_running ? "is still held" : "was kept to the end");
        finding->advice = "Find what keeps these objects, and drop them or put a bound on it.";
        finding->weight =
            finding_memory_weight(LONGER_RUN * growth->to_bytes, state->max_rss_bytes);
    }
    finding->line = line;
    finding->is_cause = true;
    finding_evidence(finding, "After start-up, the lowest level of %s rose from %s to %s in %s.",
                     state->line ? "what that line held" : "its heap and mappings",
                     BYTES(growth->from_bytes), BYTES(growth->to_bytes), TIME(growth->ns));
    add_holders(finding, state, suspects);
}

static struct summary_section growth = {
    .order = 29,
    .state_bytes = sizeof(struct state),
    .reads = (const char *const[]){"timeline", "memory_history", "cpu_stacks", NULL},
    .visit = visit,
    .find = find,
    .release = release,
};
REGISTER(summary_section, growth);
