/* Steps that launch more kernels and take more device memory each time. Nothing runs until all of
 * them have ended. */
#include "tests/hosts/opencl/setup.h"

#include <nvtx3/nvToolsExt.h>
#include <perfshim.h>

static void steps(void)
{
    cl_command_queue queue = new_queue(0);
    cl_kernel kernel = new_kernel("empty");
    cl_event gate = CREATE(clCreateUserEvent, context);
    launch_after(queue, kernel, gate, NULL);
    for (long step = 1; step <= count; step++) {
        PERFSHIM_SCOPE("step");
        new_buffer(1000 * step);
        PERFSHIM_SCOPE("forward");
        for (long i = 0; i < step; i++) {
            launch(queue, kernel);
        }
    }
    nvtxRangeId_t range = nvtxRangeStartA("range");
    launch(queue, kernel);
    nvtxRangeEnd(range);
    launch(queue, kernel);
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    CHECK(clFinish(queue));
}

/* Each step holds more at its height than at its end. */
static void net(void)
{
    cl_mem earlier = new_buffer(7000);
    for (long step = 1; step <= 3; step++) {
        PERFSHIM_SCOPE("step");
        cl_mem scratch = new_buffer(50000);
        new_buffer(1000 * step);
        PERFSHIM_SCOPE("tidy");
        CHECK(clReleaseMemObject(scratch));
        if (step == 2) {
            CHECK(clReleaseMemObject(earlier));
        }
    }
    struct perfshim_resource_stats stats;
    perfshim_region_resource("step", "gpu_device_delta_bytes", &stats, sizeof stats);
    printf("%ld %ld %ld %ld %.1f %.1f\n", stats.hits, stats.total, stats.min, stats.max, stats.mean,
           stats.stdev);
}

int main(int argc, char **argv)
{
    static const struct mode modes[] = {{"steps", steps}, {"net", net}, {0}};
    return run_mode(argc, argv, modes);
}
