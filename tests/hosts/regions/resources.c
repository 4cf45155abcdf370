/* Compares perfshim_region_resource with the program's own getrusage. */
#include "tests/hosts/regions/scenes.h"

#include <perfshim.h>
#include <sys/mman.h>
#include <sys/resource.h>

/* perfshim's own faults, as when it first sees a thread. */
#define SLACK 100

static size_t pages;

static void *touch(void *unused)
{
    size_t bytes = pages * (size_t)getpagesize();
    char *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(memory != MAP_FAILED);
    madvise(memory, bytes, MADV_NOHUGEPAGE);
    memset(memory, 1, bytes);
    return unused;
}

static int64_t faults_of(int who)
{
    struct rusage usage;
    CHECK(getrusage(who, &usage) == 0);
    return usage.ru_minflt;
}

static struct perfshim_resource_stats show(const char *resource)
{
    struct perfshim_resource_stats stats;
    CHECK(perfshim_region_resource("step", resource, &stats, sizeof stats));
    printf("%s,%ld,%ld,%ld,%ld,%f,%f\n", resource, stats.hits, stats.total, stats.min, stats.max,
           stats.mean, stats.stdev);
    return stats;
}

/* In each step, this thread and two others touch the same number of pages. */
static void faults(void)
{
    int64_t own = 0;
    int64_t all = 0;
    for (pages = 1000; pages <= 3000; pages += 1000) {
        PERFSHIM_SCOPE("step");
        own -= faults_of(RUSAGE_THREAD);
        all -= faults_of(RUSAGE_SELF);
        touch(NULL);
        on_threads(2, touch);
        own += faults_of(RUSAGE_THREAD);
        all += faults_of(RUSAGE_SELF);
    }
    CHECK(own >= 6000 && all >= own + 12000);
    puts("resource,hits,total,min,max,mean,stdev");
    int64_t own_seen = show("minor_faults").total;
    int64_t all_seen = show("process_minor_faults").total;
    CHECK(own_seen >= own && own_seen <= own + SLACK);
    CHECK(all_seen >= all && all_seen <= all + SLACK);
    show("rss_delta_bytes");
    show("cpu_percent");
}

/* As callers that were built with a shorter or a longer struct. */
static void sizes(void)
{
    int64_t words[8] = {-1, -1, -1, -1, -1, -1, -1, -1};
    perfshim_begin("step");
    perfshim_end();
    CHECK(perfshim_region_resource("step", " CPU-ns", (void *)words, sizeof words[0]));
    CHECK(words[0] == 1 && words[1] == -1);
    CHECK(perfshim_region_resource("step", "cpu_ns", (void *)words, sizeof words));
    CHECK(words[1] > 0 && words[7] == 0);
    CHECK(!perfshim_region_resource("step", "cpu", (void *)words, sizeof words) && words[0] == 0);
    CHECK(!perfshim_region_resource("other", "cpu_ns", (void *)words, sizeof words));
    CHECK(!perfshim_region_resource(NULL, NULL, NULL, sizeof words));
}

PLAY_SCENES(SCENE(faults), SCENE(sizes))
