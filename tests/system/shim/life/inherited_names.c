/* A forked child records those of its parent's names that it uses, and no others. */
#include <string.h>
#include <sys/stat.h>

#include "tests/support/support.h"

#define DEPTH 20

static struct run *run_with(const char *stacks, const char *work)
{
    struct run *run = RUN_OK(.argv = LIST(host_path("life/many_stacks"), stacks, "1", work),
                             .env = LIST("PERFSHIM_COUNTERS=heap,stacks,process,trace"));
    run_succeeded(PERFSHIM("report", run->folder));
    return run;
}

static bool is_parent(const struct run *run, const char *folder)
{
    return csv_integer(process_table(folder, "process"), 0, "pid") == run->pid;
}

static off_t childs_recording_bytes(const char *stacks)
{
    struct run *run = run_with(stacks, "exit");
    struct path_list folders = process_folders(run->folder, NULL);
    cr_assert_eq(folders.count, 2);
    struct stat status;
    const char *child = folders.paths[is_parent(run, folders.paths[0])];
    cr_assert_eq(stat(formatted("%s/recording", child), &status), 0);
    return status.st_size;
}

Test(inherited_names, a_childs_recording_does_not_grow_with_its_parents_stacks)
{
    cr_assert_eq(childs_recording_bytes("2000"), childs_recording_bytes("1"));
}

static void assert_whole_stacks(const char *folder)
{
    struct csv *stacks = csv_matching(process_table(folder, "heap_stacks"), "stack", "*main;*");
    cr_assert_eq(stacks->row_count, 2, "%s", stacks->text);
    size_t lefts = 0;
    for (size_t i = 0; i < stacks->row_count; i++) {
        const char *stack = csv_text(stacks, i, "stack");
        cr_assert_eq(occurrences(stack, ";left") + occurrences(stack, ";right"), DEPTH, "%s",
                     stack);
        cr_assert_null(strstr(stack, "(unknown)"), "%s", stack);
        lefts += occurrences(stack, ";left");
    }
    cr_assert_eq(lefts, 1);
}

Test(inherited_names, children_and_grandchildren_have_theirs_however_they_end)
{
    for (const char *const *work = LIST("allocate", "kill"); *work; work++) {
        struct run *run = run_with("100", *work);
        struct path_list folders = process_folders(run->folder, NULL);
        cr_assert_eq(folders.count, 3);
        for (size_t i = 0; i < folders.count; i++) {
            struct csv *process = process_table(folders.paths[i], "process");
            cr_assert_str_eq(csv_text(process, 0, "working_folder"), run->cwd);
            cr_assert_not_null(strstr(csv_text(process, 0, "command"), "many_stacks 100 1"));
            if (!is_parent(run, folders.paths[i])) {
                assert_whole_stacks(folders.paths[i]);
            }
        }
    }
}
