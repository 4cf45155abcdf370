/* Launches an empty kernel COUNT times, and prints the seconds that the loop took and the most
 * memory that the process has had, in KiB. Usage: empty_loop each|batches|never|paced COUNT */
#include "tests/hosts/opencl/setup.h"

#include <time.h>
#include <unistd.h>

enum {
    BATCH = 1000
};

static double seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* Unlike getrusage's figure, this one starts afresh at exec. */
static long peak_kib(void)
{
    char text[4096] = "";
    FILE *status = fopen("/proc/self/status", "r");
    const char *line = fread(text, 1, sizeof text - 1, status) ? strstr(text, "VmHWM:") : NULL;
    fclose(status);
    return line ? strtol(line + strlen("VmHWM:"), NULL, 10) : -1;
}

static void loop(long launches_between_waits)
{
    cl_command_queue queue = new_queue(0);
    cl_kernel kernel = new_kernel("empty");
    launch(queue, kernel);
    CHECK(clFinish(queue));
    double start = seconds();
    for (long i = 1; i <= count; i++) {
        launch(queue, kernel);
        if (i % launches_between_waits == 0) {
            CHECK(clFinish(queue));
        }
    }
    printf("%f %ld\n", seconds() - start, peak_kib());
}

static void each(void)
{
    loop(1);
}

static void batches(void)
{
    loop(BATCH);
}

static void never(void)
{
    loop(count + 1);
}

/* Never waits through OpenCL either, but watches shared memory so as not to run far ahead. That
 * keeps the driver's own backlog out of the memory figure. */
static void paced(void)
{
    cl_command_queue queue = new_queue(0);
    cl_kernel kernel = new_kernel("tick");
    volatile long *ticks =
        clSVMAlloc(context, CL_MEM_READ_WRITE | CL_MEM_SVM_FINE_GRAIN_BUFFER, sizeof *ticks, 0);
    *ticks = 0;
    CHECK(clSetKernelArgSVMPointer(kernel, 0, (void *)ticks));
    double start = seconds();
    for (long i = 0; i < count; i++) {
        launch(queue, kernel);
        while (i - *ticks > BATCH) {
            usleep(100);
        }
    }
    printf("%f %ld\n", seconds() - start, peak_kib());
}

int main(int argc, char **argv)
{
    static const struct mode modes[] = {
        {"each", each}, {"batches", batches}, {"never", never}, {"paced", paced}, {0}};
    return run_mode(argc, argv, modes);
}
