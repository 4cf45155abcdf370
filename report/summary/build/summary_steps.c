/* The summary's section about a build. */
#include "report/cli/grid.h"
#include "report/cli/human.h"
#include "report/summary/build/build_view.h"

#include <math.h>

static void find(struct summary *summary, void *state)
{
    struct build_view *view = state;
    *view = build_view_of(summary);
    summary->is_build = view->steps != NULL;
    if (summary->is_build) {
        step_findings_add(summary, view);
        build_findings_add(summary, view);
    }
}

static long double known(int64_t figure)
{
    return figure >= 0 ? (long double)figure : NAN;
}

static void print_kinds(const struct build_view *view, struct screen *screen)
{
    g_autoptr(GString) kinds = g_string_new(NULL);
    for (size_t i = 1; i <= STEP_KIND_COUNT; i++) {
        enum step_kind kind = i % STEP_KIND_COUNT;
        if (view->kind_counts[kind] > 0) {
            g_string_append_printf(kinds, "%s%s %s", kinds->len > 0 ? ", " : "",
                                   COUNT(view->kind_counts[kind]), step_kind_name(kind));
        }
    }
    screen_line(screen, STYLE_FAINT, "%s step%s: %s", COUNT(view->steps->len),
                human_plural(view->steps->len), kinds->str);
}

static void print(struct summary *summary, void *state, struct screen *screen)
{
    const struct build_view *view = state;
    if (!view->steps) {
        return;
    }
    screen_heading(screen, "Build");
    print_kinds(view, screen);
    double highest;
    g_autofree char *cores = build_view_cores(view, &highest);
    if (highest > 0) {
        screen_put(screen, STYLE_PLAIN, "  cores busy |%s|", cores);
        screen_line(screen, STYLE_FAINT, " up to %.1f", highest);
    }
    struct grid *grid = grid_new("weighted,alone,wall,CPU,peak RSS,<kind,<step");
    for (size_t i = 0; i < MIN(view->steps->len, 2 * summary->limit); i++) {
        const struct step *step = view->steps->pdata[i];
        grid_cell(grid, STYLE_STRONG, "%s", TIME(known(step->weighted_ns)));
        grid_text(grid, step->alone_ns > 0 ? TIME(step->alone_ns) : "");
        grid_text(grid, TIME(known(step->wall_ns)));
        grid_text(grid, TIME(known(step->cpu_ns)));
        grid_text(grid, BYTES(known(step->max_rss_bytes)));
        grid_text(grid, step_kind_name(step->kind));
        grid_text(grid, step->name);
    }
    grid_print(grid, screen);
    screen_line(screen, STYLE_FAINT,
                "  Weighted time shares each instant among the steps that ran in it.");
}

static void release(void *state)
{
    g_clear_pointer(&((struct build_view *)state)->steps, g_ptr_array_unref);
}

static struct summary_section build = {
    .order = 6,
    .state_bytes = sizeof(struct build_view),
    .reads = (const char *const[]){STEPS_TABLE, NULL},
    .find = find,
    .print = print,
    .release = release,
};
REGISTER(summary_section, build);
