#include "tests/support/support.h"

#include <string.h>

#define OTHER_APIS(...) RUN_OK(.argv = LIST(host_path("gpu/other_apis"), __VA_ARGS__))

static bool has_warnings(const struct run *run)
{
    return process_has_table(process_folder(run->folder, NULL), "warnings");
}

Test(unfollowed_apis, each_api_that_is_used_gets_a_loss)
{
    struct run *run = OTHER_APIS("hip", "level-zero", "hip");
    cr_assert_str_eq(run->out, "kernel 3 6 argument 7 stream\nkernel 3 6 argument 7 stream\n");
    struct csv *losses = csv_matching(run_table(run, NULL, "warnings"), "incomplete", "gpu_\\* *");
    cr_assert_eq(csv_sum(csv_matching(losses, "message", "* uses HIP,*"), "count"), 2);
    cr_assert_eq(csv_sum(csv_matching(losses, "message", "* uses Level Zero,*"), "count"), 1);
}

Test(unfollowed_apis, the_summary_says_so_and_only_gpu_limits_fail)
{
    const char *folder = RUN_OK(.argv = LIST(host_path("gpu/other_apis"), "hip"),
                                .env = LIST("PERFSHIM_COUNTERS=+time"))
                             ->folder;
    struct run *report = PERFSHIM("report", folder);
    cr_assert(strstr(report->out, "uses HIP"), "%s", report->out);
    struct run *check = PERFSHIM("check", folder, "--limit", "sum(lines.launches) <= 10");
    cr_assert_eq(check->exit_code, 1);
    cr_assert(strstr(check->out, "uses HIP"), "%s", check->out);
    check = PERFSHIM("check", folder, "--limit", "gpu_kernels.launches <= 10");
    cr_assert_eq(check->exit_code, 1);
    cr_assert(strstr(check->out, "uses HIP"), "%s", check->out);
    run_succeeded(PERFSHIM("check", folder, "--limit", "heap.peak_bytes < 1GiB"));
}

Test(unfollowed_apis, loading_and_probing_are_no_use)
{
    cr_assert_not(has_warnings(RUN_OK(.argv = LIST(host_path("gpu/other_apis")))));
}

Test(unfollowed_apis, nothing_is_lost_if_no_gpu_counter_is_on)
{
    cr_assert_not(has_warnings(RUN_OK(.argv = LIST(host_path("gpu/other_apis"), "hip"),
                                      .env = LIST("PERFSHIM_COUNTERS=heap"))));
}
