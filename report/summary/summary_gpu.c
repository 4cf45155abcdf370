/* Kernels, transfers and device memory, and why the devices sat idle. */
#include "report/cli/cells.h"
#include "report/cli/grid.h"
#include "report/cli/human.h"
#include "report/cli/table_view.h"
#include "report/stacks/call_sites.h"
#include "report/summary/gpu_sites.h"
#include "report/summary/summary.h"

#include <math.h>

#define MIN_USED_SHARE 0.25L
#define MIN_IDLE_SHARE 0.3L
#define MIN_CAUSE_SHARE 0.05L
/* Of all idle time, for one place in the program to be the headline. */
#define MIN_HEADLINE_SHARE 0.25L
#define MIN_LISTED_SHARE 0.01L
#define SITES_IN_A_FINDING 3
#define GPU_WEIGHT_FACTOR 1.5
#define WEIGHT_OF_ERRORS 0.5

static const struct cause {
    const char *name;
    const char *phrase;
    const char *remedy;
    const char *vulkan_remedy; /* where the other does not fit */
    bool is_of_command;        /* the command that ends such a gap is itself the cause */
} causes[] = {
    {"host_code", "host code",
     .remedy = "Overlap that code with kernels, or move it to the device."},
    {"launch_overhead", "launch overhead", "Launch fewer, larger kernels, or in CUDA a graph.",
     "Put more work in each submission, with fewer barriers between its dispatches.", true},
    {"synchronisation", "synchronisation", "Queue more work before each wait.",
     "Submit the next command buffer before waiting for the last.", false},
    {"copy", "copies", "Keep data on the device, or overlap copies with kernels.", NULL, true},
    {"compile", "compiling", "Build once and keep the program, or cache its binary.",
     "Create each pipeline once, before the work starts, and save a pipeline cache.", false},
    {"unknown", "unknown causes", .remedy = NULL},
};

struct state {
    GPtrArray *idle_sites;
};

struct idle_time {
    const struct cause *cause;
    long double ns;
    long double gaps;
    const char *next_kernel; /* that of its costliest row */
};

static int by_time(const void *left_item, const void *right_item)
{
    const struct idle_time *left = left_item;
    const struct idle_time *right = right_item;
    return compare_numbers(right->ns, left->ns);
}

/* The last cause stands for any that is not known. */
static size_t cause_index(const char *name)
{
    size_t i = 0;
    while (i + 1 < COUNT_OF(causes) && strcmp(causes[i].name, name) != 0) {
        i++;
    }
    return i;
}

static void rank_causes(const struct table *table, struct idle_time ranked[COUNT_OF(causes)])
{
    for (size_t i = 0; i < COUNT_OF(causes); i++) {
        ranked[i] = (struct idle_time){.cause = &causes[i]};
    }
    EACH_ROW(table, row) {
        size_t i = cause_index(cells_text(table, row, "cause"));
        ranked[i].ns += fmaxl(cells_number(table, row, "total_ns"), 0);
        ranked[i].gaps += fmaxl(cells_number(table, row, "gaps"), 0);
        if (!ranked[i].next_kernel) {
            ranked[i].next_kernel = cells_text(table, row, "next_kernel");
        }
    }
    qsort(ranked, COUNT_OF(causes), sizeof ranked[0], by_time);
}

/* Returns true if the GPU was in use for too little of the run to be its bottleneck. */
static bool find_little_use(struct summary *summary, long double span_ns)
{
    const struct table *calls = summary_table(summary, "gpu_calls");
    long double wall_ns = summary_wall_ns(summary);
    if (!(span_ns < MIN_USED_SHARE * wall_ns)) {
        return false;
    }
    struct finding *finding =
        finding_add(summary, FINDING_NOTE, "gpu_unused",
                    "The GPU was in use for only %s of the run's %s", TIME(span_ns), TIME(wall_ns));
    finding_evidence(finding,
                     "The rest of the run came before the GPU's first command or after its last.");
    long double call_ns = cells_number(calls, cells_row(calls, 0), "total_ns");
    if (call_ns >= MIN_USED_SHARE * wall_ns) {
        finding_evidence(finding, "Calls to %s took %s",
                         cells_text(calls, cells_row(calls, 0), "function"), TIME(call_ns));
    }
    return true;
}

static long double time_of(const GPtrArray *launch_sites)
{
    long double ns = 0;
    for (size_t i = 0; i < launch_sites->len; i++) {
        ns += ((const struct gpu_launch_site *)launch_sites->pdata[i])->ns;
    }
    return ns;
}

/* A site's innermost frame, without its callers. */
static char *line_of(const char *site)
{
    const char *callers = call_sites_keep_all_frames ? NULL : strstr(site, CALLED_BY);
    return callers ? g_strndup(site, (size_t)(callers - site)) : g_strdup(site);
}

/* The host's time at the line that waits for the device only mirrors this, so it must not lead. */
static double gpu_weight(const struct summary *summary, long double ns)
{
    return GPU_WEIGHT_FACTOR * finding_time_weight(ns, summary_wall_ns(summary));
}

static void add_busy_finding(struct summary *summary, long double span_ns, long double idle_ns)
{
    const struct table *kernels = summary_table(summary, "gpu_kernels");
    const struct row *top = kernels->rows[0];
    g_autofree char *kernel = frame_text_of_kernel(cells_text(kernels, top, "kernel"));
    g_autoptr(GPtrArray) sites = gpu_sites_of_launches(
        summary_table(summary, "gpu_launch_stacks"), "kernel", cells_name(kernels, top, "kernel"));
    const struct name *line =
        sites->len > 0 ? ((const struct gpu_launch_site *)sites->pdata[0])->line : NULL;
    struct finding *finding = finding_add(summary, FINDING_NOTE, "gpu_busy",
                                          "The GPU was kept busy%s%s: kernels ran for %s of the %s "
                                          "from its first command to its last",
                                          line ? ", most of all by " : "", line ? line->text : "",
                                          SHARE(span_ns - idle_ns, span_ns), TIME(span_ns));
    finding_evidence(finding, "The kernel %s took %s of all kernel time", kernel,
                     PERCENT(cells_number(kernels, top, "percent")));
    finding->line = line;
    finding->advice = "Launch that kernel less often or on less data, or tune it.";
    finding->weight = gpu_weight(summary, cells_number(kernels, top, "total_ns"));
    long double whole_ns = time_of(sites);
    for (size_t i = 0; i < sites->len && whole_ns > 0; i++) {
        const struct gpu_launch_site *site = sites->pdata[i];
        if (site->ns >= MIN_CAUSE_SHARE * whole_ns) {
            finding_example(finding, "%s of that was launched from %s", SHARE(site->ns, whole_ns),
                            site->text);
        }
    }
}

static void add_causes(struct finding *finding, const struct idle_time *ranked, long double idle_ns)
{
    for (size_t i = 0; i < COUNT_OF(causes) && ranked[i].ns >= MIN_CAUSE_SHARE * idle_ns; i++) {
        g_autofree char *kernel = frame_text_of_kernel(ranked[i].next_kernel);
        /* A gap is counted only under its main cause. */
        g_autofree char *gaps =
            ranked[i].gaps > 0
                ? g_strdup_printf("%s gap%s", COUNT(ranked[i].gaps), human_plural(ranked[i].gaps))
                : g_strdup("gaps that mainly had another cause");
        finding_example(finding, "%s: idle for %s in %s; the largest part was %s%s",
                        ranked[i].cause->phrase, TIME(ranked[i].ns), gaps,
                        *kernel ? "before the kernel " : "after the last kernel", kernel);
    }
}

static bool came_before(const struct gpu_idle_site *site)
{
    return site->is_next_command && !causes[cause_index(site->cause)].is_of_command;
}

/* What follows "The GPU waited": "3.00 s for decode (app.py:7)". */
static char *describe_wait(const struct gpu_idle_site *site)
{
    const char *phrase = causes[cause_index(site->cause)].phrase;
    g_autofree char *line = line_of(site->text);
    if (came_before(site)) {
        return g_strdup_printf("%s for %s before the GPU call in %s", TIME(site->ns), phrase, line);
    }
    if (strcmp(site->cause, "host_code") == 0) {
        return g_strdup_printf("%s for %s", TIME(site->ns), line);
    }
    return g_strdup_printf("%s for %s in %s", TIME(site->ns), phrase, line);
}

/* `table` may be NULL. */
static bool is_led_by_vulkan(const struct table *table)
{
    return strcmp(cells_text(table, cells_row(table, 0), "api"), "vulkan") == 0;
}

static void add_remedy(const struct summary *summary, struct finding *finding,
                       const struct cause *cause)
{
    const struct table *kernels = summary_table(summary, "gpu_kernels");
    bool has_graphs = cells_sum(kernels, "graph_launches") >= cells_sum(kernels, "launches") / 2;
    if (cause->vulkan_remedy && is_led_by_vulkan(summary_table(summary, "gpu_idle"))) {
        finding->advice = cause->vulkan_remedy;
    } else if (has_graphs && strcmp(cause->name, "launch_overhead") == 0) {
        finding->advice =
            "Most kernels already run in graphs, so merge them into fewer, larger ones.";
    } else {
        finding->advice = cause->remedy;
    }
}

static void add_idle_finding(struct summary *summary, const struct state *state,
                             const struct idle_time *ranked, long double span_ns,
                             long double idle_ns)
{
    g_autoptr(GPtrArray) named = g_ptr_array_new();
    for (size_t i = 0; i < state->idle_sites->len && named->len < SITES_IN_A_FINDING; i++) {
        struct gpu_idle_site *site = state->idle_sites->pdata[i];
        if (!site->is_unknown && site->ns >= MIN_CAUSE_SHARE * idle_ns) {
            g_ptr_array_add(named, site);
        }
    }
    const struct gpu_idle_site *top = named->len > 0 ? named->pdata[0] : NULL;
    bool has_headline = named->len > 0 && top->ns >= MIN_HEADLINE_SHARE * idle_ns;
    g_autofree char *overall = g_strdup_printf(
        "The GPU ran no kernel for %s of the %s from its first command to its last, mostly because "
        "of %s",
        SHARE(idle_ns, span_ns), TIME(span_ns), ranked[0].cause->phrase);
    struct finding *finding;
    if (has_headline) {
        g_autofree char *wait = describe_wait(top);
        finding = finding_add(summary, FINDING_ADVICE, "gpu_idle", "The GPU waited %s", wait);
        finding_evidence(finding, "%s", overall);
        finding->line = top->line;
        finding->is_cause = true;
    } else {
        finding = finding_add(summary, FINDING_ADVICE, "gpu_idle", "%s", overall);
        add_causes(finding, ranked, idle_ns);
    }
    finding->weight = gpu_weight(summary, has_headline ? top->ns : ranked[0].ns / 2);
    for (size_t i = has_headline; i < named->len; i++) {
        g_autofree char *wait = describe_wait(named->pdata[i]);
        finding_evidence(finding, "It %swaited %s", i > 0 ? "also " : "", wait);
    }
    add_remedy(summary, finding, has_headline ? &causes[cause_index(top->cause)] : ranked[0].cause);
}

static void find_idle_time(struct summary *summary, const struct state *state)
{
    const struct table *devices = summary_table(summary, "gpu_devices");
    long double span_ns = cells_sum(devices, "span_ns");
    long double idle_ns = cells_sum(devices, "idle_ns");
    struct idle_time ranked[COUNT_OF(causes)];
    rank_causes(summary_table(summary, "gpu_idle"), ranked);
    if (!(span_ns > 0) || !(cells_sum(summary_table(summary, "gpu_kernels"), "total_ns") > 0)) {
        return;
    }
    bool is_little_used = find_little_use(summary, span_ns);
    if (idle_ns >= MIN_IDLE_SHARE * span_ns && ranked[0].ns > 0) {
        add_idle_finding(summary, state, ranked, span_ns, idle_ns);
    } else if (!is_little_used) {
        add_busy_finding(summary, span_ns, idle_ns);
    }
}

static void find_errors(struct summary *summary)
{
    const struct table *calls = summary_table(summary, "gpu_calls");
    long double errors = cells_sum(calls, "errors");
    if (!(errors > 0)) {
        return;
    }
    struct finding *finding =
        finding_add(summary, FINDING_ADVICE, "gpu_errors", "%s GPU call%s returned an error",
                    COUNT(errors), human_plural(errors));
    finding->advice = "Check what those calls return.";
    EACH_ROW(calls, row) {
        if (cells_number(calls, row, "errors") > 0) {
            /* Libraries find out what a device has by asking for it. */
            if (!strstr(cells_text(calls, row, "function"), "Get")) {
                finding->weight = WEIGHT_OF_ERRORS;
            }
            finding_example(finding, "%s failed in %s of %s calls",
                            cells_text(calls, row, "function"),
                            COUNT(cells_number(calls, row, "errors")),
                            COUNT(cells_number(calls, row, "calls")));
        }
    }
}

static void find(struct summary *summary, void *data)
{
    struct state *state = data;
    state->idle_sites = gpu_sites_of_idle_time(summary_table(summary, "gpu_idle_stacks"),
                                               summary_table(summary, "gpu_launch_stacks"));
    find_idle_time(summary, state);
    find_errors(summary);
}

static void print_devices(const struct summary *summary, struct screen *screen)
{
    const struct table *devices = summary_table(summary, "gpu_devices");
    if (!devices || devices->row_count > 1) {
        screen_end_line(screen);
        table_view_print(
            screen, devices,
            "busy_ns=busy,busy_percent=share,span_ns=in use,launches,bytes=copied,api,device",
            summary->limit);
        return;
    }
    const struct row *row = devices->rows[0];
    if (!(cells_number(devices, row, "span_ns") > 0)) {
        screen_line(screen, STYLE_PLAIN, "counted, but not timed: %s, %s",
                    cells_text(devices, row, "api"), cells_text(devices, row, "device"));
        return;
    }
    screen_line(screen, STYLE_PLAIN, "busy for %s of %s: %s, %s",
                PERCENT(cells_number(devices, row, "busy_percent")),
                TIME(cells_number(devices, row, "span_ns")), cells_text(devices, row, "api"),
                cells_text(devices, row, "device"));
}

static bool lacks_vulkan_times(const struct summary *summary)
{
    const struct table *devices = summary_table(summary, "gpu_devices");
    for (size_t i = 0; i < summary->set->count; i++) {
        if (strstr(summary->set->processes[i].counters, "vulkan-times")) {
            return false;
        }
    }
    EACH_ROW(devices, row) {
        if (strcmp(cells_text(devices, row, "api"), "vulkan") == 0) {
            return true;
        }
    }
    return false;
}

/* `column` is "kernel" or "direction". */
static void print_launch_sites(const struct summary *summary, struct screen *screen,
                               const char *column, const char *headings, size_t limit)
{
    g_autoptr(GPtrArray) sites =
        gpu_sites_of_launches(summary_table(summary, "gpu_launch_stacks"), column, NULL);
    long double whole_ns = time_of(sites);
    struct grid *grid = grid_new(headings);
    for (size_t i = 0; i < MIN(sites->len, limit); i++) {
        const struct gpu_launch_site *site = sites->pdata[i];
        const char *about = site->is_estimate ? "~" : "";
        g_autofree char *what = frame_text_of_kernel(site->what);
        guint others = g_hash_table_size(site->parts) - 1;
        if (site->ns > 0) {
            grid_cell(grid, STYLE_STRONG, "%s%s", about, TIME(site->ns));
            grid_text(grid, SHARE(site->ns, whole_ns));
        } else {
            grid_text(grid, "-");
            grid_text(grid, "-");
        }
        grid_cell(grid, STYLE_PLAIN, "%s%s", about,
                  site->is_estimate ? ROUGH_COUNT(site->count) : COUNT(site->count));
        grid_text(grid, BYTES(site->bytes));
        if (others > 0) {
            grid_cell(grid, STYLE_PLAIN, "%s and %u more", what, others);
        } else {
            grid_text(grid, what);
        }
        grid_cell_abridged_by(grid, call_sites_abridged, site->text);
    }
    grid_print(grid, screen);
}

static void print_idle_sites(const struct summary *summary, const GPtrArray *sites,
                             struct screen *screen)
{
    long double whole_ns = cells_sum(summary_table(summary, "gpu_idle_stacks"), "total_ns");
    struct grid *grid = grid_new("GPU idle,share,<cause,<where");
    for (size_t i = 0; i < MIN(sites->len, summary->limit); i++) {
        const struct gpu_idle_site *site = sites->pdata[i];
        if (i > 0 && site->ns < MIN_LISTED_SHARE * whole_ns) {
            break;
        }
        g_autofree char *where =
            g_strconcat(came_before(site) ? "before the call in " : "", site->text, NULL);
        grid_cell(grid, STYLE_STRONG, "%s", TIME(site->ns));
        grid_text(grid, SHARE(site->ns, whole_ns));
        grid_text(grid, causes[cause_index(site->cause)].phrase);
        grid_cell_abridged_by(grid, call_sites_abridged, where);
    }
    grid_print(grid, screen);
}

static void print(struct summary *summary, void *data, struct screen *screen)
{
    const struct state *state = data;
    const struct table *devices = summary_table(summary, "gpu_devices");
    const struct table *calls = summary_table(summary, "gpu_calls");
    if (!devices && !calls && !summary_table(summary, "gpu_kernels")) {
        return;
    }
    const char *device = devices && devices->row_count > 1 ? ",device" : "";
    g_autofree char *kernel_columns = g_strconcat(
        "total_ns=total,percent=share,launches,mean_ns=mean,p99_ns=p99,kernel", device, NULL);
    g_autofree char *transfer_columns = g_strconcat(
        "total_ns=total,transfers,bytes,gb_per_s=GB/s,direction=transfer", device, NULL);
    g_autofree char *memory_columns =
        g_strconcat("peak_bytes=peak,live_bytes=live,allocations,kind=memory", device, NULL);
    size_t few = (summary->limit + 1) / 2;
    screen_heading(screen, "GPU");
    print_devices(summary, screen);
    if (lacks_vulkan_times(summary)) {
        screen_line(screen, STYLE_FAINT,
                    "  For Vulkan's device times, add the counter vulkan-times.");
    }
    table_view_print(screen, summary_table(summary, "gpu_kernels"), kernel_columns, summary->limit);
    print_launch_sites(summary, screen, "kernel",
                       "total,share,launches,bytes,<kernel,<launched from", summary->limit);
    print_idle_sites(summary, state->idle_sites, screen);
    table_view_print(screen, summary_table(summary, "gpu_transfers"), transfer_columns, few);
    print_launch_sites(summary, screen, "direction", "total,share,transfers,bytes,<transfer,<from",
                       few);
    table_view_print(screen, summary_table(summary, "gpu_memory"), memory_columns, summary->limit);
    table_view_print(screen, calls, "total_ns=total,calls,mean_ns=mean,function=host call", few);
}

static void release(void *data)
{
    g_clear_pointer(&((struct state *)data)->idle_sites, g_ptr_array_unref);
}

static struct summary_section gpu = {
    .order = 50,
    .state_bytes = sizeof(struct state),
    .reads = (const char *const[]){"gpu_launch_stacks", "gpu_idle_stacks", NULL},
    .find = find,
    .print = print,
    .release = release,
};
REGISTER(summary_section, gpu);
