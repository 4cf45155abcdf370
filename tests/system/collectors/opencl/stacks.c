/* Launches and idle time by call stack. A busy machine adds idle time, so most bounds are lower. */
#include "tests/system/collectors/opencl/pocl.h"

#include <math.h>

#define WITH_TIME "PERFSHIM_COUNTERS=+time"
#define MS 1000000LL

static struct csv *under(const struct csv *table, const char *function)
{
    return csv_matching(table, "stack", formatted("*;%s*", function));
}

static struct csv *idle_stacks(const struct run *run, const char *cause)
{
    return rows_of(run, "sites", "gpu_idle_stacks", "cause", cause);
}

static int64_t exact_idle_ns(const struct run *run, const char *cause)
{
    return csv_sum(rows_of(run, "sites", "gpu_idle", "cause", cause), "total_ns");
}

Test(stacks, few_launches_are_all_taken_and_gaps_go_to_the_next_launch)
{
    struct run *run = POCL(HOST("sites", "frames", "5"), NULL);
    struct csv *launches = run_table(run, "sites", "gpu_launch_stacks");
    cr_expect_eq(csv_sum(under(launches, "denoise"), "launches"), 6, "%s", launches->text);
    cr_expect_eq(csv_sum(under(launches, "preview"), "launches"), 15);
    struct csv *copy = under(launches, "download");
    EXPECT(copy, "transfers", 5);
    EXPECT(copy, "bytes", 5 << 20);
    cr_expect_str_eq(csv_text(copy, 0, "direction"), "device_to_host");
    cr_expect_str_empty(csv_text(copy, 0, "kernel"));
    cr_expect_str_empty(csv_text(copy, 0, "launches"));
    cr_expect_eq(csv_sum(csv_where(launches, "kernel", "empty"), "total_ns"),
                 csv_sum(run_table(run, "sites", "gpu_kernels"), "total_ns"));

    EXPECT(run_table(run, "sites", "gpu_devices"), "idle_ns",
           csv_sum(run_table(run, "sites", "gpu_idle_stacks"), "total_ns"));
    cr_expect_geq(csv_sum(under(idle_stacks(run, "host_code"), "denoise"), "total_ns"), 240 * MS);
    cr_expect_gt(csv_sum(under(idle_stacks(run, "copy"), "download"), "total_ns"), 0);
}

Test(stacks, with_time_a_gap_goes_to_what_the_thread_did)
{
    struct run *run = POCL(HOST("sites", "frames", "10"), WITH_TIME);
    struct csv *host = idle_stacks(run, "host_code");
    cr_expect_eq(csv_sum(host, "total_ns"), exact_idle_ns(run, "host_code"));
    cr_expect_geq(csv_sum(under(host, "decode"), "total_ns"), 190 * MS, "%s", host->text);
    cr_expect_geq(csv_sum(under(host, "compute"), "total_ns"), 240 * MS, "%s", host->text);
}

Test(stacks, brief_gaps_go_to_the_samples_that_fall_in_some)
{
    struct run *run = POCL(HOST("sites", "brief-gaps", "1000"), WITH_TIME);
    struct csv *host = idle_stacks(run, "host_code");
    cr_expect_eq(csv_sum(host, "total_ns"), exact_idle_ns(run, "host_code"));
    cr_expect_geq(csv_sum(under(host, "compute_briefly"), "total_ns"), 300 * MS, "%s", host->text);
    cr_expect_gt(csv_sum(under(idle_stacks(run, "synchronisation"), "drain"), "total_ns"), 0);
}

Test(stacks, a_long_gap_keeps_the_shares_of_its_waits)
{
    struct run *run = POCL(HOST("sites", "long-gap", "4000"), WITH_TIME);
    struct csv *waits = run_table(run, "sites", "wait_stacks");
    struct csv *host = idle_stacks(run, "host_code");
    const char *const functions[] = {"many_naps", "few_naps"};
    for (size_t i = 0; i < 2; i++) {
        cr_expect_geq(csv_sum(under(host, functions[i]), "total_ns"),
                      csv_sum(under(waits, functions[i]), "wait_ns") * 3 / 4, "%s", host->text);
    }
}

static double error_of(const struct csv *launches, const char *function)
{
    struct csv *row = under(launches, function);
    cr_assert_eq(row->row_count, 1, "%s", launches->text);
    return csv_real(row, 0, "launches") * csv_real(row, 0, "error_percent") / 100;
}

/* A busy machine gets few samples, and a site that happens to miss the heavy ones understates its
 * own error. So each is judged by the error of both. */
static void expect_estimate(const struct csv *launches, const char *function, double wanted)
{
    double error = hypot(error_of(launches, "denoise"), error_of(launches, "preview"));
    double found = csv_real(under(launches, function), 0, "launches");
    cr_expect_leq(fabs(found - wanted), 5 * error, "%s", launches->text);
}

Test(stacks, many_launches_are_sampled_without_bias_and_a_rare_kernel_is_seen)
{
    struct run *run = POCL(HOST("sites", "many", "80000"), NULL);
    struct csv *launches = run_table(run, "sites", "gpu_launch_stacks");
    expect_estimate(launches, "denoise", 20000);
    expect_estimate(launches, "preview", 60000);
    EXPECT(under(launches, "seldom"), "launches", 1);
    /* The least is owed to the kernel's count, whatever a stack costs. */
    cr_expect_gt(csv_sum(launches, "samples"), 64);
    cr_expect_lt(csv_sum(launches, "samples"), 80000);
    expect_kernel(run, "sites", "empty", 80000, 0);
}

Test(stacks, a_rare_kernel_is_not_lost_in_a_flood_of_another)
{
    struct run *run = POCL(HOST("crowded", "rare-kernel", "16"), NULL);
    struct csv *rare = rows_of(run, "crowded", "gpu_launch_stacks", "kernel", "other");
    EXPECT(rare, "launches", 16);
    EXPECT(rare, "total_ns",
           csv_sum(rows_of(run, "crowded", "gpu_kernels", "kernel", "other"), "total_ns"));
}

/* A wait that is preempted does look like a real one, so only a part is asked for. */
Test(stacks, a_wait_on_an_empty_queue_does_not_take_the_blame)
{
    struct run *run = POCL(HOST("crowded", "two-waits", "200"), NULL);
    struct csv *waits = rows_of(run, "crowded", "gpu_idle_stacks", "cause", "synchronisation");
    cr_expect_gt(csv_sum(under(waits, "drain_busy"), "total_ns"), 0, "%s", waits->text);
}
