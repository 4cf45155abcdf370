/* perfshim check */
#include "report/check/default_limits.h"
#include "report/check/limit_check.h"
#include "report/cli/cells.h"
#include "report/cli/command.h"
#include "report/core/csv.h"
#include "report/formats/export.h"
#include "report/runs/completeness.h"
#include "report/runs/sweep.h"
#include "report/summary/missing.h"

#define DEFAULT_TOLERANCE 5

static char **limit_flags;
static char **budget_paths;
static char *baseline_path;
static char *tolerance_flag;
static char *junit_path;

static const GOptionEntry flags[] = {
    FLAG_TEXTS("limit", 'l', &limit_flags, "LIMIT", "A limit, such as 'heap.peak_bytes<=64MiB'"),
    FLAG_TEXTS("budget", 'b', &budget_paths, "FILE", "A file with a limit on each line"),
    FLAG_TEXT("baseline", 0, &baseline_path, "RUN", "An earlier run to compare with"),
    FLAG_TEXT("tolerance", 0, &tolerance_flag, "PERCENT",
              "The change allowed from the baseline, where a limit states none (5%)"),
    FLAG_TEXT("junit", 0, &junit_path, "FILE", "Write the results as JUnit XML too"),
    {0},
};

struct checking {
    const GPtrArray *limits;
    GPtrArray *checks; /* one for each limit */
    GPtrArray *verdicts;
    const struct table_declaration *benchmarks; /* NULL if the run has none */
    const struct sweep *sweep;                  /* of the set that is being read */
    bool in_baseline;
    char *why_verdicts_incomplete; /* the first reason to think that the run lacks a verdict */
};

static bool read_limits(GPtrArray *limits)
{
    bool is_valid = true;
    for (char **path = budget_paths; path && *path; path++) {
        is_valid &= limit_read_budget(*path, limits);
    }
    for (char **text = limit_flags; text && *text; text++) {
        g_autofree char *problem = NULL;
        struct limit *limit = limit_parse(*text, &problem);
        if (limit) {
            g_ptr_array_add(limits, limit);
        } else {
            command_warn("--limit: %s", problem);
            is_valid = false;
        }
    }
    return is_valid;
}

static bool apply_tolerance(GPtrArray *limits, long double *percent)
{
    if (tolerance_flag && !baseline_path) {
        command_warn("--tolerance needs --baseline RUN");
        return false;
    }
    if (!command_read_tolerance(tolerance_flag, percent)) {
        return false;
    }
    for (size_t i = 0; i < limits->len; i++) {
        struct limit *limit = limits->pdata[i];
        if (!limit->bound && !baseline_path) {
            command_warn("%s needs --baseline RUN", limit->text);
            return false;
        }
        if (!limit->bound && !limit->tolerances && !limit_tests_equality(limit)) {
            limit->tolerances = g_new0(char *, 2);
            limit->tolerances[0] = g_strdup_printf("%Lg%%", *percent);
        }
    }
    return true;
}

static void add_figures(struct outcome *outcome, const struct table *table, const struct row *row)
{
    static const char *const columns[] = {"sequence", "hits",        "total_ns",
                                          "mean_ns",  "bytes",       "flops",
                                          "gb_per_s", "gflop_per_s", "flops_per_byte"};
    struct value sequence = table_value(table, row, SWEEP_SEQUENCE);
    struct value time = table_value(table, row, "total_ns");
    outcome->sequence = sequence.kind == VALUE_INTEGER ? sequence.integer : 0;
    outcome->time_ns = time.kind == VALUE_INTEGER ? MAX(time.integer, 0) : 0;
    outcome->figures = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        char number[OUTPUT_NUMBER_BYTES];
        const char *text =
            csv_value_text(table->names, table_value(table, row, columns[i]), number);
        if (*text) {
            g_ptr_array_add(outcome->figures, g_strconcat(columns[i], "=", text, NULL));
        }
    }
    g_auto(GStrv) pairs = sweep_pairs(table, row);
    for (char **pair = pairs; *pair; pair += 2) {
        g_ptr_array_add(outcome->figures, g_strconcat("argument ", pair[0], "=", pair[1], NULL));
    }
}

static int by_sequence(const void *left, const void *right)
{
    return compare_numbers((*(const struct outcome *const *)left)->sequence,
                           (*(const struct outcome *const *)right)->sequence);
}

static void add_verdicts(GPtrArray *verdicts, const struct process *process,
                         const struct table *benchmarks)
{
    EACH_ROW(benchmarks, row) {
        const char *verdict = cells_text(benchmarks, row, "verdict");
        const char *arguments = cells_text(benchmarks, row, "arguments");
        const struct name *path = cells_name(benchmarks, row, "path");
        if ((!*verdict && !junit_path) || !path) {
            continue;
        }
        g_autofree char *name = g_strconcat(name_pool_render(benchmarks->names, path),
                                            *arguments ? " " : "", arguments, NULL);
        enum result result = strcmp(verdict, "skipped") == 0 ? RESULT_SKIPPED : RESULT_FAILED;
        struct outcome *outcome = outcome_add(verdicts, "benchmarks", name);
        add_figures(outcome, benchmarks, row);
        if (*verdict) {
            outcome_set(outcome, strcmp(verdict, "passed") == 0 ? RESULT_PASSED : result,
                        "its own verdict is %s, in %s", verdict, process->name);
        } else {
            outcome_set(outcome, RESULT_MEASURED, "it gave no verdict, in %s", process->name);
        }
    }
}

static bool wants_table(const char *name, void *context)
{
    const struct checking *checking = context;
    for (size_t i = 0; i < checking->limits->len; i++) {
        if (strcmp(((const struct limit *)checking->limits->pdata[i])->table, name) == 0) {
            return true;
        }
    }
    return strcmp(name, "warnings") == 0 || strcmp(name, "benchmarks") == 0 ||
           strcmp(name, "heap") == 0;
}

static void visit(const struct process *process, const struct profile *profile, void *context)
{
    struct checking *checking = context;
    if (profile) {
        sweep_renumber(checking->sweep, process, profile_table(profile, "benchmarks"));
    }
    for (size_t i = 0; i < checking->checks->len; i++) {
        (checking->in_baseline ? limit_check_add_baseline
                               : limit_check_add)(checking->checks->pdata[i], process, profile);
    }
    if (profile && !checking->in_baseline) {
        add_verdicts(checking->verdicts, process, profile_table(profile, "benchmarks"));
    }
    if (!checking->in_baseline && !checking->why_verdicts_incomplete) {
        checking->why_verdicts_incomplete =
            completeness_doubt(process, profile, checking->benchmarks, "verdict");
    }
}

static void add_missing(struct checking *checking, const struct run_set *set)
{
    g_autoptr(GPtrArray) folders = missing_folders(set);
    for (size_t i = 0; i < folders->len; i++) {
        visit(
            &(struct process){.name = folders->pdata[i], .problem = "the folder is empty or gone"},
            NULL, checking);
    }
    int64_t ranks = missing_rank_count(set);
    for (size_t i = 0; ranks > 0 && i < checking->checks->len; i++) {
        limit_check_add_missing_ranks(checking->checks->pdata[i], ranks, checking->in_baseline);
    }
    if (ranks > 0 && !checking->in_baseline && !checking->why_verdicts_incomplete) {
        checking->why_verdicts_incomplete =
            g_strdup("some of the job's ranks left no recording here");
    }
}

/* Frames are named by function, so that a stack is the same row after a rebuild. */
static void add_run(struct checking *checking, struct run_set *set, bool is_baseline)
{
    checking->in_baseline = is_baseline;
    checking->sweep = sweep_of(set);
    run_set_each(set, &(struct run_pass){NAMING_FUNCTIONS, wants_table, .visit = visit,
                                         .context = checking});
    const struct process skipped = {.name = "some processes",
                                    .problem = "skipped at PERFSHIM_MAX_PROCESSES"};
    if (missing_skipped_count(set) > 0) {
        visit(&skipped, NULL, checking);
    }
    for (size_t i = 0; i < set->count; i++) {
        if (!set->processes[i].is_readable) {
            visit(&set->processes[i], NULL, checking);
        }
    }
    add_missing(checking, set);
}

static int print_outcomes(GPtrArray *outcomes)
{
    if (outcomes->len == 0) {
        return command_fail("there is nothing to check: the run has no verdicts, so give --limit, "
                            "--budget or --baseline");
    }
    outcome_print_all(outcomes, g_strcmp0(junit_path, "-") == 0 ? stderr : stdout);
    if (junit_path && export_to_file(junit_path, outcome_write_junit, outcomes) != STATUS_FINE) {
        return STATUS_BAD_INPUT;
    }
    size_t failed =
        outcome_count(outcomes, RESULT_FAILED) + outcome_count(outcomes, RESULT_UNPROVEN);
    return failed > 0 ? STATUS_CHECK_FAILED : STATUS_FINE;
}

static int check_run(const GPtrArray *limits, struct run_set *run, struct run_set *baseline)
{
    g_autoptr(GPtrArray) checks = g_ptr_array_new_with_free_func(limit_check_free);
    for (size_t i = 0; i < limits->len; i++) {
        struct limit_check *check = limit_check_new(limits->pdata[i], run);
        if (check) {
            g_ptr_array_add(checks, check);
        }
    }
    if (checks->len < limits->len) {
        return STATUS_BAD_INPUT;
    }
    g_autoptr(GPtrArray) outcomes = outcome_list_new();
    struct checking checking = {limits, checks, outcomes,
                                .benchmarks = run_set_declaration(run, "benchmarks")};
    if (baseline) {
        add_run(&checking, baseline, true);
    }
    add_run(&checking, run, false);
    g_ptr_array_sort(outcomes, by_sequence);
    for (size_t i = 0; i < checks->len; i++) {
        limit_check_finish(checks->pdata[i], outcomes);
    }
    /* Limits report incomplete data themselves, and can filter out processes that do not count. */
    if (checks->len == 0 && outcomes->len > 0 && checking.why_verdicts_incomplete) {
        outcome_set(outcome_add(outcomes, "benchmarks", "every verdict"), RESULT_UNPROVEN,
                    "the data is incomplete: %s", checking.why_verdicts_incomplete);
    }
    g_free(checking.why_verdicts_incomplete);
    int status = print_outcomes(outcomes);
    return status == STATUS_FINE ? run_set_status(run) : status;
}

static int check_main(int count, char **paths)
{
    g_autoptr(GPtrArray) limits = g_ptr_array_new_with_free_func(limit_free);
    long double percent = DEFAULT_TOLERANCE;
    if (!read_limits(limits) || !apply_tolerance(limits, &percent)) {
        return STATUS_BAD_INPUT;
    }
    struct run_set *run = run_set_open(paths, (size_t)count);
    struct run_set *baseline = run && baseline_path ? run_set_open(&baseline_path, 1) : NULL;
    if (baseline) {
        default_limits_add(limits, (double)percent, run, baseline);
    }
    int status =
        run && (baseline || !baseline_path) ? check_run(limits, run, baseline) : STATUS_BAD_INPUT;
    g_clear_pointer(&baseline, run_set_close);
    g_clear_pointer(&run, run_set_close);
    return status;
}

static struct subcommand check_command = {
    "check",
    "[options] RUN...",
    "Hold a run to limits or to a baseline, and fail if it breaks one",
    "A limit is TABLE.COLUMN, a comparison and an amount, and holds for every row:\n"
    "  heap.peak_bytes <= 64MiB\n"
    "  sum(gpu_kernels.launches) < 10k\n"
    "  regions[path=*;step].p99_ns <= baseline + 10% or 1ms\n"
    "A limit fails if it matches nothing, rests on incomplete data, or lies within its figure's\n"
    "error. So does a region whose own verdict is failed. With --baseline and no limit that names\n"
    "it, default limits apply.",
    .flags = flags,
    .min_operands = 1,
    .main = check_main,
};
REGISTER(subcommand, check_command);
