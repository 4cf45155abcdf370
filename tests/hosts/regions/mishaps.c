/* Programs that misuse the API, die, fork or flood it. */
#include "tests/hosts/regions/hits.h"

#include <errno.h>
#include <signal.h>
#include <sys/time.h>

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

static volatile sig_atomic_t signals_handled;
PERFSHIM_COUNTER(both, "signals", "both", "The loop and the handler add to it");

static perfshim_key latency_key;

static void on_timer(int number)
{
    (void)number;
    hit("handler");
    perfshim_count("signals", "handled", 1);
    perfshim_counter_add(&both, 1);
    perfshim_count("signals", "named", 1);
    perfshim_latency_add(latency_key, 7);
    signals_handled++;
}

static void signals(void)
{
    perfshim_count("signals", "handled", 0);
    perfshim_counter_add(&both, 0);
    perfshim_count("signals", "named", 0);
    latency_key = perfshim_latency_key("signals", "both");
    hit("first");
    signal(SIGALRM, on_timer);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, NULL);
    long loops = 0;
    for (; signals_handled < 3000; loops++) {
        hit("loop");
        perfshim_count("signals", "named", 1);
        perfshim_latency_add(latency_key, 7);
        perfshim_counter_add(&both, 1);
    }
    signal(SIGALRM, SIG_IGN);
    printf("loops,signals\n%ld,%d\n", loops, (int)signals_handled);
}

PLAY_SCENES(SCENE(recursion), SCENE(mutual_recursion), SCENE(unmatched_end), SCENE(leave_open),
            SCENE(killed), SCENE(open_on_threads), SCENE(forks), SCENE(forks_without_handlers),
            SCENE(flood), SCENE(odd_names), SCENE(reused_buffer), SCENE(signals))
