/* A timed call behaves as it does alone. The hosts check their own results. */
#include "tests/system/collectors/functions/timed.h"

#include <unistd.h>

/* A first call takes the slow path, and with the trace every return does. */
Test(passage, every_signature_and_errno_pass_whole)
{
    const char *const *counters = LIST("PERFSHIM_COUNTERS", "PERFSHIM_COUNTERS=+trace");
    for (; *counters; counters++) {
        struct run *run = TIMED("lib_*", HOST("signatures", NULL), *counters);
        struct csv *functions = run_table(run, NULL, "functions");
        cr_assert_eq(functions->row_count, strtoul(run->out, NULL, 10));
        cr_assert_eq(csv_where(functions, "calls", "50")->row_count, functions->row_count);
        cr_assert_eq(csv_sum(functions, "unfinished"), 0);
    }
}

static void expect_exceptions(const char *preload)
{
    for (const char *const *patterns = LIST("lib_*", "*"); *patterns; patterns++) {
        struct run *run = TIMED(*patterns, HOST("throws", NULL), preload);
        expect_calls(run, "lib_call", 200, 100);
        expect_calls(run, "lib_jump", 100, 100);
        expect_calls(run, "lib_throw", 200, 200);
    }
}

Test(passage, exceptions)
{
    expect_exceptions(NULL);
}

Test(native, exceptions_with_the_unwinder_of_llvm)
{
    expect_exceptions(formatted("LD_PRELOAD=%s libunwind.so.1", build_path("libperfshim.so")));
}

Test(passage, a_million_longjmps_leave_nothing_behind)
{
    struct run *run = TIMED("lib_*,*longjmp*", HOST("control", "longjmps"), NULL);
    expect_calls(run, "lib_call", 1000000, 1000000);
    expect_calls(run, "lib_next", 1, 0);
    cr_assert_eq(warned(run, "*nested*"), 0);
}

Test(passage, cancellation)
{
    struct run *run = TIMED("*", HOST("control", "cancellation"), NULL);
    expect_calls(run, "lib_sleep", 5, 5);
    expect_calls(run, "pthread_join", 5, 0);
}

Test(passage, recursion_counts_self_time_once)
{
    struct run *run = TIMED("lib_*", HOST("control", "recursion"), NULL);
    expect_calls(run, "lib_call", 1000, 0);
    cr_assert_eq(figure_of(run, "lib_call", "self_ns"), figure_of(run, "lib_call", "max_ns"));
}

Test(passage, recursion_past_the_cap_is_counted)
{
    struct run *run = TIMED("lib_*", HOST("control", "deep_recursion"), NULL);
    expect_calls(run, "lib_call", 3000, 3000 - 1024);
    cr_assert_eq(warned(run, "*nested more than 1024 deep*"), 3000 - 1024);
}

Test(passage, calls_in_a_signal_handler_are_counted_exactly)
{
    for (const char *const *scenario = LIST("handler", "alternate_stack"); *scenario; scenario++) {
        struct run *run = TIMED("lib_*", HOST("control", *scenario), NULL);
        int64_t calls = strtol(run->out, NULL, 10);
        cr_assert_eq(figure_of(run, "lib_counted", "calls"), calls);
        cr_assert_eq(figure_of(run, "lib_call", "calls"), calls);
        cr_assert_leq(figure_of(run, "lib_call", "unfinished"), 2000);
    }
}

/* Each of the 2,000 jumps may come between the count and the function's first instruction. */
Test(passage, a_signal_handler_may_jump_out_of_any_call)
{
    const char *const *counters = LIST("PERFSHIM_COUNTERS", "PERFSHIM_COUNTERS=+trace");
    for (; *counters; counters++) {
        struct run *run = TIMED("lib_*", HOST("control", "handler_jumps"), *counters);
        int64_t extra = figure_of(run, "lib_counted", "calls") - strtol(run->out, NULL, 10);
        cr_assert(extra >= 0 && extra <= 2000, "%ld", extra);
        cr_assert_leq(figure_of(run, "lib_counted", "unfinished"), 2000);
        expect_calls(run, "lib_next", 1, 0);
    }
}

Test(passage, backtrace_reaches_the_callers)
{
    struct run *run = TIMED("lib_*,backtrace", HOST("control", "walk"), NULL);
    expect_calls(run, "lib_call", 1, 0);
    cr_assert_eq(warned(run, "backtrace cannot be timed: it looks at its caller"), 1);
}

Test(passage, fibers_switch_inside_a_call)
{
    struct run *run = TIMED("*", HOST("control", "fibers"), NULL);
    cr_assert_eq(figure_of(run, "lib_call", "calls"), 300);
    /* Two fibers may be parked in the same place, where one loses its time. */
    cr_assert_leq(figure_of(run, "lib_call", "unfinished"), 200);
}

Test(passage, a_forked_child_counts_its_own_calls)
{
    struct run *run = TIMED("*", HOST("control", "forks"), NULL);
    struct path_list folders = process_folders(run->folder, NULL);
    cr_assert_eq(folders.count, 2);
    for (size_t i = 0; i < folders.count; i++) {
        bool is_parent =
            csv_integer(process_table(folders.paths[i], "process"), 0, "pid") == run->pid;
        struct csv *functions = process_table(folders.paths[i], "functions");
        cr_assert_eq(csv_sum(csv_where(functions, "function", "lib_next"), "calls"),
                     is_parent ? 3 : 7);
        cr_assert_eq(csv_sum(csv_where(functions, "function", "fork"), "calls"), is_parent);
    }
}

/* qemu turns a vfork into a fork. */
Test(native, vfork_is_refused_and_its_child_does_no_harm)
{
    struct run *run = TIMED("*", HOST("control", "vforks"), NULL);
    expect_calls(run, "lib_next", 3, 0);
    expect_calls(run, "waitpid", 3, 0);
    cr_assert_eq(warned(run, "vfork cannot be timed: it returns twice*"), 1);
}
