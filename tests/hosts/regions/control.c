/* Programs that reset, pause and write their own profile. */
#include "tests/hosts/regions/hits.h"

static void step(int i)
{
    PERFSHIM_SCOPE("step");
    perfshim_work(10, 0);
    free(malloc(100));
    perfshim_count("loop", "steps", 1);
    perfshim_latency("wait", "", (uint64_t)i);
}

/* Prints how long `run` lasted after the reset, at most. */
static void warm_up(void)
{
    perfshim_begin("run");
    hit("only early");
    perfshim_snapshot("early");
    for (int i = 100; i < 300; i++) {
        step(i);
    }
    sleep_ms(5);
    int64_t start = time_on(CLOCK_MONOTONIC);
    perfshim_reset();
    for (int i = 0; i < 3; i++) {
        step(i);
    }
    perfshim_snapshot("late");
    perfshim_end();
    printf("%ld\n", time_on(CLOCK_MONOTONIC) - start);
}

static void pauses(void)
{
    step(1);
    perfshim_begin("ends in a pause");
    perfshim_pause(NULL);
    perfshim_end();
    step(2);
    perfshim_begin("begins in a pause");
    perfshim_resume(NULL);
    hit("child");
    perfshim_end();
    perfshim_pause(" Heap ");
    step(3);
    perfshim_resume("heap");
    perfshim_pause("regions, no-such");
    step(4);
    perfshim_resume("all");
    step(5);
}

static void write_early(void)
{
    PERFSHIM_SCOPE("run");
    step(1);
    CHECK(perfshim_write());
    puts("written");
    fflush(stdout);
    getchar();
    step(2);
}

static pthread_barrier_t barrier;
static _Atomic int workers_may_stop;

static void *work_or_control(void *number)
{
    for (int round = 0; number == NULL && round < 200; round++) {
        struct perfshim_stats stats;
        perfshim_pause(round % 2 ? "regions" : NULL);
        perfshim_resume(NULL);
        perfshim_reset();
        perfshim_region_stats("work;step", &stats);
        CHECK(round % 50 != 0 || perfshim_write());
        usleep(100);
    }
    workers_may_stop |= number == NULL;
    while (!workers_may_stop) {
        PERFSHIM_SCOPE("work");
        step(1);
    }
    pthread_barrier_wait(&barrier);
    if (number == NULL) {
        perfshim_reset();
    }
    pthread_barrier_wait(&barrier);
    for (int i = 0; i < 100; i++) {
        step(i);
    }
    return NULL;
}

static void control_while_busy(void)
{
    pthread_barrier_init(&barrier, NULL, 3);
    on_threads(3, work_or_control);
}

PLAY_SCENES(SCENE(warm_up), SCENE(pauses), SCENE(write_early), SCENE(control_while_busy))
