#include "tests/system/collectors/functions/timed.h"

#include <signal.h>

#define MS 1000000L

Test(figures, times_agree_with_the_hosts_clock)
{
    struct run *run = TIMED("lib_*", HOST("figures", "nested"), NULL);
    int64_t outer = figure_of(run, "lib_call", "total_ns");
    int64_t inner = figure_of(run, "lib_sleep", "total_ns");
    /* The counter's rate is known to well within 1%. */
    cr_assert_geq(inner, 30 * MS * 99 / 100);
    cr_assert_geq(outer - inner, 10 * MS * 99 / 100);
    cr_assert_leq(outer, strtol(run->out, NULL, 10) * 101 / 100);
    cr_assert_eq(figure_of(run, "lib_call", "self_ns"), outer - inner);
    cr_assert_eq(figure_of(run, "lib_sleep", "self_ns"), inner);

    struct csv *slow = csv_where(run_table(run, NULL, "slowest_calls"), "function", "lib_sleep");
    cr_assert_eq(csv_sum(slow, "duration_ns"), inner);
    cr_assert_eq(csv_matching(slow, "stack", "*;main;*nested;lib_call;sleep_twice")->row_count, 1,
                 "%s", slow->text);
}

Test(figures, a_tail_call_is_inside_its_caller)
{
    struct run *run = TIMED("lib_*", HOST("figures", "tail"), NULL);
    expect_calls(run, "lib_jump", 1, 0);
    expect_calls(run, "lib_sleep", 1, 0);
    cr_assert_eq(figure_of(run, "lib_jump", "self_ns"),
                 figure_of(run, "lib_jump", "total_ns") - figure_of(run, "lib_sleep", "total_ns"));
}

Test(figures, calls_go_under_their_region)
{
    struct run *run = TIMED("lib_*", HOST("figures", "regions"), NULL);
    expect_calls(run, "lib_next", 15, 0);
    struct csv *regions = run_table(run, NULL, "region_functions");
    cr_assert_eq(regions->row_count, 2);
    cr_assert_eq(csv_sum(csv_where(regions, "path", "outer"), "calls"), 10);
    cr_assert_eq(csv_sum(csv_matching(regions, "path", "outer?inner"), "calls"), 4);
}

Test(figures, pause_and_reset)
{
    expect_calls(TIMED("lib_*", HOST("figures", "pauses"), NULL), "lib_next", 10, 0);
}

Test(figures, threads_add_up)
{
    expect_calls(TIMED("lib_*", HOST("figures", "threads"), NULL), "lib_next", 600000, 0);
}

Test(figures, the_trace_has_each_call)
{
    struct run *run = TIMED("lib_*", HOST("figures", "regions"), "PERFSHIM_COUNTERS=+trace");
    struct csv *calls = csv_where(run_table(run, NULL, "trace"), "kind", "function");
    cr_assert_eq(csv_where(calls, "name", "lib_next")->row_count, 15);
    cr_assert_eq(csv_sum(calls, "duration_ns"), figure_of(run, "lib_next", "total_ns"));
}

Test(figures, sigkill_keeps_the_counts)
{
    struct run *run =
        RUN(.argv = HOST("figures", "killed"), .env = LIST("PERFSHIM_FUNCTIONS=lib_*,raise"));
    cr_assert_eq(run->signal, SIGKILL);
    run_succeeded(PERFSHIM("report", run->folder));
    expect_calls(run, "lib_next", 12345, 0);
    expect_calls(run, "raise", 1, 1);
}
