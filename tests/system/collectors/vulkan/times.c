#include "tests/system/collectors/vulkan/lavapipe.h"

#include <math.h>

/* perfshim's timestamps lie inside the program's. A thread may be preempted between the two, which
 * is why the closeness is judged by the shortest. */
static void expect_own_times(const struct run *run, int64_t period)
{
    struct csv *own = csv_parse(run->out);
    const char *kernels[] = {"heavy", "light"};
    for (size_t i = 0; i < 2; i++) {
        double shortest = INFINITY;
        for (size_t row = 0; row < own->row_count; row++) {
            shortest = fmin(shortest, csv_real(own, row, kernels[i]) * (double)period);
        }
        expect_kernel(run, kernels[i], (int64_t)own->row_count, 0);
        struct csv *row = rows_of(run, "gpu_kernels", "kernel", kernels[i]);
        cr_expect_leq(csv_integer(row, 0, "total_ns"), csv_sum(own, kernels[i]) * period);
        cr_expect_geq(csv_real(row, 0, "min_ns"), 0.75 * shortest, "%s%s", row->text, own->text);
    }
    cr_expect_eq(vulkan_warnings(run), 0);
}

static void expect_own_span(const struct run *run)
{
    struct csv *own = csv_parse(run->out);
    double span =
        (double)(csv_integer(own, own->row_count - 1, "end") - csv_integer(own, 0, "start"));
    struct csv *device = run_table(run, NULL, "gpu_devices");
    cr_expect_float_eq(csv_real(device, 0, "span_ns"), span, span / 4, "%s%s", device->text,
                       own->text);
    EXPECT(device, "late_commands", 0);
    cr_expect_geq(csv_sum(rows_of(run, "gpu_idle", "cause", "host_code"), "total_ns"),
                  (int64_t)(own->row_count - 1) * 15000000);
}

Test(times, equal_the_programs_own)
{
    struct run *run = LAVAPIPE(WORK("times", "6"), TIMES, TEST_LAYER);
    cr_expect_eq(occurrences(run->err, "layer: 2 extensions"), 1);
    expect_own_times(run, 1);
    expect_own_span(run);
}

Test(times, need_neither_calibration_nor_64_bits)
{
    struct run *run =
        LAVAPIPE(WORK("times", "6"), TIMES, TEST_LAYER, "LAYER_BITS=30", "LAYER_NO_CLOCK=1");
    cr_expect_eq(occurrences(run->err, "layer: 1 extensions"), 1);
    expect_own_times(run, 1);
    expect_own_span(run);
}

Test(times, follow_the_period)
{
    expect_own_times(LAVAPIPE(WORK("times", "6"), TIMES, TEST_LAYER, "LAYER_PERIOD=3"), 3);
}

Test(times, a_queue_without_timestamps_gets_none)
{
    struct run *run = LAVAPIPE(WORK("churn", "7"), TIMES, TEST_LAYER, "LAYER_BITS=0");
    expect_kernel(run, "churn", 7, 7);
    cr_expect_eq(occurrences(run->err, " 0 timestamps"), 1);
    cr_expect_eq(vulkan_warnings(run), 7);
}

Test(times, only_the_last_of_overlapping_executions_is_timed)
{
    struct run *run = LAVAPIPE(WORK("simultaneous"), TIMES);
    expect_kernel(run, "overlapped", 5, 2);
    cr_expect_eq(vulkan_warnings(run), 2);
}

Test(times, a_timeline_semaphore_shows_that_an_overlap_has_ended)
{
    expect_kernel(LAVAPIPE(WORK("timeline"), TIMES), "timeline", 5, 1);
}

Test(times, a_suspended_pass_counts_once)
{
    struct run *run = LAVAPIPE(WORK("passes"), TIMES);
    expect_kernel(run, "shadows", 2, 0);
    expect_kernel(run, "render pass", 4, 0);
    EXPECT(rows_of(run, "gpu_kernel_shapes", "grid", "32x16x1"), "launches", 4);
}

Test(times, work_that_is_pending_at_a_fork_and_at_exit_is_counted)
{
    struct run *run = LAVAPIPE(WORK("unfinished"), TIMES);
    struct path_list tables = files_matching(formatted("%s/work.*/gpu_kernels.csv", run->folder));
    cr_assert_eq(tables.count, 1);
    EXPECT(csv_load(tables.paths[0]), "launches", 2);
    EXPECT(csv_load(tables.paths[0]), "untimed", 1);
}

Test(times, a_lost_device_fails_what_it_had_not_run)
{
    struct run *run = LAVAPIPE(WORK("lost"), TIMES, TEST_LAYER, "LAYER_LOSE_AT=4");
    cr_expect_eq(occurrences(run->out, "3 ran, then -4"), 1);
    expect_kernel(run, "lost", 4, 0);
    EXPECT(run_table(run, NULL, "gpu_kernels"), "failed", 1);
    EXPECT(rows_of(run, "gpu_calls", "function", "vkQueueSubmit"), "errors", 1);
}

static const char synchronisation_checks[] =
    "VK_LAYER_ENABLES=VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT:"
    "VALIDATION_CHECK_ENABLE_SYNCHRONIZATION_VALIDATION_QUEUE_SUBMIT";

#define VALIDATION                                                             \
    "VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation", "VK_LOADER_DEBUG=layer", \
        synchronisation_checks

Test(times, validation_has_nothing_to_report)
{
    struct run *run = LAVAPIPE(WORK("counts,simultaneous,names,copies,passes"), TIMES, VALIDATION);
    cr_assert_gt(occurrences(run->err, "Inserted device layer \"VK_LAYER_KHRONOS_validation\"") +
                     occurrences(run->err, "Inserted device layer VK_LAYER_KHRONOS_validation"),
                 0, "%s", run->err);
    expect_kernel(run, "render pass", 4, 0);
    cr_expect_eq(occurrences(run->out, "\n"), 1, "%s", run->out);
}

Test(times, threads_share_a_queue)
{
    struct run *run = LAVAPIPE(WORK("threads", "300"), TIMES);
    expect_kernel(run, "threads", 1200, 0);
    cr_expect_eq(vulkan_warnings(run), 0);
}
