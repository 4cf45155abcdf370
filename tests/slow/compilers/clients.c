/* Compilers that are too large to install for every run of the tests. */
#include "tests/system/collectors/compilers/checks.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* OTHER_CLANG and OTHER_GCC name further C++ compilers to put through the same checks. */
static const char *from_environment(const char *name, const char *fallback)
{
    return getenv(name) ? getenv(name) : fallback;
}

Test(clients, a_clang_whose_scopes_are_behind_pointers)
{
    check_clang(from_environment("OTHER_CLANG", "/usr/bin/clang++-19"));
    check_clang_against_time_trace(from_environment("OTHER_CLANG", "/usr/bin/clang++-19"));
    check_clang_at_link_time(from_environment("OTHER_CLANG", "/usr/bin/clang++-19"));
}

Test(clients, another_gcc)
{
    check_gcc(from_environment("OTHER_GCC", "/usr/bin/g++"));
}

Test(clients, llvms_of_both_layouts_in_one_process)
{
    check_llvm_client(
        same_as_alone(CLIENT("llvm", LIBLLVM(second_llvm()), LIBLLVM(19)), LIST(PASSES), NULL), 2);
}

Test(clients, rustc)
{
    const char *path = formatted("%s/sum.rs", scratch_folder());
    file_put(path, "pub fn sum(values: &[u32]) -> u32 { values.iter().sum() }");
    struct run *run =
        same_as_alone(LIST("rustc", "-O", "--crate-type=lib", "--emit=obj", path, "-o", "sum.o"),
                      LIST(PASSES), "sum.o");
    struct csv *compiles = only_table(run, "compiles");
    expect_text(compiles, 0, "compiler", "rustc");
    expect_text(compiles, 0, "source_hash", fnv1a_of_file(path));
    expect_text(compiles, 0, "fingerprint", "");
    cr_assert_eq(csv_where(compiles, "parent_id", "1")->row_count, compiles->row_count - 1);
    expect_text(compiles, 1, "unit", path);
    cr_assert_str_neq(csv_text(compiles, 1, "allocations"), "0");
    struct csv *passes = only_table(run, "compile_passes");
    cr_assert_gt(csv_sum(csv_where(passes, "pass", "LoopVectorizePass"), "hits"), 0);
    cr_assert_gt(csv_matching(passes, "pass", "*Assembly Printer")->row_count, 0);
}

Test(clients, cargo_names_a_dependency_by_its_crate)
{
    const char *script =
        "mkdir -p src $DEP/src; echo 'fn main() { dep::f() }' > src/main.rs\n"
        "echo 'pub fn f() {}' > $DEP/src/lib.rs; echo 'pub fn g() {}' > $DEP/try.rs\n"
        "echo 'fn main() { std::process::Command::new(\"rustc\")"
        ".args([\"--crate-type=lib\", \"try.rs\"]).status().unwrap(); }' > $DEP/build.rs\n"
        "package='[package]\\nname = \"%s\"\\nversion = \"1.0.0\"\\nedition = \"2021\"\\n'\n"
        "printf \"$package\" dep > $DEP/Cargo.toml\n"
        "printf \"$package[dependencies]\\ndep.path = '$DEP'\" app > Cargo.toml\n"
        "cargo build --offline";
    struct run *run = RUN_OK(.argv = LIST("sh", "-ec", script),
                             .env = LIST(formatted("DEP=%s", scratch_folder())));
    struct csv *units = csv_parse(
        PERFSHIM("report", run->folder, "-t", "compile_units", "--total", "-f", "csv")->out);
    cr_assert_eq(units->row_count, 3, "%s", units->text);
    for (const char *const *unit = LIST("src/main.rs", "dep", "dep (build script)"); *unit;
         unit++) {
        expect_text(units, csv_find(units, "unit", *unit), "compiles", "1");
    }
}

Test(clients, pocl_compiles_inside_the_opencl_call)
{
    const char *client = "import pyopencl as cl\n"
                         "context = cl.Context(cl.get_platforms()[0].get_devices())\n"
                         "cl._cl._Program(context, 'kernel void k() {}').build(b'')\n";
    struct run *run = RUN_OK(.argv = LIST("/usr/bin/python3", "-c", client),
                             .env = LIST(PASSES, formatted("POCL_CACHE_DIR=%s", scratch_folder())));
    struct csv *children = csv_where(only_table(run, "compiles"), "compiler", "clang");
    cr_assert_gt(children->row_count, 0);
    expect_text(children, 0, "parent_id", "1");
    cr_assert_gt(phase_figure(only_table(run, "compile_phase_totals"), "clang;Frontend", "hits"),
                 0);
}

/* PostgreSQL refuses to run as root. */
static void drop_root(void)
{
    if (getuid() == 0 && (setgid(65534) != 0 || setuid(65534) != 0)) {
        _exit(126);
    }
}

Test(clients, postgresql_jit)
{
    char folder[] = "/tmp/perfshim-jit.XXXXXX";
    cr_assert(mkdtemp(folder) && chmod(folder, 0777) == 0);
    RUN_OK(.argv = LIST("cp", build_path("libperfshim.so"), folder), .alone = true);
    RUN_OK(.argv = LIST("/usr/lib/postgresql/15/bin/initdb", "--no-sync", "data"), .cwd = folder,
           .alone = true, .prepare = drop_root);
    struct run *run =
        RUN_OK(.argv = LIST("/usr/lib/postgresql/15/bin/postgres", "--single", "-D", "data", "-c",
                            "jit_above_cost=0", "-c", "jit_optimize_above_cost=0", "postgres"),
               .input = "select sum(i * 2) from generate_series(1, 100) i\n", .cwd = folder,
               .env = LIST(PASSES, formatted("LD_PRELOAD=%s/libperfshim.so", folder)),
               .prepare = drop_root);
    cr_assert(strstr(run->out, "10100"));
    struct csv *phases = only_table(run, "compile_phase_totals");
    cr_assert_gt(csv_matching(phases, "path", "llvm;JIT;*Assembly Printer")->row_count, 0);
    cr_assert_gt(csv_matching(phases, "path", "llvm;LegacyPasses;Combine*")->row_count, 0);
    RUN_OK(.argv = LIST("rm", "-r", folder), .alone = true);
}

#define OCLOC(...)                                                                                \
    LIST("ocloc", "compile", "-file", INPUT("kernels.cl"), "-output_no_suffix", "-output", "out", \
         __VA_ARGS__)

static void check_intel_code(const struct csv *code)
{
    cr_assert_eq(code->row_count, 2);
    size_t array = csv_find(code, "kernel", "array");
    expect_text(code, array, "simd_width", "16");
    expect_text(code, array, "registers", "128");
    cr_assert_geq(csv_integer(code, array, "frame_bytes"), 16 * 4000);
    expect_text(code, csv_find(code, "kernel", "tile"), "shared_bytes", "256");
}

/* Every line is an instruction, a label or padding. */
static int64_t count_disassembled(const char *listing)
{
    int64_t count = 0;
    for (const char *end; (end = strchr(listing, '\n')); listing = end + 1) {
        count += end > listing && end[-1] != ':' && !memmem(listing, end - listing, "illegal", 7);
    }
    return count;
}

Test(clients, ocloc_in_both_formats)
{
    struct run *tokens = same_as_alone(OCLOC("-device", "tgllp"), LIST(PASSES), "out");
    struct run *zebin = same_as_alone(OCLOC("-device", "tgllp", "--format", "zebin"), NULL, "out");
    check_intel_code(only_table(tokens, "kernel_code"));
    check_intel_code(only_table(zebin, "kernel_code"));
    cr_assert_gt(
        csv_sum(csv_where(only_table(tokens, "compile_passes"), "pass", "EmitPass"), "hits"), 0);
    /* ocloc looks for its disassembler under the name that only the -dev package has. */
    struct path_list disassemblers = files_matching("/usr/lib/*/libiga64.so.1");
    cr_assert_gt(disassemblers.count, 0);
    cr_assert_eq(symlink(disassemblers.paths[0], formatted("%s/libiga64.so", tokens->cwd)), 0);
    RUN_OK(.argv = LIST("ocloc", "disasm", "-file", "out", "-dump", "dump", "-device", "tgllp"),
           .cwd = tokens->cwd, .alone = true, .env = LIST("LD_LIBRARY_PATH=."));
    const char *listing =
        file_contents(formatted("%s/dump/tile_KernelHeap.asm", tokens->cwd), NULL);
    for (const struct run *run = tokens; run; run = run == tokens ? zebin : NULL) {
        struct csv *code = only_table(run, "kernel_code");
        cr_assert_eq(csv_integer(code, csv_find(code, "kernel", "tile"), "instructions"),
                     count_disassembled(listing));
    }
}

Test(clients, ocloc_for_two_devices_and_as_a_library)
{
    struct csv *both = only_table(RUN_OK(.argv = OCLOC("-device", "tgllp,skl")), "kernel_code");
    cr_assert_eq(both->row_count, 4);
    check_intel_code(csv_where(both, "target", csv_text(both, 0, "target")));
    struct run *run = same_as_alone(CLIENT("ocloc", INPUT("kernels.cl")), NULL, NULL);
    check_intel_code(csv_where(only_table(run, "kernel_code"), "target", "tgllp"));
    expect_text(only_table(run, "compiles"), 0, "unit", "buffer.cl");
}

#define OCLOC_SPILLS(...) \
    LIST("ocloc", "compile", "-file", INPUT("spills.cl"), "-device", __VA_ARGS__)

/* `log` is what ocloc printed for one device. */
static void check_spills(const struct csv *code, const char *log)
{
    for (const char *const *kernel = LIST("wide", "wider"); *kernel; kernel++) {
        const char *line = strstr(log, formatted("kernel %s ", *kernel));
        cr_assert_not_null(line, "%s", log);
        cr_assert_eq(csv_integer(code, csv_find(code, "kernel", *kernel), "spilled_registers"),
                     strtol(strstr(line, "around ") + strlen("around "), NULL, 10), "%s",
                     code->text);
    }
    expect_text(code, csv_find(code, "kernel", "narrow"), "spilled_registers", "0");
}

Test(clients, ocloc_spills_are_those_that_it_prints)
{
    struct run *loud = same_as_alone(OCLOC_SPILLS("tgllp,skl"), NULL, "spills.ar");
    struct csv *code = only_table(loud, "kernel_code");
    check_spills(csv_matching(code, "target", "*12*"), loud->out);
    check_spills(csv_matching(code, "target", "*9*"), strstr(loud->out, "Build succeeded"));
    cr_assert_eq(csv_sum(only_table(loud, "kernel_code_units"), "spilled_registers"),
                 csv_sum(code, "spilled_registers"));
    struct run *quiet = RUN_OK(.argv = OCLOC_SPILLS("tgllp", "-q", "--format", "zebin"));
    cr_assert_str_empty(quiet->out);
    check_spills(only_table(quiet, "kernel_code"), loud->out);
    struct run *caller = same_as_alone(CLIENT("ocloc", INPUT("spills.cl")), NULL, NULL);
    check_spills(only_table(caller, "kernel_code"), loud->out);
}

Test(clients, ocloc_sees_an_edited_header)
{
    check_header_edit_is_seen("#include \"inner.h\"\nkernel void k(global int *a) { *a = VALUE; }",
                              LIST("ocloc", "compile", "-file", "a.cc", "-device", "tgllp",
                                   "-options", "-DA -I headers"));
}

/* From real binaries, for FUZZ_SECONDS. */
Test(fuzzing, no_binary_crashes_or_hangs_the_readers)
{
    const char *seconds = from_environment("FUZZ_SECONDS", "60");
    const char *corpus = scratch_folder();
    const char *const *commands[] = {OCLOC("-device", "tgllp"), OCLOC("-device", "tgllp,skl"),
                                     OCLOC("-device", "tgllp", "--format", "zebin"),
                                     LIST("cp", host_path("compilers/kernels.cubin"), "out")};
    for (size_t i = 0; i < 4; i++) {
        struct run *run = RUN_OK(.argv = commands[i], .alone = true);
        cr_assert_eq(rename(formatted("%s/out", run->cwd), formatted("%s/%zu", corpus, i)), 0);
    }
    for (const char *const *target = LIST("vulkan1.0", "vulkan1.3"); *target; target++) {
        RUN_OK(.argv = LIST("glslangValidator", "--target-env", *target, "-o",
                            formatted("%s/%s", corpus, *target),
                            source_path("tests/hosts/vulkan/spin.comp")),
               .alone = true);
    }
    const char *with_log = "ocloc compile -file \"$0\" -device tgllp,skl >log && "
                           "head -c 1 /dev/zero | cat spills.ar - log >\"$1/log\"";
    RUN_OK(.argv = LIST("sh", "-c", with_log, INPUT("spills.cl"), corpus), .alone = true);
    struct run *run = RUN_OK(.argv = LIST(build_path("fuzz/binaries"), "-timeout=10",
                                          formatted("-max_total_time=%s", seconds), corpus),
                             .alone = true, .timeout_s = (int)strtol(seconds, NULL, 10) + 120);
    cr_log_info("%s", strstr(run->err, "Done"));
}
