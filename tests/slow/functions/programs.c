/* Real programs: counts against ltrace's, and output against that of the program alone. */
#include "tests/system/collectors/functions/timed.h"

#include <string.h>

#define PYTHON "/usr/bin/python3"
#define EVERYTHING "libc:*,libm:*,libstdc++:*"

static const char algebra[] = "import numpy as np\n"
                              "a = np.arange(900.).reshape(30, 30) % 7 + 99 * np.eye(30)\n"
                              "for i in range(25): a @ (a + 1), a @ a[0], a[0] @ a[1]\n"
                              "for i in range(5): np.linalg.solve(a, a[0])\n";

/* ltrace writes "CALLER->FUNCTION(" for each call. Returns the calls that were compared. */
static int64_t expect_counts_of_ltrace(const struct run *run, const struct run *traced)
{
    const char *log = file_contents(formatted("%s/log", traced->cwd), NULL);
    struct csv *functions = run_table(run, NULL, "functions");
    for (size_t row = 0; row < functions->row_count; row++) {
        const char *name = csv_text(functions, row, "function");
        int64_t expected = (int64_t)occurrences(log, formatted("->%s(", name));
        cr_expect_eq(csv_integer(functions, row, "calls"), expected, "%s: %ld", name, expected);
    }
    cr_assert_eq(csv_sum(functions, "calls"), (int64_t)occurrences(log, "->"));
    cr_log_info("%zu functions, %ld calls", functions->row_count, csv_sum(functions, "calls"));
    return csv_sum(functions, "calls");
}

Test(counts, sqlite3)
{
    const char *query = "with recursive n(i) as (select 1 union all select i + 1 from n "
                        "where i < 2000) select i, hex(i) from n";
    /* ltrace sees only the lazy PLT, and the program takes the address of sqlite3_free. */
    struct run *run = TIMED("sqlite3_*,!sqlite3_free", LIST("sqlite3", ":memory:", query), NULL);
    struct run *traced = RUN_OK(.argv = LIST("ltrace", "-o", "log", "-e", "sqlite3_*@MAIN",
                                             "sqlite3", ":memory:", query),
                                .alone = true);
    cr_assert_str_eq(run->out, traced->out);
    cr_assert_gt(expect_counts_of_ltrace(run, traced), 10000);
}

Test(counts, numpy_with_openblas)
{
    const char *one_thread = "OPENBLAS_NUM_THREADS=1";
    struct run *run = TIMED("@blas", LIST(PYTHON, "-c", algebra), one_thread);
    struct run *traced = RUN_OK(.argv = LIST("ltrace", "-o", "log", "-e", "cblas_*+dgesv_+dcopy_",
                                             PYTHON, "-c", algebra),
                                .env = LIST(one_thread), .alone = true);
    expect_calls(run, "cblas_dgemm", 25, 0);
    cr_assert_geq(expect_counts_of_ltrace(run, traced), 80);
}

/* WHEEL_PYTHON has NumPy 2 from PyPI, whose OpenBLAS has names of its own. */
Test(counts, numpy_from_a_wheel)
{
    const char *python = getenv("WHEEL_PYTHON");
    cr_assert_not_null(python, "set WHEEL_PYTHON");
    struct run *run = TIMED("@blas", LIST(python, "-c", algebra), NULL);
    expect_calls(run, "scipy_cblas_dgemm64_", 25, 0);
    expect_calls(run, "scipy_dgesv_64_", 5, 0);
}

Test(output, python)
{
    const char *script =
        "import concurrent.futures as f, ctypes, hashlib, json, math, subprocess\n"
        "import numpy as np\n"
        "def work(n): return json.dumps([math.sin(i) ** 2 for i in range(n)]).encode()\n"
        "print(hashlib.md5(b''.join(f.ThreadPoolExecutor(4).map(work, range(300)))).hexdigest())\n"
        "print(subprocess.check_output(['echo', 'child']), ctypes.CDLL(None).abs(-3))\n"
        "print(np.exp(np.arange(9, dtype=np.clongdouble)))\n";
    struct run *alone = RUN_OK(.argv = LIST(PYTHON, "-c", script), .alone = true);
    struct run *run = TIMED(EVERYTHING, LIST(PYTHON, "-c", script), NULL);
    cr_assert_str_eq(run->out, alone->out);
    cr_assert_str_eq(run->err, alone->err);
    cr_assert_gt(csv_sum(run_table(run, "python3", "functions"), "calls"), 100000);
}

Test(output, clang)
{
    const char *source = "#include <map>\n#include <string>\n"
                         "int f(std::map<std::string, int> &m) { return m[\"a\"]++; }\n";
    const char *const *command = LIST("/usr/bin/clang++", "-O2", "-g", "-fdebug-compilation-dir=.",
                                      "-xc++", "-c", "-o", "f.o", "-");
    struct run *alone = RUN_OK(.argv = command, .input = source, .alone = true);
    struct run *run =
        RUN_OK(.argv = command, .input = source, .env = LIST("PERFSHIM_FUNCTIONS=" EVERYTHING));
    RUN_OK(.argv = LIST("cmp", formatted("%s/f.o", alone->cwd), formatted("%s/f.o", run->cwd)),
           .alone = true);
    cr_assert_gt(csv_sum(run_table(run, NULL, "functions"), "calls"), 100000);
}
