#include "tests/system/report/builds/project.h"

#include <signal.h>
#include <string.h>

#define MAKEFILE                                                                         \
    "app: main.o lib/libpart.a\n\tgcc -o app main.o lib/libpart.a\n"                     \
    "main.o: main.c\n\tmkdir -p .deps && gcc -c main.c -o main.o && touch .deps/main\n"  \
    "lib/libpart.a:\n\tcd lib && $(MAKE) -f ../Makefile inner\n"                         \
    "inner:\n\tgcc -S ../lib/part.c\n\tas -o part.o part.s\n\tgcc -E part.c -o part.i\n" \
    "\trm -f libpart.a && ar qc libpart.a part.o && ranlib libpart.a\n"

Test(steps, each_recipe_line_of_a_recursive_make_is_one_step)
{
    char *folder = project_with("Makefile", MAKEFILE);
    run_succeeded(BUILD(folder, "make", "-j2"));
    struct csv *steps = table_of(folder, "steps");
    cr_expect_eq(steps->row_count, 6, "%s", steps->text);
    expect_step(steps, "compile", "main.c");
    expect_step(steps, "compile", "lib/part.c");
    expect_step(steps, "assemble", "lib/part.s");
    expect_step(steps, "preprocess", "lib/part.c");
    expect_step(steps, "archive", "lib/libpart.a");
    expect_step(steps, "link", "app");
    struct csv *compilers = csv_where(table_of(folder, "process"), "program", "cc1");
    size_t main_step = csv_find(steps, "step", "main.c");
    size_t main_compiler = csv_find(compilers, "working_folder", folder);
    cr_expect_eq(csv_integer(steps, main_step, "max_rss_bytes"),
                 csv_integer(compilers, main_compiler, "max_rss_bytes"));
    cr_expect_geq(csv_integer(steps, main_step, "cpu_ns"),
                  csv_integer(compilers, main_compiler, "user_ns"));
}

static bool runs_at(const struct csv *steps, size_t row, int64_t ns)
{
    int64_t start_ns = csv_integer(steps, row, "start_ns");
    return start_ns <= ns && ns < start_ns + csv_integer(steps, row, "wall_ns");
}

Test(steps, weighted_and_alone_times_equal_a_count_instant_by_instant)
{
    const int64_t tick_ns = 100000;
    char *folder = project_with("Makefile", "all: a b c\na:\n\tsleep 0.1\nb:\n\tsleep 0.2\n"
                                            "c:\n\tgcc -c main.c\n\tsleep 0.25\n");
    run_succeeded(BUILD(folder, "make", "-j3"));
    struct csv *steps = table_of(folder, "steps");
    cr_assert_eq(steps->row_count, 4, "%s", steps->text);
    for (size_t row = 0; row < steps->row_count; row++) {
        double weighted_ns = 0;
        double alone_ns = 0;
        for (int64_t ns = csv_integer(steps, row, "start_ns"); runs_at(steps, row, ns);
             ns += tick_ns) {
            int running = 0;
            for (size_t other = 0; other < steps->row_count; other++) {
                running += runs_at(steps, other, ns);
            }
            weighted_ns += (double)tick_ns / running;
            alone_ns += running == 1 ? (double)tick_ns : 0;
        }
        cr_expect_float_eq(csv_real(steps, row, "weighted_ns"), weighted_ns, 8.0 * (double)tick_ns);
        cr_expect_float_eq(csv_real(steps, row, "alone_ns"), alone_ns, 8.0 * (double)tick_ns);
    }
}

Test(steps, ninja_logs_the_same_steps_and_its_response_files_are_read)
{
    char *folder = project_with("build.ninja",
                                "rule cc\n command = gcc @$out.rsp\n rspfile = $out.rsp\n"
                                " rspfile_content = -c $in -o $out\n"
                                "rule ld\n command = : && gcc @link.rsp && :\n rspfile = link.rsp\n"
                                " rspfile_content = $in -o $out\n"
                                "build main.o: cc main.c\nbuild part.o: cc lib/part.c\n"
                                "build my$ app: ld main.o part.o\n");
    run_succeeded(BUILD(folder, "ninja"));
    struct csv *steps = table_of(folder, "steps");
    char *log = file_contents(formatted("%s/.ninja_log", folder), NULL);
    cr_expect_eq(steps->row_count, occurrences(log, "\n") - 1, "%s", steps->text);
    expect_step(steps, "compile", "main.c");
    expect_step(steps, "compile", "lib/part.c");
    expect_step(steps, "link", "my app");
}

Test(steps, a_generator_that_cannot_be_preloaded_has_its_step_and_is_the_first_finding)
{
    char *folder = project_with("Makefile", "main.o: made.h\n\tgcc -c main.c\n"
                                            "made.h:\n\t./generator 700 > made.h\n");
    RUN_OK(.argv = LIST("cp", host_path("builds/generator"), folder), .alone = true);
    struct run *run = run_succeeded(BUILD(folder, "make", "-j2"));
    struct csv *steps = table_of(folder, "steps");
    cr_expect_geq(csv_integer(steps, csv_find(steps, "step", "generator 700 > made.h"), "cpu_ns"),
                  690000000);
    cr_expect(strstr(run->err, "Findings\n  * Running generator 700 > made.h held up the build"),
              "%s", run->err);
    cr_expect_eq(
        PERFSHIM("check", formatted("%s/run", folder), "--limit", "sum(compiles.wall_ns) < 1h")
            ->exit_code,
        0);
}

Test(steps, a_compiler_that_is_not_followed_has_its_step_and_a_loss)
{
    char *folder = project_with("Makefile", "all:\n\tgcc -c main.c\n\tbin/javac Main.java\n");
    RUN_OK(.argv = LIST("install", "-D", host_path("builds/generator"), "bin/javac"), .cwd = folder,
           .alone = true);
    run_succeeded(BUILD(folder, "make"));
    expect_step(table_of(folder, "steps"), "compile", "Main.java");
    struct run *check =
        PERFSHIM("check", formatted("%s/run", folder), "--limit", "sum(compiles.wall_ns) < 1h");
    cr_expect_neq(check->exit_code, 0);
    cr_expect(strstr(check->out, "javac has a step"), "%s", check->out);
}

Test(steps, hits_and_misses_are_those_that_ccache_counts)
{
    char *folder = project_with("Makefile", "all:\n\tccache gcc -c main.c\n\tccache gcc -c main.c\n"
                                            "\t/usr/lib/ccache/gcc -c main.c\n"
                                            "\t/usr/lib/ccache/gcc -c lib/part.c\n"
                                            "\tccache gcc main.o part.o -o app\n");
    struct run *run = run_succeeded(BUILD(folder, "make"));
    struct csv *steps = table_of(folder, "steps");
    char *statistics =
        RUN_OK(.argv = LIST("ccache", "-d", formatted("%s/cache", folder), "--print-stats"),
               .alone = true)
            ->out;
    cr_expect(strstr(statistics, "\ncache_miss\t2\n"), "%s", statistics);
    cr_expect_eq(csv_where(steps, "cache", "miss")->row_count, 2, "%s", steps->text);
    cr_expect_eq(csv_where(steps, "kind", "cache_hit")->row_count, 2);
    expect_step(steps, "link", "app");
    cr_expect(strstr(run->err, "had 2 hits and 2 misses"), "%s", run->err);
}

Test(steps, what_configure_runs_is_a_probe_inside_its_step)
{
    char *folder = project_with("configure", "cp main.c try.c\ngcc -c try.c\ngcc -E try.c | wc\n");
    run_succeeded(BUILD(folder, "sh", "-c", "sh configure && gcc -c main.c"));
    struct csv *steps = table_of(folder, "steps");
    cr_expect_eq(steps->row_count, 4, "%s", steps->text);
    cr_expect_eq(csv_where(csv_where(steps, "inside", "configure"), "kind", "other")->row_count, 2);
    expect_step(steps, "compile", "main.c");
    cr_expect_eq(csv_where(table_of(folder, "compiles"), "purpose", "probe")->row_count, 2);
}

Test(steps, a_failure_that_was_allowed_is_not_blamed)
{
    char *folder = project_with("Makefile", "all: a b\na:\n\tgcc -c absent.c lib/part.c\n"
                                            "b:\n\t-rm absent\n\tgcc -c main.c\n");
    struct run *run = BUILD(folder, "make", "-k");
    cr_expect(strstr(run->err, "! Compiling absent.c and more failed"), "%s", run->err);
}

Test(steps, the_step_that_broke_the_build_is_named)
{
    char *folder = project_with("Makefile", "all:\n\tgcc -c main.c\n\tgcc main.o -o app\n");
    struct run *run = BUILD(folder, "make");
    cr_expect_eq(run->exit_code, 2);
    cr_expect(strstr(run->err, "! Linking app failed with status 1"), "%s", run->err);
}

Test(steps, a_step_that_was_killed_with_its_build_is_unfinished)
{
    char *folder =
        project_with("Makefile", "all:\n\tgcc -c main.c\n\techo started; exec sleep 100\n");
    struct run *run =
        RUN_START(.argv = LIST("make", "-s"), .cwd = folder, .env = LIST("MAKEFLAGS"));
    run_await_output(run, "started");
    kill(-run->pid, SIGKILL);
    run_wait(run);
    struct csv *steps = table_of(folder, "steps");
    cr_expect_eq(steps->row_count, 2, "%s", steps->text);
    cr_expect_eq(csv_sum(steps, "unfinished"), 1, "%s", steps->text);
}

Test(steps, builds_in_two_folders_match_in_diff_and_check)
{
    const char *makefile = "all:\n\tgcc -c $(CURDIR)/../main.c\n\tsh ../pause.sh\n";
    char *runs[2];
    for (size_t i = 0; i < 2; i++) {
        char *top = project_with("pause.sh", i == 0 ? "true\n" : "sleep 0.6\n");
        char *folder = formatted("%s/lib", top);
        file_put(formatted("%s/Makefile", folder), makefile);
        run_succeeded(BUILD(folder, "make"));
        expect_step(table_of(folder, "steps"), "compile", "../main.c");
        runs[i] = formatted("%s/run", folder);
    }
    char *diff = run_succeeded(PERFSHIM("diff", runs[0], runs[1], "-t", "steps", "-f", "csv"))->out;
    cr_expect(strstr(diff, "../pause.sh") && !strstr(diff, ",new") && !strstr(diff, ",gone"), "%s",
              diff);
    cr_expect_eq(
        PERFSHIM("check", runs[1], "--limit", "steps[step=../pause.sh].wall_ns < 500ms")->exit_code,
        1);
    cr_expect_eq(
        PERFSHIM("check", runs[1], "--limit", "steps[kind=compile].wall_ns < 1h")->exit_code, 0);
    char *trace = run_succeeded(PERFSHIM("report", runs[1], "-f", "trace"))->out;
    cr_expect(strstr(trace, "\"name\":\"../main.c\",\"cat\":\"compile\""));
}

Test(steps, a_run_with_no_build_tool_has_none_and_keeps_no_file_of_another_program)
{
    char *folder = project_with("secret", "not for a profile");
    struct run *run = run_succeeded(BUILD(folder, "sh", "-c", "/bin/echo @secret; sleep 0"));
    cr_expect_not(strstr(run->err, "Build"), "%s", run->err);
    cr_expect_not(file_is_there(formatted("%s/run/steps.csv", folder)));
    size_t size;
    char *launches = file_contents(formatted("%s/run/.launches", folder), &size);
    cr_expect(memmem(launches, size, "@secret", strlen("@secret")));
    cr_expect_not(memmem(launches, size, "profile", strlen("profile")));
}
