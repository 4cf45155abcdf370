/* Small projects, and their builds under `perfshim run`. */
#pragma once

#include "tests/support/support.h"

/* A new folder with main.c and lib/part.c, and `text` in the file `name`. */
static inline char *project_with(const char *name, const char *text)
{
    char *folder = scratch_folder();
    RUN_OK(.argv = LIST("mkdir", "lib"), .cwd = folder, .alone = true);
    file_put(formatted("%s/main.c", folder),
             "int part(void);\nint main(void) { return part(); }\n");
    file_put(formatted("%s/lib/part.c", folder), "int part(void) { return 0; }\n");
    file_put(formatted("%s/%s", folder, name), text);
    return folder;
}

/* The run's folder is FOLDER/run, and the summary is in `err`. */
#define BUILD(folder, ...)                                                                 \
    RUN(.argv = LIST(build_path("perfshim"), "run", "-o", "run", "--", __VA_ARGS__),       \
        .env = LIST("MAKEFLAGS", "COLUMNS=200", formatted("CCACHE_DIR=%s/cache", folder)), \
        .cwd = (folder), .alone = true)

static inline struct csv *table_of(const char *folder, const char *table)
{
    char *run = formatted("%s/run", folder);
    return csv_parse(run_succeeded(PERFSHIM("report", run, "-t", table, "-f", "csv"))->out);
}

static inline void expect_step(const struct csv *steps, const char *kind, const char *name)
{
    cr_expect_eq(csv_where(csv_where(steps, "kind", kind), "step", name)->row_count, 1,
                 "%s %s in\n%s", kind, name, steps->text);
}
