/* A region's resources, as the program reads them back and as the summary shows them. */
#include "tests/system/collectors/regions/scenes.h"

#include <string.h>

#define RESOURCES .env = LIST("PERFSHIM_COUNTERS=+resources")

/* The host itself compares the faults with its own getrusage. */
Test(resources, the_function_the_table_and_the_summary_agree)
{
    struct run *run = PLAY("resources", "faults", RESOURCES);
    const char *folder = scratch_folder();
    file_put(formatted("%s/read.csv", folder), run->out);
    struct csv *read = process_table(folder, "read");
    ASSERT_IS(read->row_count, 4);
    const char *report = RUN_OK(.argv = LIST(build_path("perfshim"), "report", run->folder),
                                .alone = true, .env = LIST("COLUMNS=200"))
                             ->out;
    cr_assert(strstr(report, "deviation"), "%s", report);
    for (size_t i = 0; i < read->row_count; i++) {
        const char *resource = csv_text(read, i, "resource");
        struct csv *row = row_of(table_of(run, "region_resources"), "resource", resource);
        for (const char *const *column = LIST("hits", "total", "min", "max", "mean", "stdev");
             *column; column++) {
            double expected = csv_real(row, 0, *column);
            ASSERT_NEAR(csv_real(read, i, *column), expected, 0.01 + expected / 1e5);
        }
        cr_assert(strstr(report, formatted(" %s ", resource)), "%s", report);
    }
    ASSERT_NEAR(csv_real(row_of(read, "resource", "minor_faults"), 0, "stdev"), 816.5, 100);
}

Test(resources, the_function_writes_only_the_size_that_it_is_given)
{
    struct run *run = PLAY("resources", "sizes", RESOURCES);
    ASSERT_IS(warned(run, "*asked for cpu, which is no resource"), 1);
}
