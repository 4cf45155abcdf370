/* Limits that must not pass for want of evidence, or by a slip of the pen. */
#include "tests/system/collectors/opencl/pocl.h"
#include "tests/system/report/check/expect.h"

#include <sys/stat.h>
#include <unistd.h>

static void shell(const char *command)
{
    RUN_OK(.argv = LIST("sh", "-c", command), .alone = true);
}

/* A run of a shell in which $0 is the workshop. */
static const char *run_of_script(const char *script)
{
    const char *folder = formatted("%s/run", scratch_folder());
    run_succeeded(
        PERFSHIM("run", "-q", "-o", folder, "sh", "-c", script, host_path("exports/workshop")));
    return folder;
}

Test(words, one_that_a_column_never_holds_is_an_error_that_lists_the_right_ones)
{
    const char *run = WORKSHOP("1", "step", "killed");
    expect_limit(run, "process.ended != dead", 2, "exit, exec, running, died");
    expect_limit(run, "process.ended != kill*", 2, "exit, exec, running, died");
    expect_limit(run, "process.ended != DIE?", 1, "'died'");
    expect_limit(run, "sum(warnings[collector=haep].count) == 0", 2, "heap");
    expect_limit(RELEASED_RUN, "compiles.status != error", 2, "ok, failed, abandoned");
    expect_limit(RELEASED_RUN, "compiles[status=cached].wall_ns < 1s", 1, "ran with compile off");
    expect_limit(RELEASED_RUN, "gpu_transfers[direction=h2d].bytes < 1G", 2, "host_to_device");
    expect_status(PERFSHIM("report", RELEASED_RUN, "-t", "process", "-w", "ended!=dead"), 2,
                  "running, died");
    expect_status(PERFSHIM("report", RELEASED_RUN, "-t", "gpu_memory", "-w", "kind=header"), 2,
                  "device, host_shared");
    expect_status(
        PERFSHIM("report", RELEASED_RUN, "-t", "gpu_memory,compile_items", "-w", "kind~unction"), 0,
        "function");
}

/* The manual's tables come from the declarations, so a word added there must be added here. */
Test(words, each_that_a_description_lists_is_accepted)
{
    static const char *const columns[][2] = {
        {"compile_items", "kind"},      {"gpu_calls", "api"}, {"gpu_idle", "cause"},
        {"gpu_transfers", "direction"}, {"trace", "kind"},    {"gpu_unified_memory", "event"},
    };
    const char *run = WORKSHOP("1");
    const char *manual = file_contents(source_path("docs/tables.md"), NULL);
    for (size_t i = 0; i < sizeof columns / sizeof columns[0]; i++) {
        const char *start = formatted("| `%s` |  | ", columns[i][1]);
        const char *line = strstr(strstr(manual, formatted("## %s\n", columns[i][0])), start);
        line += strlen(start);
        char *rest = formatted("%.*s", (int)strcspn(line, "."), line);
        for (const char *word; (word = strsep(&rest, ", "));) {
            if (*word && strcmp(word, "or") != 0) {
                expect_limit(run, formatted("%s.%s != %s", columns[i][0], columns[i][1], word), 1,
                             "matches nothing");
            }
        }
    }
}

Test(comments, one_after_a_limit_is_no_part_of_it)
{
    const char *run = WORKSHOP("1", "step #1", "killed");
    expect_limit(run, "process.ended != died # no crashes", 1, "!= died: 'died'");
    expect_limit(run, "process.program != workshop\xc2\xa0#it's [not] that", 1, "'workshop'");
    expect_limit(run, "'process.program != workshop' # quoted", 1, "'workshop'");
    expect_limit(run, "\"process.program != workshop # quoted\"", 1, "'workshop'");
    expect_limit(run, "regions[path=step #1].hits < 3 # three", 1, "3 in workshop");
    expect_limit(run, "process.command != '*step #1*' # the name", 1, "step #1");
    expect_limit(run, "process.pid > 0 # one\nprocess.pid < 0", 2, "takes a number");
    expect_limit(run, "# nothing", 2, "is not a limit");
}

Test(evidence, an_emptied_or_deleted_folder_fails)
{
    const char *run = run_of_script("$0 64; true");
    const char *folder = process_folder(run, "workshop");
    shell(formatted("find '%s' -type f -delete", folder));
    expect_limit(run, "heap.peak_bytes <= 8MiB", 1, "empty or gone");
    expect_limit(run, "process.ended != died", 1, "empty or gone");
    expect_status(PERFSHIM("check", WORKSHOP("1"), "--baseline", run), 1, "baseline is incomplete");
    cr_assert_eq(rmdir(folder), 0);
    expect_limit(run, "heap.peak_bytes <= 8MiB", 1, "empty or gone");
    cr_assert_eq(mkdir(folder, 0700), 0);
    expect_status(PERFSHIM("report", run), 0, "1 process folder is empty or gone");
}

Test(evidence, a_process_whose_counter_was_off_fails_unless_filtered_out)
{
    const char *run = run_of_script("PERFSHIM_COUNTERS=process $0 64; true");
    expect_limit(run, "heap.peak_bytes <= 8MiB", 1, "ran with heap off");
    expect_status(PERFSHIM("check", run, "--baseline", run_of_script("$0 64; true")), 1,
                  "heap off");
    expect_limit(run, "heap[program=sh].peak_bytes <= 8MiB", 0, "PASS");
}

Test(evidence, a_table_with_several_sources_needs_only_one_of_them_on)
{
    struct run *run = RUN_OK(.argv = LIST("sh", "-c", "clpeak --kernel-latency; true"),
                             .env = LIST(POCL_SETTINGS, "PERFSHIM_COUNTERS=opencl"));
    expect_limit(run->folder, "sum(latency.count) > 0", 0, "PASS");
}

Test(evidence, items_summed_as_other_fail_only_the_limits_that_they_could_break)
{
    const char *source = "#include <limits.h>\n"
                         "template <int N> int f() { return N; }\n"
                         "template <int... N> struct calls { int all[1500] = {f<N>()...}; };\n"
                         "template <class T, T... N> using list = calls<N...>;\n"
                         "__make_integer_seq<list, int, 1500> made;\n";
    const char *run = RUN_OK(.argv = LIST("/usr/bin/clang++", "-xc++", "-c", "-"), .input = source,
                             .env = LIST("PERFSHIM_COUNTERS=+passes"))
                          ->folder;
    expect_limit(run, "sum(compile_items[name=f<*].hits) < 1M", 1, "past a cap");
    expect_limit(run, "compile_items[name=absent].total_ns < 1ns", 1, "past a cap");
    expect_limit(run, "compile_items.name != absent", 1, "past a cap");
    expect_limit(run, "sum(compile_items[kind=header, name=*limits.h].hits) < 9", 0, "PASS");
    expect_limit(run, "compile_items[name=*limits.h].total_ns < 60min", 0, "PASS");
}

Test(evidence, a_missing_rank_fails_unless_ranks_are_named)
{
    const char *run = run_of_script("for r in 0 2; do RANK=$r WORLD_SIZE=3 $0 1; done");
    expect_limit(run, "heap.peak_bytes <= 8MiB", 1, "1 of the job's ranks");
    expect_status(PERFSHIM("check", run, "--baseline", run), 0, " 0 failed");
    expect_limit(run, "heap[rank=*].peak_bytes <= 8MiB", 0, "PASS");
}

Test(evidence, a_job_may_be_smaller_than_its_batch_allocation)
{
    const char *batch = "SLURM_PROCID=0 SLURM_NTASKS=8 sh -c "
                        "'for r in 0 1; do RANK=$r WORLD_SIZE=$1 $0 1; done' $0";
    expect_limit(run_of_script(formatted("%s 2", batch)), "heap.peak_bytes <= 8MiB", 0, "PASS");
    expect_limit(run_of_script(formatted("%s 3", batch)), "heap.peak_bytes <= 8MiB", 1,
                 "1 of the job's ranks");
}

Test(evidence, an_empty_text_and_a_filter_that_takes_no_process_fail)
{
    const char *run = WORKSHOP("1");
    expect_limit(run, "benchmarks.verdict != failed", 1, "verdict is unknown");
    expect_limit(run, "benchmarks.verdict == ''", 0, "PASS");
    expect_limit(run, "sum(warnings[program=other].count) == 0", 1, "matches no row");
    expect_limit(run, "sum(warnings[program=workshop].count) == 0", 0, "PASS");
}

Test(evidence, a_skipped_hit_leaves_the_time_of_the_others_complete)
{
    expect_limit(WORKSHOP("1", "gemm", "skipped"), "benchmarks.total_ns < 1s", 0, "PASS");
}

Test(evidence, usage_that_was_written_before_the_end_fails)
{
    const char *script = "import os\n"
                         "try: os.execv('/', ['/'])\n"
                         "except OSError: os.kill(os.getpid(), 9)\n";
    struct run *run = RUN(.argv = LIST("/usr/bin/python3", "-c", script));
    cr_assert_gt(csv_integer(run_table(run, NULL, "process"), 0, "max_rss_bytes"), 0);
    expect_limit(run->folder, "process.max_rss_bytes <= 1GiB", 1, "died before its end");
}

Test(evidence, verdicts_alone_do_not_pass_a_run_in_which_a_process_died)
{
    expect_status(PERFSHIM("check", run_of_script("$0 1 a passed; $0 1 b killed; true")), 1,
                  "died before its end");
}

Test(evidence, verdicts_alone_do_not_pass_a_job_that_lacks_a_rank)
{
    const char *run = run_of_script("for r in 0 2; do RANK=$r WORLD_SIZE=3 $0 1 a passed; done");
    expect_status(PERFSHIM("check", run), 1, "ranks left no recording");
    expect_limit(run, "benchmarks[rank=*].verdict == passed", 0, "PASS");
}

Test(junit, cases_of_one_name_are_numbered)
{
    const char *run = run_of_script("$0 1 a passed; $0 1 a passed; $0 1 a passed; true");
    const char *xml = run_succeeded(PERFSHIM("check", run, "--junit", "-"))->out;
    cr_expect(strstr(xml, "\"a m=64\"") && strstr(xml, "\"a m=64 (2)\"") &&
                  strstr(xml, "\"a m=64 (3)\""),
              "%s", xml);
}
