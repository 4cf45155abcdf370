/* The memory of the process that took most. Peaks of different processes fall at different times,
 * so their stacks are not added up. */
#include "report/cli/cells.h"
#include "report/cli/chart.h"
#include "report/cli/grid.h"
#include "report/cli/human.h"
#include "report/stacks/call_sites.h"
#include "report/stacks/sampling.h"
#include "report/summary/memory/holder_history.h"
#include "report/summary/memory/memory_findings.h"
#include "report/summary/timeline_reading.h"
#include "report/summary/workload.h"

#include <math.h>

#define CHART_WIDTH HISTORY_STEPS
#define MIN_CHART_WINDOWS 4
#define MIN_CHART_BYTES (256 << 10)
#define MIN_HISTORY_NS 2e8L
#define MIN_WIDTH_FOR_WHOLE_HISTORY 100
#define MIN_LISTED_BYTES (1 << 20)
#define MIN_SHARE_SHOWN 0.01L
#define MIN_SHARE_CHARTED 0.025L
#define MIN_SHARE_LISTED 0.1L
/* A list of N rows leaves out call sites with less than this share divided by N. */
#define MIN_LISTED_SHARES 0.05L
/* A smaller error, as a share of the estimate, is not shown. */
#define MIN_ERROR_SHOWN 0.05L

struct state {
    struct memory_account account; /* it has no process until one is found */
    long double size;
    bool is_workload;
    long double largest_size; /* of all processes */
    long double sum_of_peaks;
    long double peak_ns;
    long double live_bytes;
    long double live_error_bytes; /* these two are 0 unless the heap was only sampled */
    long double kept_error_bytes;
    long double kept_bytes;
    long double allocations;
    long double requested_bytes;
    long double length_ns;
    double chart[CHART_WIDTH];
    GPtrArray *keepers; /* of struct call_site *, by what they kept on the heap */
    GArray *histories;  /* of struct holder_history, over `work_ns` */
    long double work_ns;
    bool rss_is_in_finding;
};

static void release(void *data)
{
    struct state *state = data;
    memory_account_clear(&state->account);
    g_clear_pointer(&state->keepers, g_ptr_array_unref);
    g_clear_pointer(&state->histories, g_array_unref);
}

static void visit(struct summary *summary, void *data, const struct process *process,
                  const struct profile *profile)
{
    struct state *state = data;
    const struct table *heap = profile_table(profile, "heap");
    const struct table *timeline = profile_table(profile, "timeline");
    const struct table *stacks = profile_table(profile, "heap_stacks");
    state->sum_of_peaks +=
        fmaxl(cells_add(cells_sum(heap, "peak_bytes"), cells_sum(heap, "peak_error_bytes")), 0);
    long double size = memory_account_size(profile);
    state->largest_size = fmaxl(state->largest_size, size);
    bool is_workload = workload_includes(summary->set, process);
    bool is_lesser = is_workload == state->is_workload ? size <= state->size : state->is_workload;
    if (isnan(size) || summary_skims(summary, process) || (state->account.process && is_lesser)) {
        return;
    }
    release(state);
    long double wall_ns = cells_sum(profile_table(profile, "process"), "wall_ns");
    *state = (struct state){
        .account = memory_account_read(process, profile),
        .size = size,
        .is_workload = is_workload,
        .largest_size = state->largest_size,
        .sum_of_peaks = state->sum_of_peaks,
        .peak_ns = cells_number(timeline, cells_greatest(timeline, "heap_peak_bytes"), "time_ns"),
        .live_bytes = cells_sum(heap, "live_bytes"),
        .kept_bytes = cells_sum(heap, memory_account_kept_column(heap)),
        .live_error_bytes = sampling_bound(heap, cells_row(heap, 0), "live_bytes"),
        .kept_error_bytes = sampling_bound(heap, cells_row(heap, 0), "kept_bytes"),
        .allocations = cells_sum(heap, "allocations"),
        .requested_bytes = cells_sum(heap, "requested_bytes"),
        .length_ns = cells_row(timeline, MIN_CHART_WINDOWS - 1)
                         ? fmaxl(timeline_length_ns(timeline), wall_ns)
                         : NAN,
        .keepers = CALL_SITES(stacks, memory_account_kept_column(stacks), "live_blocks"),
    };
    call_sites_fit(state->keepers, 0, state->kept_bytes);
    timeline_sample_heap(timeline, state->length_ns, state->chart, CHART_WIDTH);
    state->work_ns = holder_history_length_ns(profile);
    state->histories = holder_history_read(profile);
}

static void find(struct summary *summary, void *data)
{
    struct state *state = data;
    state->rss_is_in_finding = state->is_workload && memory_findings_add(summary, &state->account);
}

static void add_estimate(struct grid *grid, const struct call_site *site)
{
    long double error = sqrtl(site->variances[0]);
    grid_cell(grid, STYLE_STRONG, "%s", BYTES(site->sums[0]));
    grid_cell(grid, STYLE_FAINT, "%s",
              error >= MIN_ERROR_SHOWN * site->sums[0] ? BYTES(error) : "");
}

/* Returns how many it showed. */
static size_t print_sites(struct screen *screen, const GPtrArray *sites, const char *headings,
                          long double whole, size_t limit)
{
    struct grid *grid = grid_new(headings);
    whole = fmaxl(whole, call_sites_total(sites));
    size_t shown = 0;
    for (; shown < MIN(sites->len, limit); shown++) {
        const struct call_site *site = sites->pdata[shown];
        if (shown > 0 && site->sums[0] < whole * MIN_LISTED_SHARES / limit) {
            break;
        }
        add_estimate(grid, site);
        grid_text(grid, SHARE(site->sums[0], whole));
        grid_text(grid, BYTES(site->sums[1] > 0 ? site->sums[1] : NAN));
        grid_cell_abridged_by(grid, call_sites_abridged, site->text);
    }
    screen->grid_end = screen->text->len;
    grid_print(grid, screen);
    return shown;
}

static bool is_among_first(const GPtrArray *sites, size_t count, const struct call_site *site)
{
    for (size_t i = 0; i < count; i++) {
        if (strcmp(((const struct call_site *)sites->pdata[i])->text, site->text) == 0) {
            return true;
        }
    }
    return false;
}

/* A leak need not be large at the peak. One that rests on a sample or two is left out. */
static void print_keepers(struct screen *screen, const struct state *state, size_t holders_shown,
                          size_t limit)
{
    struct grid *grid = grid_new("kept,+/-,blocks,<also still held by");
    for (size_t i = 0, shown = 0; i < state->keepers->len && shown < limit; i++) {
        const struct call_site *site = state->keepers->pdata[i];
        if (sqrtl(site->variances[0]) < MEMORY_MAX_ERROR_TRUSTED * site->sums[0] &&
            !is_among_first(state->account.holders, holders_shown, site)) {
            add_estimate(grid, site);
            grid_text(grid, ROUGH_COUNT(site->sums[1] > 0 ? site->sums[1] : NAN));
            grid_cell_abridged_by(grid, call_sites_abridged, site->text);
            shown++;
        }
    }
    screen->grid_end = screen->text->len;
    grid_print(grid, screen);
}

static void print_lack_of_symbols(struct screen *screen, const GPtrArray *sites)
{
    const struct name *function =
        sites->len > 0 ? ((struct call_site *)sites->pdata[0])->function : NULL;
    if (function && function->place && function->place->module && !function->place->function) {
        screen_line(screen, STYLE_FAINT,
                    "  %s has no symbols; install its debug package, or name an unstripped build "
                    "with --debug-dir",
                    basename(function->place->module->text));
    }
}

static void print_totals(const struct state *state, struct screen *screen)
{
    const struct memory_account *account = &state->account;
    long double peak_bytes = account->heap_peak_bytes;
    bool is_running = strcmp(account->process->ended, "running") == 0;
    screen_put(screen, STYLE_PLAIN, "peak %s%s", account->about, BYTES(peak_bytes));
    if (account->heap_peak_error_bytes >= fmaxl(MIN_SHARE_SHOWN * peak_bytes, 1) &&
        (peak_bytes > 0 || *account->about)) {
        screen_put(screen, STYLE_PLAIN, " (+/- %s)", BYTES(account->heap_peak_error_bytes));
    }
    bool shows_kept = state->kept_bytes - state->live_bytes > MIN_SHARE_SHOWN * peak_bytes;
    if (shows_kept) {
        screen_put(screen, STYLE_PLAIN, ", %s%s%s kept until shutdown", account->about,
                   BYTES(state->kept_bytes),
                   BYTES_ERROR(state->kept_bytes, state->kept_error_bytes));
    }
    if (*account->about) {
        screen_line(screen, STYLE_PLAIN, ";");
        screen_line(screen, STYLE_PLAIN, "  about %s%s live %s; about %s asked for",
                    BYTES(state->live_bytes),
                    BYTES_ERROR(state->live_bytes, state->live_error_bytes),
                    is_running ? "now" : "at the end", BYTES(state->requested_bytes));
    } else {
        screen_put(screen, STYLE_PLAIN, ", %s live %s", BYTES(state->live_bytes),
                   is_running ? "now" : "at the end");
        if (shows_kept) {
            screen_line(screen, STYLE_PLAIN, ";");
        }
        screen_line(screen, STYLE_PLAIN, "%s %s allocation%s asked for %s", shows_kept ? " " : ";",
                    COUNT(state->allocations), human_plural(state->allocations),
                    BYTES(state->requested_bytes));
    }
    if (!isnan(state->length_ns) && !isnan(state->peak_ns) && peak_bytes >= MIN_CHART_BYTES) {
        g_autofree char *chart = chart_sparkline(state->chart, CHART_WIDTH);
        screen_put(screen, STYLE_FAINT, "  0 ");
        screen_put(screen, STYLE_GOOD, "%s", chart);
        screen_line(screen, STYLE_FAINT, " %s, peak at %s", TIME(state->length_ns),
                    TIME(state->peak_ns));
    }
}

/* A new string. On a narrow screen, each mark is the greater of two steps. */
static char *history_chart(const struct holder_history *holder, int screen_width)
{
    size_t marks = screen_width < MIN_WIDTH_FOR_WHOLE_HISTORY ? HISTORY_STEPS / 2 : HISTORY_STEPS;
    double levels[HISTORY_STEPS] = {0};
    for (size_t step = 0; step < HISTORY_STEPS; step++) {
        size_t mark = step * marks / HISTORY_STEPS;
        levels[mark] = fmax(levels[mark], holder->bytes[step]);
    }
    return chart_sparkline(levels, marks);
}

/* Each chart has its own scale. */
static void print_histories(struct screen *screen, const struct state *state, size_t limit)
{
    g_autofree char *headings = g_strdup_printf("most,from 0 to %s,<held by", TIME(state->work_ns));
    struct grid *grid = grid_new(headings);
    long double least_bytes = MIN_SHARE_CHARTED * memory_account_peak(&state->account);
    for (size_t i = 0; i < MIN(state->histories->len, limit); i++) {
        const struct holder_history *holder =
            &g_array_index(state->histories, struct holder_history, i);
        if (holder->most_bytes >= least_bytes) {
            g_autofree char *chart = history_chart(holder, screen->width);
            grid_cell(grid, STYLE_STRONG, "%s", BYTES(holder->most_bytes));
            grid_cell(grid, STYLE_GOOD, "%s", chart);
            grid_text(grid, holder->line->text);
            least_bytes = fmaxl(least_bytes, MIN_SHARE_LISTED * holder->most_bytes);
        }
    }
    screen->grid_end = screen->text->len;
    grid_print(grid, screen);
}

static void print_files(struct screen *screen, const struct memory_account *account, size_t limit)
{
    long double rss_bytes = memory_account_peak(account);
    if (account->parts.file_bytes < MIN_SHARE_LISTED * rss_bytes) {
        return;
    }
    struct grid *grid = grid_new("resident,of RSS,<file");
    for (size_t i = 0; i < MIN(account->files->len, limit); i++) {
        const struct mapped_file *file = &g_array_index(account->files, struct mapped_file, i);
        if (file->resident_bytes >= rss_bytes * MIN_LISTED_SHARES / 2) {
            grid_cell(grid, STYLE_STRONG, "%s", BYTES(file->resident_bytes));
            grid_text(grid, SHARE(file->resident_bytes, rss_bytes));
            grid_text(grid, file->path);
        }
    }
    screen->grid_end = screen->text->len;
    grid_print(grid, screen);
}

static void print_holders(struct screen *screen, const struct state *state, size_t limit)
{
    const struct memory_account *account = &state->account;
    size_t fewer = (limit + 1) / 2;
    if (memory_account_goes_by_rise(account)) {
        print_sites(screen, account->raisers, "RSS rise,+/-,share,kept,<raised by",
                    memory_account_peak(account), account->has_unseen_allocator ? limit : fewer);
    }
    size_t shown = print_sites(screen, account->holders, "at peak,+/-,share,kept,<allocated by",
                               account->heap_peak_bytes, limit);
    print_keepers(screen, state, shown, fewer);
    if (call_sites_total(account->mappers) >=
        fmaxl(MIN_SHARE_LISTED * account->heap_peak_bytes, MIN_LISTED_BYTES)) {
        print_sites(screen, account->mappers, "at peak,+/-,share,kept,<mapped by", 0, fewer);
    }
    print_files(screen, account, fewer);
    if (state->work_ns >= MIN_HISTORY_NS) {
        print_histories(screen, state, fewer);
    }
    print_lack_of_symbols(screen, account->holders);
}

static void print(struct summary *summary, void *data, struct screen *screen)
{
    const struct state *state = data;
    const struct memory_account *account = &state->account;
    bool is_glue = !state->is_workload || (account->process && account->process->build_tool);
    if (!account->process || (is_glue && (summary->is_build || summary->skimmed_count > 0))) {
        return;
    }
    screen_heading(screen, "Heap");
    if (summary->set->count > 1) {
        screen_line(
            screen, STYLE_FAINT, "of %s, the largest%s; all processes together held at most %s",
            account->process->name, state->largest_size > state->size ? " but for tools" : "",
            BYTES(state->sum_of_peaks));
        screen_put(screen, STYLE_PLAIN, "  ");
    }
    if (isnan(account->heap_peak_bytes)) {
        screen_line(screen, STYLE_FAINT, "the heap itself was not counted");
    } else {
        print_totals(state, screen);
    }
    g_autofree char *rss = state->rss_is_in_finding ? NULL : memory_account_describe(account);
    if (rss) {
        screen_line(screen, STYLE_PLAIN, "  %s", rss);
    }
    print_holders(screen, state, summary->limit);
}

static struct summary_section heap = {
    .order = 30,
    .state_bytes = sizeof(struct state),
    .reads = (const char *const[]){MEMORY_ACCOUNT_TABLES, "memory_history", NULL},
    .visit = visit,
    .find = find,
    .print = print,
    .release = release,
};
REGISTER(summary_section, heap);
