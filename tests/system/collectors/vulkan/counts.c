#include "tests/system/collectors/vulkan/lavapipe.h"

static void expect_counts(const struct run *run, bool is_timed)
{
    expect_kernel(run, "reused", 15, is_timed ? 0 : 15);
    expect_kernel(run, "inner", 200, is_timed ? 0 : 200);
    cr_expect_eq(rows_of(run, "gpu_kernels", "api", "vulkan")->row_count, 2);
    struct csv *shapes = rows_of(run, "gpu_kernel_shapes", "block", "16x2x1");
    EXPECT(csv_where(shapes, "grid", "4x1x1"), "launches", 5);
    EXPECT(csv_where(shapes, "grid", "3x1x1"), "launches", 5);
    EXPECT(csv_where(shapes, "grid", ""), "launches", 5);
    EXPECT(csv_where(shapes, "grid", "2x1x1"), "launches", 100);
    EXPECT(rows_of(run, "gpu_calls", "function", "vkCmdDispatch"), "calls", 43);
    EXPECT(rows_of(run, "gpu_calls", "function", "vkQueueSubmit"), "calls", 4);
    EXPECT(rows_of(run, "gpu_calls", "function", "vkQueueSubmit2KHR"), "calls", 1);
    EXPECT(rows_of(run, "gpu_calls", "function", "vkCreateDevice"), "calls", 1);
    EXPECT(rows_of(run, "gpu_calls", "function", "vkCreateBuffer"), "calls", 1);
    cr_expect_eq(rows_of(run, "gpu_calls", "function", "vkCmdWriteTimestamp")->row_count, 0);
    EXPECT(rows_of(run, "gpu_waits", "kind", "event"), "waits", 4);
    EXPECT(csv_where(rows_of(run, "gpu_waits", "kind", "stream"), "stream", "1"), "waits", 2);
    EXPECT(csv_where(rows_of(run, "gpu_waits", "kind", "context"), "api", "vulkan"), "waits", 1);
    cr_expect_eq(rows_of(run, "compiles", "compiler", "vulkan")->row_count, 3);
    cr_expect_eq(vulkan_warnings(run), 0);
    cr_expect_eq(rows_of(run, "gpu_devices", "idle_ns", "")->row_count, !is_timed);
    cr_expect_eq(rows_of(run, "gpu_queues", "busy_ns", "")->row_count, !is_timed);
}

Test(counts, each_submission_counts_once_and_no_command_is_added)
{
    struct run *alone = ALONE(WORK("counts"), TEST_LAYER);
    struct run *run = LAVAPIPE(WORK("counts"), COUNTS, TEST_LAYER);
    expect_counts(run, false);
    cr_expect_str_eq(run->out, alone->out);
    cr_expect_str_eq(run->err, alone->err);
    cr_expect_eq(occurrences(run->err, "layer: 4 submissions, 0 timestamps"), 1);
}

Test(counts, are_the_same_through_volk_and_with_times)
{
    const char *const *volk = LIST(host_path("vulkan/work_volk"), "counts");
    expect_counts(LAVAPIPE(volk, COUNTS), false);
    struct run *run = LAVAPIPE(volk, TIMES, "DEVICE_FUNCTIONS=1", TEST_LAYER);
    expect_counts(run, true);
    /* Two for each of the 45 dispatches that were recorded. */
    cr_expect_eq(occurrences(run->err, "layer: 4 submissions, 90 timestamps"), 1, "%s", run->err);
    cr_expect_str_eq(run->out, ALONE(volk, NULL)->out);
}

Test(counts, kernels_take_the_best_name_that_they_have)
{
    struct run *run = LAVAPIPE(WORK("names"), COUNTS);
    struct csv *shapes = run_table(run, NULL, "gpu_kernel_shapes");
    EXPECT(csv_where(csv_where(shapes, "kernel", "pipeline"), "block", "4x2x1"), "launches", 1);
    EXPECT(csv_where(csv_where(shapes, "kernel", "module, named late"), "block", "32x2x1"),
           "launches", 1);
    const char *code = csv_text(rows_of(run, "compiles", "compiler", "vulkan"), 0, "source_hash");
    char *pattern = formatted("main#%.8s.????????", code);
    struct csv *hashed = csv_where(csv_matching(shapes, "kernel", pattern), "block", "8x2x1");
    cr_assert_eq(hashed->row_count, 2, "%s", shapes->text);
    cr_expect_eq(csv_sum(hashed, "launches"), 3);
    expect_kernel(LAVAPIPE(WORK("names"), TIMES), csv_text(hashed, 0, "kernel"), 2, 0);
}

Test(counts, labels_become_regions)
{
    struct run *run = LAVAPIPE(WORK("labels"), TIMES);
    EXPECT(rows_of(run, "regions", "path", "frame"), "gpu_launches", 4);
    EXPECT(rows_of(run, "regions", "path", "frame;layer"), "gpu_launches", 3);
    EXPECT(rows_of(run, "regions", "path", "frame;layer;attention"), "gpu_launches", 2);
    EXPECT(rows_of(run, "regions", "path", "frame"), "gpu_busy_ns",
           csv_sum(run_table(run, NULL, "gpu_kernels"), "total_ns"));
}

static void expect_copies(const struct run *run)
{
    const struct {
        const char *direction;
        int64_t transfers;
        int64_t bytes;
    } expected[] = {{"fill", 1, 8000},
                    {"host_to_device", 3, 1024 + 8 + 4096},
                    {"device_to_host", 1, 300},
                    {"device_to_device", 1, 4096}};
    for (size_t i = 0; i < 4; i++) {
        struct csv *row = rows_of(run, "gpu_transfers", "direction", expected[i].direction);
        EXPECT(row, "transfers", 2 * expected[i].transfers);
        EXPECT(row, "bytes", 2 * expected[i].bytes);
        EXPECT(row, "untimed", 0);
    }
}

Test(counts, copies_and_memory_on_shared_and_separate_memory)
{
    struct run *run = LAVAPIPE(WORK("copies", "0"), TIMES);
    expect_copies(run);
    EXPECT(run_table(run, NULL, "gpu_memory"), "peak_bytes", 65536 + 8192 + 32768);
    EXPECT(rows_of(run, "gpu_memory", "kind", "host_shared"), "live_bytes", 0);

    run = LAVAPIPE(WORK("copies", "1"), TIMES, TEST_LAYER, "LAYER_DISCRETE=1");
    expect_copies(run);
    EXPECT(rows_of(run, "gpu_memory", "kind", "device"), "peak_bytes", 65536 + 32768);
    EXPECT(rows_of(run, "gpu_memory", "kind", "pinned"), "peak_bytes", 8192);
}

Test(counts, a_device_that_is_made_again_keeps_its_rows)
{
    struct run *run = LAVAPIPE(WORK("again", "50"), TIMES);
    expect_kernel(run, "churn", 100, 0);
    EXPECT(run_table(run, NULL, "gpu_queues"), "launches", 100);
    cr_expect_eq(
        csv_matching(run_table(run, NULL, "gpu_launch_stacks"), "stack", "*;main;*")->row_count,
        run_table(run, NULL, "gpu_launch_stacks")->row_count);
}
