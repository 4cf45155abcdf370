/* Latency tables and ratios, against the books that a DRAM model keeps itself. */
#include "tests/system/collectors/regions/scenes.h"

#include <math.h>
#include <string.h>

#define BANKS 8
#define METRICS LIST("latency", "position", "run length")

static char *merged(const struct run *run)
{
    char *folder = scratch_folder();
    run_succeeded(PERFSHIM("report", run->folder, "--total", "--format", "csv", "-o", folder));
    return folder;
}

static char *bank_path(int bank)
{
    return formatted("chip%d;bank%d", bank / 4, bank % 4);
}

static struct csv *rows_at(const struct csv *table, const char *column, const char *name,
                           const char *path)
{
    return csv_where(csv_where(table, column, name), "path", path);
}

static void assert_key(const char *folder, const struct csv *events, const char *metric,
                       const char *path)
{
    size_t count = events->row_count;
    int64_t values[count];
    int64_t exact[1024] = {0};
    int64_t listed = 0;
    for (size_t i = 0; i < count; i++) {
        values[i] = csv_integer(events, i, "value");
        if (values[i] < 1024) {
            exact[values[i]]++;
            listed++;
        }
    }
    struct csv *row = rows_at(process_table(folder, "latency"), "metric", metric, path);
    assert_statistics(row, "", values, count);
    ASSERT_IS(one(row, "unlisted"), (int64_t)count - listed);
    int64_t p90 = values[(90 * count + 99) / 100 - 1];
    ASSERT_NEAR(one(row, "p90"), p90, p90 < 1024 ? 0 : p90 / 64);
    struct csv *rows = rows_at(process_table(folder, "latency_values"), "metric", metric, path);
    ASSERT_IS(csv_sum(rows, "count"), listed);
    for (size_t i = 0; i < rows->row_count; i++) {
        ASSERT_IS(csv_integer(rows, i, "count"), exact[csv_integer(rows, i, "value")]);
    }
    rows = rows_at(process_table(folder, "latency_buckets"), "metric", metric, path);
    ASSERT_IS(csv_sum(rows, "count"), count);
    for (size_t i = 0, next = 0; i < rows->row_count; i++) {
        size_t first = next;
        while (next < count && values[next] < fmax(1, 2 * csv_real(rows, i, "lower_bound"))) {
            next++;
        }
        ASSERT_IS(csv_integer(rows, i, "count"), next - first);
    }
}

/* Among `count` parts of `width` banks each, from bank `first`. */
static double skew_of(const double *counts, int first, int count, int width)
{
    double least = INFINITY;
    double greatest = 0;
    for (int part = 0; part < count; part++) {
        double sum = 0;
        for (int i = 0; i < width; i++) {
            sum += counts[first + part * width + i];
        }
        least = fmin(least, sum);
        greatest = fmax(greatest, sum);
    }
    return greatest / least;
}

static void assert_windows(const struct csv *windows, const struct csv *events)
{
    int64_t length = one(windows, "window_length");
    double sums[256] = {0};
    double counts[256] = {0};
    for (size_t i = 0; i < events->row_count; i++) {
        int64_t window = csv_integer(events, i, "time") / length;
        cr_assert_lt(window, 256);
        sums[window] += csv_real(events, i, "value");
        counts[window]++;
    }
    ASSERT_IS(csv_sum(windows, "count"), events->row_count);
    for (size_t i = 0; i < windows->row_count; i++) {
        int64_t window = csv_integer(windows, i, "window_start") / length;
        sums[window] -= csv_real(windows, i, "mean") * csv_real(windows, i, "count");
        counts[window] -= csv_real(windows, i, "count");
    }
    for (size_t window = 0; window < 256; window++) {
        ASSERT_IS(counts[window], 0);
        ASSERT_NEAR(sums[window], 0, 1e-5 * (double)csv_sum(events, "value"));
    }
}

Test(dram, latency_tables_equal_the_models_books)
{
    struct run *run = PLAY("dram", "simulate");
    struct csv *books = csv_parse(run->out);
    char *folder = merged(run);
    struct csv *levels = process_table(folder, "latency_levels");
    for (const char *const *metric = METRICS; *metric; metric++) {
        struct csv *events = csv_where(books, "what", *metric);
        double counts[BANKS];
        for (int bank = 0; bank < BANKS; bank++) {
            struct csv *own = csv_where(events, "path", bank_path(bank));
            assert_key(folder, own, *metric, bank_path(bank));
            counts[bank] = (double)own->row_count;
        }
        struct csv *root = at(levels, *metric);
        ASSERT_IS(one(root, "total"), csv_sum(events, "value"));
        ASSERT_IS(one(root, "leaves"), BANKS);
        ASSERT_NEAR(csv_real(root, 0, "count_skew"), skew_of(counts, 0, 2, 4), 1e-4);
        ASSERT_NEAR(csv_real(root, 0, "leaf_count_skew"), skew_of(counts, 0, BANKS, 1), 1e-4);
        ASSERT_NEAR(csv_real(at(levels, formatted("%s;chip1", *metric)), 0, "leaf_count_skew"),
                    skew_of(counts, 4, 4, 1), 1e-4);
    }
    assert_windows(csv_where(process_table(folder, "latency_windows"), "metric", "latency"),
                   csv_where(books, "what", "latency"));
    cr_assert_gt(csv_matching(process_table(folder, "latency_values"), "value", "10??")->row_count,
                 0);
    char *skew = formatted(" %.2f ", csv_real(at(levels, "latency"), 0, "leaf_count_skew"));
    char *summary = PERFSHIM("report", run->folder)->out;
    cr_assert(strstr(summary, "leaf skew") && strstr(summary, skew), "%s", summary);
}

static double mean_of(const struct csv *books, const char *what, const char *paths)
{
    struct csv *events = csv_matching(csv_where(books, "what", what), "path", paths);
    return (double)csv_sum(events, "value") / (double)events->row_count;
}

static void assert_ratios(const struct csv *ratios, const struct csv *books, const char *level,
                          const char *paths)
{
    ASSERT_NEAR(csv_real(at(ratios, formatted("hit rate%s", level)), 0, "ratio"),
                mean_of(books, "row hits", paths), 1e-5);
    ASSERT_NEAR(csv_real(at(ratios, formatted("locality%s", level)), 0, "ratio"),
                mean_of(books, "run length", paths), 1e-4);
}

static int check_status(const struct run *run, const char *limit)
{
    return PERFSHIM("check", run->folder, "--limit", limit)->exit_code;
}

Test(dram, ratios_are_divided_after_merging_at_every_level)
{
    struct run *run = PLAY("dram", "simulate");
    struct csv *books = csv_parse(run->out);
    struct csv *ratios = process_table(merged(run), "ratios");
    assert_ratios(ratios, books, "", "*");
    assert_ratios(ratios, books, ";chip0", "chip0;*");
    assert_ratios(ratios, books, ";chip1", "chip1;*");
    for (int bank = 0; bank < BANKS; bank++) {
        assert_ratios(ratios, books, formatted(";%s", bank_path(bank)), bank_path(bank));
    }
    ASSERT_IS(one(at(ratios, "fill"), "numerator"), 1100);
    ASSERT_IS(one(at(ratios, "fill"), "denominator"), 5700);

    double rate = mean_of(books, "row hits", "*");
    cr_assert(strstr(PERFSHIM("report", run->folder)->out, formatted(" %.4g ", rate)));
    const char *limit = "ratios[path=hit rate].ratio";
    ASSERT_IS(check_status(run, formatted("%s >= %f", limit, rate - 0.001)), 0);
    cr_assert_neq(check_status(run, formatted("%s >= %f", limit, rate + 0.001)), 0);

    struct run *worse = PLAY("dram", "scattered");
    struct csv *change = row_of(
        csv_parse(
            PERFSHIM("diff", run->folder, worse->folder, "-t", "ratios", "--format", "csv")->out),
        "name", "hit rate");
    ASSERT_NEAR(csv_real(change, 0, "before_value"), rate, 1e-5);
    ASSERT_NEAR(csv_real(change, 0, "after_value"), mean_of(csv_parse(worse->out), "row hits", "*"),
                1e-5);
    char *floor = formatted("%s >= baseline - 5%%", limit);
    cr_assert_neq(
        PERFSHIM("check", worse->folder, "--baseline", run->folder, "-l", floor)->exit_code, 0);
    run_succeeded(PERFSHIM("check", run->folder, "--baseline", worse->folder, "-l", floor));
}

Test(dram, a_ratio_over_zero_or_of_no_such_name_is_empty_and_spoils_no_other)
{
    struct run *run = PLAY("dram", "mistakes");
    char *folder = merged(run);
    struct csv *ratios = process_table(folder, "ratios");
    ASSERT_IS(one(at(ratios, "over zero;cache"), "denominator"), 0);
    cr_assert_str_eq(text(at(ratios, "over zero"), "ratio"), "");
    ASSERT_IS(one(at(ratios, "misspelt"), "numerator"), 3);
    cr_assert_str_eq(text(at(ratios, "misspelt"), "denominator"), "");
    cr_assert_str_eq(text(at(ratios, "nothing"), "numerator"), "");
    ASSERT_IS(warned_in(folder, "*'misspelt' is empty*'mises'*"), 1);
    ASSERT_IS(warned_in(folder, "*'twice' has several definitions*"), 1);
    ASSERT_IS(check_status(run, "ratios[name=fine].ratio == 1"), 0);
    cr_assert_neq(check_status(run, "ratios[name=over zero].ratio >= 0"), 0);
    cr_assert_neq(check_status(run, "ratios[name=misspelt].ratio >= 0"), 0);
    cr_assert(strstr(PERFSHIM("report", run->folder)->out, "no such name"));
}

Test(dram, values_past_1023_are_counted_apart_and_an_idle_leaf_leaves_no_skew)
{
    struct run *run = PLAY("dram", "mistakes");
    struct csv *values = table_of(run, "latency_values");
    ASSERT_IS(values->row_count, 4);
    for (const char *const *value = LIST("0", "63", "64", "1023"); *value; value++) {
        ASSERT_IS(one(row_of(values, "value", *value), "count"), 2);
    }
    ASSERT_IS(one(table_of(run, "latency"), "unlisted"), 4);
    ASSERT_IS(warned(run, "*perhaps a negative one*"), 2);
    struct csv *root = at(table_of(run, "latency_levels"), "edges");
    ASSERT_IS(one(root, "idle_leaves"), 1);
    cr_assert_str_eq(text(root, "leaf_count_skew"), "");
}
