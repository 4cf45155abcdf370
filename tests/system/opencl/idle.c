#include "tests/system/opencl/pocl.h"

/* The table is sorted, so its first row is the verdict. */
static void expect_cause(const char *mode, const char *rounds, const char *cause)
{
    struct run *run = POCL(HOST("idle", mode, rounds), NULL);
    struct csv *idle = run_table(run, "idle", "gpu_idle");
    cr_expect_str_eq(csv_text(idle, 0, "cause"), cause, "%s", idle->text);
    cr_expect_str_eq(csv_text(idle, 0, "next_kernel"), "other");
    EXPECT(run_table(run, "idle", "gpu_devices"), "idle_ns", csv_sum(idle, "total_ns"));
}

Test(idle, host_code)
{
    expect_cause("host-code", "10", "host_code");
}

Test(idle, launch_overhead)
{
    expect_cause("launch-overhead", "2000", "launch_overhead");
}

Test(idle, host_in_a_wait)
{
    expect_cause("synchronisation", "10", "synchronisation");
}

Test(idle, launch_held_by_its_wait_list)
{
    expect_cause("dependency", "10", "synchronisation");
}

Test(idle, copy)
{
    expect_cause("copy", "10", "copy");
}

Test(idle, compile)
{
    expect_cause("compile", "5", "compile");
}
