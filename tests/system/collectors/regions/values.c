/* Counters and latency tables. */
#include "tests/system/collectors/regions/scenes.h"

#include <stdio.h>

#define VALUES 4000

static int64_t value_of(const struct csv *counters, const char *name)
{
    return one(row_of(counters, "name", name), "value");
}

Test(counters, add_subtract_set_and_keep_the_maximum_from_any_thread)
{
    struct csv *counters = table_of(PLAY("values", "counters"), "counters");
    ASSERT_IS(counters->row_count, 5);
    ASSERT_IS(value_of(counters, "folded"), 1200000);
    ASSERT_IS(value_of(counters, "deepest"), 100002);
    ASSERT_IS(value_of(counters, "live"), -1);
    ASSERT_IS(value_of(counters, "warmest"), -3);
    cr_assert_eq(value_of(counters, "large"), INT64_MAX);
    cr_assert_str_eq(text(row_of(counters, "category", "optimiser"), "description"),
                     "Constants folded");
}

Test(counters, static_ones_follow_a_reset_and_a_pause_however_many_there_are)
{
    struct csv *counters = table_of(PLAY("values", "many_counters"), "counters");
    for (int i = 0; i < 100; i++) {
        ASSERT_IS(value_of(counters, formatted("%d", i)), 30 * i);
    }
}

Test(counters, handles_hold_in_a_forked_child_which_starts_from_zero)
{
    struct run *run = PLAY("values", "forks");
    struct csv *child = table_of_pid(run, atol(run->out), "counters");
    ASSERT_IS(value_of(child, "folded"), 1);
    cr_assert_str_eq(text(child, "description"), "Constants folded");
    ASSERT_IS(value_of(table_of_pid(run, run->pid, "counters"), "folded"), 2);
    struct csv *latency = at(table_of_pid(run, atol(run->out), "latency"), "a;b");
    ASSERT_IS(one(latency, "count"), 1);
    cr_assert_str_eq(text(latency, "unit"), "cycles");
    ASSERT_IS(csv_sum(table_of_pid(run, atol(run->out), "latency_windows"), "count"), 1);
}

Test(counters, merging_processes_adds_sums_and_keeps_maxima)
{
    struct run *run = PLAY("values", "forks");
    char *merged = scratch_folder();
    run_succeeded(PERFSHIM("report", run->folder, "--total", "--format", "csv", "-o", merged));
    ASSERT_IS(value_of(process_table(merged, "counters"), "folded"), 3);
    ASSERT_IS(value_of(process_table(merged, "counters"), "deepest"), 7);
    ASSERT_IS(one(at(process_table(merged, "latency"), "a;b"), "count"), 3);
    ASSERT_IS(one(at(process_table(merged, "latency_levels"), "wait;a"), "total"), 30);
}

struct sample {
    int64_t value;
    int64_t time;
};

static void draw(struct sample *samples, struct random *random)
{
    uint64_t span = 1ULL << (4 + random_below(random, 40));
    for (size_t i = 0; i < VALUES; i++) {
        samples[i].value = (int64_t)(random_next(random) >> (26 + random_below(random, 38)));
        samples[i].time = (int64_t)random_below(random, span);
    }
}

static struct run *record(const struct sample *samples, int threads)
{
    char *input;
    size_t size;
    FILE *stream = open_memstream(&input, &size);
    fprintf(stream, "%d %d\n", threads, VALUES);
    for (size_t i = 0; i < VALUES; i++) {
        fprintf(stream, "%ld %ld\n", samples[i].value, samples[i].time);
    }
    fclose(stream);
    return PLAY("values", "from_input", .input = input);
}

static void assert_buckets(const struct csv *buckets, const struct sample *samples)
{
    ASSERT_IS(csv_sum(buckets, "count"), VALUES);
    for (size_t row = 0; row < buckets->row_count; row++) {
        int64_t bound = csv_integer(buckets, row, "lower_bound");
        int64_t count = 0;
        for (size_t i = 0; i < VALUES; i++) {
            count += samples[i].value >= bound && samples[i].value < (bound ? 2 * bound : 1);
        }
        ASSERT_IS(csv_integer(buckets, row, "count"), count);
    }
}

static void assert_windows(const struct csv *windows, const struct sample *samples)
{
    ASSERT_IS(csv_sum(windows, "count"), VALUES);
    cr_assert_leq(windows->row_count, 256);
    for (size_t row = 0; row < windows->row_count; row++) {
        int64_t start = csv_integer(windows, row, "window_start");
        int64_t end = start + csv_integer(windows, row, "window_length");
        int64_t count = 0;
        long double sum = 0;
        for (size_t i = 0; i < VALUES; i++) {
            if (samples[i].time >= start && samples[i].time < end) {
                count++;
                sum += samples[i].value;
            }
        }
        ASSERT_IS(csv_integer(windows, row, "count"), count);
        ASSERT_NEAR(csv_real(windows, row, "mean"), sum / count, 0.01 + sum / count / 1e5);
    }
}

Test(latency, statistics_buckets_and_windows_match_exact_ones)
{
    for (uint64_t seed = 1; seed <= 12; seed++) {
        struct sample samples[VALUES];
        int64_t values[VALUES];
        draw(samples, &(struct random){seed});
        struct run *run = record(samples, 1 + (int)seed % 4);
        for (size_t i = 0; i < VALUES; i++) {
            values[i] = samples[i].value;
        }
        assert_statistics(table_of(run, "latency"), "", values, VALUES);
        assert_buckets(table_of(run, "latency_buckets"), samples);
        assert_windows(table_of(run, "latency_windows"), samples);
        ASSERT_IS(csv_sum(table_of(run, "latency_window_means"), "windows"),
                  table_of(run, "latency_windows")->row_count);
    }
}

/* The first column is the process's name. */
static void assert_same_cells(const struct csv *left, const struct csv *right)
{
    ASSERT_IS(left->row_count, right->row_count);
    for (size_t i = 0; i < (left->row_count + 1) * left->column_count; i++) {
        if (i % left->column_count != 0) {
            cr_assert_str_eq(left->cells[i], right->cells[i]);
        }
    }
}

Test(latency, any_order_and_any_split_over_threads_give_the_same_tables)
{
    for (uint64_t seed = 1; seed <= 6; seed++) {
        struct random random = {seed};
        struct sample samples[VALUES];
        draw(samples, &random);
        struct run *first = record(samples, 1);
        for (size_t i = VALUES - 1; i > 0; i--) {
            size_t other = random_below(&random, i + 1);
            struct sample moved = samples[i];
            samples[i] = samples[other];
            samples[other] = moved;
        }
        struct run *second = record(samples, 1 + (int)seed);
        const char *const *tables =
            LIST("latency", "latency_buckets", "latency_values", "latency_levels",
                 "latency_windows", "latency_window_means");
        for (; *tables; tables++) {
            assert_same_cells(table_of(first, *tables), table_of(second, *tables));
        }
    }
}

Test(latency, each_level_has_totals_and_a_skew_unless_a_branch_is_idle)
{
    struct run *run = PLAY("values", "levels");
    struct csv *latency = csv_where(table_of(run, "latency"), "metric", "dram read");
    ASSERT_IS(csv_where(latency, "unit", "cycles")->row_count, 3);
    ASSERT_IS(one(at(latency, "core0;bank1"), "count"), 2);
    struct csv *levels = table_of(run, "latency_levels");
    struct csv *metric = at(levels, "dram read");
    ASSERT_IS(one(metric, "count"), 12);
    ASSERT_IS(one(metric, "total"), 1400);
    ASSERT_IS(one(metric, "min"), 50);
    ASSERT_IS(one(metric, "max"), 300);
    ASSERT_IS(csv_real(metric, 0, "count_skew"), 2);
    ASSERT_IS(csv_real(metric, 0, "mean_skew"), 3);
    ASSERT_IS(csv_real(at(levels, "dram read;core0"), 0, "count_skew"), 3);
    ASSERT_IS(one(at(levels, "dram read;core1"), "branches"), 2);
    cr_assert_str_eq(text(at(levels, "dram read;core1"), "count_skew"), "");
    cr_assert_str_eq(text(at(levels, "dram read;core1"), "mean_skew"), "");
    ASSERT_IS(one(at(levels, "dram read;core1;bank1"), "count"), 0);
}

Test(latency, small_integers_are_kept_exactly)
{
    struct run *run = PLAY("values", "levels");
    struct csv *values = csv_where(table_of(run, "latency_values"), "metric", "position");
    ASSERT_IS(values->row_count, 6);
    ASSERT_IS(one(row_of(values, "value", "64"), "count"), 1);
    ASSERT_IS(one(row_of(values, "value", "0"), "count"), 1);
    ASSERT_IS(one(row_of(values, "value", "1"), "count"), 2);
    ASSERT_IS(one(row_of(values, "value", "63"), "count"), 1);
    cr_assert_str_eq(text(row_of(table_of(run, "latency"), "metric", "position"), "unit"), "ns");
}

Test(latency, windows_follow_the_programs_clock_or_the_real_one)
{
    struct run *run = PLAY("values", "windows");
    struct csv *simulated = csv_where(table_of(run, "latency_windows"), "clock", "own");
    ASSERT_IS(simulated->row_count, 5);
    ASSERT_IS(csv_real(row_of(simulated, "window_start", "2000"), 0, "mean"), 200);
    ASSERT_IS(csv_real(row_of(simulated, "window_start", "3000"), 0, "mean"), 255);
    struct csv *means = csv_where(table_of(run, "latency_window_means"), "clock", "own");
    ASSERT_IS(one(row_of(means, "lower_bound", "192"), "windows"), 3);
    ASSERT_IS(one(row_of(means, "lower_bound", "240"), "windows"), 2);
    struct csv *real = csv_where(table_of(run, "latency_windows"), "clock", "ns");
    ASSERT_IS(real->row_count, 2);
    ASSERT_IS(csv_integer(real, 1, "max"), 2);
}

Test(latency, floods_of_names_meet_the_caps_and_lose_no_count)
{
    struct run *run = PLAY("values", "flood");
    ASSERT_IS(csv_sum(table_of(run, "counters"), "value"), 100000);
    cr_assert_leq(table_of(run, "counters")->row_count, 8192);
    ASSERT_IS(csv_sum(table_of(run, "latency"), "count"), 200000);
    cr_assert_leq(table_of(run, "latency")->row_count, 32768);
    cr_assert_gt(warned(run, "*8192 counters*"), 0);
    cr_assert_gt(warned(run, "*32768 latency keys*"), 0);
    cr_assert_gt(warned(run, "*256 latency metrics*"), 0);
}
