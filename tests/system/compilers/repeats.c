/* A compile after an edit to a header is no repeat, and one after the edit is undone is. */
#include "tests/system/compilers/checks.h"

#include <string.h>

#define SOURCE "#include \"outer.h\"\nint value() { return VALUE; }\n"

static const char *project(const char *source)
{
    const char *folder = scratch_folder();
    RUN_OK(.argv = LIST("mkdir", "headers"), .cwd = folder, .alone = true);
    file_put(formatted("%s/a.cc", folder), source);
    file_put(formatted("%s/headers/outer.h", folder),
             "#include <stddef.h>\n#include \"inner.h\"\n");
    return folder;
}

static const char *fingerprint_with(const char *folder, const char *const *argv, int value)
{
    file_put(formatted("%s/headers/inner.h", folder), formatted("#define VALUE %d\n", value));
    struct run *run = RUN_OK(.argv = argv, .cwd = folder);
    struct csv *compiles = only_table(run, "compiles");
    RUN_OK(.argv = LIST("rm", "-r", run->folder), .alone = true);
    return csv_text(compiles, 0, "fingerprint");
}

static void check_edit_is_seen(const char *folder, const char *const *argv)
{
    const char *first = fingerprint_with(folder, argv, 1);
    const char *edited = fingerprint_with(folder, argv, 2);
    cr_assert(*first && *edited && strcmp(first, edited) != 0, "%s %s", first, edited);
    cr_assert_str_eq(fingerprint_with(folder, argv, 1), first);
}

Test(repeats, gcc_and_clang_see_an_edited_header)
{
    for (const char *const *command = LIST("/usr/bin/gcc", "/usr/bin/clang-14"); *command;
         command++) {
        check_edit_is_seen(project(SOURCE), LIST(*command, "-pipe", "-Iheaders", "-c", "a.cc"));
    }
}

/* It reads the header on a thread of its own. */
Test(repeats, libclang_sees_an_edited_header)
{
    check_edit_is_seen(project("#include \"headers/outer.h\"\n"),
                       CLIENT("libclang", "libclang-14.so.1", "a.cc"));
}

Test(repeats, nvrtc_sees_an_edited_header)
{
    check_edit_is_seen(project("#include \"inner.h\"\n__global__ void k(int *a) { *a = VALUE; }"),
                       LIST(host_path("compilers/cuda_jit"), "nvrtc", "a.cc", "-arch=sm_90",
                            "--include-path=headers"));
}

Test(repeats, a_header_in_a_pipe_leaves_the_fingerprint_empty)
{
    struct run *run = RUN_OK(.argv = LIST("bash", "-c", "/usr/bin/gcc -include <(echo) -c a.cc"),
                             .cwd = project("int a;"));
    cr_assert_str_not_empty(csv_text(only_table(run, "compiles"), 0, "source_hash"));
    expect_text(only_table(run, "compiles"), 0, "fingerprint", "");
}
