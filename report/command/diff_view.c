#include "report/command/diff_view.h"

#include "report/command/command.h"
#include "report/command/frame_text.h"
#include "report/command/grid.h"
#include "report/command/human.h"
#include "report/command/stack_fold.h"
#include "report/command/table_json.h"
#include "report/core/csv.h"

#include <math.h>

#define FRAMES_SHOWN 5

static const struct diff_row *row_at(const struct diff_section *section, size_t position)
{
    return &g_array_index(section->rows, struct diff_row, position);
}

static size_t count_changes(const struct diff_section *section)
{
    size_t count = 0;
    while (count < section->rows->len && row_at(section, count)->verdict != DIFF_NOISE) {
        count++;
    }
    return count;
}

static enum style style_of(const struct diff_row *row)
{
    return row->verdict == DIFF_NOISE    ? STYLE_FAINT
           : row->verdict == DIFF_UNSURE ? STYLE_PLAIN
           : row->after > row->before    ? STYLE_BAD
                                         : STYLE_GOOD;
}

static void add_figures(struct grid *grid, const struct diff_row *row, const char *unit)
{
    long double change = row->after - row->before;
    const char *sign = change > 0 ? "+" : "-";
    grid_cell(grid, style_of(row), "%s%s", sign, AMOUNT(fabsl(change), unit));
    grid_cell(grid, style_of(row), "%s%s", row->before > 0 ? sign : "",
              row->before > 0 ? SHARE(fabsl(change), row->before) : "");
    grid_cell(grid, STYLE_PLAIN, "%s", AMOUNT(row->before, unit));
    grid_cell(grid, STYLE_PLAIN, "%s", AMOUNT(row->after, unit));
    grid_cell(grid, STYLE_FAINT, "%s", row->noise > 0 ? AMOUNT(row->noise, unit) : "");
    grid_cell(grid, style_of(row), "%s", diff_verdict_name(row->verdict));
}

static struct grid *new_grid(const char *last_heading)
{
    g_autofree char *headings =
        g_strconcat("change,percent,before,after,noise,verdict,<", last_heading, NULL);
    return grid_new(headings);
}

/* The innermost Python frame, or else the innermost frame that is not a layer over malloc. */
static const struct name *caller_of_note(struct name_pool *pool, const struct name *stack)
{
    for (const struct name *frame = stack; frame; frame = frame->parent) {
        if (stack_fold_is_python(frame)) {
            return frame;
        }
    }
    while (stack->parent && frame_text_of(pool, stack->label).is_allocator) {
        stack = stack->parent;
    }
    return stack;
}

static void print_frame(struct screen *screen, enum style style, const struct name *text)
{
    g_autofree char *cut = screen_abridged(text ? text->text : "", screen->width - 6);
    screen_put(screen, style, "      %s", cut);
    screen_end_line(screen);
}

/* A frame to a line, from the inside. Of the frames under the caller of note, only its callee. */
static void print_frames(struct screen *screen, const struct name *stack)
{
    struct name_pool pool = {0};
    const struct name *caller = caller_of_note(&pool, stack);
    while (stack != caller && stack->parent != caller) {
        stack = stack->parent;
    }
    for (int shown = 0; stack && shown < FRAMES_SHOWN; stack = stack->parent) {
        struct frame_text frame = frame_text_of(&pool, stack->label);
        if (shown == 0 || stack == caller || !frame.is_start_up) {
            print_frame(screen, stack == caller ? STYLE_STRONG : STYLE_PLAIN, frame.with_line);
            shown++;
        }
    }
    name_pool_release(&pool);
}

static void print_stack_row(struct screen *screen, const struct diff_row *row, const char *unit)
{
    long double change = row->after - row->before;
    screen_put(screen, style_of(row), "  %s%s %s", change > 0 ? "+" : "-",
               AMOUNT(fabsl(change), unit),
               row->verdict == DIFF_NOISE ? "within noise" : diff_verdict_name(row->verdict));
    screen_put(screen, STYLE_PLAIN, ", from %s to %s", AMOUNT(row->before, unit),
               AMOUNT(row->after, unit));
    if (row->noise > 0) {
        screen_put(screen, STYLE_FAINT, " (sampling could explain %s)", AMOUNT(row->noise, unit));
    }
    screen_end_line(screen);
    print_frames(screen, row->stack);
}

static bool has_names(const struct diff_section *section)
{
    return section->rows->len > 1 || (section->rows->len == 1 && *row_at(section, 0)->name);
}

/* Tables of one row, such as `heap`, share a grid. */
static void print_totals(struct screen *screen, const GArray *sections)
{
    struct grid *grid = NULL;
    for (size_t i = 0; i < sections->len; i++) {
        const struct diff_section *section = &g_array_index(sections, struct diff_section, i);
        if (section->rows->len == 1 && !has_names(section)) {
            grid = grid ? grid : new_grid("figure");
            add_figures(grid, row_at(section, 0), section->column->unit);
            grid_cell(grid, STYLE_PLAIN, "%s.%s", section->table, section->column->name);
        }
    }
    if (grid) {
        screen_heading(screen, "Totals");
        screen_end_line(screen);
        grid_print(grid, screen);
    }
}

/* With no change to show, the greatest difference is shown as noise: a slow leak starts so. */
static void print_section(struct screen *screen, const struct diff_section *section, size_t limit)
{
    size_t changes = count_changes(section);
    size_t shown = MIN(MAX(changes, 1), limit);
    g_autofree char *title = g_strdup_printf("%s.%s", section->table, section->column->name);
    screen_heading(screen, title);
    screen_put(screen, STYLE_FAINT, "  %zu changed, %zu within noise", changes,
               section->rows->len - changes);
    screen_end_line(screen);
    struct grid *grid = new_grid("name");
    for (size_t i = 0; i < shown; i++) {
        const struct diff_row *row = row_at(section, i);
        if (row->stack) {
            print_stack_row(screen, row, section->column->unit);
        } else {
            add_figures(grid, row, section->column->unit);
            grid_cell(grid, STYLE_PLAIN, "%s", row->name);
        }
    }
    grid_print(grid, screen);
    if (changes > shown) {
        screen_line(screen, STYLE_FAINT, "  and %zu more; see --limit", changes - shown);
    }
}

static bool any_is_unsure(const GArray *sections)
{
    for (size_t i = 0; i < sections->len; i++) {
        const struct diff_section *section = &g_array_index(sections, struct diff_section, i);
        for (size_t at = 0; at < section->rows->len; at++) {
            if (row_at(section, at)->verdict == DIFF_UNSURE) {
                return true;
            }
        }
    }
    return false;
}

void diff_view_print(struct screen *screen, const GArray *sections, size_t limit)
{
    size_t changes = 0;
    size_t rows = 0;
    print_totals(screen, sections);
    for (size_t i = 0; i < sections->len; i++) {
        const struct diff_section *section = &g_array_index(sections, struct diff_section, i);
        changes += count_changes(section);
        rows += section->rows->len;
        if (has_names(section)) {
            print_section(screen, section, limit);
        }
    }
    if (any_is_unsure(sections)) {
        screen_end_line(screen);
        screen_line(screen, STYLE_FAINT,
                    "unsure: measured too few times to tell change from noise");
    }
    if (changes == 0) {
        screen_end_line(screen);
        screen_line(screen, STYLE_GOOD, "No change%s.", rows > 0 ? " beyond noise" : "");
    }
}

#define TEXT_COLUMN(name, what)                                 \
    {                                                           \
        name, "", what, .role = COLUMN_KEY, .type = COLUMN_NAME \
    }
#define REAL_COLUMN(name, what)                                  \
    {                                                            \
        name, "", what, .role = COLUMN_LAST, .type = COLUMN_REAL \
    }

static const struct column columns[] = {
    TEXT_COLUMN("table_name", "The table that was compared."),
    TEXT_COLUMN("column_name", "Its column."),
    TEXT_COLUMN("name", "The row's keys, joined by spaces."),
    TEXT_COLUMN("unit", "The unit of the figures."),
    TEXT_COLUMN("verdict", "more, less, new, gone, noise or unsure."),
    REAL_COLUMN("before_value", "The figure in the first run."),
    REAL_COLUMN("after_value", "The figure in the second."),
    REAL_COLUMN("delta", "The second less the first."),
    REAL_COLUMN("noise", "The greatest difference that counts as noise."),
    {"position", "", "", .role = COLUMN_KEY, .type = COLUMN_INTEGER, .hidden = true},
};

static const struct table_declaration declaration = {
    "diff",           "A row for each figure that differs.",
    COLUMNS(columns), .order = "position",
    .tree = "",       .keep = "",
};

static struct value text_value(struct name_pool *names, const char *text)
{
    return (struct value){VALUE_NAME, .name = name_pool_string(names, text)};
}

/* Whole numbers keep every digit. */
static struct value number_value(long double number)
{
    if (fabsl(number) < (long double)INT64_MAX && number == roundl(number)) {
        return (struct value){VALUE_INTEGER, .integer = (int64_t)number};
    }
    return isfinite((double)number) ? (struct value){VALUE_REAL, .real = (double)number}
                                    : (struct value){0};
}

static struct table *table_of(const GArray *sections, struct arena *arena, struct name_pool *names)
{
    struct table *table = table_create(&declaration, arena, names);
    int64_t position = 0;
    for (size_t i = 0; table && i < sections->len; i++) {
        const struct diff_section *section = &g_array_index(sections, struct diff_section, i);
        for (size_t at = 0; at < section->rows->len; at++) {
            const struct diff_row *row = row_at(section, at);
            struct value values[] = {
                text_value(names, section->table),
                text_value(names, section->column->name),
                text_value(names, row->name),
                text_value(names, section->column->unit),
                text_value(names, diff_verdict_name(row->verdict)),
                number_value(row->before),
                number_value(row->after),
                number_value(row->after - row->before),
                number_value(ceill(row->noise)),
                {VALUE_INTEGER, .integer = position++},
            };
            table_add(table, values);
        }
    }
    return table && table_finish(table) && !names->arena.failed ? table : NULL;
}

static int write_table(FILE *file, const GArray *sections,
                       int (*write)(FILE *file, const struct table *table))
{
    struct arena arena = {0};
    struct name_pool names = {0};
    const struct table *table = table_of(sections, &arena, &names);
    int status = table ? write(file, table) : command_fail("there is not enough memory");
    name_pool_release(&names);
    arena_release(&arena);
    return status;
}

static int write_csv(FILE *file, const struct table *table)
{
    g_autofree struct output *output = g_new(struct output, 1);
    output_attach(output, fileno(file));
    size_t visible = COUNT_OF(columns) - 1;
    for (size_t i = 0; i < visible; i++) {
        output_string(output, columns[i].name);
        output_string(output, i + 1 < visible ? "," : CSV_LINE_END);
    }
    for (size_t row = 0; row < table->row_count; row++) {
        for (size_t i = 0; i < visible; i++) {
            csv_write_value(output, table->names, table->rows[row]->values[i]);
            output_string(output, i + 1 < visible ? "," : CSV_LINE_END);
        }
    }
    int error = output_flush(output);
    return error ? command_fail("cannot write the CSV: %s", g_strerror(error)) : STATUS_FINE;
}

static int write_json(FILE *file, const struct table *table)
{
    json_t *json = table_json_table(table, SIZE_MAX);
    json_dumpf(json, file, TABLE_JSON_FLAGS);
    fputc('\n', file);
    json_decref(json);
    return STATUS_FINE;
}

int diff_view_write_csv(FILE *file, const GArray *sections)
{
    return write_table(file, sections, write_csv);
}

int diff_view_write_json(FILE *file, const GArray *sections)
{
    return write_table(file, sections, write_json);
}
