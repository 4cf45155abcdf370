#include "tests/system/collectors/opencl/pocl.h"
#include "tests/system/collectors/regions/scenes.h"

#define STEPS 5

Test(gpu_attribution, late_work_reaches_each_hit_and_the_regions_around_it)
{
    struct run *run =
        POCL(LIST(host_path("regions/gpu_steps"), "steps", "5"), "PERFSHIM_COUNTERS=+resources");
    struct csv *regions = run_table(run, "gpu_steps", "regions");
    ASSERT_IS(one(at(regions, "step"), "gpu_launches"), 15);
    ASSERT_IS(one(at(regions, "step"), "gpu_device_bytes"), 15000);
    ASSERT_IS(one(at(regions, "step;forward"), "gpu_device_bytes"), 0);
    ASSERT_IS(one(at(regions, "range"), "gpu_launches"), 1);

    struct csv *resources =
        csv_where(run_table(run, "gpu_steps", "region_resources"), "path", "step");
    struct csv *memory = row_of(resources, "resource", "gpu_device_bytes");
    ASSERT_IS(one(memory, "hits"), STEPS);
    ASSERT_IS(one(memory, "min"), 1000);
    ASSERT_IS(one(memory, "max"), 5000);
    ASSERT_NEAR(csv_real(memory, 0, "stdev"), 1414.21, 0.01);

    struct csv *history = csv_where(run_table(run, "gpu_steps", "region_history"), "path", "step");
    int64_t times[STEPS];
    for (size_t i = 0; i < STEPS; i++) {
        ASSERT_IS(csv_integer(history, i, "gpu_device_bytes"), 1000 * (i + 1));
        times[i] = csv_integer(history, i, "gpu_busy_ns");
    }
    qsort(times, STEPS, sizeof *times, ascending);
    struct csv *busy = row_of(resources, "resource", "gpu_busy_ns");
    cr_assert_gt(times[0], 0);
    ASSERT_IS(one(busy, "min"), times[0]);
    ASSERT_IS(one(busy, "max"), times[STEPS - 1]);
    ASSERT_IS(one(busy, "total"), csv_sum(history, "gpu_busy_ns"));
    ASSERT_IS(one(busy, "total"), one(at(regions, "step"), "gpu_busy_ns"));
}

/* The steps' net changes are 1000, 2000 - 7000 and 3000. */
Test(gpu_attribution, the_net_change_is_what_a_hit_allocated_less_what_it_released)
{
    struct run *run =
        POCL(LIST(host_path("regions/gpu_steps"), "net"), "PERFSHIM_COUNTERS=+resources");
    cr_assert_str_eq(run->out, "3 -1000 -5000 3000 -333.3 3399.3\n");
    struct csv *net =
        rows_of(run, "gpu_steps", "region_resources", "resource", "gpu_device_delta_bytes");
    ASSERT_IS(one(at(net, "step"), "min"), -5000);
    ASSERT_IS(one(at(net, "step"), "max"), 3000);
    ASSERT_IS(one(at(net, "step;tidy"), "max"), -50000);
    ASSERT_IS(one(at(net, "step;tidy"), "total"), -157000);
}
