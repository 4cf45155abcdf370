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

int main(int argc, char **argv)
{
    static const struct mode modes[] = {{"steps", steps}, {0}};
    return run_mode(argc, argv, modes);
}
