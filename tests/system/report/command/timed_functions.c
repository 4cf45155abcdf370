/* What the summary says of the functions that --functions names. */
#include "tests/system/report/command/stories.h"

#define WIDE_RUN "COLUMNS=400 $P run "

Test(timed_functions, a_pattern_is_unmatched_only_if_no_process_matched_it)
{
    const char *job = "--functions '*nanosleep,no_such_*' -- sh -c 'sleep 0.01; true'";
    char *text = run_succeeded(shell(formatted(WIDE_RUN "%s", job)))->err;
    assert_says(text, "! The pattern no_such_* matched no function");
    cr_assert_eq(occurrences(text, "matched no function"), 1, "%s", text);
    assert_says(line_with(strstr(text, "\nFunctions"), "nanosleep"), "1 ");
    cr_assert_str_eq(run_succeeded(shell(formatted(WIDE_RUN "-q %s", job)))->err,
                     "perfshim: the pattern no_such_* matched no function that is called across "
                     "modules\n");
    assert_omits(run_succeeded(shell(WIDE_RUN "-- true"))->err, "matched");
}

Test(timed_functions, the_flag_adds_to_counters_from_the_environment)
{
    const char *job = "PERFSHIM_COUNTERS=heap " WIDE_RUN "--functions nanosleep -- sleep 0.01";
    assert_says(run_succeeded(shell(job))->err, "\nFunctions");
}

Test(timed_functions, refusals_share_a_line)
{
    char *text = run_succeeded(shell(WIDE_RUN "--functions 'dlopen,dlsym' -- bash -c :"))->err;
    cr_assert_eq(occurrences(text, "cannot be timed"), 1, "%s", text);
    assert_says(line_with(text, "cannot be timed"), "dlopen");
    assert_says(line_with(text, "cannot be timed"), "dlsym");
}

Test(timed_functions, a_function_that_explains_the_run_is_a_finding)
{
    struct run *run = run_succeeded(shell(WIDE_RUN "-c heap --functions nanosleep -- sleep 0.4"));
    assert_says(line_with(run->err, "nanosleep took"), " in 1 call, ");
}
