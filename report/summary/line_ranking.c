#include "report/summary/line_ranking.h"

#include "report/cli/cells.h"
#include "report/lines/lines.h"
#include "report/summary/costly_line.h"

#include <math.h>

/* Of the greatest weight of any cell, for a row or a column to be shown. */
#define MIN_SHARE_SHOWN 0.02
#define MIN_TIME_NS 20e6L
#define MIN_BYTES (64 << 10)
#define MIN_UNHELD_BYTES (32 << 20)
#define WEIGHT_OF_UNTIMED_LAUNCHES 0.1 /* of all of them together */
#define WAITS 1                        /* its place among the measures */

const struct line_measure line_measures[LINE_MEASURES] = {
    {"cpu_ns", "CPU", "cpu_ns"},
    [WAITS] = {"wait_ns", "waits", "blocked_ns"},
    {"at_peak_bytes", "at peak", "at_peak_bytes"},
    {"kept_bytes", "kept", "kept_bytes"},
    {"rss_rise_bytes", "RSS rise", "rss_rise_bytes"},
    {"launches", "launches", "gpu_ns"},
    {"gpu_ns", "GPU", "gpu_ns"},
    {"gpu_idle_ns", "GPU idle", "gpu_idle_ns"},
    {"compile_ns", "compile", "compile_ns"},
};

static double weight_of(const struct summary *summary, const struct table *lines,
                        const struct row *row, const struct line_measure *measure)
{
    long double amount = cells_number(lines, row, measure->weighed_by);
    if (!(cells_number(lines, row, measure->column) > 0)) {
        return 0;
    }
    if (g_str_equal(measure->column, "launches") && !(amount > 0)) {
        long double launches = cells_sum(summary_table(summary, "gpu_devices"), "launches");
        long double own = cells_number(lines, row, "launches");
        return WEIGHT_OF_UNTIMED_LAUNCHES * (double)(own / fmaxl(launches, own));
    }
    if (g_str_has_suffix(measure->weighed_by, "_bytes")) {
        long double rss_bytes = cells_maximum(summary_table(summary, "process"), "max_rss_bytes");
        return amount >= MIN_BYTES ? finding_memory_weight(amount, rss_bytes) : 0;
    }
    bool is_sampled =
        g_str_equal(measure->column, "cpu_ns") || g_str_equal(measure->column, "wait_ns");
    return amount >= MIN_TIME_NS || !is_sampled
               ? finding_time_weight(amount, summary_wall_ns(summary))
               : 0;
}

static int by_weight(const void *left, const void *right)
{
    return compare_numbers(((const struct ranked_line *)right)->weight,
                           ((const struct ranked_line *)left)->weight);
}

/* The rise of RSS goes to whichever line first touches a page, so it says something only where the
 * heap and the mappings do not. */
static bool goes_by_rise(const struct table *lines)
{
    long double risen_bytes = 0;
    long double held_bytes = 0;
    EACH_ROW(lines, row) {
        if (!(cells_number(lines, row, "import_rows") > 0)) {
            held_bytes += fmaxl(cells_number(lines, row, "at_peak_bytes"), 0);
            risen_bytes += fmaxl(cells_number(lines, row, "rss_rise_bytes"), 0);
        }
    }
    return risen_bytes - held_bytes >= fmaxl(held_bytes, MIN_UNHELD_BYTES);
}

/* The table does not say whose wait it was, or for whom. The finding about time knows. */
static void weigh_blamed_wait(const struct summary *summary, const struct table *lines,
                              struct ranked_line *line)
{
    if (!(cells_number(lines, line->row, "wait_ns") > cells_number(lines, line->row, "cpu_ns"))) {
        return;
    }
    for (size_t i = 0; i < summary->findings->len; i++) {
        const struct finding *finding = summary->findings->pdata[i];
        if (g_str_equal(finding->kind, "time_spent") && finding->line &&
            lines_is_at(lines, line->row, finding->line->place)) {
            line->weights[WAITS] =
                fmax(line->weights[WAITS] / WEIGHT_OF_WORKERS_WAITS, finding->weight);
            line->weight = fmax(line->weight, line->weights[WAITS]);
        }
    }
}

static GArray *rank_lines(const struct summary *summary, const struct table *lines)
{
    GArray *ranked = g_array_new(false, false, sizeof(struct ranked_line));
    bool shows_rise = goes_by_rise(lines);
    EACH_ROW(lines, row) {
        struct ranked_line line = {.row = row};
        double scale = cells_number(lines, row, "import_rows") > 0 ? WEIGHT_OF_IMPORTS : 1;
        for (size_t i = 0; i < LINE_MEASURES; i++) {
            const struct line_measure *measure = &line_measures[i];
            bool is_shown = shows_rise || !g_str_equal(measure->column, "rss_rise_bytes");
            line.weights[i] = is_shown ? scale * weight_of(summary, lines, row, measure) : 0;
            line.weights[i] *= i == WAITS ? WEIGHT_OF_WORKERS_WAITS : 1;
            line.weight = fmax(line.weight, line.weights[i]);
        }
        weigh_blamed_wait(summary, lines, &line);
        g_array_append_val(ranked, line);
    }
    g_array_sort(ranked, by_weight);
    return ranked;
}

struct line_ranking line_ranking_of(const struct summary *summary, size_t limit)
{
    struct line_ranking ranking = {.lines =
                                       rank_lines(summary, summary_table(summary, LINES_TABLE))};
    const struct ranked_line *first = (const struct ranked_line *)(void *)ranking.lines->data;
    for (size_t nth = 0; nth < MIN(ranking.lines->len, limit); nth++) {
        double least = MIN_SHARE_SHOWN * first->weight;
        if (least == 0 || first[nth].weight < least) {
            break;
        }
        ranking.notable_count++;
        for (size_t i = 0; i < LINE_MEASURES; i++) {
            ranking.matters[i] |= first[nth].weights[i] >= least;
        }
    }
    return ranking;
}
