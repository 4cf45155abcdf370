/* OpenCL's work in the tables of other collectors: latency, regions, timeline and trace. */
#include "tests/system/collectors/opencl/pocl.h"

#include <signal.h>

static struct csv *stage_of(const struct run *run, const char *table, const char *metric)
{
    return rows_of(run, "launches", table, "metric", metric);
}

Test(joins, stage_latencies_equal_the_programs_own)
{
    struct run *run = POCL(HOST("launches", "own-events", "100"), NULL);
    struct csv *own = csv_parse(run->out);
    int64_t queued = csv_integer(own, 0, "queued");
    int64_t submitted = csv_integer(own, 0, "submitted");
    int64_t executed = csv_integer(own, 0, "total");
    EXPECT(stage_of(run, "latency", "gpu_queued_to_submitted"), "total", queued);
    EXPECT(stage_of(run, "latency", "gpu_submitted_to_start"), "total", submitted);
    EXPECT(stage_of(run, "latency", "gpu_execution"), "total", executed);
    EXPECT(stage_of(run, "latency", "gpu_execution"), "max", csv_integer(own, 0, "greatest"));
    EXPECT(stage_of(run, "latency", "gpu_whole"), "total", queued + submitted + executed);
    EXPECT(stage_of(run, "latency", "gpu_call"), "count", 100);
    cr_expect_eq(csv_sum(stage_of(run, "latency_buckets", "gpu_execution"), "count"), 100);
}

/* Stages reach `latency` in batches, and a kernel's row gets each time as it comes. */
Test(joins, stages_of_many_batches_equal_the_kernels_own_row)
{
    struct run *run = POCL(HOST("empty_loop", "batches", "3000"), NULL);
    struct csv *kernel = run_table(run, "empty_loop", "gpu_kernels");
    struct csv *stages = run_table(run, "empty_loop", "latency");
    struct csv *execution = csv_where(stages, "metric", "gpu_execution");
    static const char *const figures[] = {"total", "min", "p50", "p90", "p99", "max"};
    for (size_t i = 0; i < sizeof figures / sizeof *figures; i++) {
        EXPECT(execution, figures[i], csv_integer(kernel, 0, formatted("%s_ns", figures[i])));
    }
    cr_expect_float_eq(csv_real(execution, 0, "stdev"), csv_real(kernel, 0, "stdev_ns"), 1);
    cr_expect_eq(csv_sum(stages, "count"), 6 * 3001);
    cr_expect_eq(csv_sum(run_table(run, "empty_loop", "latency_buckets"), "count"), 6 * 3001);
    cr_expect_eq(csv_sum(run_table(run, "empty_loop", "latency_windows"), "count"), 6 * 3001);
}

Test(joins, queue_depth_of_a_queue_that_is_held_back)
{
    struct run *run = POCL(HOST("launches", "held-back", "20"), NULL);
    struct csv *depths = stage_of(run, "latency_values", "gpu_queue_depth");
    cr_assert_eq(depths->row_count, 21);
    for (int depth = 0; depth <= 20; depth++) {
        EXPECT(csv_where(depths, "value", formatted("%d", depth)), "count", 1);
    }
}

Test(joins, work_is_attributed_to_the_region_that_launched_it)
{
    struct run *run = POCL(HOST("marked", "regions", "7"), NULL);
    struct csv *upload = rows_of(run, "marked", "regions", "path", "upload");
    EXPECT(upload, "gpu_launches", 0);
    EXPECT(upload, "gpu_transfer_bytes", 3000);
    EXPECT(upload, "gpu_device_bytes", 5000);
    struct csv *compute = rows_of(run, "marked", "regions", "path", "compute");
    EXPECT(compute, "gpu_launches", 7);
    EXPECT(compute, "gpu_busy_ns", csv_sum(run_table(run, "marked", "gpu_kernels"), "total_ns"));
}

Test(joins, pause_leaves_out_launches_but_keeps_track_of_objects)
{
    struct run *run = POCL(HOST("marked", "paused", "5"), NULL);
    expect_kernel(run, "marked", "empty", 5, 0);
    EXPECT(rows_of(run, "marked", "gpu_kernels", "kernel", "other"), "launches", 1);
    EXPECT(run_table(run, "marked", "gpu_memory"), "live_bytes", 0);
}

Test(joins, a_write_on_request_has_every_finished_command)
{
    struct run *run = RUN(.argv = HOST("marked", "written", "10"), .env = LIST(POCL_SETTINGS));
    cr_assert_eq(run->signal, SIGKILL);
    EXPECT(rows_of(run, "marked", "latency", "metric", "gpu_execution"), "count", 10);
    EXPECT(run_table(run, "marked", "gpu_devices"), "busy_ns",
           csv_sum(run_table(run, "marked", "gpu_kernels"), "total_ns"));
}

Test(joins, timeline_has_the_busy_time_and_the_memory)
{
    struct run *run = POCL(HOST("launches", "own-events", "100"), NULL);
    struct csv *timeline = run_table(run, "launches", "timeline");
    cr_expect_eq(csv_sum(csv_matching(timeline, "gpu_busy_ns", "?*"), "gpu_busy_ns"),
                 csv_integer(csv_parse(run->out), 0, "total"));
    cr_expect_gt(csv_where(timeline, "gpu_memory_bytes", "4")->row_count, 0);
}

Test(joins, trace_puts_each_kernel_between_its_launch_and_the_end_of_its_wait)
{
    struct run *run = POCL(HOST("launches", "one-by-one", "50"), "PERFSHIM_COUNTERS=+trace");
    struct csv *trace = run_table(run, "launches", "trace");
    struct csv *launches = csv_where(trace, "name", "clEnqueueNDRangeKernel");
    struct csv *waits = csv_where(trace, "name", "clFinish");
    struct csv *kernels = csv_where(trace, "kind", "kernel");
    cr_assert_eq(kernels->row_count, 50);
    for (size_t i = 0; i < kernels->row_count; i++) {
        int64_t start = csv_integer(kernels, i, "start_ns");
        cr_expect_str_eq(csv_text(kernels, i, "link"), csv_text(launches, i, "link"));
        cr_expect_geq(start, csv_integer(launches, i, "start_ns"));
        int64_t woken = csv_integer(waits, i, "start_ns") + csv_integer(waits, i, "duration_ns");
        /* NTP may slew perfshim's clock by this much against the driver's. */
        int64_t slew = (woken - csv_integer(launches, 0, "start_ns")) / 2000;
        cr_expect_leq(start + csv_integer(kernels, i, "duration_ns"), woken + slew);
    }
    cr_expect_gt(csv_where(trace, "kind", "compile")->row_count, 0);
}

Test(joins, trace_counts_what_it_overwrote)
{
    struct run *run = POCL(HOST("launches", "one-by-one", "1000"), "PERFSHIM_COUNTERS=opencl,trace",
                           "PERFSHIM_TRACE_EVENTS=256");
    int64_t events = csv_sum(run_table(run, "launches", "gpu_calls"), "calls") + 1000;
    cr_expect_eq(run_table(run, "launches", "trace")->row_count, 256);
    cr_expect_eq(warnings_like(run, "launches", "*overwritten*"), events - 256);
}
