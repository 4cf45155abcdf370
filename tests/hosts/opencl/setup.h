/* What the OpenCL hosts share: the first device, and one program, so that one build is cached. */
#pragma once

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SETUP_SOURCE                                             \
    "kernel void empty(void) {}\n"                               \
    "kernel void other(void) {}\n"                               \
    "kernel void tick(global long *ticks) { ++*ticks; }\n"       \
    "kernel void spin(global uint *out, uint turns) {\n"         \
    "    local uint shared[256];\n"                              \
    "    uint x = out[0];\n"                                     \
    "    for (uint i = 0; i < turns; i++) { x = x * x + 7u; }\n" \
    "    shared[x % 256] = x;\n"                                 \
    "    barrier(CLK_LOCAL_MEM_FENCE);\n"                        \
    "    out[0] = shared[x % 256] + shared[turns % 256];\n"      \
    "}\n"

#define CHECK(call) check((call), #call)

/* For a function whose last argument is its error code. */
#define CREATE(function, ...) created(function(__VA_ARGS__, &create_error), #function)

struct mode {
    const char *name;
    void (*run)(void);
};

static cl_platform_id platform;
static cl_device_id device;
static cl_context context;
static cl_program program;
static long count; /* the host's second argument */
static _Thread_local cl_int create_error;

static inline void check(cl_int error, const char *what)
{
    if (error != CL_SUCCESS) {
        fprintf(stderr, "%s: error %d\n", what, error);
        exit(1);
    }
}

static inline void *created(void *object, const char *what)
{
    check(create_error, what);
    return object;
}

static inline cl_program new_program(const char *source)
{
    return CREATE(clCreateProgramWithSource, context, 1, &source, NULL);
}

static inline cl_kernel new_kernel(const char *name)
{
    if (program == NULL) {
        program = new_program(SETUP_SOURCE);
        CHECK(clBuildProgram(program, 0, NULL, "-DSETUP=1", NULL, NULL));
    }
    return CREATE(clCreateKernel, program, name);
}

static inline cl_command_queue new_queue(cl_command_queue_properties properties)
{
    return CREATE(clCreateCommandQueue, context, device, properties);
}

static inline cl_mem new_buffer(size_t bytes)
{
    return CREATE(clCreateBuffer, context, CL_MEM_READ_WRITE, bytes, NULL);
}

/* A turn takes a nanosecond or two. */
static inline cl_kernel new_spinner(cl_uint turns)
{
    cl_kernel kernel = new_kernel("spin");
    cl_mem out = new_buffer(sizeof turns);
    CHECK(clSetKernelArg(kernel, 0, sizeof(cl_mem), &out));
    CHECK(clSetKernelArg(kernel, 1, sizeof turns, &turns));
    return kernel;
}

static inline void launch_after(cl_command_queue queue, cl_kernel kernel, cl_event first,
                                cl_event *event)
{
    const size_t one = 1;
    CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, &one, first != NULL,
                                 first != NULL ? &first : NULL, event));
}

static inline void launch(cl_command_queue queue, cl_kernel kernel)
{
    launch_after(queue, kernel, NULL, NULL);
}

/* The whole of a `main` that takes MODE [COUNT]. `modes` ends with an empty one. */
static inline int run_mode(int argc, char **argv, const struct mode *modes)
{
    CHECK(clGetPlatformIDs(1, &platform, NULL));
    CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    context = CREATE(clCreateContext, NULL, 1, &device, NULL, NULL);
    count = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    for (; argc > 1 && modes->name != NULL; modes++) {
        if (strcmp(modes->name, argv[1]) == 0) {
            modes->run();
            return 0;
        }
    }
    return 2;
}
