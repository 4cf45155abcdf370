/* Tables of very many stacks: their writing at exit, and their links in a run's folder. */
#include "tests/support/support.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static struct stat status_of(const char *path)
{
    struct stat status;
    cr_assert_eq(stat(path, &status), 0, "%s", path);
    return status;
}

Test(large_tables, writing_adds_little_to_rss_and_leaves_every_stack_in_order)
{
    const int count = 30000;
    struct run *run = RUN_OK(.argv = LIST("/usr/bin/time", "-f", "%M",
                                          host_path("bench/many_stacks"), formatted("%d", count)));
    cr_assert_leq(atol(run->err) - atol(run->out), 16 << 10, "%s, after %s", run->err, run->out);

    struct csv *all =
        csv_load(formatted("%s/heap_stacks.csv", process_folder(run->folder, "many_stacks")));
    struct csv *stacks = csv_where(all, "requested_bytes", "600000");
    cr_assert_eq(stacks->row_count, count);
    int64_t earlier = -1;
    for (size_t row = 0; row < stacks->row_count; row++) {
        /* The host's turns, with "left" as the lower bit, as the order of names has it. */
        int64_t order = 0;
        int turns = 0;
        int depth = 0;
        const char *step = strstr(csv_text(stacks, row, "stack"), "main;left;") + strlen("main;");
        while ((step = strchr(step + 1, ';'))) {
            order = 2 * order + (step[1] == 'r');
            turns |= (step[1] == 'l') << depth++;
        }
        bool is_tied = csv_integer(stacks, row, "at_peak_bytes") == 0;
        if (depth != 20 || turns >= count || (is_tied && order <= earlier)) {
            cr_assert_fail("row %zu: %s", row, csv_text(stacks, row, "stack"));
        }
        earlier = is_tied ? order : -1;
    }
}

Test(large_tables, are_kept_once_and_never_written_through_a_link)
{
    const char *folder = scratch_folder();
    const char *host = host_path("bench/many_stacks");
    run_succeeded(PERFSHIM("run", "-q", "-o", folder, "--", host, "1000"));
    const char *merged = formatted("%s/heap_stacks.csv", folder);
    const char *own = formatted("%s/heap_stacks.csv", process_folder(folder, "many_stacks"));
    const char *before = file_contents(own, NULL);
    run_succeeded(PERFSHIM("report", folder));
    cr_assert_eq(status_of(merged).st_ino, status_of(own).st_ino);

    run_succeeded(PERFSHIM("report", folder, "-t", "heap_stacks", "-o", merged, "--append"));
    cr_assert_eq(csv_load(merged)->row_count, 2 * csv_parse(before)->row_count);
    cr_assert_eq(status_of(merged).st_mode, status_of(own).st_mode);
    cr_assert(strcmp(file_contents(own, NULL), before) == 0);

    const char *hard = formatted("%s/hard", folder);
    const char *soft = formatted("%s/soft.json", folder);
    cr_assert(link(own, hard) == 0 && symlink(hard, soft) == 0);
    run_succeeded(PERFSHIM("report", folder, "-t", "heap", "-o", soft));
    cr_assert_eq(file_contents(hard, NULL)[0], '{');
    cr_assert(strcmp(file_contents(own, NULL), before) == 0);
}

Test(large_tables, stay_apart_when_the_merged_one_has_more_columns)
{
    const char *folder = scratch_folder();
    RUN_OK(.argv = LIST(build_path("perfshim"), "run", "-q", "-o", folder, "--",
                        host_path("bench/many_stacks"), "1000"),
           .env = LIST("PERFSHIM_TAGS=size=1"), .alone = true);
    const char *own = formatted("%s/heap_stacks.csv", process_folder(folder, "many_stacks"));
    cr_assert(csv_has_column(csv_load(formatted("%s/heap_stacks.csv", folder)), "size"));
    cr_assert(!csv_has_column(csv_load(own), "size"));
}
