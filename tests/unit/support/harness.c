/* The harness judges every other test, so it is checked first. */
#include <signal.h>

#include "tests/support/support.h"

Test(harness, reads_quoted_cells)
{
    struct csv *csv = csv_parse("name,size\r\n\"a,\"\"b\"\"\n\",1\r\n,-2\nleak,40\n");
    cr_assert_eq(csv->row_count, 3);
    cr_assert_str_eq(csv_text(csv, 0, "name"), "a,\"b\"\n");
    cr_assert_eq(csv_find(csv, "name", ""), 1);
    cr_assert_eq(csv_sum(csv, "size"), 39);
    cr_assert_eq(csv_sum(csv_matching(csv, "name", "*a*"), "size"), 41);
    cr_assert_eq(csv_where(csv, "name", "*a*")->row_count, 0);
}

Test(harness, captures_output_and_status)
{
    struct run *run = RUN(.argv = LIST("sh", "-c", "cat; echo \"$WORD$HOME\" >&2; exit 3"),
                          .env = LIST("WORD=set", "HOME"), .input = "typed", .alone = true);
    cr_assert_str_eq(run->out, "typed");
    cr_assert_str_eq(run->err, "set\n");
    cr_assert_eq(run->exit_code, 3);
}

Test(harness, signals_a_running_program)
{
    struct run *run = RUN_START(.argv = LIST("cat"), .alone = true);
    run_send(run, "ready\n");
    run_await_output(run, "ready");
    run_signal(run, SIGTERM);
    cr_assert_eq(run_wait(run)->signal, SIGTERM);
}
