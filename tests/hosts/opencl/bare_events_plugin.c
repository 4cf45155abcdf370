/* The least that timing a launch can cost: it asks the driver for an event and its four times, and
 * does nothing with them. It serves a program with one thread and one queue that asks for no event
 * itself. With BARE_EVENTS=unread, it only turns the queue's profiling on. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <dlfcn.h>
#include <stdbool.h>
#include <stdlib.h>

#define MAX_EVENTS 4096

static __typeof__(clCreateCommandQueue) *create_queue;
static __typeof__(clEnqueueNDRangeKernel) *launch;
static __typeof__(clFinish) *finish;
static bool reads_events;
static cl_event events[MAX_EVENTS];
static size_t event_count;

cl_command_queue clCreateCommandQueue(cl_context context, cl_device_id device,
                                      cl_command_queue_properties properties, cl_int *error)
{
    create_queue = (__typeof__(create_queue))dlsym(RTLD_NEXT, "clCreateCommandQueue");
    launch = (__typeof__(launch))dlsym(RTLD_NEXT, "clEnqueueNDRangeKernel");
    finish = (__typeof__(finish))dlsym(RTLD_NEXT, "clFinish");
    reads_events = !getenv("BARE_EVENTS");
    return create_queue(context, device, properties | CL_QUEUE_PROFILING_ENABLE, error);
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                              const size_t *offset, const size_t *global, const size_t *local,
                              cl_uint wait_count, const cl_event *waits, cl_event *event)
{
    event = reads_events && event_count < MAX_EVENTS ? &events[event_count++] : event;
    return launch(queue, kernel, dimensions, offset, global, local, wait_count, waits, event);
}

cl_int clFinish(cl_command_queue queue)
{
    cl_int error = finish(queue);
    for (size_t i = 0; i < event_count; i++) {
        for (cl_uint name = CL_PROFILING_COMMAND_QUEUED; name <= CL_PROFILING_COMMAND_END; name++) {
            cl_ulong time;
            clGetEventProfilingInfo(events[i], name, sizeof time, &time, NULL);
        }
        clReleaseEvent(events[i]);
    }
    event_count = 0;
    return error;
}
