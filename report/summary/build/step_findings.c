/* The findings about single steps: one that failed, and those that the build waited for. */
#include "report/cli/human.h"
#include "report/summary/build/build_view.h"

#define MAX_FINDINGS 3
#define MIN_NS 200e6L
#define MIN_SHARE 0.1L
/* Among a few equal steps, each has a large share and none is the cause. */
#define MIN_TIMES_THE_TYPICAL 1.5L
/* The step goes before what the summary finds inside its processes, which is a part of it. */
#define WEIGHT_FACTOR 2

/* A step with its probes, which are too many and too short to be judged one by one. */
struct delay {
    const struct step *step;
    long double weighted_ns;
    long double alone_ns;
    long double cpu_ns;
    size_t probes;
};

static long double cost_of(const struct delay *delay)
{
    return (delay->weighted_ns + delay->alone_ns) / 2;
}

static int by_cost(const void *left, const void *right)
{
    return compare_numbers(cost_of(right), cost_of(left));
}

static GList *delays_of(const GPtrArray *steps, GHashTable *delays)
{
    for (size_t i = 0; i < steps->len; i++) {
        const struct step *step = steps->pdata[i];
        const struct step *owner = step->is_probe && step->outer ? step->outer : step;
        struct delay *delay = g_hash_table_lookup(delays, owner);
        if (!delay) {
            delay = g_new0(struct delay, 1);
            delay->step = owner;
            g_hash_table_insert(delays, (void *)owner, delay);
        }
        delay->weighted_ns += MAX(step->weighted_ns, 0);
        delay->alone_ns += MAX(step->alone_ns, 0);
        delay->cpu_ns += MAX(step->cpu_ns, 0);
        delay->probes += owner != step;
    }
    return g_list_sort(g_hash_table_get_values(delays), by_cost);
}

static const char *advice_for(const struct delay *delay)
{
    const struct step *step = delay->step;
    if (step->configures) {
        return "Configure once and keep the result: reuse the build folder, or pass configure -C.";
    }
    if (step->kind == STEP_LINK || step->tool_kind == BUILD_TOOL_LINKER) {
        return "Try a faster linker (-fuse-ld=lld or mold), -gsplit-dwarf, or no LTO while you "
               "develop.";
    }
    if (step->kind == STEP_COMPILE && step->unseen_compiler) {
        return "Split it, or start it earlier so that other steps run beside it.";
    }
    if (step->kind == STEP_COMPILE) {
        return "Split it, or start it earlier so that other steps run beside it. -c +passes shows "
               "where a compile's time goes.";
    }
    return "Make it faster, run it only when its inputs change, or let fewer steps depend on it.";
}

static void add_delay(struct summary *summary, const struct build_view *view,
                      const struct delay *delay)
{
    const struct step *step = delay->step;
    g_autofree char *what = build_view_describe(step);
    struct finding *finding =
        delay->alone_ns >= delay->weighted_ns / 2
            ? finding_add(summary, FINDING_ADVICE, "slow_step",
                          "%s held up the build: it ran alone for %s, %s of the build's time", what,
                          TIME(delay->alone_ns), SHARE(delay->alone_ns, view->wall_ns))
            : finding_add(summary, FINDING_ADVICE, "slow_step",
                          "%s took %s, and accounts for %s of the build's time", what,
                          TIME(step->wall_ns), SHARE(delay->weighted_ns, view->wall_ns));
    finding->weight = WEIGHT_FACTOR * finding_time_weight(cost_of(delay), view->wall_ns);
    finding->advice = advice_for(delay);
    g_autofree char *cpu = g_strdup_printf(", with %s of CPU time", TIME(delay->cpu_ns));
    finding_evidence(finding, "it started at %s and %s %s%s", TIME(MAX(step->start_ns, 0)),
                     step->is_unfinished ? "had not ended after" : "took", TIME(step->wall_ns),
                     step->cpu_ns >= 0 ? cpu : "");
    if (delay->probes > 0) {
        finding_evidence(finding, "that includes %s probe%s of the tools", COUNT(delay->probes),
                         human_plural(delay->probes));
    } else if (step->processes > 1 && step->tool_ns > step->wall_ns / 2) {
        finding_evidence(finding, "%s of that was in %s", SHARE(step->tool_ns, step->wall_ns),
                         step->tool);
    }
}

static void find_delays(struct summary *summary, const struct build_view *view)
{
    g_autoptr(GHashTable) by_step = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GList) delays = delays_of(view->steps, by_step);
    const struct delay *typical = g_list_nth_data(delays, MAX_FINDINGS);
    size_t count = 0;
    for (const GList *link = delays; link && count++ < MAX_FINDINGS; link = link->next) {
        long double cost_ns = cost_of(link->data);
        if (cost_ns >= MIN_NS && cost_ns >= MIN_SHARE * view->wall_ns &&
            (!typical || cost_ns >= MIN_TIMES_THE_TYPICAL * cost_of(typical))) {
            add_delay(summary, view, link->data);
        }
    }
}

/* How surely the step broke the build. One that the build went past may have been allowed to fail,
 * as `-rm` is, but a compile or a link seldom is. */
static int blame_of(const struct step *step)
{
    if (!step || step->failure == STEP_NO_FAILURE || step->is_probe) {
        return 0;
    }
    return 2 * (step->failure == STEP_FAILED_LAST) + (step->kind != STEP_OTHER);
}

static void find_failure(struct summary *summary, const struct build_view *view)
{
    const struct process *root = &summary->set->processes[0];
    for (size_t i = 1; i < summary->set->count && g_str_equal(root->ended, "exec"); i++) {
        root = summary->set->processes[i].pid == root->pid ? &summary->set->processes[i] : root;
    }
    const struct step *last = NULL;
    size_t count = 0;
    for (size_t i = 0; root->exit_code > 0 && i < view->steps->len; i++) {
        const struct step *step = view->steps->pdata[i];
        count += step->exit_code > 0 && !step->is_probe;
        int lead = blame_of(step) - blame_of(last);
        if (lead > 0 || (lead == 0 && last && step->start_unix_ns > last->start_unix_ns)) {
            last = step;
        }
    }
    if (last) {
        g_autofree char *what = build_view_describe(last);
        struct finding *finding =
            finding_add(summary, FINDING_PROBLEM, "step_failed", "%s failed with status %d", what,
                        (int)last->exit_code);
        if (count > 1) {
            finding_evidence(finding, "%s steps failed in all; see exit_code in the table steps",
                             COUNT(count));
        }
    }
}

void step_findings_add(struct summary *summary, const struct build_view *view)
{
    find_failure(summary, view);
    find_delays(summary, view);
}
