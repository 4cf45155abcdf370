/* Regions, snapshots and declared work whose figures are known. */
#include "tests/hosts/regions/hits.h"

#include <malloc.h>
#include <sys/mman.h>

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

PLAY_SCENES(SCENE(tree), SCENE(bounded_hits), SCENE(many_hits), SCENE(threads), SCENE(heap),
            SCENE(snapshots), SCENE(resources), SCENE(benchmarks), SCENE(read_back))
