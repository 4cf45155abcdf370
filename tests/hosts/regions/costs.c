/* costs OPERATION THREADS COUNT: prints the CPU time of one operation in ns. Each thread takes one
 * of its best rounds, and the slowest thread's is shown. */
#include "tests/hosts/regions/scenes.h"

#include <nvtx3/nvToolsExt.h>
#include <perfshim.h>

#define ROUNDS 400
/* The very best can be too good: a virtual machine takes stolen time off in lumps. */
#define CHOSEN_ROUND 8
#define MAX_THREADS 64

PERFSHIM_COUNTER(counter, "costs", "counter", "A static counter");

static long count;

static void counter_add(void)
{
    for (long i = count; i > 0; i--) {
        perfshim_counter_add(&counter, 1);
    }
}

static void count_by_name(void)
{
    for (long i = count; i > 0; i--) {
        perfshim_count("costs", "by name", 1);
    }
}

static void latency_add(void)
{
    perfshim_key key = perfshim_latency_key("costs", "core;chip;bank");
    for (long i = count; i > 0; i--) {
        perfshim_latency_add(key, 100 + (i * 37 & 1023));
    }
}

static void latency_add_at(void)
{
    static _Thread_local uint64_t cycle;
    perfshim_key key = perfshim_latency_key("costs", "core;chip;bank");
    for (long i = count; i > 0; i--) {
        perfshim_latency_add_at(key, 100 + (i * 37 & 1023), cycle++);
    }
}

static void latency_by_name(void)
{
    for (long i = count; i > 0; i--) {
        perfshim_latency("costs", "core;chip;bank", 100 + (i * 37 & 1023));
    }
}

static void two_clock_reads(void)
{
    for (long i = count; i > 0; i--) {
        time_on(CLOCK_MONOTONIC);
        time_on(CLOCK_MONOTONIC);
    }
}

static void begin_and_end(const char *name)
{
    PERFSHIM_SCOPE("outer");
    for (long i = count; i > 0; i--) {
        PERFSHIM_SCOPE(name);
    }
}

static void region(void)
{
    begin_and_end("inner");
}

static void region_from_buffer(void)
{
    char name[] = "inner";
    begin_and_end(name);
}

static void declared_work(void)
{
    for (long i = count; i > 0; i--) {
        PERFSHIM_SCOPE("inner");
        perfshim_argument("m", 4096);
        perfshim_argument("n", 64 << (i & 3));
        perfshim_argument_text("layout", "row");
        perfshim_work(1000, 2000);
    }
}

static void wait_briefly(void)
{
    for (int64_t end = time_on(CLOCK_MONOTONIC) + 500; time_on(CLOCK_MONOTONIC) < end;) {
    }
}

static void adjoining_regions(void)
{
    for (long i = count; i > 0; i--) {
        PERFSHIM_SCOPE("inner");
        wait_briefly();
    }
}

static void separate_regions(void)
{
    for (long i = count; i > 0; i--) {
        wait_briefly();
        PERFSHIM_SCOPE("inner");
        wait_briefly();
    }
}

static void nvtx_range(void)
{
    for (long i = count; i > 0; i--) {
        nvtxRangePushA("inner");
        nvtxRangePop();
    }
}

static const struct scene operations[] = {
    SCENE(counter_add),      SCENE(count_by_name),
    SCENE(latency_add),      SCENE(latency_add_at),
    SCENE(latency_by_name),  SCENE(two_clock_reads),
    SCENE(region),           SCENE(region_from_buffer),
    SCENE(nvtx_range),       SCENE(adjoining_regions),
    SCENE(separate_regions), SCENE(declared_work),
};

static const struct scene *operation;
static int64_t best_ns[MAX_THREADS];

static int ascending(const void *left, const void *right)
{
    return (*(const int64_t *)left > *(const int64_t *)right) -
           (*(const int64_t *)left < *(const int64_t *)right);
}

static void *measure(void *number)
{
    int64_t taken[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        int64_t start = time_on(CLOCK_THREAD_CPUTIME_ID);
        operation->play();
        taken[round] = time_on(CLOCK_THREAD_CPUTIME_ID) - start;
    }
    qsort(taken, ROUNDS, sizeof *taken, ascending);
    best_ns[(size_t)number] = taken[CHOSEN_ROUND];
    return NULL;
}

int main(int argc, char **argv)
{
    CHECK(argc == 4);
    for (size_t i = 0; i < sizeof operations / sizeof operations[0]; i++) {
        operation = strcmp(argv[1], operations[i].name) == 0 ? &operations[i] : operation;
    }
    size_t threads = strtoul(argv[2], NULL, 10);
    count = strtol(argv[3], NULL, 10) / ROUNDS;
    CHECK(operation && threads > 0 && threads <= MAX_THREADS && count > 0);
    on_threads(threads, measure);
    int64_t slowest = 0;
    for (size_t i = 0; i < threads; i++) {
        slowest = best_ns[i] > slowest ? best_ns[i] : slowest;
    }
    printf("%.2f\n", (double)slowest / (double)count);
}
