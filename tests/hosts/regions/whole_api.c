/* Every function of perfshim.h, in the C that C89 and C++98 share. It prints what it reads back. */
#include <perfshim.h>

#include <errno.h>
#include <stdio.h>

PERFSHIM_COUNTER(counter, "category", "static", "A description");
PERFSHIM_COUNTER(unused, "category", "unused", "It must not trouble the compiler");

static void measure(void)
{
    PERFSHIM_SCOPE("outer");
    PERFSHIM_SCOPE("middle");
    perfshim_begin("inner");
    perfshim_argument("m", 1);
    perfshim_argument_text("type", "f32");
    perfshim_work(1, 2);
    perfshim_verdict(PERFSHIM_SKIPPED);
    perfshim_end();
    perfshim_late_verdict(PERFSHIM_PASSED);
    perfshim_snapshot("snapshot");
    perfshim_compile_end(perfshim_compile_begin("compiler", "unit", "options"), PERFSHIM_PASSED);
}

static void count(void)
{
    perfshim_key key = perfshim_latency_key("metric", "a;b");
    perfshim_count("category", "named", 4);
    perfshim_counter_set(&counter, 5);
    perfshim_counter_max(&counter, 10);
    perfshim_counter_add(&counter, 3);
    perfshim_counter_subtract(&counter, 1);
    perfshim_metric("metric", "cycles", 0);
    perfshim_latency("metric", "a;b", 1);
    perfshim_latency_add(key, 2);
    perfshim_latency_add_at(key, 3, 4);
    perfshim_ratio("ratio", "named", "count(metric)");
}

int main(void)
{
    struct perfshim_stats stats;
    struct perfshim_counter_entry entry;
    struct perfshim_resource_stats used;
    int found;
    int kept_errno;
    errno = EDOM;
    perfshim_reset();
    perfshim_pause("all");
    perfshim_resume("all");
    measure();
    count();
    stats.hits = -1;
    found = perfshim_region_stats("outer;middle;inner", &stats);
    used.hits = -1;
    found += perfshim_region_resource("outer", "cpu_ns", &used, sizeof used);
    found += used.hits != 0;
    found += perfshim_write() + perfshim_is_active();
    if (perfshim_list_counters(&entry, 1) != (perfshim_is_active() ? 2U : 0U)) {
        return 1;
    }
    kept_errno = errno == EDOM;
    printf("%d %d %ld %ld %ld\n", kept_errno, found, stats.hits, perfshim_counter_value(&counter),
           perfshim_count_value("category", "named"));
    return 0;
}
