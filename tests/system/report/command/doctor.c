#include "tests/system/report/command/stories.h"

static struct run *doctor(const char *variables, const char *options)
{
    return shell(
        formatted("COLUMNS=400 %s $P doctor --python /usr/bin/python3 %s", variables, options));
}

static char *with_double(const char *variables)
{
    return formatted("LD_LIBRARY_PATH=%s %s", host_path("cuda/double"), variables);
}

Test(doctor, passes_here_and_leaves_nothing_behind)
{
    struct run *run = run_succeeded(doctor(with_double("PERFSHIM_SKIP='*'"), ""));
    static const char *const parts[] = {"Library",      "Heap",         "CPU time", "Waits",
                                        "After a kill", "Python lines", "CUDA"};
    for (size_t i = 0; i < sizeof parts / sizeof parts[0]; i++) {
        assert_says(run->out, formatted("yes  %s ", parts[i]));
    }
    assert_says(line_with(run->out, "Vulkan  "), "lvp_icd");
    cr_assert_eq(files_matching(formatted("%s/.perfshim*", run->cwd)).count, 0);
}

Test(doctor, names_what_is_broken_with_its_remedy)
{
    struct run *run = doctor("", "--library /etc/passwd");
    cr_assert_eq(run->exit_code, 1);
    assert_says(line_with(run->out, "NO   Library"), "cannot be preloaded");

    run = doctor(with_double(""),
                 formatted("--library %s", host_path("cuda/no_toolkit/libperfshim.so")));
    cr_assert_eq(run->exit_code, 1);
    assert_says(line_with(run->out, "NO   CUDA"), "built without the CUDA toolkit");

    run = shell("printf '#!/bin/sh\\n[ -z \"$LD_PRELOAD\" ]' >picky && chmod +x picky && "
                "COLUMNS=400 PERFSHIM_SAMPLE_BYTES=lots $P doctor --python ./picky");
    assert_says(line_with(run->out, "NO   Variables"), "PERFSHIM_SAMPLE_BYTES");
    assert_says(line_with(run->out, "NO   Python lines"), "runs alone");
    assert_refused(doctor("", "/proc"), "cannot write to /proc");
}

Test(doctor, a_folder_that_takes_no_recording_is_the_only_fault_named)
{
    struct run *run = shell("ulimit -f 10; COLUMNS=400 $P doctor");
    cr_assert_eq(run->exit_code, 1);
    assert_says(line_with(run->out, "NO   Recording"), "ulimit -f");
    cr_assert_null(strstr(run->out, "NO   Heap"));
}

Test(doctor, what_the_machine_lacks_is_no_fault)
{
    struct run *run =
        run_succeeded(doctor("OCL_ICD_VENDORS=. VK_DRIVER_FILES=gone.json:.", "--python nowhere"));
    assert_says(line_with(run->out, "Python lines"), "- Python lines nowhere does not run");
    assert_says(line_with(run->out, "OpenCL  "), "- OpenCL no driver is listed");
    assert_says(line_with(run->out, "Vulkan  "), "- Vulkan no driver is listed");
}
