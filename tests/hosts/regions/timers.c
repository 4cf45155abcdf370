/* Regions, snapshots and declared work whose figures are known. */
#include "tests/hosts/regions/scenes.h"

#include <errno.h>
#include <malloc.h>
#include <perfshim.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/time.h>

#define MIB ((size_t)1 << 20)

static void hit(const char *name)
{
    perfshim_begin(name);
    perfshim_end();
}

static void tree(void)
{
    PERFSHIM_SCOPE("compile");
    for (int i = 0; i < 3; i++) {
        PERFSHIM_SCOPE("parse");
        sleep_ms(2);
        hit("lex");
        hit("lex");
    }
    sleep_ms(3);
    hit("lex");
}

/* Prints, as CSV, times taken just inside and just outside each hit. */
static void bounded_hits(void)
{
    puts("inside,outside");
    for (int i = 0; i < 100; i++) {
        int64_t before = time_on(CLOCK_MONOTONIC);
        perfshim_begin("step");
        int64_t start = time_on(CLOCK_MONOTONIC);
        int64_t end = start;
        while (end - start < 1000 + 50 * i * i) {
            end = time_on(CLOCK_MONOTONIC);
        }
        perfshim_end();
        printf("%ld,%ld\n", end - start, time_on(CLOCK_MONOTONIC) - before);
    }
}

static void many_hits(void)
{
    for (size_t i = 1; i <= 1000; i++) {
        PERFSHIM_SCOPE("step");
        for (size_t j = 0; j < i % 7; j++) {
            free(malloc(8));
        }
    }
}

static void *work_in_regions(void *number)
{
    (void)number;
    for (int i = 0; i < 1000; i++) {
        PERFSHIM_SCOPE("work");
        free(malloc(10));
        hit("inner");
    }
    return NULL;
}

/* The later threads take over the buffers of the earlier ones. */
static void threads(void)
{
    for (int round = 0; round < 5; round++) {
        on_threads(4, work_in_regions);
    }
}

static void heap(void)
{
    perfshim_begin("outer");
    void *kept = malloc(1000);
    perfshim_begin("inner");
    void *blocks[] = {malloc(5000), malloc(5000), malloc(16)};
    size_t inner_bytes = 0;
    for (size_t i = 0; i < 3; i++) {
        inner_bytes += malloc_usable_size(blocks[i]);
        free(blocks[i]);
    }
    perfshim_end();
    size_t kept_bytes = malloc_usable_size(kept);
    perfshim_end();
    perfshim_begin("release");
    free(kept);
    perfshim_end();
    printf("kept,inner\n%zu,%zu\n", kept_bytes, inner_bytes);
}

static void snapshots(void)
{
    void *first = malloc(1000);
    free(malloc(50000));
    perfshim_snapshot("loaded");
    perfshim_begin("around");
    free(malloc(100000));
    perfshim_snapshot("parsed");
    void *second = malloc(3000);
    size_t second_bytes = malloc_usable_size(second);
    perfshim_end();
    perfshim_snapshot("linked");
    for (int i = 0; i < 3; i++) {
        free(malloc(40));
        perfshim_snapshot("again");
    }
    printf("first,second\n%zu,%zu\n", malloc_usable_size(first), second_bytes);
}

static void resources(void)
{
    for (size_t i = 1; i <= 3; i++) {
        PERFSHIM_SCOPE("touch");
        char *pages =
            mmap(NULL, 8 * i * MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
        madvise(pages, 8 * i * MIB, MADV_NOHUGEPAGE);
        memset(pages, 1, 4 * i * MIB);
    }
    perfshim_begin("spike");
    char *pages = mmap(NULL, 64 * MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
    munmap(memset(pages, 1, 64 * MIB), 64 * MIB);
    perfshim_end();
    perfshim_begin("spin");
    int64_t start = time_on(CLOCK_THREAD_CPUTIME_ID);
    while (time_on(CLOCK_THREAD_CPUTIME_ID) - start < 20000000) {
    }
    perfshim_end();
    for (int i = 0; i < 200; i++) {
        hit("empty");
        perfshim_begin("map");
        pages = mmap(NULL, 8 * MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
        perfshim_end();
        munmap(pages, 8 * MIB);
    }
    PERFSHIM_SCOPE("sleep");
    sleep_ms(50);
}

static void multiply(int64_t size, enum perfshim_outcome outcome)
{
    PERFSHIM_SCOPE("gemm");
    perfshim_argument("m", -1);
    perfshim_argument_text("type", "f32");
    perfshim_argument("m", size);
    perfshim_work(4 * size, 0);
    perfshim_work(4 * size, 2 * size * size);
    perfshim_verdict(outcome);
}

static void benchmarks(void)
{
    multiply(4096, PERFSHIM_PASSED);
    multiply(4096, PERFSHIM_SKIPPED);
    multiply(4096, PERFSHIM_PASSED);
    multiply(64, PERFSHIM_FAILED);
    multiply(64, PERFSHIM_PASSED);
    multiply(8, PERFSHIM_SKIPPED);
    perfshim_begin("copy");
    perfshim_work(1000, 0);
    perfshim_end();
    hit("check");
    perfshim_late_verdict(PERFSHIM_FAILED);
    perfshim_work(1, 1);
}

static void descend(int depth)
{
    PERFSHIM_SCOPE("f");
    if (depth > 1) {
        descend(depth - 1);
    }
}

static void recursion(void)
{
    descend(10000);
    hit("after");
}

static void mutual_recursion(void)
{
    descend(1);
    PERFSHIM_SCOPE("f");
    PERFSHIM_SCOPE("g");
    descend(1);
}

static void unmatched_end(void)
{
    perfshim_end();
    hit("fine");
    perfshim_end();
}

static void leave_open(void)
{
    perfshim_begin("main");
    sleep_ms(2);
    perfshim_begin("loop");
    for (int i = 0; i < 3; i++) {
        PERFSHIM_SCOPE("step");
        sleep_ms(1);
    }
    free(malloc(1));
    perfshim_begin("last");
}

static void killed(void)
{
    leave_open();
    perfshim_count("life", "steps", 3);
    perfshim_latency("wait", "queue", 7);
    raise(SIGKILL);
}

static pthread_barrier_t barrier;

static void *block_in_region(void *number)
{
    (void)number;
    perfshim_begin("blocked");
    pthread_barrier_wait(&barrier);
    pause();
    return NULL;
}

static void *return_in_region(void *number)
{
    (void)number;
    perfshim_begin("abandoned");
    return NULL;
}

static void open_on_threads(void)
{
    on_threads(1, return_in_region);
    on_threads(1, work_in_regions);
    pthread_t thread;
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_create(&thread, NULL, block_in_region, NULL);
    pthread_barrier_wait(&barrier);
    sleep_ms(5);
}

static void end_inherited(void)
{
    free(malloc(100));
    hit("child");
    perfshim_end();
}

static void fork_inside(pid_t (*split)(void))
{
    PERFSHIM_SCOPE("server");
    hit("parent");
    PERFSHIM_SCOPE("request");
    free(malloc(1));
    in_child(split, end_inherited);
}

static void forks(void)
{
    fork_inside(fork);
}

static void forks_without_handlers(void)
{
    fork_inside(_Fork);
}

static void flood(void)
{
    char name[32];
    PERFSHIM_SCOPE("root");
    for (int i = 0; i < 1000000; i++) {
        snprintf(name, sizeof name, "name %d", i);
        hit(name);
    }
}

static void odd_names(void)
{
    static char long_name[MIB];
    memset(long_name, 'x', sizeof long_name - 1);
    const char *names[] = {NULL, "", long_name, "\xff\xfe", "a,\"b\"\n", "=1+1"};
    errno = EDOM;
    for (size_t i = 0; i < sizeof names / sizeof names[0]; i++) {
        for (int round = 0; round < 2; round++) {
            PERFSHIM_SCOPE(names[i]);
            perfshim_argument_text(names[i], names[i]);
            perfshim_snapshot(names[i]);
            perfshim_count(names[i], names[i], 1);
            perfshim_latency(names[i], names[i], 1);
        }
    }
    perfshim_counter_add(NULL, 1);
    perfshim_latency_add(12345, 1);
    perfshim_latency_add(UINT32_MAX, 1);
    CHECK(!perfshim_region_stats(NULL, NULL));
    CHECK(errno == EDOM);
}

static void reused_buffer(void)
{
    static char name[2];
    for (int i = 0; i < 6; i++) {
        name[0] = (char)('a' + i % 3);
        hit(name);
        perfshim_count(name, name, 1);
        perfshim_latency("metric", name, 1);
    }
}

static void read_back(void)
{
    struct perfshim_stats stats;
    threads();
    CHECK(!perfshim_region_stats("inner", &stats) && stats.hits == 0);
    CHECK(perfshim_region_stats("work;inner", &stats) && stats.hits == 20000);
    CHECK(perfshim_region_stats("work", &stats));
    puts("hits,total_ns,mean_ns,stdev_ns,min_ns,p50_ns,p90_ns,p99_ns,max_ns,allocations");
    printf("%ld,%ld,%ld,%ld,%ld,%ld,%ld,%ld,%ld,%ld\n", stats.hits, stats.total_ns, stats.mean_ns,
           stats.stdev_ns, stats.min_ns, stats.p50_ns, stats.p90_ns, stats.p99_ns, stats.max_ns,
           stats.allocations);
}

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

static volatile sig_atomic_t signals_handled;
PERFSHIM_COUNTER(both, "signals", "both", "The loop and the handler add to it");

static void on_timer(int number)
{
    (void)number;
    hit("handler");
    perfshim_count("signals", "handled", 1);
    perfshim_counter_add(&both, 1);
    signals_handled++;
}

static void signals(void)
{
    perfshim_count("signals", "handled", 0);
    perfshim_counter_add(&both, 0);
    hit("first");
    signal(SIGALRM, on_timer);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, NULL);
    long loops = 0;
    for (; signals_handled < 500; loops++) {
        hit("loop");
        perfshim_counter_add(&both, 1);
    }
    signal(SIGALRM, SIG_IGN);
    printf("loops,signals\n%ld,%d\n", loops, (int)signals_handled);
}

PLAY_SCENES(SCENE(tree), SCENE(bounded_hits), SCENE(many_hits), SCENE(threads), SCENE(heap),
            SCENE(snapshots), SCENE(resources), SCENE(benchmarks), SCENE(recursion),
            SCENE(mutual_recursion), SCENE(unmatched_end), SCENE(leave_open), SCENE(killed),
            SCENE(open_on_threads), SCENE(forks), SCENE(forks_without_handlers), SCENE(flood),
            SCENE(odd_names), SCENE(reused_buffer), SCENE(read_back), SCENE(warm_up), SCENE(pauses),
            SCENE(write_early), SCENE(signals), SCENE(control_while_busy))
