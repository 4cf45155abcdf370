#include "report/diff/diff_view.h"

#include "report/cli/grid.h"
#include "report/cli/human.h"
#include "report/runs/hints.h"
#include "report/stacks/call_sites.h"
#include "report/stacks/frame_text.h"
#include "report/stacks/own_frame.h"
#include "report/stacks/stack_fold.h"

#include <math.h>

#define FRAMES_SHOWN 5
#define SUSPECTS_SHOWN 3
#define MIN_TOTAL_SHARE 0.02L
#define MIN_SUSPECT_SHARE 0.1L

static const struct diff_section *section_at(const GArray *sections, size_t position)
{
    return &g_array_index(sections, struct diff_section, position);
}

static size_t count_of(const struct diff_section *section, enum diff_verdict verdict)
{
    size_t count = 0;
    for (size_t i = 0; i < section->rows->len; i++) {
        count += diff_section_row(section, i)->verdict == verdict;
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

static void add_figures(struct grid *grid, const struct diff_row *row)
{
    const char *unit = row->unit;
    long double change = row->after - row->before;
    const char *sign = change > 0 ? "+" : "-";
    grid_cell(grid, style_of(row), "%s%s", sign, AMOUNT(fabsl(change), unit));
    grid_cell(grid, style_of(row), "%s%s", row->before > 0 ? sign : "",
              row->before > 0 ? SHARE(fabsl(change), row->before) : "");
    grid_text(grid, AMOUNT(row->before, unit));
    grid_text(grid, AMOUNT(row->after, unit));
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
static const struct name *calling_frame(struct name_pool *pool, const struct name *stack)
{
    for (const struct name *frame = stack; frame; frame = frame->parent) {
        if (stack_fold_is_python(frame)) {
            return frame;
        }
    }
    while (stack && stack->parent && frame_text_of(pool, stack->label).is_allocator) {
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

/* A frame to a line, from the inside. Of the frames inside the calling frame, only its callee.
 * The program's own line is shown however far out it is. */
static void print_frames(struct screen *screen, const struct name *stack)
{
    struct name_pool pool = {0};
    const struct name *caller = calling_frame(&pool, stack);
    while (stack != caller && stack->parent != caller) {
        stack = stack->parent;
    }
    struct frame_cache cache = frame_cache_new(&pool);
    struct own_frame own = own_frame_of(&cache, caller);
    frame_cache_clear(&cache);
    const struct name *previous = NULL;
    for (int shown = 0; stack && shown < FRAMES_SHOWN; stack = stack->parent) {
        struct frame_text frame = frame_text_of(&pool, stack->label);
        bool says_little = frame.is_start_up || frame.is_standard || frame.with_line == previous;
        if (shown == 0 || stack == caller || !says_little) {
            print_frame(screen, stack == caller ? STYLE_STRONG : STYLE_PLAIN, frame.with_line);
            previous = frame.with_line;
            shown++;
        }
    }
    if (own.frame && stack && own.frame->depth <= stack->depth) {
        g_autofree char *line = g_strconcat(frame_text_of(&pool, own.frame->label).with_line->text,
                                            own.is_inferred ? INFERRED : "", NULL);
        screen_line(screen, STYLE_FAINT, "      ...");
        print_frame(screen, STYLE_STRONG, name_pool_string(&pool, line));
    }
    name_pool_release(&pool);
}

/* The innermost frame of `stack` that `other` lacks at that place, or NULL. */
static const struct name *first_difference(const struct name *stack, const struct name *other)
{
    while (stack && other && stack->label == other->label) {
        stack = stack->parent;
        other = other->parent;
    }
    return stack;
}

/* `shown` maps the text of each stack of the section so far to the last stack that had it. */
static void print_distinct_frames(struct screen *screen, const struct name *stack,
                                  GHashTable *shown)
{
    size_t start = screen->text->len;
    print_frames(screen, stack);
    char *text = g_strdup(screen->text->str + start);
    const struct name *namesake = g_hash_table_lookup(shown, text);
    const struct name *frame = namesake ? first_difference(stack, namesake) : NULL;
    if (frame) {
        screen_line(screen, STYLE_FAINT, "      via %s", frame->text);
    }
    g_hash_table_insert(shown, text, (void *)stack);
}

static void print_stack_row(struct screen *screen, const struct diff_row *row, GHashTable *shown)
{
    const char *unit = row->unit;
    long double change = row->after - row->before;
    screen_put(screen, style_of(row), "  %s%s %s", change > 0 ? "+" : "-",
               AMOUNT(fabsl(change), unit),
               row->verdict == DIFF_NOISE ? "within noise" : diff_verdict_name(row->verdict));
    screen_put(screen, STYLE_PLAIN, ", from %s to %s", AMOUNT(row->before, unit),
               AMOUNT(row->after, unit));
    if (row->subject) {
        g_autofree char *subject = frame_text_of_kernel(row->subject);
        screen_put(screen, STYLE_PLAIN, ": %s", subject);
    }
    /* A GPU's stacks are often exact, and vary only from run to run. */
    if (row->noise > 0) {
        screen_put(screen, STYLE_FAINT, " (%s could explain %s)",
                   row->subject ? "noise" : "sampling", AMOUNT(row->noise, unit));
    }
    screen_end_line(screen);
    print_distinct_frames(screen, row->stack, shown);
}

static bool has_names(const struct diff_section *section)
{
    return section->rows->len > 1 ||
           (section->rows->len == 1 && *diff_section_row(section, 0)->name);
}

/* Tables of one row, such as `heap`, share a grid. */
static void print_totals(struct screen *screen, const GArray *sections)
{
    struct grid *grid = NULL;
    for (size_t i = 0; i < sections->len; i++) {
        const struct diff_section *section = section_at(sections, i);
        if (section->rows->len == 1 && !has_names(section)) {
            grid = grid ? grid : new_grid("figure");
            add_figures(grid, diff_section_row(section, 0));
            grid_cell(grid, STYLE_PLAIN, "%s.%s", section->table->name, section->column->name);
        }
    }
    if (grid) {
        screen_heading(screen, "Totals");
        screen_end_line(screen);
        grid_print(grid, screen);
    }
}

/* The change of the total that a section breaks down, or 0 if it is small or noise. */
static long double change_of_total(const GArray *sections, const struct diff_section *parts)
{
    const char *table = hints_find(parts->table, "breaks-down");
    const char *column = parts->column->name;
    column += g_str_has_prefix(column, "at_") ? strlen("at_") : 0;
    for (size_t i = 0; table && i < sections->len; i++) {
        const struct diff_section *total = section_at(sections, i);
        if (strcmp(total->table->name, table) == 0 && strcmp(total->column->name, column) == 0 &&
            total->rows->len == 1) {
            const struct diff_row *row = diff_section_row(total, 0);
            long double change = row->after - row->before;
            bool is_large = fabsl(change) >= MIN_TOTAL_SHARE * row->before;
            return is_large && row->verdict != DIFF_NOISE ? change : 0;
        }
    }
    return 0;
}

static void print_heading(struct screen *screen, const struct diff_section *section)
{
    size_t noise = count_of(section, DIFF_NOISE);
    size_t unsure = count_of(section, DIFF_UNSURE);
    g_autofree char *title = g_strdup_printf("%s.%s", section->table->name, section->column->name);
    screen_heading(screen, title);
    screen_put(screen, STYLE_FAINT, "%zu changed, ", section->rows->len - noise - unsure);
    if (unsure > 0) {
        screen_put(screen, STYLE_FAINT, "%zu unsure, ", unsure);
    }
    screen_line(screen, STYLE_FAINT, "%zu within noise", noise);
}

/* With no change to show, the greatest difference is shown as noise. */
static void print_section(struct screen *screen, const struct diff_section *section, size_t limit)
{
    size_t changes = section->rows->len - count_of(section, DIFF_NOISE);
    size_t shown = MIN(MAX(changes, 1), limit);
    g_autoptr(GHashTable) texts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    print_heading(screen, section);
    struct grid *grid = new_grid("name");
    for (size_t i = 0; i < shown; i++) {
        const struct diff_row *row = diff_section_row(section, i);
        if (row->stack) {
            print_stack_row(screen, row, texts);
        } else {
            add_figures(grid, row);
            grid_text(grid, row->name);
        }
    }
    grid_print(grid, screen);
    if (changes > shown) {
        screen_line(screen, STYLE_FAINT, "  and %zu more; see --limit", changes - shown);
    }
}

/* For a total that changed while each stack stayed within its noise, as in a slow leak. */
static void print_suspects(struct screen *screen, const struct diff_section *section,
                           long double change, size_t limit)
{
    g_autoptr(GHashTable) texts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    print_heading(screen, section);
    screen_line(screen, STYLE_PLAIN,
                "  The total did change. These are the likeliest causes; a lower --sample-bytes "
                "would tell.");
    for (size_t i = 0, shown = 0; i < section->rows->len && shown < limit; i++) {
        const struct diff_row *row = diff_section_row(section, i);
        if (row->stack && (row->after - row->before) / change >= MIN_SUSPECT_SHARE) {
            print_stack_row(screen, row, texts);
            shown++;
        }
    }
}

void diff_view_print(struct screen *screen, const GArray *sections, size_t limit,
                     bool were_asked_for)
{
    size_t rows = 0;
    size_t noise = 0;
    size_t unsure = 0;
    g_autoptr(GString) quiet = g_string_new(NULL);
    print_totals(screen, sections);
    for (size_t i = 0; i < sections->len; i++) {
        const struct diff_section *section = section_at(sections, i);
        size_t own_noise = count_of(section, DIFF_NOISE);
        rows += section->rows->len;
        noise += own_noise;
        unsure += count_of(section, DIFF_UNSURE);
        if (!has_names(section)) {
            continue;
        }
        if (own_noise < section->rows->len || were_asked_for) {
            print_section(screen, section, limit);
        } else if (change_of_total(sections, section) != 0) {
            print_suspects(screen, section, change_of_total(sections, section),
                           MIN(limit, SUSPECTS_SHOWN));
        } else {
            g_string_append_printf(quiet, "%s%s.%s", quiet->len > 0 ? ", " : "",
                                   section->table->name, section->column->name);
        }
    }
    if (quiet->len > 0 || unsure > 0 || noise == rows) {
        screen_end_line(screen);
    }
    if (quiet->len > 0) {
        screen_line(screen, STYLE_FAINT, "Within noise: %s", quiet->str);
    }
    if (unsure > 0) {
        screen_line(screen, STYLE_FAINT,
                    "Unsure: measured too few times to tell change from noise");
    }
    if (noise == rows) {
        screen_line(screen, STYLE_GOOD, "No change%s.", rows > 0 ? " beyond noise" : "");
    }
}
