#include "tests/support/support.h"

Test(example_collector, its_table_reaches_the_csv_and_the_unchanged_command)
{
    const char *preload = formatted("LD_PRELOAD=%s", host_path("example_collector/library.so"));
    struct run *run = RUN_OK(.argv = LIST(host_path("example_collector/compress")),
                             .env = LIST(preload, "PERFSHIM_COUNTERS=+deflate"));
    struct csv *table = run_table(run, NULL, "deflate");
    cr_assert_eq(table->row_count, 2);
    cr_assert_eq(csv_integer(table, csv_find(table, "flush", "0"), "calls"), 10);
    cr_assert_eq(csv_integer(table, csv_find(table, "flush", "0"), "bytes"), 10000);
    run_succeeded(PERFSHIM("check", run->folder, "--limit", "sum(deflate.calls) == 11"));
}
