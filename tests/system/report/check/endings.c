/* Endings that only a process's parent sees. */
#include "tests/system/report/check/expect.h"

#include "report/core/format.h"
#include "report/core/run_files.h"

#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>

#define PARENT host_path("check/parent")
#define MIB (1 << 20)

static struct run *wait_by(const char *how, int status, bool alone)
{
    return RUN_OK(.argv = LIST(PARENT, how, formatted("exec %s leave %d", PARENT, status)),
                  .alone = alone);
}

/* The row of the process that left, once `report` has written it. */
static struct csv *reported_child(const char *run)
{
    run_succeeded(PERFSHIM("report", run));
    struct path_list folders = process_folders(run, "parent");
    for (size_t i = 0; i < folders.count; i++) {
        struct csv *table = process_table(folders.paths[i], "process");
        if (!strstr(csv_text(table, 0, "command"), "exec")) {
            return table;
        }
    }
    cr_assert_fail("no child in %s", run);
    return NULL;
}

Test(endings, each_way_of_waiting_records_the_status_and_returns_what_it_does_alone)
{
    static const char *const ways[] = {"wait",   "waitpid", "wait3",  "wait4",
                                       "waitid", "handler", "system", "pclose"};
    for (size_t i = 0; i < sizeof ways / sizeof ways[0]; i++) {
        struct run *run = wait_by(ways[i], 7, false);
        cr_expect_str_eq(run->out, wait_by(ways[i], 7, true)->out, "%s: %s", ways[i], run->out);
        expect_limit(run->folder, "process.ended != died", 0, "PASS");
        struct csv *child = reported_child(run->folder);
        cr_expect_str_eq(csv_text(child, 0, "ended"), "exit", "%s", ways[i]);
        cr_expect_str_eq(csv_text(child, 0, "exit_code"), "7", "%s", ways[i]);

        child = reported_child(wait_by(ways[i], -SIGKILL, false)->folder);
        cr_expect_str_eq(csv_text(child, 0, "ended"), "died", "%s", ways[i]);
        cr_expect_str_eq(csv_text(child, 0, "signal"), "9", "%s", ways[i]);
    }
}

Test(endings, a_later_preload_sees_each_wait_under_its_own_name)
{
    const char *preload = formatted("LD_PRELOAD=%s:%s", build_path("libperfshim.so"),
                                    host_path("check/waits_plugin.so"));
    for (const char *const *how = LIST("wait", "waitpid", "wait3", "wait4"); *how; how++) {
        struct run *run = RUN_OK(.argv = LIST(PARENT, *how, formatted("exec %s leave 7", PARENT)),
                                 .env = LIST(preload));
        cr_expect_str_eq(run->err, *how);
        cr_expect_str_eq(csv_text(reported_child(run->folder), 0, "exit_code"), "7", "%s", *how);
    }
}

Test(endings, a_wait_is_still_a_cancellation_point)
{
    RUN_OK(.argv = LIST(PARENT, "cancel"));
}

Test(endings, an_exit_that_nothing_saw_stays_died_and_its_cause_is_not_known)
{
    const char *run = wait_by("raw", 0, false)->folder;
    expect_limit(run, "process.ended != died", 1, "'died'");
    expect_status(PERFSHIM("report", run), 0, "the cause is not known");
}

Test(endings, the_ending_goes_with_a_snapshot_and_with_a_reported_folder)
{
    const char *run = wait_by("waitpid", 0, false)->folder;
    const char *copy = formatted("%s/copy", scratch_folder());
    run_succeeded(PERFSHIM("snapshot", run, "-o", copy));
    expect_limit(copy, "process.ended != died", 0, "PASS");
    long long rss = csv_integer(reported_child(run), 0, "max_rss_bytes");
    cr_expect(rss >= 47 * MIB && rss < 64 * MIB, "%lld", rss);
    cr_assert_eq(remove(formatted("%s/" RUN_ENDINGS_FILE_NAME, run)), 0);
    expect_limit(run, "process.ended != died", 0, "PASS");
    expect_limit(run, "heap.peak_bytes < 1MiB", 0, "PASS");
}

/* Puts endings in the place of the one that the parent wrote. */
static void expect_died_with(const char *run, const struct recorded_ending *endings, size_t count)
{
    FILE *file = fopen(formatted("%s/" RUN_ENDINGS_FILE_NAME, run), "we");
    cr_assert(file && fwrite(endings, sizeof *endings, count, file) == count && fclose(file) == 0);
    expect_limit(run, "process.ended != died", 1, "'died'");
}

Test(endings, an_exit_of_another_process_with_the_same_pid_is_not_taken)
{
    const char *run = wait_by("waitpid", -SIGKILL, false)->folder;
    size_t size;
    struct recorded_ending killed;
    const char *bytes = file_contents(formatted("%s/" RUN_ENDINGS_FILE_NAME, run), &size);
    cr_assert_eq(size, sizeof killed);
    memcpy(&killed, bytes, sizeof killed);
    struct recorded_ending others[] = {killed, killed, killed, killed, killed};
    for (size_t i = 0; i < 4; i++) {
        others[i].wait_status = 0;
    }
    others[0].seen_unix_ns -= 3600 * 1000000000LL;
    others[1].parent++;
    others[2].host[0] ^= 1;
    others[3].seen_unix_ns++;
    expect_died_with(run, others, 3);
    expect_died_with(run, others + 3, 2);
}

Test(endings, a_go_program_exits_under_run_and_under_a_shell)
{
    const char *home = scratch_folder();
    file_put(formatted("%s/main.go", home),
             "package main\nimport \"C\"\nimport \"syscall\"\nfunc main() { syscall.Exit(3) }\n");
    RUN_OK(.argv = LIST("go", "build", "-o", "app", "main.go"), .cwd = home, .alone = true,
           .env = LIST(formatted("GOCACHE=%s", build_path("go-cache")), "CGO_ENABLED=1"));
    const char *app = formatted("%s/app", home);
    const char *direct = formatted("%s/direct", home);
    expect_status(PERFSHIM("run", "-o", direct, app), 3, "exit 3");
    expect_limit(direct, "process.exit_code == 3", 0, "PASS");
    expect_limit(direct, "process.wall_ns > 0", 0, "PASS");
    for (const char *const *shell = LIST("sh", "bash"); *shell; shell++) {
        const char *run =
            RUN_OK(.argv = LIST(*shell, "-c", "$0; $0 | cat; (: $($0))", app))->folder;
        expect_limit(run, "process[program=app].exit_code == 3", 0, "3 rows");
    }
}
