/* The names of units and headers across a build, and what the summary makes of them. */
#include "tests/system/collectors/compilers/checks.h"

static struct run *build(const char *script)
{
    return RUN_OK(.argv = LIST("sh", "-ec", script), .env = LIST(PASSES));
}

static struct csv *merged(const struct run *run, const char *table)
{
    return csv_parse(PERFSHIM("report", run->folder, "-t", table, "--total", "-f", "csv")->out);
}

static const char *summary_of(const struct run *run)
{
    return RUN_OK(.argv = LIST(build_path("perfshim"), "report", run->folder), .alone = true,
                  .env = LIST("COLUMNS=200"))
        ->out;
}

static int64_t figure(const struct csv *csv, const char *key, const char *name, const char *column)
{
    return csv_integer(csv, csv_find(csv, key, name), column);
}

Test(units, a_header_has_one_row_and_the_users_own_is_named)
{
    struct run *run = build("mkdir -p inc a b/deep; ln -s inc link\n"
                            "echo '#include <regex>' > inc/common.h; touch inc/twice.h\n"
                            "echo 'int a;' > a/config.h; echo 'int b;' > b/deep/config.h\n"
                            "printf '#include \"%s.h\"\\n' common config > a/unit.cc\n"
                            "cp a/unit.cc b/deep\n"
                            "printf '#include \"%s.h\"\\n' twice ../inc/twice >> a/unit.cc\n"
                            "cd a; /usr/bin/clang++ -I../inc -c ./unit.cc\n"
                            "cd ../b/deep; /usr/bin/clang++ -I../../link -c $PWD/unit.cc");
    struct csv *headers = csv_where(merged(run, "compile_items"), "kind", "header");
    cr_expect_eq(figure(headers, "name", "inc/common.h", "compiles"), 2);
    cr_expect_eq(figure(headers, "name", "inc/twice.h", "compiles"), 1);
    cr_expect_eq(figure(headers, "name", "a/config.h", "compiles"), 1);
    cr_expect_eq(figure(headers, "name", "b/deep/config.h", "compiles"), 1);
    cr_expect_eq(csv_matching(headers, "name", "*..*")->row_count, 0);
    struct csv *units = merged(run, "compile_units");
    cr_expect_eq(figure(units, "unit", "a/unit.cc", "compiles"), 1);
    cr_expect_eq(figure(units, "unit", "b/deep/unit.cc", "compiles"), 1);
    const char *summary = summary_of(run);
    cr_expect(strstr(summary, "Including inc/common.h took"), "%s", summary);
}

Test(units, probes_and_preprocessing_keep_their_rows_but_are_not_listed)
{
    struct run *run = build("mkdir -p CMakeFiles/CMakeScratch/T meson-private/tmp1\n"
                            "for f in conftest only src meson-private/tmp1/testfile testfile\n"
                            "do echo 'int a;' > $f.c; done\n"
                            "for i in 1 2; do /usr/bin/gcc -c conftest.c; /usr/bin/gcc -M only.c\n"
                            "  /usr/bin/gcc -c meson-private/tmp1/testfile.c; done\n"
                            "/usr/bin/clang -E only.c\n"
                            "(cd CMakeFiles/CMakeScratch/T; /usr/bin/gcc -c ../../../src.c)\n"
                            "for i in 1 2 3 4 5 6; do /usr/bin/gcc -MD -DN=$i -c testfile.c; done");
    struct csv *compiles = merged(run, "compiles");
    cr_expect_eq(csv_where(compiles, "purpose", "probe")->row_count, 5);
    cr_expect_eq(csv_where(compiles, "purpose", "preprocess")->row_count, 3);
    cr_expect_eq(csv_where(compiles, "purpose", "compile")->row_count, 6);
    const char *summary = summary_of(run);
    cr_expect_null(strstr(summary, "that repeated"), "%s", summary);
    const char *section = strstr(summary, "5 runs probed the compiler");
    cr_assert(section && strstr(section, "hungriest units"), "%s", summary);
    section = formatted("%.*s", (int)(strstr(section, "Compiler phases") - section), section);
    cr_expect(!strstr(section, "conftest") && !strstr(section, "only.c"), "%s", section);
}

Test(units, the_tools_of_nvcc_work_on_the_users_file)
{
    struct run *run = build("mkdir src; echo '__global__ void k(int *a) { *a = 1; }' > src/k.1.cu\n"
                            "cd src; $CUDA_HOME/bin/nvcc -c k.1.cu");
    struct csv *own = csv_where(merged(run, "compiles"), "unit", "src/k.1.cu");
    struct csv *built = csv_where(own, "purpose", "compile");
    for (const char *const *tool = LIST("cudafe++", "cicc", "ptxas", "cc1plus"); *tool; tool++) {
        cr_expect_eq(csv_where(built, "entry", *tool)->row_count, 1, "%s", *tool);
    }
    struct csv *units = merged(run, "compile_units");
    cr_assert_eq(units->row_count, 1, "%s", units->text);
    cr_expect_eq(csv_integer(units, 0, "total_ns"), csv_sum(own, "wall_ns"));
    cr_expect(strstr(summary_of(run), "units in total"));
}
