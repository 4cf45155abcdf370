/* Each way to a function leads through its thunk, once. */
#include "tests/system/collectors/functions/timed.h"

Test(linking, lazy_now_no_plt_and_no_pie)
{
    for (const char *const *way = LIST("", "_now", "_no_plt", "_no_pie"); *way; way++) {
        const char *host = host_path(formatted("functions/linked%s", *way));
        struct run *run = TIMED("lib_*", LIST(host), NULL);
        expect_calls(run, "lib_next", 40, 0);
        expect_calls(run, "lib_other", 10, 0);
        expect_calls(run, "lib_indirect", 20, 0);
        expect_calls(run, "lib_versioned", 20, 0);
    }
}

Test(linking, libraries_that_are_opened_and_closed)
{
    for (const char *const *way = LIST("local", "global", "late"); *way; way++) {
        struct run *run = TIMED("lib_*",
                                HOST("opens", host_path("functions/callee_plugin.so"),
                                     host_path("functions/user_plugin.so"), *way),
                                NULL);
        expect_calls(run, "lib_next", 15, 0);
        if (strcmp(*way, "local") != 0) {
            expect_calls(run, "lib_other", 30, 0);
            expect_calls(run, "lib_indirect", 30, 0);
        }
    }
}

static int64_t sum_under(const struct run *run, const char *table, const char *column)
{
    struct csv *stacks = run_table(run, NULL, table);
    const char *stack = "*;main;*resources;lib_call;use_resources*";
    return csv_sum(csv_matching(stacks, "stack", stack), column);
}

Test(linking, the_heap_and_mmap_collectors_see_the_same_calls)
{
    struct run *run = TIMED("lib_*,malloc,mmap", HOST("figures", "resources"),
                            "PERFSHIM_SAMPLE_BYTES=1", "PERFSHIM_COUNTERS=+mmap");
    expect_calls(run, "malloc", 10, 0);
    expect_calls(run, "mmap", 10, 0);
    cr_expect_eq(sum_under(run, "heap_stacks", "allocations"), 10);
    cr_expect_eq(sum_under(run, "mmap_stacks", "allocations"), 10);
}

Test(native, cpu_samples_unwind_through_timed_calls)
{
    struct run *run = TIMED("lib_*,read", HOST("figures", "resources"), "PERFSHIM_COUNTERS=+time",
                            "PERFSHIM_CPU_HZ=1000");
    expect_calls(run, "read", 10, 0);
    cr_assert_gt(sum_under(run, "cpu_stacks", "samples"), 0);
    struct csv *stacks = run_table(run, NULL, "cpu_stacks");
    cr_assert_eq(csv_sum(csv_matching(stacks, "stack", "*use_resources*"), "samples"),
                 sum_under(run, "cpu_stacks", "samples"), "%s", stacks->text);
}

Test(native, the_opencl_collector_sees_the_same_launches)
{
    struct run *run = TIMED("cl[A-Z]*", LIST(host_path("opencl/empty_loop"), "each", "20"),
                            formatted("POCL_CACHE_DIR=%s", borrowed_folder("pocl-cache")),
                            "OCL_ICD_VENDORS=pocl.icd");
    int64_t launches = csv_sum(run_table(run, "empty_loop", "gpu_kernels"), "launches");
    struct csv *functions = run_table(run, "empty_loop", "functions");
    cr_assert_geq(launches, 20);
    cr_assert_eq(csv_sum(csv_where(functions, "function", "clEnqueueNDRangeKernel"), "calls"),
                 launches);
}
