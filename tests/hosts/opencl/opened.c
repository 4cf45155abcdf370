/* Reaches OpenCL by dlopen and dlsym alone, launches a kernel 25 times and checks the result. */
#include "tests/hosts/opencl/setup.h"

#include <dlfcn.h>

enum {
    LAUNCHES = 25
};

#define OPENED(function) ((__typeof__(&(function)))dlsym(library, #function))

int main(void)
{
    void *library = dlopen("libOpenCL.so.1", RTLD_LAZY);
    CHECK(OPENED(clGetPlatformIDs)(1, &platform, NULL));
    CHECK(OPENED(clGetDeviceIDs)(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    context = CREATE(OPENED(clCreateContext), NULL, 1, &device, NULL, NULL);
    cl_command_queue queue = CREATE(OPENED(clCreateCommandQueue), context, device, 0);
    const char *source = "kernel void add_one(global int *total) { ++*total; }";
    program = CREATE(OPENED(clCreateProgramWithSource), context, 1, &source, NULL);
    CHECK(OPENED(clBuildProgram)(program, 0, NULL, NULL, NULL, NULL));
    cl_kernel kernel = CREATE(OPENED(clCreateKernel), program, "add_one");

    cl_int total = 0;
    cl_mem buffer =
        CREATE(OPENED(clCreateBuffer), context, CL_MEM_COPY_HOST_PTR, sizeof total, &total);
    CHECK(OPENED(clSetKernelArg)(kernel, 0, sizeof(cl_mem), &buffer));
    for (int i = 0; i < LAUNCHES; i++) {
        CHECK(OPENED(clEnqueueTask)(queue, kernel, 0, NULL, NULL));
    }
    CHECK(OPENED(clEnqueueReadBuffer)(queue, buffer, CL_TRUE, 0, sizeof total, &total, 0, NULL,
                                      NULL));
    dlclose(library);
    return total == LAUNCHES ? 0 : 1;
}
