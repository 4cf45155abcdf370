/* The program that scripts/demo profiles. It knows nothing of perfshim: it loads a signal, compiles
 * an OpenCL kernel, smooths the signal with it, and leaks a little on every frame. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    SAMPLES = 1 << 20,
    FRAMES = 200,
    PREVIEW_BYTES = 64 * 1024
};

static const char *kernel_source =
    "kernel void smooth(global const float *in, global float *out) {\n"
    "    size_t i = get_global_id(0), n = get_global_size(0);\n"
    "    out[i] = (in[(i + n - 1) % n] + in[i] + in[(i + 1) % n]) / 3;\n"
    "}\n";

static void *previews[FRAMES];

static void check(cl_int status, const char *step)
{
    if (status != CL_SUCCESS) {
        fprintf(stderr, "smooth: cannot %s (OpenCL error %d)\n", step, status);
        exit(EXIT_FAILURE);
    }
}

static float *load_signal(void)
{
    float *signal = malloc(SAMPLES * sizeof *signal);
    for (int index = 0; index < SAMPLES; index++) {
        signal[index] = (float)(index % 100);
    }
    return signal;
}

/* The leak: nothing ever frees a preview. */
static void keep_preview(int frame, const float *signal)
{
    previews[frame] = memcpy(malloc(PREVIEW_BYTES), signal, PREVIEW_BYTES);
}

static cl_kernel compile_kernel(cl_context context)
{
    cl_int status = CL_SUCCESS;
    cl_program program = clCreateProgramWithSource(context, 1, &kernel_source, NULL, &status);
    check(status, "create the program");
    check(clBuildProgram(program, 0, NULL, "", NULL, NULL), "compile the kernel");
    cl_kernel kernel = clCreateKernel(program, "smooth", &status);
    check(status, "create the kernel");
    return kernel;
}

static void smooth_frames(cl_context context, cl_command_queue queue, float *signal)
{
    cl_kernel kernel = compile_kernel(context);
    size_t samples = SAMPLES;
    size_t bytes = samples * sizeof *signal;
    cl_mem in = clCreateBuffer(context, CL_MEM_READ_ONLY, bytes, NULL, NULL);
    cl_mem out = clCreateBuffer(context, CL_MEM_WRITE_ONLY, bytes, NULL, NULL);
    check(clSetKernelArg(kernel, 0, sizeof(cl_mem), &in), "set the input");
    check(clSetKernelArg(kernel, 1, sizeof(cl_mem), &out), "set the output");
    for (int frame = 0; frame < FRAMES; frame++) {
        check(clEnqueueWriteBuffer(queue, in, CL_FALSE, 0, bytes, signal, 0, NULL, NULL), "write");
        check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &samples, NULL, 0, NULL, NULL),
              "launch the kernel");
        check(clEnqueueReadBuffer(queue, out, CL_TRUE, 0, bytes, signal, 0, NULL, NULL), "read");
        keep_preview(frame, signal);
    }
    clReleaseMemObject(in);
    clReleaseMemObject(out);
    clReleaseKernel(kernel);
}

/* The first platform may be a driver whose hardware is absent. */
static cl_device_id find_device(void)
{
    enum {
        MAX_PLATFORMS = 16
    };
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint count = 0;
    check(clGetPlatformIDs(MAX_PLATFORMS, platforms, &count), "find a platform");
    cl_device_id device = NULL;
    cl_int status = CL_DEVICE_NOT_FOUND;
    for (cl_uint index = 0; index < count && index < MAX_PLATFORMS && status != CL_SUCCESS;
         index++) {
        status = clGetDeviceIDs(platforms[index], CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    }
    check(status, "find a device");
    return device;
}

int main(void)
{
    cl_device_id device = find_device();
    cl_int status = CL_SUCCESS;
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check(status, "create a context");
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, &status);
    check(status, "create a queue");

    float *signal = load_signal();
    smooth_frames(context, queue, signal);
    printf("Smoothed %d frames; the first sample is now %.1f\n", FRAMES, signal[0]);
    free(signal);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
    return 0;
}
