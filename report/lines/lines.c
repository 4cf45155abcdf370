#include "report/lines/lines.h"

#include "report/cli/cells.h"
#include "report/lines/line_texts.h"
#include "report/runs/derived_tables.h"
#include "report/runs/hints.h"
#include "report/stacks/own_frame.h"
#include "report/stacks/sampling.h"
#include "report/stacks/wait_role.h"

#include <math.h>

#define KEY(kind) .formula = "", .role = COLUMN_KEY, .type = (kind)
#define SUM .formula = "", .role = COLUMN_SUM, .type = COLUMN_INTEGER
#define FLAG .formula = "", .role = COLUMN_MAX, .type = COLUMN_INTEGER
// clang-format off
#define STANDARD_ERROR(name, unit, of) \
    {name, unit, "The standard error of " of ".", INTEGER_FORMULA("sqrt(" of "_variance)")}, \
    {of "_variance", "", "", "", COLUMN_SUM, COLUMN_REAL, .hidden = true}
// clang-format on

static const struct column columns[] = {
    {"file", "", "The file's name, with its package path in Python.", KEY(COLUMN_NAME)},
    {"line", "", "The line's number, from 1.", KEY(COLUMN_INTEGER)},
    {"function", "", "The function that it is in.", KEY(COLUMN_NAME)},
    {"source", "", "Its text; empty unless that is known to be the text that ran.",
     KEY(COLUMN_NAME)},
    {"cpu_ns", "ns", "CPU time in it, and in what it calls that is not your own.", SUM},
    {"wait_ns", "ns", "Time for which threads were blocked there.", SUM},
    {"at_peak_bytes", "bytes",
     "What it held of the heap at its peak, and of mappings in the greatest RSS.", SUM},
    {"kept_bytes", "bytes", "What it held when the program's own work ended.", SUM},
    {"rss_rise_bytes", "bytes", "How far the process's greatest RSS rose while it ran.", SUM},
    {"launches", "", "The kernels that it launched.", SUM},
    {"gpu_ns", "ns", "The device time of its kernels and transfers.", SUM},
    {"gpu_idle_ns", "ns", "Time for which a device ran no kernel because of it.", SUM},
    {"compile_ns", "ns", "Time in the compiles that it asked for.", SUM},
    {"inferred", "", "1 if some of that is the work of pool threads, charged to it.", FLAG},
    {"path", "", "The file's whole path.", KEY(COLUMN_NAME)},
    STANDARD_ERROR("cpu_error_ns", "ns", "cpu_ns"),
    STANDARD_ERROR("wait_error_ns", "ns", "wait_ns"),
    STANDARD_ERROR("at_peak_error_bytes", "bytes", "at_peak_bytes"),
    STANDARD_ERROR("kept_error_bytes", "bytes", "kept_bytes"),
    STANDARD_ERROR("launches_error", "", "launches"),
    STANDARD_ERROR("gpu_error_ns", "ns", "gpu_ns"),
    {"blocked_ns", "ns", "Of wait_ns, what does not only mirror other threads' work.", SUM,
     .hidden = true},
    {"samples", "", "The waits that were measured.", SUM, .hidden = true},
    {"import_rows", "", "The stacks in which it imported a library.", SUM, .hidden = true},
};

static const char HINTS[] =
    "estimates cpu_ns wait_ns at_peak_bytes kept_bytes launches gpu_ns; varies rss_rise_bytes; "
    "level at_peak_* kept_*; heap-level at_peak_bytes; diff-waits; rank 11; "
    "diff cpu_ns wait_ns at_peak_bytes kept_bytes launches gpu_ns gpu_idle_ns compile_ns; "
    "diff-snapshots cpu_ns wait_ns";

static bool has_column(const struct table_declaration *table, const char *column)
{
    return declaration_find_column(table, column, strlen(column)) >= 0;
}

static bool declare(struct run_set *set, struct table_declaration *declaration)
{
    *declaration = (struct table_declaration){
        LINES_TABLE,
        "A row for each line of your own code, with all that it costs. The command makes it.",
        COLUMNS(columns),
        .order = "-cpu_ns,-at_peak_bytes,-wait_ns,-gpu_ns",
        .tree = "",
        .keep = "",
    };
    g_autoptr(GString) text = g_string_new(HINTS);
    g_autoptr(GArray) hints = hints_list(set->declarations, "lines");
    EACH_HINT(hints, hint) {
        const char *column = hints_next_word(&hint->text);
        const char *from = *hint->text ? hints_next_word(&hint->text) : column;
        int position = declaration_find_column(declaration, column, strlen(column));
        if (position >= 0 && columns[position].role == COLUMN_SUM &&
            has_column(hint->table, from)) {
            g_string_append_printf(text, "; made-from %s %s %s", column, hint->table->name, from);
        }
    }
    declaration->hints = run_set_keep(set, text->str);
    return text->len > strlen(HINTS);
}

/* The sums of one line. */
struct line {
    const struct frame_text *text;
    bool is_installed;
    long double figures[COUNT_OF(columns)];
};

struct tally {
    const struct table_declaration *declaration;
    struct frame_cache cache;
    GHashTable *lines; /* by a frame's `with_line` */
    bool has_own_source;
    bool is_known[COUNT_OF(columns)];
};

static void add_figure(struct tally *tally, struct line *line, const char *column,
                       long double figure)
{
    int position = declaration_find_column(tally->declaration, column, strlen(column));
    if (position >= 0) {
        tally->is_known[position] = true;
    }
    if (position >= 0 && line) {
        line->figures[position] += fmaxl(figure, 0);
    }
}

static struct line *line_of(struct tally *tally, const struct name *stack)
{
    struct own_frame own = own_frame_of(&tally->cache, stack);
    const struct frame_text *text = own.frame ? frame_cache_text(&tally->cache, own.frame) : NULL;
    if (!text || text->line == 0) {
        return NULL;
    }
    struct line *line = g_hash_table_lookup(tally->lines, text->with_line);
    if (!line) {
        line = g_new0(struct line, 1);
        *line = (struct line){text, .is_installed = own.is_installed};
        g_hash_table_insert(tally->lines, (void *)text->with_line, line);
    }
    tally->has_own_source |= !own.is_installed;
    add_figure(tally, line, "inferred", own.is_inferred);
    add_figure(tally, line, "import_rows", own_frame_is_importing(&tally->cache, stack));
    return line;
}

static void add_wait(struct tally *tally, struct line *line, const struct table *table,
                     const struct row *row, long double wait_ns)
{
    enum wait_role role =
        wait_role_of(cells_text(table, row, "kind"), cells_name(table, row, "stack"));
    bool is_own = role == WAIT_ROLE_OWN || role == WAIT_ROLE_READ;
    add_figure(tally, line, "blocked_ns", is_own ? wait_ns : 0);
    add_figure(tally, line, "samples", cells_number(table, row, "samples"));
}

/* Memory is held by the caller of a wrapper such as xmalloc, even if the user wrote that. */
static const struct name *holder_in(struct frame_cache *cache, const struct name *stack)
{
    const struct name *caller = stack;
    while (caller && frame_cache_text(cache, caller)->is_allocator) {
        caller = caller->parent;
    }
    return caller && frame_cache_text(cache, caller)->is_own ? caller : stack;
}

/* A table that another process has and this one lacks had no rows here, so its figures are 0. */
static void add_source(struct tally *tally, const struct derived_source *source,
                       const struct table *table)
{
    g_autofree char *variance = g_strconcat(source->column, "_variance", NULL);
    add_figure(tally, NULL, source->column, 0);
    add_figure(tally, NULL, variance, 0);
    bool is_held = hints_include(tally->declaration, "level", source->column);
    bool is_estimate = table && sampling_covers(table, source->from_column) &&
                       !hints_include(table->declaration, "exact", source->from_column);
    EACH_ROW(table, row) {
        long double figure = cells_number(table, row, source->from_column);
        const struct name *stack = figure > 0 ? cells_name(table, row, "stack") : NULL;
        struct line *line =
            stack ? line_of(tally, is_held ? holder_in(&tally->cache, stack) : stack) : NULL;
        if (!line) {
            continue;
        }
        add_figure(tally, line, source->column, figure);
        if (is_estimate) {
            add_figure(tally, line, variance, sampling_variance(table, row, source->from_column));
        }
        if (strcmp(source->column, "wait_ns") == 0) {
            add_wait(tally, line, table, row, figure);
        }
    }
}

static struct tally tally_read(struct run_set *set, const struct profile *profile)
{
    struct tally tally = {run_set_declaration(set, LINES_TABLE), frame_cache_new(&set->names),
                          .lines = g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    g_autoptr(GArray) sources = derived_tables_sources(tally.declaration);
    for (size_t i = 0; i < sources->len; i++) {
        const struct derived_source *source = &g_array_index(sources, struct derived_source, i);
        add_source(&tally, source, profile_table(profile, source->from_table));
    }
    return tally;
}

static void tally_clear(struct tally *tally)
{
    g_hash_table_unref(tally->lines);
    frame_cache_clear(&tally->cache);
}

static void look_for_own_source(const struct process *process, const struct profile *profile,
                                void *set)
{
    (void)process;
    struct tally tally = tally_read(set, profile);
    if (tally.has_own_source) {
        ((struct run_set *)set)->own_source = OWN_SOURCE_FOUND;
    }
    tally_clear(&tally);
}

/* An installed program is the user's own only if nothing else in the run is. Otherwise it is a
 * launcher, as Jupyter's client is. */
static bool run_has_own_source(struct run_set *set, const struct process *asking)
{
    const GPtrArray *sources = derived_tables_find(set, LINES_TABLE)->sources;
    struct run_pass pass = {NAMING_LINES, .tables = (const char *const *)sources->pdata,
                            .visit = look_for_own_source, .context = set};
    for (size_t i = 0; set->own_source == OWN_SOURCE_UNKNOWN && i < set->count; i++) {
        if (set->processes[i].is_readable && !set->processes[i].is_skimmed &&
            &set->processes[i] != asking) {
            run_set_visit(set, &set->processes[i], &pass);
        }
    }
    set->own_source = set->own_source == OWN_SOURCE_FOUND ? OWN_SOURCE_FOUND : OWN_SOURCE_NONE;
    return set->own_source == OWN_SOURCE_FOUND;
}

static void set_name(struct table *table, struct value *values, const char *column,
                     const struct name *name)
{
    values[table_column(table, column)] = (struct value){name ? VALUE_NAME : 0, .name = name};
}

static void add_row(struct table *table, const struct tally *tally, const struct line *line,
                    struct line_texts *texts)
{
    struct value values[COUNT_OF(columns)] = {0};
    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        long double figure =
            columns[i].role == COLUMN_MAX ? line->figures[i] > 0 : line->figures[i];
        if (tally->is_known[i] && columns[i].type == COLUMN_REAL) {
            values[i] = (struct value){VALUE_REAL, .real = (double)figure};
        } else if (tally->is_known[i]) {
            values[i] =
                (struct value){VALUE_INTEGER, .integer = llroundl(fminl(figure, INT64_MAX))};
        }
    }
    const struct frame_place *place = line->text->with_line->place;
    values[table_column(table, "line")] =
        (struct value){VALUE_INTEGER, .integer = line->text->line};
    set_name(table, values, "file", line->text->file);
    set_name(table, values, "function", line->text->function);
    set_name(table, values, "source", place ? line_texts_get(texts, place) : NULL);
    set_name(table, values, "path", place ? place->file : NULL);
    table_add(table, values);
}

static int by_text(const void *left, const void *right)
{
    return name_compare(((const struct line *)left)->text->with_line,
                        ((const struct line *)right)->text->with_line);
}

static void fill(struct run_set *set, const struct process *process, const struct profile *sources,
                 struct table *table)
{
    struct tally tally = tally_read(set, sources);
    if (tally.has_own_source) {
        set->own_source = OWN_SOURCE_FOUND;
    }
    g_autoptr(GList) lines = g_list_sort(g_hash_table_get_values(tally.lines), by_text);
    if (lines) {
        bool takes_installed = !run_has_own_source(set, process);
        struct line_texts *texts = line_texts_open(set, process);
        for (const GList *link = lines; link; link = link->next) {
            if (takes_installed || !((const struct line *)link->data)->is_installed) {
                add_row(table, &tally, link->data, texts);
            }
        }
        line_texts_close(texts);
    }
    tally_clear(&tally);
}

static struct derived_table lines_table = {.declare = declare, .fill = fill};
REGISTER(derived_table, lines_table);

char *lines_describe(const struct table *lines, const struct row *row)
{
    return g_strdup_printf("%s (%s:%.0Lf)", cells_text(lines, row, "function"),
                           cells_text(lines, row, "file"), cells_number(lines, row, "line"));
}

bool lines_is_at(const struct table *lines, const struct row *row, const struct frame_place *place)
{
    return cells_name(lines, row, "path") == place->file &&
           cells_number(lines, row, "line") == place->line;
}

const char *lines_source_of(const struct table *lines, const struct frame_place *place)
{
    const struct name *found = NULL;
    EACH_ROW(lines, row) {
        const struct name *source = cells_name(lines, row, "source");
        if (source && lines_is_at(lines, row, place)) {
            if (found && found != source) {
                return NULL; /* the processes ran different versions of the file */
            }
            found = source;
        }
    }
    return found ? found->text : NULL;
}
