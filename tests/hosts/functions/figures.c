/* Calls whose figures are known. Usage: figures SCENARIO */
#include "perfshim.h"
#include "tests/hosts/functions/callee.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

static void *volatile kept;

static void call_next(int count)
{
    for (int i = 0; i < count; i++) {
        lib_next(i);
    }
}

static long clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

static long sleep_twice(long ms)
{
    usleep(10000);
    return lib_sleep(ms) + 1;
}

/* Prints the time that the outer call took. */
__attribute__((noinline)) static void nested(void)
{
    long start = clock_ns(CLOCK_MONOTONIC);
    lib_call(sleep_twice, 30);
    printf("%ld\n", clock_ns(CLOCK_MONOTONIC) - start);
}

static void tail(void)
{
    CHECK(lib_jump(lib_sleep, 10) == 0);
}

static void regions(void)
{
    call_next(1);
    perfshim_begin("outer");
    call_next(2);
    perfshim_begin("inner");
    call_next(4);
    perfshim_end();
    call_next(8);
    perfshim_end();
}

static void pauses(void)
{
    call_next(1);
    perfshim_reset();
    call_next(2);
    perfshim_pause("functions");
    call_next(4);
    perfshim_resume("functions");
    call_next(8);
}

static void killed(void)
{
    call_next(12345);
    raise(SIGKILL);
}

static void *call_many(void *unused)
{
    call_next(50000);
    return unused;
}

static void threads(void)
{
    pthread_t all[4];
    for (int i = 0; i < 12; i++) {
        pthread_create(&all[i % 4], NULL, call_many, NULL);
        for (int j = 0; i % 4 == 3 && j < 4; j++) {
            pthread_join(all[j], NULL);
        }
    }
}

static long use_resources(long count)
{
    int zeros = open("/dev/zero", O_RDONLY);
    for (long i = 0; i < count; i++) {
        kept = malloc(1 << 16);
        CHECK(read(zeros, kept, 16) == 16);
        kept = mmap(NULL, 1 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    }
    while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < 100000000) {
        call_next(1000);
    }
    return close(zeros);
}

__attribute__((noinline)) static void resources(void)
{
    CHECK(lib_call(use_resources, 10) == 1);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        {"nested", nested}, {"tail", tail},       {"regions", regions},     {"pauses", pauses},
        {"killed", killed}, {"threads", threads}, {"resources", resources},
    };
    return run_scenario(scenarios, argv[argc - 1]);
}
