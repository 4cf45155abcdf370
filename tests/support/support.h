/* All that a test needs. A typical system test:
 *
 *     Test(heap, counts_every_block)
 *     {
 *         struct run *run = RUN_OK(.argv = LIST(host_path("heap/blocks"), "1000"),
 *                                  .env = LIST("PERFSHIM_COUNTERS=heap"));
 *         struct csv *heap = run_table(run, "blocks", "heap");
 *         cr_assert_eq(csv_integer(heap, 0, "allocations"), 1000);
 *     }
 *
 * These functions fail the test, with a message, rather than return an error. Nothing that they
 * return needs freeing, because Criterion gives each test a process of its own. */
#pragma once

#include <criterion/criterion.h>

#include "tests/support/csv.h"
#include "tests/support/files.h"
#include "tests/support/random.h"
#include "tests/support/run.h"
