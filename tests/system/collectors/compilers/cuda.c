/* NVIDIA's compilers, none of which needs a GPU. */
#include "tests/system/collectors/compilers/checks.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#define HOST host_path("compilers/cuda_jit")
#define KERNELS INPUT("kernels.cu")

/* The number before `label`, between `start` and `end`; 0 if ptxas leaves it out. */
static int64_t number_before(const char *start, const char *end, const char *label)
{
    const char *at = memmem(start, (size_t)(end - start), label, strlen(label));
    while (at && at[-1] != ' ') {
        at--;
    }
    return at ? strtoll(at, NULL, 10) : 0;
}

static void compare_with_report(const struct csv *code, const char *report, const char *kernel,
                                const char *const *columns)
{
    static const char *const labels[][2] = {
        {"frame_bytes", " bytes stack frame"},
        {"spill_store_bytes", " bytes spill stores"},
        {"spill_load_bytes", " bytes spill loads"},
        {"registers", " registers,"},
        {"shared_bytes", " bytes smem"},
    };
    const char *start = strstr(report, formatted("Function properties for %s\n", kernel));
    cr_assert_not_null(start, "%s", report);
    const char *end = strstr(start + 1, "Function properties");
    size_t row = csv_find(code, "kernel", kernel);
    for (; *columns; columns++) {
        size_t i = 0;
        while (strcmp(labels[i][0], *columns) != 0) {
            i++;
        }
        cr_assert_eq(csv_integer(code, row, *columns),
                     number_before(start, end ? end : strchr(start, '\0'), labels[i][1]),
                     "%s of %s\n%s\n%s", *columns, kernel, code->text, report);
    }
}

static void compare_with_ptxas(const struct csv *code, const char *report, const char *target)
{
    for (const char *const *kernel =
             LIST("plain", "tile", "dynamic", "array", "spill_floats", "spill_doubles", "caller");
         *kernel; kernel++) {
        compare_with_report(code, report, *kernel,
                            LIST("registers", "frame_bytes", "spill_store_bytes",
                                 "spill_load_bytes", "shared_bytes"));
    }
    compare_with_report(code, report, "callee", LIST("spill_store_bytes", "spill_load_bytes"));
    cr_assert_gt(csv_integer(code, csv_find(code, "kernel", "spill_floats"), "spill_load_bytes"),
                 0);
    size_t row = csv_find(code, "kernel", "mangled(int*)");
    expect_text(code, row, "target", target);
    expect_text(code, row, "simd_width", "32");
    expect_text(code, row, "cycles", "");
    int64_t instructions = csv_integer(code, row, "instructions");
    cr_assert(instructions > 3 && instructions < csv_integer(code, row, "code_bytes") / 16);
}

Test(cuda, nvrtc_gives_the_figures_that_ptxas_reports)
{
    for (const char *const *target = LIST("sm_75", "sm_90", "sm_120"); *target; target++) {
        struct run *run =
            RUN_OK(.argv = LIST(HOST, "nvrtc", KERNELS, formatted("-arch=%s", *target),
                                "-maxrregcount=32", "--ptxas-options=-v"),
                   .env = LIST("CUDA_CACHE_DISABLE=1"));
        compare_with_ptxas(only_table(run, "kernel_code"), run->err, *target);
        expect_text(only_table(run, "compiles"), 0, "source_hash", fnv1a_of_file(KERNELS));
    }
}

Test(cuda, nvcc_has_rows_for_its_parts_and_its_kernels)
{
    const char *toolkit = getenv("CUDA_HOME");
    cr_assert_not_null(toolkit, "make sets CUDA_HOME");
    struct run *run =
        RUN_OK(.argv = LIST(formatted("%s/bin/nvcc", toolkit), "-cubin", "-arch=sm_86",
                            "-maxrregcount=32", "-Xptxas=-v", KERNELS));
    compare_with_ptxas(only_table(run, "kernel_code"), run->err, "sm_86");
    expect_text(run_table(run, "ptxas", "compiles"), 0, "status", "ok");
    /* It has a malloc of its own. */
    expect_text(run_table(run, "cicc", "compiles"), 0, "allocations", "");
}

Test(cuda, repeats_are_marked_and_the_rest_are_not)
{
    struct csv *compiles = only_table(same_as_alone(LIST(HOST, "repeats"), NULL, NULL), "compiles");
    cr_assert_eq(compiles->row_count, 6);
    for (size_t row = 0; row < compiles->row_count; row++) {
        expect_text(compiles, row, "repeat_of", row == 1 ? "1" : "");
        expect_text(compiles, row, "wasted_ns", row == 1 ? csv_text(compiles, row, "wall_ns") : "");
        expect_text(compiles, row, "status", row == 5 ? "failed" : "ok");
        cr_assert(strstr(csv_text(compiles, row, "stack"), "main;compile_small"));
    }
    expect_text(compiles, 5, "unit", "'=bad, \"name\"");
    expect_text(compiles, 5, "result", "5");
}

Test(cuda, nvjitlink)
{
    struct run *run = same_as_alone(LIST(HOST, "link", KERNELS, "-arch=sm_90"), NULL, NULL);
    struct csv *compiles = csv_where(only_table(run, "compiles"), "compiler", "nvjitlink");
    cr_assert_eq(compiles->row_count, 2);
    for (size_t row = 0; row < 2; row++) {
        expect_text(compiles, row, "unit", "kernels.ptx");
        expect_text(compiles, row, "options", "'-arch=sm_90");
        expect_text(compiles, row, "repeat_of", "");
    }
    struct csv *code = only_table(run, "kernel_code");
    size_t tile = csv_find(code, "kernel", "tile");
    expect_text(code, tile, "compile_id", csv_text(compiles, 1, "compile_id"));
    expect_text(code, tile, "shared_bytes", "1024");
}

Test(cuda, libnvvm_gets_totals_and_says_so)
{
    struct run *run = same_as_alone(LIST(HOST, "nvvm"), LIST(PASSES), NULL);
    struct csv *compiles = only_table(run, "compiles");
    expect_text(compiles, 0, "unit", "module.ll");
    expect_text(compiles, 0, "options", "'-arch=compute_80");
    cr_assert_gt(csv_integer(compiles, 0, "allocations"), 100);
    cr_assert(strstr(only_table(run, "warnings")->text, "nvvm gets only totals"));
}

static struct run *compile_with_nvcc(const char *limit)
{
    return RUN_OK(.argv = LIST(formatted("%s/bin/nvcc", getenv("CUDA_HOME")), "-cubin",
                               "-arch=sm_86", limit, "-Xptxas=-v", KERNELS));
}

static const char *diff_of(const struct run *before, const struct run *after)
{
    return RUN_OK(.argv = LIST(build_path("perfshim"), "diff", before->folder, after->folder),
                  .alone = true, .env = LIST("COLUMNS=200"))
        ->out;
}

Test(cuda, spills_have_totals_and_lead_a_diff)
{
    struct run *tight = compile_with_nvcc("-maxrregcount=32");
    struct run *roomy = compile_with_nvcc("-maxrregcount=255");
    int64_t stores = 0;
    for (const char *line = tight->err; (line = strstr(line + 1, "bytes stack frame"));) {
        stores += number_before(line, strchr(line, '\n'), " bytes spill stores");
    }
    for (const char *const *name = LIST("kernel_code_units", "kernel_code_totals"); *name; name++) {
        struct csv *totals = only_table(tight, *name);
        cr_assert_eq(totals->row_count, 1);
        cr_assert_eq(csv_integer(totals, 0, "spill_store_bytes"), stores);
        expect_text(totals, 0, "max_registers", "32");
    }
    cr_assert(strstr(csv_text(only_table(tight, "kernel_code_units"), 0, "unit"), "kernels.cu"));
    const char *text = diff_of(roomy, tight);
    cr_assert_eq(fnmatch("ptxas *sm_86 grew: spill_store_bytes from 0 B*", text, 0), 0, "%s", text);
    text = diff_of(tight, roomy);
    cr_assert_eq(fnmatch("ptxas *sm_86 grew: registers from 32 to *", text, 0), 0, "%s", text);
    cr_assert_eq(fnmatch("before *", diff_of(tight, tight), 0), 0);
}
