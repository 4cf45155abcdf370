/* What the summary leaves out of a build's tools, and what it keeps. */
#include "tests/system/report/command/stories.h"

#include <dirent.h>
#include <sys/stat.h>
#include <unistd.h>

/* Copies of `story` are the tools, so they have lines and a heap that would be findings. */
static struct run *build(const char *recipe)
{
    return run_succeeded(shell(
        formatted("cp $STORY cc1; printf 'all:\\n\\t@%s\\n' >Makefile; "
                  "MAKEFLAGS= $P run -o \"$PWD/run\" make >/dev/null && printf %%s \"$PWD/run\"",
                  recipe)));
}

static void link_copies(const char *run, const char *prefix, int count)
{
    struct dirent **entries;
    int found = scandir(run, &entries, NULL, alphasort);
    const char *original = NULL;
    for (int i = 0; i < found; i++) {
        if (strncmp(entries[i]->d_name, prefix, strlen(prefix)) == 0) {
            original = formatted("%s/%s", run, entries[i]->d_name);
        }
    }
    cr_assert_not_null(original);
    static const char *const files[] = {"recording", "process.csv"};
    for (int copy = 1; copy <= count; copy++) {
        const char *folder = formatted("%s.%d", original, copy);
        cr_assert_eq(mkdir(folder, 0700), 0);
        for (size_t i = 0; i < 2; i++) {
            cr_assert_eq(
                link(formatted("%s/%s", original, files[i]), formatted("%s/%s", folder, files[i])),
                0);
        }
    }
}

Test(large_build, skims_the_tools_but_not_the_users_program_or_the_tables)
{
    struct run *run = build("./cc1 shared-line; $(STORY) peak; true");
    assert_omits(run->err, "left out");
    link_copies(run->out, "cc1.", 999);
    char *text = REPORT(run->out);
    assert_says(text, "1,003 processes");
    assert_says(text, "The stacks of 1,001 build tools and shells are left out");
    assert_says(line_with(text, "The heap of story peaked at 32.0 MiB"), "and load_mesh (story.c:");
    assert_says(text, "story peak\n");
    assert_omits(text, "shared_line");
    assert_says(text, "\nProcesses ");
    char *tools = line_with(strstr(text, "\nProcesses "), " cc1\n");
    cr_assert_eq(strncmp(tools, "1,000 ", 6), 0, "%s", text);
    assert_says(tools, "60.0 MiB");
    assert_says(REPORT(run->out, "-t", "heap_stacks", "--total"), "shared_line");
}

static char *findings_of(const char *recipe)
{
    char *text = build(recipe)->err;
    char *end = strstr(text, "\nLines ");
    end = end ? end : strstr(text, "\nTime ");
    cr_assert_not_null(end, "%s", text);
    *end = '\0';
    return text;
}

Test(large_build, a_compilers_insides_are_no_finding_in_a_small_build_either)
{
    const char *slow = host_path("command/slow");
    char *text = findings_of(formatted("./cc1 peak; cp %s ld; ./ld crunch 300", slow));
    assert_omits(text, "load_mesh");
    assert_omits(text, "crunch");
    assert_says(findings_of(formatted("./cc1 peak; %s crunch 300", slow)), "crunch (slow.c:");
}
