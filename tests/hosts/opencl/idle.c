/* Leaves the device idle for one reason at a time, always before the kernel `other`.
 * Usage: idle CAUSE COUNT */
#include "tests/hosts/opencl/setup.h"

#include <pthread.h>
#include <unistd.h>

enum {
    PAUSE_US = 20000,
    COPY_BYTES = 32 << 20
};

static cl_command_queue queue;
static cl_kernel other;

/* PoCL compiles a kernel again at its first launch. That gap comes before the first command. */
static void warm_up(void)
{
    queue = new_queue(0);
    other = new_kernel("other");
    launch(queue, other);
    CHECK(clFinish(queue));
}

static void host_code(void)
{
    warm_up();
    for (long i = 0; i < count; i++) {
        usleep(PAUSE_US);
        launch(queue, other);
        CHECK(clFinish(queue));
    }
}

/* Everything is enqueued before anything starts, so only the driver keeps the device waiting. */
static void launch_overhead(void)
{
    queue = new_queue(0);
    other = new_kernel("other");
    cl_event gate = CREATE(clCreateUserEvent, context);
    launch_after(queue, other, gate, NULL);
    for (long i = 0; i < count; i++) {
        launch(queue, other);
    }
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    CHECK(clFinish(queue));
}

static void *open_later(void *gate)
{
    usleep(PAUSE_US);
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    return NULL;
}

/* The host sits in a wait while the device has nothing to do. */
static void synchronisation(void)
{
    warm_up();
    for (long i = 0; i < count; i++) {
        cl_event gate = CREATE(clCreateUserEvent, context);
        pthread_t opener;
        pthread_create(&opener, NULL, open_later, gate);
        CHECK(clWaitForEvents(1, &gate));
        launch(queue, other);
        pthread_join(opener, NULL);
    }
    CHECK(clFinish(queue));
}

/* The launch is enqueued in good time, and its wait list holds it back. */
static void dependency(void)
{
    warm_up();
    for (long i = 0; i < count; i++) {
        cl_event gate = CREATE(clCreateUserEvent, context);
        launch_after(queue, other, gate, NULL);
        open_later(gate);
        CHECK(clFinish(queue));
    }
}

static void copy(void)
{
    char *data = calloc(1, COPY_BYTES);
    cl_mem buffer = new_buffer(COPY_BYTES);
    warm_up();
    for (long i = 0; i < count; i++) {
        CHECK(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, COPY_BYTES, data, 0, NULL, NULL));
        launch(queue, other);
    }
    CHECK(clFinish(queue));
    free(data);
}

static void compile(void)
{
    warm_up();
    for (long i = 0; i < count; i++) {
        CHECK(clBuildProgram(new_program(SETUP_SOURCE), 0, NULL, "-DSETUP=1", NULL, NULL));
        launch(queue, other);
        CHECK(clFinish(queue));
    }
}

int main(int argc, char **argv)
{
    static const struct mode modes[] = {
        {"host-code", host_code},
        {"launch-overhead", launch_overhead},
        {"synchronisation", synchronisation},
        {"dependency", dependency},
        {"copy", copy},
        {"compile", compile},
        {0},
    };
    return run_mode(argc, argv, modes);
}
