#include "report/diff/diff_growth.h"

#include "report/cli/human.h"
#include "report/diff/diff_rows.h"
#include "report/runs/hints.h"

struct growth {
    GPtrArray *names;    /* of the rows, in the order of their lines */
    GHashTable *changes; /* a text for each name */
};

static void add_section(struct growth *growth, const struct diff_section *section)
{
    for (size_t i = 0; i < section->rows->len; i++) {
        const struct diff_row *row = diff_section_row(section, i);
        if (row->verdict != DIFF_MORE) {
            continue;
        }
        const char *earlier = g_hash_table_lookup(growth->changes, row->name);
        if (!earlier) {
            g_ptr_array_add(growth->names, row->name);
        }
        g_hash_table_insert(growth->changes, row->name,
                            g_strdup_printf("%s%s%s from %s to %s", earlier ? earlier : "",
                                            earlier ? ", " : "", section->column->name,
                                            AMOUNT(row->before, row->unit),
                                            AMOUNT(row->after, row->unit)));
    }
}

void diff_growth_print(struct screen *screen, const GArray *sections, size_t limit)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    g_autoptr(GHashTable) changes = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    for (size_t i = 0; i < sections->len; i++) {
        const struct diff_section *section = &g_array_index(sections, struct diff_section, i);
        if (hints_include(section->table, "diff-first", section->column->name)) {
            add_section(&(struct growth){names, changes}, section);
        }
    }
    for (size_t i = 0; i < MIN(names->len, limit); i++) {
        screen_line(screen, STYLE_BAD, "%s grew: %s", (const char *)names->pdata[i],
                    (const char *)g_hash_table_lookup(changes, names->pdata[i]));
    }
    if (names->len > limit) {
        screen_line(screen, STYLE_FAINT, "and %zu more grew; see --limit", names->len - limit);
    }
    if (names->len > 0) {
        screen_end_line(screen);
    }
}
