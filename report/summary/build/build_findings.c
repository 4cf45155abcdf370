/* The findings about a build as a whole: its use of cores, of a cache and of memory. */
#include "report/cli/human.h"
#include "report/summary/build/build_view.h"

#include <math.h>

#define WEIGHT_OF_FACTS 0.002
#define MIN_SAVING_NS 500e6L
#define MIN_SAVING_SHARE 0.25L
/* How much of a saving counts, since the steps' dependencies are not known. */
#define LIKELY_SHARE_OF_SAVING 0.5
/* The rest is for the system and its file cache. */
#define USABLE_MEMORY_SHARE 0.8L

static long double longest_step_ns(const struct build_view *view)
{
    long double longest_ns = 0;
    for (size_t i = 0; i < view->steps->len; i++) {
        const struct step *step = view->steps->pdata[i];
        longest_ns = fmaxl(longest_ns, step->configures ? step->wall_ns : step->weighted_ns);
    }
    return longest_ns;
}

static void find_cores(struct summary *summary, const struct build_view *view)
{
    const struct step_overlap *overlap = &view->overlap;
    long double longest_ns = longest_step_ns(view);
    long double saving_ns = (overlap->busy_ns - longest_ns) * (1 - 1 / view->cpus);
    bool is_serial = overlap->most_at_once == 1 && saving_ns >= MIN_SAVING_NS &&
                     saving_ns >= MIN_SAVING_SHARE * view->wall_ns;
    g_autofree char *of_all =
        isnan(view->cpus) ? g_strdup("") : g_strdup_printf(" of %.0Lf", view->cpus);
    struct finding *finding =
        finding_add(summary, is_serial ? FINDING_ADVICE : FINDING_NOTE, "build_cores",
                    "The build kept %.1Lf%s cores busy on average, with %s%zu step%s at a time",
                    view->cpu_ns / view->wall_ns, of_all, overlap->most_at_once > 1 ? "up to " : "",
                    overlap->most_at_once, human_plural(overlap->most_at_once));
    finding->weight = WEIGHT_OF_FACTS;
    if (is_serial) {
        finding->weight = LIKELY_SHARE_OF_SAVING * finding_time_weight(saving_ns, view->wall_ns);
        finding->advice = "Run its steps side by side, as with make -j.";
    }
    long double idle_ns = view->wall_ns - overlap->busy_ns;
    finding_evidence(finding, "one step ran alone for %s of the time, and none ran for %s",
                     SHARE(overlap->alone_ns, view->wall_ns), SHARE(idle_ns, view->wall_ns));
}

static void find_cache(struct summary *summary, const struct build_view *view)
{
    size_t hits = view->kind_counts[STEP_CACHE_HIT];
    if (hits + view->misses == 0) {
        return;
    }
    struct finding *finding = finding_add(
        summary, FINDING_NOTE, "build_cache", "The compiler cache had %s hit%s and %s miss%s",
        COUNT(hits), human_plural(hits), COUNT(view->misses), view->misses == 1 ? "" : "es");
    finding->weight = 2 * WEIGHT_OF_FACTS;
    for (size_t i = 0; hits > 0 && i < view->steps->len; i++) {
        const struct step *step = view->steps->pdata[i];
        if (step->cache == STEP_CACHE_WAS_MISSED) {
            finding_example(finding, "missed: %s, %s", step->name, TIME(step->wall_ns));
        }
    }
}

static int by_rss(const void *left, const void *right)
{
    return compare_numbers((*(struct step *const *)right)->max_rss_bytes,
                           (*(struct step *const *)left)->max_rss_bytes);
}

/* How many steps fit in memory even if the hungriest meet. */
static size_t jobs_that_fit(const GPtrArray *hungriest_first, long double memory_bytes)
{
    size_t jobs = 0;
    for (long double bytes = 0; jobs < hungriest_first->len; jobs++) {
        bytes += MAX(((const struct step *)hungriest_first->pdata[jobs])->max_rss_bytes, 0);
        if (bytes > USABLE_MEMORY_SHARE * memory_bytes) {
            break;
        }
    }
    return jobs;
}

static void find_memory(struct summary *summary, const struct build_view *view)
{
    g_autoptr(GPtrArray) steps = g_ptr_array_copy(view->steps, NULL, NULL);
    g_ptr_array_sort(steps, by_rss);
    const struct step *hungriest = steps->pdata[0];
    if (hungriest->max_rss_bytes <= 0) {
        return;
    }
    size_t jobs = jobs_that_fit(steps, view->memory_bytes);
    bool is_tight = jobs < steps->len && jobs < fmaxl(view->cpus, view->overlap.most_at_once);
    g_autofree char *fit =
        isnan(view->memory_bytes) || isnan(view->cpus)
            ? g_strdup("")
            : g_strdup_printf("; -j%.0Lf fits this machine's %s and %.0Lf core%s",
                              is_tight ? fminl(MAX(jobs, 1), view->cpus) : view->cpus,
                              BYTES(view->memory_bytes), view->cpus, human_plural(view->cpus));
    struct finding *finding = finding_add(summary, is_tight ? FINDING_ADVICE : FINDING_NOTE,
                                          "build_memory", "The steps held at most %s at once%s",
                                          BYTES(view->overlap.rss_at_once_bytes), fit);
    finding->weight =
        is_tight ? finding_memory_weight(view->overlap.rss_at_once_bytes, view->memory_bytes) / 4
                 : WEIGHT_OF_FACTS / 2;
    finding_evidence(finding, "hungriest: %s, with a peak RSS of %s", hungriest->name,
                     BYTES(hungriest->max_rss_bytes));
    if (jobs == 0) {
        finding_evidence(finding, "that step alone needs nearly all of the memory, or more");
    } else if (jobs < steps->len) {
        finding_evidence(finding, "memory allows -j%zu, even if the hungriest steps meet", jobs);
    }
}

void build_findings_add(struct summary *summary, const struct build_view *view)
{
    find_cache(summary, view);
    /* A part of a build says nothing of how the whole used the machine. */
    if (!summary->set->is_narrowed && view->overlap.busy_ns > 0) {
        find_cores(summary, view);
        find_memory(summary, view);
    }
}
