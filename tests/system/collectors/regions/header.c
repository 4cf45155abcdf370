/* perfshim.h as users build it, and the examples of docs/api.md. */
#include "tests/system/collectors/regions/scenes.h"

#include <string.h>

#define STRICT "-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wundef -Wcast-qual -Werror"
#define STRICT_CXX "-x c++ " STRICT " -Wold-style-cast -Wzero-as-null-pointer-constant"

static char *compile(const char *command, const char *source)
{
    char *program = formatted("%s/program", scratch_folder());
    char *line = formatted("%s -I \"$0\" \"$1\" -o \"$2\"", command);
    RUN_OK(.argv = LIST("sh", "-c", line, source_path("shim/include"), source, program),
           .alone = true);
    return program;
}

static char *compile_whole_api(const char *command)
{
    return compile(command, source_path("tests/hosts/regions/whole_api.c"));
}

Test(header, works_with_no_link_flag_however_it_is_built)
{
    const char *const *commands =
        LIST("gcc -std=c89 -O0 " STRICT, "gcc -O2 -fno-pie -no-pie " STRICT,
             "clang -std=c11 -O2 " STRICT, "g++ -std=c++98 " STRICT_CXX,
             "clang++ -std=c++20 -O2 " STRICT_CXX);
    for (; *commands; commands++) {
        char *program = compile_whole_api(*commands);
        cr_assert_str_eq(RUN_OK(.argv = LIST(program), .alone = true)->out, "1 0 0 0 0\n");
        struct run *run = RUN_OK(.argv = LIST(program));
        cr_assert_str_eq(run->out, "1 3 1 12 4\n", "%s: %s", *commands, run->out);
        ASSERT_IS(one(table_of(run, "latency"), "total"), 6);
        cr_assert_str_eq(text(table_of(run, "benchmarks"), "verdict"), "passed");
        cr_assert_str_eq(text(table_of(run, "compiles"), "status"), "ok");
    }
}

Test(header, does_nothing_in_a_process_that_is_passed_through)
{
    struct run *run = RUN_OK(.argv = LIST(host_path("regions/whole_api")),
                             .env = LIST("PERFSHIM_SKIP=whole_api"));
    cr_assert_str_eq(run->out, "1 0 0 0 0\n");
}

Test(header, leaves_no_trace_when_disabled)
{
    const char *const *commands =
        LIST("gcc -O0 -DPERFSHIM_DISABLE " STRICT, "clang++ -O2 -DPERFSHIM_DISABLE " STRICT_CXX);
    for (; *commands; commands++) {
        char *program = compile_whole_api(*commands);
        cr_assert_str_eq(RUN_OK(.argv = LIST(program))->out, "1 0 0 0 0\n");
        char *symbols = RUN_OK(.argv = LIST("nm", program), .alone = true)->out;
        cr_assert(!strstr(symbols, "perfshim") && !strstr(symbols, "dlsym"), "%s", symbols);
    }
}

Test(header, each_of_its_functions_is_exported)
{
    char *exports =
        RUN_OK(.argv = LIST("nm", "-D", build_path("libperfshim.so")), .alone = true)->out;
    size_t functions = 0;
    const char *next = file_contents(source_path("shim/include/perfshim.h"), NULL);
    while ((next = strstr(next + 1, "\nPERFSHIM_INLINE_ "))) {
        const char *end = strchr(next, '(');
        const char *name = memrchr(next, ' ', (size_t)(end - next)) + 1;
        if (end[-1] != '_') {
            cr_assert(strstr(exports, formatted(" T %.*s\n", (int)(end - name), name)), "%.40s",
                      name);
            functions++;
        }
    }
    cr_assert_geq(functions, 26);
}

static struct run *run_example(const char *name)
{
    char *start =
        strstr(file_contents(source_path("docs/api.md"), NULL), formatted("/* %s */", name));
    cr_assert_not_null(start);
    char *source = formatted("%s/%s", scratch_folder(), name);
    file_put(source, formatted("%.*s", (int)(strstr(start, "```") - start), start));
    return RUN_OK(.argv = LIST(compile("cc -O2 -Wall -Wextra -Werror", source)));
}

Test(examples, the_compiler_gives_what_the_manual_says)
{
    struct run *run = run_example("compiler.c");
    cr_assert(strstr(run->out, "1500 optimiser - Nodes that became constants\n"), "%s", run->out);
    struct csv *regions = table_of(run, "regions");
    ASSERT_IS(one(at(regions, "compile;parse"), "hits"), 3);
    ASSERT_IS(one(at(regions, "compile;parse"), "allocations"), 6000);
    ASSERT_IS(one(at(regions, "compile;optimise"), "heap_delta_blocks"), -6000);
    ASSERT_IS(one(row_of(table_of(run, "counters"), "name", "folded"), "value"), 1500);
    ASSERT_IS(one(row_of(table_of(run, "counters"), "name", "largest"), "value"), 3000);
    ASSERT_IS(one(table_of(run, "snapshots"), "heap_bytes"),
              one(table_of(run, "heap"), "peak_bytes"));
}

Test(examples, the_inference_loop_gives_what_the_manual_says)
{
    struct run *run = run_example("inference.c");
    cr_assert(strstr(run->out, "100 tokens"));
    struct csv *passed = csv_where(table_of(run, "benchmarks"), "verdict", "passed");
    ASSERT_IS(one(row_of(passed, "arguments", "batch=1"), "hits"), 50);
    ASSERT_IS(one(row_of(passed, "arguments", "batch=4"), "flops"), 50 * 2 * 4 * 256 * 256);
    ASSERT_IS(csv_where(table_of(run, "region_history"), "path", "token")->row_count, 100);
}

Test(examples, the_simulator_gives_what_the_manual_says)
{
    struct run *run = run_example("simulator.c");
    struct csv *levels = table_of(run, "latency_levels");
    ASSERT_IS(csv_where(table_of(run, "latency"), "unit", "cycles")->row_count, 7);
    ASSERT_IS(csv_real(at(levels, "dram read"), 0, "count_skew"), 3);
    cr_assert_str_eq(text(at(levels, "dram read;channel1"), "count_skew"), "");
    ASSERT_IS(csv_where(table_of(run, "latency_windows"), "window_length", "10000")->row_count, 12);
    struct csv *ratios =
        csv_parse(PERFSHIM("report", run->folder, "--table", "ratios", "--format", "csv")->out);
    ASSERT_IS(one(at(ratios, "stall rate"), "denominator"), 12000);
    ASSERT_IS(one(at(ratios, "stall rate"), "numerator"),
              csv_sum(table_of(run, "counters"), "value"));
}
