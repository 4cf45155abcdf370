/* Sweeps CLBlast's SGEMM over m, n and k. Rows with the least k check their product. */
#define CL_TARGET_OPENCL_VERSION 120
#include "tests/hosts/regions/scenes.h"

#include <clblast_c.h>
#include <perfshim.h>

#define LARGEST 256
#define LEAST 32
#define REPEATS 3

static cl_command_queue queue;
static cl_mem ones;
static cl_mem product;

static void multiply(size_t m, size_t n, size_t k)
{
    CHECK(CLBlastSgemm(CLBlastLayoutRowMajor, CLBlastTransposeNo, CLBlastTransposeNo, m, n, k, 1,
                       ones, 0, k, ones, 0, n, 0, product, 0, n, &queue, NULL) == CLBlastSuccess);
    CHECK(clFinish(queue) == CL_SUCCESS);
}

static void measure(size_t m, size_t n, size_t k)
{
    multiply(m, n, k); /* The first call compiles. */
    for (int i = 0; i < REPEATS; i++) {
        PERFSHIM_SCOPE("sgemm");
        perfshim_argument("m", (int64_t)m);
        perfshim_argument("n", (int64_t)n);
        perfshim_argument("k", (int64_t)k);
        perfshim_work(sizeof(float) * (m * k + k * n + m * n), 2 * m * n * k);
        multiply(m, n, k);
    }
    if (k == LEAST) {
        float corner = 0;
        clEnqueueReadBuffer(queue, product, CL_TRUE, sizeof corner * (m * n - 1), sizeof corner,
                            &corner, 0, NULL, NULL);
        perfshim_late_verdict(corner == LEAST ? PERFSHIM_PASSED : PERFSHIM_FAILED);
    }
}

int main(void)
{
    static float cells[LARGEST * LARGEST];
    for (size_t i = 0; i < sizeof cells / sizeof cells[0]; i++) {
        cells[i] = 1;
    }
    cl_platform_id platform;
    cl_device_id device;
    CHECK(clGetPlatformIDs(1, &platform, NULL) == CL_SUCCESS);
    CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL) == CL_SUCCESS);
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    queue = clCreateCommandQueue(context, device, 0, NULL);
    ones = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof cells, cells, NULL);
    product = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof cells, cells, NULL);
    for (size_t m = LEAST; m <= LARGEST; m *= 2) {
        for (size_t n = LEAST; n <= LARGEST / 2; n *= 2) {
            measure(m, n, LEAST);
            measure(m, n, LARGEST / 2);
        }
    }
}
