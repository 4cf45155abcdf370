#include "tests/system/collectors/functions/timed.h"

#include <string.h>

static void expect_only(const char *patterns, const char *function)
{
    struct run *run = TIMED(patterns, HOST("throws", NULL), NULL);
    struct csv *functions = run_table(run, NULL, "functions");
    cr_expect(functions->row_count == 1 && csv_matching(functions, "function", function)->row_count,
              "%s gave\n%s", patterns, functions->text);
    cr_expect_eq(warned(run, "*matched no function*"), 0, "%s", patterns);
    cr_expect_str_empty(run->err);
}

Test(patterns, names_libraries_and_exclusions)
{
    const char *const *forms =
        LIST(" lib_jump ,\r\n", "lib_jump()", "lib_[i-k]?mp", "callee_plugin:*jump",
             "/lib/callee_plugin.so : lib_j*", "lib_* !lib_call ! *throw", "!*call,callee*:");
    for (; *forms; forms++) {
        expect_only(*forms, "lib_jump");
    }
}

Test(patterns, names_of_cpp)
{
    expect_only("shapes::area(int,int)", "shapes::area(int, int)");
    expect_only("_ZN6shapes4areaEii", "shapes::area(int, int)");
    expect_only("names_plugin:shapes::first<int, char>", "int shapes::first<int, char>(*");
    expect_only("shapes::*,!*::area,!shapes::first", "shapes::label*");
}

Test(patterns, a_set_in_any_case)
{
    struct run *run = TIMED("@IO, @io", HOST("figures", "resources"), NULL);
    expect_calls(run, "open", 1, 0);
    expect_calls(run, "read", 10, 0);
    expect_calls(run, "close", 1, 0);
    cr_assert_eq(csv_where(run_table(run, NULL, "functions"), "function_set", "io")->row_count, 3);
    cr_assert_eq(run_table(run, NULL, "function_patterns")->row_count, 1);
}

Test(patterns, what_cannot_be_used_is_named)
{
    const char *many = "lib_next";
    for (int i = 1; i <= 256; i++) {
        many = formatted("%s,name%d", many, i);
    }
    const char *const *cases =
        LIST("lib_next,Lib_Other", "the pattern Lib_Other matched no function*", "lib_next,@gpu",
             "*there is no set @gpu;*", "lib_next,!@io", "*!@io has no effect*",
             formatted("lib_next,%0400d", 0), "*000... is left out*", many,
             "*more than 256 patterns*: name256");
    for (; *cases; cases += 2) {
        struct run *run = TIMED(cases[0], HOST("figures", "regions"), NULL);
        expect_calls(run, "lib_next", 15, 0);
        cr_expect_eq(warned(run, cases[1]), 1, "%s", cases[1]);
    }
    cr_expect_eq(warned(TIMED("!free", HOST("figures", "regions"), NULL), "*only leaves*"), 1);
}

Test(patterns, functions_past_the_cap_are_named)
{
    struct run *run = TIMED("crowd_*", HOST("crowded", "functions"), NULL);
    cr_assert_eq(csv_sum(run_table(run, NULL, "functions"), "calls"), 8192);
    cr_assert_eq(warned(run, "crowd_8192 is not timed*"), 1);
    cr_assert_eq(warned(run, "*more than 8192 functions match"), 9000 - 8192);
}

Test(patterns, calls_from_places_past_the_cap_are_counted)
{
    struct run *run = TIMED("lib_counted", HOST("crowded", "places"), NULL);
    int64_t untimed = warned(run, "*more places than can be told apart*");
    expect_calls(run, "lib_counted", 40000, untimed);
    cr_assert(untimed >= 40000 - 32768 && untimed <= 10000, "%ld", untimed);
}

Test(native, the_default_set_is_silent_when_it_matches_nothing)
{
    const char *folder = formatted("%s/run", scratch_folder());
    struct run *run = run_succeeded(
        PERFSHIM("run", "-o", folder, "--", host_path("functions/figures"), "regions"));
    cr_assert(!strstr(run->out, "@mpi") && !strstr(run->err, "@mpi"), "%s", run->err);
    cr_assert_not(process_has_table(process_folder(folder, NULL), "function_patterns"));
}
