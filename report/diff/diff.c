/* perfshim diff: chooses what to compare, and reads both runs. */
#include "report/cli/cells.h"
#include "report/cli/command.h"
#include "report/core/base/typed_text.h"
#include "report/debuginfo/debuginfo.h"
#include "report/diff/diff_export.h"
#include "report/diff/diff_growth.h"
#include "report/diff/diff_view.h"
#include "report/diff/line_matching.h"
#include "report/formats/export.h"
#include "report/lines/lines.h"
#include "report/runs/completeness.h"
#include "report/runs/hints.h"

#include <math.h>

#define DEFAULT_TOLERANCE 10
#define UNMATCHED_LINES "lines is not compared in %s: the runs' counters or versions differ"

static char **chosen;
static char *format;
static char *output_path;
static char *tolerance_text;
static int limit = 5;
static gboolean keeps_lines;
static gboolean keeps_interpreter;

static const GOptionEntry flags[] = {
    FLAG_TEXTS("table", 't', &chosen, "TABLE[.COLUMN]", "Compare only this; may be repeated"),
    FLAG_INTEGER("limit", 'n', &limit, "N", "Changes to show for each column (5)"),
    FLAG_TEXT("tolerance", 0, &tolerance_text, "PERCENT", "Times this close are noise (10)"),
    FLAG_SWITCH("lines", 0, &keeps_lines, "Match stacks by line as well as by function"),
    FLAG_SWITCH("all-frames", 0, &keeps_interpreter, "Keep a Python interpreter's own frames"),
    FLAG_TEXT("format", 'f', &format, "FORMAT", "text, or csv or json with every row that differs"),
    FLAG_TEXT("output", 'o', &output_path, "PATH", "Write here; the suffix can imply the format"),
    {0},
};

struct comparison {
    struct run_set *sets[2];
    GPtrArray *tables; /* their names, then NULL */
    GArray *sections;
    GPtrArray *declarations; /* of both runs, the later first, so some come twice */
    struct diff_question question;
    const char *losses[2]; /* a warning of each run that bears on some section, or NULL */
    GString *unmatched;    /* the columns of `lines` that were left out */
};

/* Without a hint, it is the column that ranks the rows, if one does. */
static const char *compared_columns(const struct table_declaration *table)
{
    const char *hinted = hints_find(table, "diff");
    hinted = hinted ? hinted : hints_find(table, "diff-if-asked");
    g_autofree char *first = g_strndup(table->order, strcspn(table->order, ","));
    return hinted ? hinted : g_intern_string(*first == '-' ? first + 1 : "");
}

static bool is_compared_by_default(const struct table_declaration *table)
{
    bool is_left_out = table->per_process || hints_find(table, "diff-if-asked");
    return !table->on_request && (hints_find(table, "diff") || !is_left_out);
}

static const struct column *figure_named(const struct table_declaration *declaration,
                                         struct text_span name)
{
    for (size_t i = 0; i < declaration->column_count; i++) {
        const struct column *column = &declaration->columns[i];
        if (typed_text_equals(name, column->name) && !column->hidden &&
            column->role != COLUMN_KEY && column->type != COLUMN_NAME &&
            column->type != COLUMN_ENDING) {
            return column;
        }
    }
    return NULL;
}

/* Returns how many of the columns, which commas or spaces separate, can be compared. */
static size_t add_sections(struct comparison *comparison, const struct table_declaration *table,
                           const char *columns)
{
    size_t count = 0;
    struct text_span list = typed_text_of(columns);
    for (struct text_span name; typed_text_next_item(&list, ", ", &name);) {
        struct diff_section section = {table, .column = figure_named(table, name)};
        if (section.column) {
            g_array_append_val(comparison->sections, section);
            g_ptr_array_add(comparison->tables, (void *)table->name);
            count++;
        }
    }
    return count;
}

/* A recording declares a table along with its first row. So a missing table counts as empty,
 * unless that run had a counter off which the other had on. Tables of one store are declared
 * together, as `heap_sizes` is with a sampled `heap`. */
static bool is_unknown_in(const struct comparison *comparison, size_t side, const char *table)
{
    const struct table_declaration *declared = run_set_declaration(comparison->sets[side], table);
    return (!declared || completeness_counter_off_in_all(comparison->sets[side], declared)) &&
           !run_set_has_counters_of(comparison->sets[side], comparison->sets[!side]);
}

/* The declaration, or NULL if the table is unknown in either run. */
static const struct table_declaration *comparable(const struct comparison *comparison,
                                                  const char *name)
{
    if (is_unknown_in(comparison, 0, name) || is_unknown_in(comparison, 1, name)) {
        return NULL;
    }
    const struct table_declaration *table = run_set_declaration(comparison->sets[1], name);
    return table ? table : run_set_declaration(comparison->sets[0], name);
}

static void add_by_default(struct comparison *comparison, const char *name)
{
    const struct table_declaration *table = comparable(comparison, name);
    if (table && is_compared_by_default(table) &&
        !g_ptr_array_find_with_equal_func(comparison->tables, name, g_str_equal, NULL)) {
        const char *columns =
            comparison->question.are_snapshots ? hints_find(table, "diff-snapshots") : NULL;
        add_sections(comparison, table, columns ? columns : compared_columns(table));
    }
}

static bool add_chosen(struct comparison *comparison, const char *choice)
{
    size_t length = strcspn(choice, ".");
    struct text_span name = typed_text_trim((struct text_span){choice, length});
    const GPtrArray *tables = comparison->declarations;
    const char *nearest = NULL;
    for (size_t i = 0; i < tables->len; i++) {
        const struct table_declaration *table = tables->pdata[i];
        nearest = typed_text_nearer(name, nearest, table->name);
        if (!typed_text_equals(name, table->name)) {
            continue;
        }
        if (!comparable(comparison, table->name)) {
            command_warn("--table %s: only one of the runs had its counter on", choice);
            return false;
        }
        const char *columns = choice[length] ? choice + length + 1 : compared_columns(table);
        if (add_sections(comparison, table, columns) == 0) {
            command_warn("--table %s: name a column of figures, as in %s.COLUMN", choice,
                         table->name);
            return false;
        }
        return true;
    }
    command_warn("--table %s: neither run has such a table; the nearest is %s", choice,
                 nearest ? nearest : "none");
    return false;
}

static bool choose_sections(struct comparison *comparison)
{
    for (char **choice = chosen; choice && *choice; choice++) {
        if (!add_chosen(comparison, *choice)) {
            return false;
        }
    }
    const GPtrArray *tables = comparison->declarations;
    g_autoptr(GArray) hints = hints_list(tables, "diff");
    for (size_t i = 0; !chosen && i < hints->len; i++) {
        add_by_default(comparison, g_array_index(hints, struct hint, i).table->name);
    }
    for (size_t i = 0; !chosen && i < tables->len; i++) {
        add_by_default(comparison, ((const struct table_declaration *)tables->pdata[i])->name);
    }
    g_ptr_array_add(comparison->tables, "warnings");
    g_ptr_array_add(comparison->tables, "process");
    g_ptr_array_add(comparison->tables, NULL);
    return true;
}

/* Both are in order of starting. */
static bool share_a_process(const struct run_set *before, const struct run_set *after)
{
    for (size_t i = 0, j = 0; i < before->count && j < after->count;) {
        const struct process *left = &before->processes[i];
        const struct process *right = &after->processes[j];
        if (left->started_unix_ns == right->started_unix_ns && left->pid == right->pid &&
            left->pid != PROCESS_UNKNOWN) {
            return true;
        }
        *(left->started_unix_ns < right->started_unix_ns ? &i : &j) += 1;
    }
    return false;
}

static bool read_both(struct comparison *comparison, struct totals totals[2], enum naming naming)
{
    const char *const *tables = (const char *const *)comparison->tables->pdata;
    for (size_t side = 0; side < 2; side++) {
        totals_release(&totals[side]);
        totals[side] = (struct totals){.set = comparison->sets[side]};
    }
    return totals_read(&totals[0], naming, tables) && totals_read(&totals[1], naming, tables);
}

static void drop_unmatched_lines(struct comparison *comparison, const struct totals totals[2])
{
    const struct table *before = profile_table(&totals[0].profile, LINES_TABLE);
    const struct table *after = profile_table(&totals[1].profile, LINES_TABLE);
    for (guint i = 0; i < comparison->sections->len;) {
        const struct diff_section *section =
            &g_array_index(comparison->sections, struct diff_section, i);
        const char *column = section->column->name;
        if (!g_str_equal(section->table->name, LINES_TABLE) ||
            line_matching_is_possible(before, after, column)) {
            i++;
            continue;
        }
        if (!isnan(cells_sum(before, column)) || !isnan(cells_sum(after, column))) {
            g_string_append_printf(comparison->unmatched, "%s%s",
                                   comparison->unmatched->len > 0 ? ", " : "", column);
        }
        g_array_remove_index(comparison->sections, i);
    }
}

/* If a run's binaries are gone, it has only the function names that it saved. Both runs are then
 * read by function, since inlined frames in one would keep their stacks from matching. */
static bool compare(struct comparison *comparison)
{
    struct totals totals[2] = {0};
    bool is_read = read_both(comparison, totals, NAMING_LINES);
    if (is_read && !comparison->question.are_snapshots &&
        debuginfo_problem(naming_namer(NAMING_LINES), 0)) {
        is_read = read_both(comparison, totals, NAMING_FUNCTIONS);
    }
    drop_unmatched_lines(comparison, totals);
    comparison->question.wall_ns =
        fmaxl(cells_maximum(profile_table(&totals[0].profile, "process"), "wall_ns"),
              cells_maximum(profile_table(&totals[1].profile, "process"), "wall_ns"));
    for (size_t i = 0; is_read && i < comparison->sections->len; i++) {
        struct diff_section *section = &g_array_index(comparison->sections, struct diff_section, i);
        struct diff_question question = comparison->question;
        question.before = profile_table(&totals[0].profile, section->table->name);
        question.after = profile_table(&totals[1].profile, section->table->name);
        question.column = section->column->name;
        section->rows = diff_rows(&question);
        for (size_t side = 0; side < 2; side++) {
            const char *loss =
                completeness_warning(profile_table(&totals[side].profile, "warnings"),
                                     section->table->name, question.column);
            comparison->losses[side] = loss ? loss : comparison->losses[side];
        }
    }
    totals_release(&totals[0]);
    totals_release(&totals[1]);
    return is_read;
}

static void print_run(struct screen *screen, const char *role, const struct run_set *set,
                      const char *loss)
{
    screen_put(screen, STYLE_STRONG, "%-7s", role);
    screen_line(screen, STYLE_PLAIN, "%s (%zu process%s)", set->paths[0], set->count,
                set->count == 1 ? "" : "es");
    if (loss) {
        screen_line(screen, STYLE_NOTABLE, "       is incomplete: %s", loss);
    }
}

/* Without --format, the output's suffix decides. */
static bool format_is(const char *name)
{
    const char *suffix = output_path ? strrchr(output_path, '.') : NULL;
    const char *typed = format ? format : suffix ? suffix + 1 : "";
    return typed_text_equals(typed_text_trim(typed_text_of(typed)), name);
}

static int write_diff(FILE *file, void *context)
{
    const struct comparison *comparison = context;
    bool has_unmatched = comparison->unmatched->len > 0;
    if (format_is("csv") || format_is("json")) {
        if (has_unmatched) {
            command_warn(UNMATCHED_LINES, comparison->unmatched->str);
        }
        return diff_export_write(file, comparison->sections, format_is("json"));
    }
    struct screen screen = screen_open(file);
    diff_growth_print(&screen, comparison->sections, (size_t)limit);
    print_run(&screen, "before", comparison->sets[0], comparison->losses[0]);
    print_run(&screen, "after", comparison->sets[1], comparison->losses[1]);
    g_autoptr(GArray) hints = hints_list(comparison->declarations, "diff");
    EACH_HINT(hints, hint) {
        const char *table = hint->table->name;
        if (!chosen && !hint->table->on_request && !comparable(comparison, table)) {
            bool is_before = run_set_declaration(comparison->sets[0], table);
            screen_line(&screen, STYLE_NOTABLE,
                        "%s is not compared: only the %s run has it, and their counters differ",
                        table, is_before ? "first" : "second");
        }
    }
    if (has_unmatched) {
        screen_line(&screen, STYLE_NOTABLE, UNMATCHED_LINES, comparison->unmatched->str);
    }
    diff_view_print(&screen, comparison->sections, (size_t)limit, chosen != NULL);
    screen_close(&screen, file);
    return STATUS_FINE;
}

static void clear_section(void *item)
{
    struct diff_section *section = item;
    g_clear_pointer(&section->rows, g_array_unref);
}

static int diff_sets(struct run_set *before, struct run_set *after, long double tolerance)
{
    g_autoptr(GPtrArray) tables = g_ptr_array_new();
    g_autoptr(GPtrArray) declarations = g_ptr_array_new();
    g_ptr_array_extend(declarations, after->declarations, NULL, NULL);
    g_ptr_array_extend(declarations, before->declarations, NULL, NULL);
    g_autoptr(GArray) sections = g_array_new(FALSE, FALSE, sizeof(struct diff_section));
    g_array_set_clear_func(sections, clear_section);
    g_autoptr(GString) unmatched = g_string_new(NULL);
    bool are_snapshots = share_a_process(before, after);
    struct comparison comparison = {
        .sets = {before, after},
        .tables = tables,
        .sections = sections,
        .declarations = declarations,
        .unmatched = unmatched,
        .question =
            {
                .names = &after->names,
                .are_snapshots = are_snapshots,
                .keeps_lines = keeps_lines || are_snapshots,
                .keeps_interpreter = keeps_interpreter,
                .tolerance = tolerance,
            },
    };
    if (!choose_sections(&comparison) || !compare(&comparison)) {
        return STATUS_BAD_INPUT;
    }
    int status = export_to_file(output_path ? output_path : "-", write_diff, &comparison);
    return MAX(status, MAX(run_set_status(before), run_set_status(after)));
}

static int diff_main(int count, char **paths)
{
    (void)count;
    long double tolerance = DEFAULT_TOLERANCE;
    if (format && !format_is("text") && !format_is("csv") && !format_is("json")) {
        return command_fail("--format %s: diff writes text, csv or json", format);
    }
    if (!command_read_tolerance(tolerance_text, &tolerance)) {
        return STATUS_BAD_INPUT;
    }
    if (limit < 1) {
        return command_fail("--limit must be at least 1");
    }
    struct run_set *before = run_set_open(&paths[0], 1);
    struct run_set *after = before ? run_set_open(&paths[1], 1) : NULL;
    int status = after ? diff_sets(before, after, tolerance / 100) : STATUS_BAD_INPUT;
    run_set_close(after);
    run_set_close(before);
    return status;
}

static struct subcommand diff = {
    "diff",
    "[options] BEFORE AFTER",
    "Show what changed between two runs or snapshots",
    "Rows are matched by name, so the program may have been rebuilt in between. A difference that\n"
    "sampling or the spread of timings could explain is called noise.",
    .flags = flags,
    .min_operands = 2,
    .max_operands = 2,
    .main = diff_main,
};
REGISTER(subcommand, diff);
