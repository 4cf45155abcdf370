/* `heap-sampled`, against exact runs of the same programs. */
#include "tests/system/collectors/heap/stack_tables.h"

#include <math.h>
#include <signal.h>
#include <stdlib.h>

#define SAMPLED "PERFSHIM_COUNTERS=+heap-sampled"
#define SEEDS 8

static const char *const figures[] = {"peak", "live", "kept", "requested"};

static int64_t figure_of(const struct run *run, size_t figure, const char *ending)
{
    return heap_figure(run, formatted("%s_%s", figures[figure], ending));
}

static struct run *run_sampled(const char *scenario, int seed)
{
    return RUN_OK(HOST("holders", scenario),
                  .env = LIST(SAMPLED, "PERFSHIM_SAMPLE_BYTES=16k",
                              formatted("PERFSHIM_SAMPLE_SEED=%d", seed)));
}

Test(sampled, estimates_lie_within_their_bounds_and_have_no_bias)
{
    for (const char *const *scenario = LIST("phases", "across-threads"); *scenario; scenario++) {
        struct run *exact = RUN_OK(HOST("holders", *scenario));
        double requested = 0;
        for (int seed = 1; seed <= SEEDS; seed++) {
            struct run *run = run_sampled(*scenario, seed);
            /* The threads' peak depends on the scheduler. */
            for (size_t i = strcmp(*scenario, "phases") == 0 ? 0 : 1; i < 4; i++) {
                cr_assert_leq(llabs(figure_of(run, i, "bytes") - figure_of(exact, i, "bytes")),
                              figure_of(run, i, "error_bytes"), "%s of %s", figures[i], *scenario);
            }
            cr_assert_lt(heap_figure(run, "peak_error_bytes"), 2 << 20);
            EXPECT_SUM(stacks_of(run), "*", "live_bytes", heap_figure(run, "live_bytes"));
            requested += (double)heap_figure(run, "requested_bytes") / SEEDS;
        }
        cr_assert_float_eq(requested / (double)heap_figure(exact, "requested_bytes"), 1, 0.05);
    }
}

Test(sampled, sampling_every_block_gives_the_exact_bytes)
{
    for (const char *const *scenario = LIST("phases", "refused-realloc", "paused", "reset");
         *scenario; scenario++) {
        struct run *exact = RUN_OK(HOST("holders", *scenario));
        struct run *run = RUN_OK(HOST("holders", *scenario), .env = LIST(SAMPLED, EVERY_BLOCK));
        for (size_t i = 0; i < 4; i++) {
            cr_expect_eq(figure_of(run, i, "bytes"), figure_of(exact, i, "bytes"), "%s of %s",
                         figures[i], *scenario);
            cr_expect_eq(figure_of(run, i, "error_bytes"), 0);
        }
    }
}

/* 1,000 rounds ask for 16,000 KiB. A `new` that was counted again in its malloc would double it. */
Test(sampled, each_allocator_has_its_blocks_counted_once)
{
    for (const char *const *library =
             LIST("", "libjemalloc.so.2", "libtcmalloc_minimal.so.4", "libmimalloc.so");
         *library; library++) {
        char *preload = formatted("LD_PRELOAD=%s %s", build_path("libperfshim.so"), *library);
        struct run *exact = RUN_OK(HOST("every_new", "1000"), .env = LIST(preload));
        struct run *run = RUN_OK(
            HOST("every_new", "1000"),
            .env = LIST(preload, SAMPLED, "PERFSHIM_SAMPLE_SEED=1", "PERFSHIM_SAMPLE_BYTES=8k"));
        for (size_t i = 0; i < 4; i++) {
            cr_expect_leq(llabs(figure_of(run, i, "bytes") - figure_of(exact, i, "bytes")),
                          figure_of(run, i, "error_bytes"), "%s on %s", figures[i], *library);
        }
    }
}

Test(sampled, counts_are_empty_and_figures_survive_sigkill)
{
    struct run *run = RUN(HOST("holders", "phases", "die"),
                          .env = LIST("PERFSHIM_COUNTERS=heap-sampled", EVERY_BLOCK));
    cr_assert_eq(run->signal, SIGKILL);
    run_succeeded(PERFSHIM("report", run->folder));
    struct csv *heap = run_table(run, NULL, "heap");
    for (const char *const *column = LIST("allocations", "frees", "live_blocks", "peak_blocks");
         *column; column++) {
        cr_assert_str_empty(csv_text(heap, 0, *column), "%s", heap->text);
    }
    cr_assert_eq(heap_figure(run, "peak_bytes"), 9000000);
    cr_assert_eq(heap_figure(run, "live_bytes"), 104000);
    cr_assert_not(process_has_table(process_folder(run->folder, NULL), "heap_sizes"));
    cr_assert_not(process_has_table(process_folder(run->folder, NULL), "heap_stacks"));
}

Test(sampled, a_child_starts_from_what_it_inherited)
{
    struct run *run = RUN_OK(HOST("holders", "forked"), .env = LIST(SAMPLED, EVERY_BLOCK));
    run_succeeded(PERFSHIM("check", run->folder, "-l", "sum(heap.inherited_bytes) = 5000", "-l",
                           "sum(heap.live_bytes) = 5312"));
}

static void expect_counters(const char *asked, const char *present, const char *absent)
{
    struct run *run = RUN_OK(HOST("holders", "refused-realloc"),
                             .env = LIST(formatted("PERFSHIM_COUNTERS=%s", asked)));
    char *list = formatted(",%s,", csv_text(run_table(run, NULL, "process"), 0, "counters"));
    cr_expect(strstr(list, present) && !strstr(list, absent), "%s gives %s", asked, list);
}

Test(sampled, it_takes_the_place_of_heap_only_when_named)
{
    expect_counters("all", ",heap,", "heap-sampled");
    expect_counters("+heap-sampled,-heap-sampled", ",heap,", "heap-sampled");
    for (const char *const *asked = LIST("+heap-sampled", "stacks,Heap-Sampled",
                                         "-heap,+heap-sampled", "+heap-sampled,-heap");
         *asked; asked++) {
        expect_counters(*asked, ",heap-sampled,stacks,", ",heap,");
    }
}

Test(sampled, the_command_allows_for_the_error)
{
    struct run *exact = RUN_OK(HOST("holders", "phases"));
    struct run *run = run_sampled("phases", 1);
    run_succeeded(PERFSHIM("check", run->folder, "--baseline", exact->folder));
    run_succeeded(PERFSHIM("check", exact->folder, "--baseline", run->folder));
    run_succeeded(PERFSHIM("check", run->folder, "-l", "heap.live_bytes < 1MiB"));
    char *close = formatted("heap.live_bytes <= %d", (int)heap_figure(run, "live_bytes") + 1);
    cr_assert_not_null(strstr(PERFSHIM("check", run->folder, "-l", close)->out, "FAIL"));

    char *diff = PERFSHIM("diff", exact->folder, run->folder)->out;
    for (size_t i = 0; i < 4; i++) {
        cr_expect(strstr(diff, formatted("noise  heap.%s_bytes", figures[i])), "%s", diff);
    }
    cr_expect_null(strstr(diff, "The total did change"), "%s", diff);
    struct run *sizes =
        PERFSHIM("diff", exact->folder, run->folder, "--table", "heap_sizes.allocations");
    cr_expect(strstr(sizes->err, "only one of the runs"), "%s", sizes->out);
    char *summary = PERFSHIM("report", run->folder)->out;
    cr_expect(strstr(summary, "estimated peak heap") && strstr(summary, "peak about"), "%s",
              summary);
    cr_expect_null(strstr(PERFSHIM("report", exact->folder)->out, "estimated"));
}

/* A sample that was lost or taken twice would be left in the live bytes, or missing from them. */
Test(sampled, allocations_in_signal_handlers_leave_nothing_behind)
{
    struct run *exact = RUN_OK(HOST("crowds", "interrupted"));
    struct run *run = RUN_OK(HOST("crowds", "interrupted"),
                             .env = LIST("PERFSHIM_COUNTERS=heap-sampled", "PERFSHIM_SAMPLE_SEED=1",
                                         "PERFSHIM_SAMPLE_BYTES=4k"));
    cr_assert_leq(llabs(heap_figure(run, "live_bytes") - heap_figure(exact, "live_bytes")),
                  heap_figure(run, "live_error_bytes"));
    cr_assert_gt(heap_figure(run, "samples"), 100);
}
