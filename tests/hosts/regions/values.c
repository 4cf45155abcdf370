/* Counters and latencies whose figures are known. */
#include "tests/hosts/regions/scenes.h"

#include <perfshim.h>

PERFSHIM_COUNTER(folded, "optimiser", "folded", "Constants folded");
PERFSHIM_COUNTER(live, "allocator", "live", "Values live now");
PERFSHIM_COUNTER(deepest, "parser", "deepest", "The deepest nesting");
PERFSHIM_COUNTER(coldest, "weather", "warmest", "A maximum of negative values");
PERFSHIM_COUNTER(never_used, "parser", "never", "It gets no row");

static void *count_on_thread(void *number)
{
    for (int64_t i = 0; i < 100000; i++) {
        perfshim_counter_add(&folded, 3);
        perfshim_counter_subtract(&folded, 1);
        perfshim_count("optimiser", "folded", 1);
        perfshim_counter_max(&deepest, i + (int64_t)(size_t)number);
    }
    perfshim_counter_add(&live, 1000);
    return NULL;
}

static void counters(void)
{
    on_threads(4, count_on_thread);
    CHECK(perfshim_counter_value(&folded) == 1200000);
    CHECK(perfshim_count_value("parser", "deepest") == 100002);
    perfshim_counter_set(&live, 10);
    perfshim_counter_add(&live, 5);
    perfshim_counter_max(&live, 12);
    CHECK(perfshim_counter_value(&live) == 15);
    perfshim_counter_max(&live, 20);
    perfshim_counter_subtract(&live, 21);
    perfshim_counter_max(&coldest, -5);
    perfshim_counter_max(&coldest, -3);
    perfshim_counter_max(&coldest, -4);
    perfshim_count("wide", "large", INT64_MAX - 1);
    perfshim_count("wide", "large", 1);
}

/* More than the header adds to by itself. Each ends at its number, times 30. */
static void many_counters(void)
{
    static struct perfshim_counter many[100];
    static char names[100][4];
    for (int round = 0; round < 60; round++) {
        if (round == 10) {
            perfshim_reset();
        } else if (round == 20) {
            perfshim_pause("regions");
        } else if (round == 40) {
            perfshim_resume("regions");
        }
        for (int i = 0; i < 100; i++) {
            many[i].category = "many";
            many[i].name = names[i];
            snprintf(names[i], sizeof names[i], "%d", i);
            perfshim_counter_add(&many[i], i);
        }
    }
}

static perfshim_key key;

static void use_handles(void)
{
    perfshim_counter_add(&folded, 1);
    perfshim_counter_max(&deepest, 7);
    perfshim_latency_add(key, 10);
}

static void forks(void)
{
    perfshim_metric("wait", "cycles", 0);
    key = perfshim_latency_key("wait", "a;b");
    use_handles();
    use_handles();
    in_child(fork, use_handles);
}

static uint64_t *given;
static size_t given_count;
static size_t thread_count;

static void *add_share(void *number)
{
    for (size_t i = (size_t)number; i < given_count; i += thread_count) {
        perfshim_latency_add_at(key, given[2 * i], given[2 * i + 1]);
    }
    return NULL;
}

/* Reads the number of threads and of values, then each value and its time. */
static void from_input(void)
{
    CHECK(scanf("%zu %zu", &thread_count, &given_count) == 2);
    given = calloc(2 * given_count, sizeof *given);
    for (size_t i = 0; i < 2 * given_count; i++) {
        CHECK(scanf("%lu", &given[i]) == 1);
    }
    key = perfshim_latency_key("given", "key");
    on_threads(thread_count, add_share);
}

static void add_times(const char *path, uint64_t value, int times)
{
    for (int i = 0; i < times; i++) {
        perfshim_latency("dram read", path, value);
    }
}

static void levels(void)
{
    add_times("core0;bank0", 100, 6);
    add_times(" core0 ; bank1;", 300, 2);
    add_times("core1;bank0", 50, 4);
    perfshim_latency_key("dram read", "core1;bank1");
    perfshim_metric("dram read", "cycles", 0);
    uint64_t positions[] = {0, 1, 1, 2, 3, 63, 64};
    for (size_t i = 0; i < sizeof positions / sizeof positions[0]; i++) {
        perfshim_latency("position", NULL, positions[i]);
    }
}

static void windows(void)
{
    perfshim_metric("simulated", "cycles", 1000);
    key = perfshim_latency_key("simulated", "");
    for (uint64_t cycle = 0; cycle < 5000; cycle += 10) {
        perfshim_latency_add_at(key, cycle < 3000 ? 200 : 250 + cycle % 20, cycle);
    }
    perfshim_latency("real", "", 1);
    sleep_ms(60);
    perfshim_latency("real", "", 2);
}

static void flood(void)
{
    char name[32];
    for (int i = 0; i < 100000; i++) {
        snprintf(name, sizeof name, "%d", i);
        perfshim_count("flood", name, 1);
        perfshim_latency("keys", name, 1);
        perfshim_latency(name, "", 1);
    }
}

PLAY_SCENES(SCENE(counters), SCENE(many_counters), SCENE(forks), SCENE(from_input), SCENE(levels),
            SCENE(windows), SCENE(flood))
