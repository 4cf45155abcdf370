#include "report/formats/listing.h"

#include "report/cli/command.h"
#include "report/cli/table_view.h"
#include "report/formats/selection.h"
#include "report/stacks/call_sites.h"
#include "report/stacks/stack_fold.h"

gboolean listing_is_wide;

const GOptionEntry listing_flags[] = {
    FLAG_SWITCH("wide", 0, &listing_is_wide, "Print every column and text of a --table whole"),
    {0},
};

static bool is_in_order(const struct export_table *table, int position, char **order)
{
    bool is_named = false;
    g_autoptr(GPtrArray) terms = command_list_items(order);
    for (size_t i = 0; i < terms->len; i++) {
        const char *term = terms->pdata[i];
        is_named |= export_table_find_column(table, term + strspn(term, "+-")) == position;
    }
    return is_named;
}

static bool is_named_by_flags(const struct export_table *table, int position)
{
    bool is_named =
        selection_options.columns || is_in_order(table, position, selection_options.sort);
    struct condition condition;
    for (char **text = selection_options.conditions;
         text && *text && condition_parse(*text, &condition); text++) {
        is_named |= export_table_find_column(table, condition.subject) == position;
        condition_clear(&condition);
    }
    return is_named;
}

/* In `lines`, the path only spells out the file. An estimate matters more than its error. */
static enum grid_need need_of(const struct export_table *table, int position)
{
    const struct column *column = export_table_column(table, position);
    const char *name = column->name;
    bool repeats = g_str_equal(table->declaration->name, "lines") && g_str_equal(name, "path");
    if (is_named_by_flags(table, position) || (column->role == COLUMN_KEY && !repeats)) {
        return GRID_REQUIRED;
    }
    /* The cell `arguments` shows these too. */
    repeats |= g_array_index(table->columns, struct export_table_column, position).argument != NULL;
    if (repeats || g_str_equal(name, "samples") || g_str_equal(name, "error_percent") ||
        strstr(name, "_error")) {
        return GRID_DETAIL;
    }
    char *order[] = {(char *)table->declaration->order, NULL};
    return is_in_order(table, position, order) ? GRID_MAIN : GRID_ORDINARY;
}

static struct grid *grid_for(const struct export_table *table)
{
    struct grid *grid = grid_of_width(table->shown->len);
    for (size_t i = 0; i < table->shown->len; i++) {
        const struct column *column = export_table_shown_column(table, i);
        grid_heading(grid, column->name, column_holds_text(column));
        grid_set_need(grid, i, need_of(table, export_table_shown(table, i)));
        if (g_str_equal(column->name, "source")) {
            grid_favour(grid, i);
        }
    }
    return grid;
}

/* Two stacks are told apart by the first frame in which they differ. So the frames that a summary
 * could show come first, in short, and then every frame as it is. */
static void add_stack(struct grid *grid, struct frame_cache *cache, const struct name *stack)
{
    g_autoptr(GString) frames = g_string_new(NULL);
    for (const struct name *frame = stack_fold(cache->pool, stack); frame; frame = frame->parent) {
        g_string_append(frames, frame_cache_text(cache, frame)->with_line->text);
        g_string_append(frames, CUTS_FRAME_SEPARATOR);
    }
    for (const struct name *frame = stack; frame; frame = frame->parent) {
        g_string_append(frames, CUTS_FRAME_SEPARATOR);
        g_string_append(frames, frame->text);
    }
    g_autofree char *site = call_sites_text(cache, stack);
    grid_stack(grid, call_sites_abridged, site, frames->str);
}

static void add_row(struct export_table *table, const struct value *values, void *cache)
{
    if (!table->output) {
        table->output = grid_for(table);
    }
    int unit = export_table_find_column(table, "unit");
    for (size_t i = 0; i < table->shown->len; i++) {
        int position = export_table_shown(table, i);
        struct column column = *export_table_column(table, position);
        if (column.has_row_unit && unit >= 0 && values[unit].kind == VALUE_NAME) {
            column.unit = values[unit].name->text;
        }
        if (!listing_is_wide && values[position].kind == VALUE_NAME &&
            g_str_equal(column.name, "stack")) {
            add_stack(table->output, cache, values[position].name);
        } else {
            table_view_cell(table->output, &column, table->names, values[position]);
        }
    }
}

static void print_grid(struct grid *grid, struct screen *screen)
{
    if (listing_is_wide) {
        grid_print_whole(grid, screen);
        return;
    }
    g_autofree char *left_out = grid_print_fitted(grid, screen);
    if (*left_out) {
        screen_line(screen, STYLE_FAINT,
                    "  No room for %s. Choose columns with --select, or print all with --wide.",
                    left_out);
    }
}

int listing_print_tables(struct run_set *set)
{
    g_autoptr(GPtrArray) tables = selection_plan(set);
    for (size_t i = 0; tables && i < tables->len; i++) {
        struct export_table *table = tables->pdata[i];
        if (set->count == 1 && !table->is_folded && !selection_options.columns) {
            g_array_remove_index(table->shown, 0);
        }
    }
    struct frame_cache cache = frame_cache_new(&set->names);
    bool is_read = tables && selection_each_row(set, tables, add_row, &cache);
    frame_cache_clear(&cache);
    if (!is_read) {
        return STATUS_BAD_INPUT;
    }
    struct screen screen = screen_open(stdout);
    for (size_t i = 0; i < tables->len; i++) {
        const struct export_table *table = tables->pdata[i];
        screen_heading(&screen, table->declaration->name);
        screen_line(&screen, STYLE_FAINT, "%s",
                    table->output ? table->declaration->description : "No rows.");
        if (table->output) {
            print_grid(table->output, &screen);
        }
    }
    screen_close(&screen, stdout);
    return STATUS_FINE;
}

static void print_markdown_cell(const char *text, const char *quote)
{
    g_autofree char *safe = screen_safe_text(text);
    g_autoptr(GString) escaped = g_string_new(safe);
    g_string_replace(escaped, "|", "\\|", 0);
    printf("| %s%s%s ", quote, escaped->str, quote);
}

static int by_name(const void *left, const void *right)
{
    return strcmp((*(const struct export_table *const *)left)->declaration->name,
                  (*(const struct export_table *const *)right)->declaration->name);
}

int listing_print_columns(struct run_set *set)
{
    selection_options.wants_on_request = true;
    g_autoptr(GPtrArray) tables = selection_plan(set);
    if (!tables) {
        return STATUS_BAD_INPUT;
    }
    g_ptr_array_sort(tables, by_name);
    for (size_t i = 0; i < tables->len; i++) {
        const struct export_table *table = tables->pdata[i];
        printf("%s## %s\n\n%s\n\n| Column | Unit | Meaning |\n|---|---|---|\n", i > 0 ? "\n" : "",
               table->declaration->name, table->declaration->description);
        for (size_t nth = 0; nth < table->shown->len; nth++) {
            const struct export_table_column *column = &g_array_index(
                table->columns, struct export_table_column, export_table_shown(table, nth));
            if (column->source != FILTER_ANY) {
                print_markdown_cell(column->column.name, "`");
                print_markdown_cell(column->column.unit, "");
                print_markdown_cell(column->column.description, "");
                puts("|");
            }
        }
    }
    return STATUS_FINE;
}
