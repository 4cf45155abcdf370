/* perfshim report */
#include "report/command/export.h"
#include "report/command/recovery.h"
#include "report/command/summary.h"

static char *format_name;
static char *output_path;

static const GOptionEntry flags[] = {
    FLAG_TEXT("format", 'f', &format_name, "FORMAT",
              "csv, json, sqlite, html, pprof, folded or trace"),
    FLAG_TEXT("output", 'o', &output_path, "PATH", "Write here; the suffix can imply the format"),
    {0},
};

static int print_summary(struct run_set *set)
{
    recovery_write_tables(set);
    struct summary *summary = summary_read(set, NAMING_LINES);
    if (!summary) {
        return STATUS_BAD_INPUT;
    }
    struct screen screen = screen_open(stdout);
    summary_print(summary, &screen);
    screen_close(&screen, stdout);
    summary_free(summary);
    return STATUS_FINE;
}

static int report_main(int count, char **paths)
{
    const struct export_format *format = NULL;
    if ((format_name || output_path) && !(format = export_find(format_name, output_path))) {
        return STATUS_BAD_INPUT;
    }
    struct run_set *set = run_set_open(paths, (size_t)count);
    if (!set) {
        return STATUS_BAD_INPUT;
    }
    int status = format ? export_write(format, set, output_path) : print_summary(set);
    status = MAX(status, run_set_status(set));
    run_set_close(set);
    return status;
}

static struct subcommand report = {
    "report",
    "[options] RUN...",
    "Summarise runs, show their tables or export them",
    .flags = flags,
    .more_flags = export_add_flags,
    .names_frames = true,
    .min_operands = 1,
    .main = report_main,
};
REGISTER(subcommand, report);
