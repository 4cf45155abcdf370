#include "report/core/table.h"
#include "tests/support/support.h"

#include <math.h>
#include <string.h>

static struct arena arena;
static struct name_pool names;

#define INTEGER(number) ((struct value){VALUE_INTEGER, .integer = (number)})
#define UNKNOWN ((struct value){0})

static struct value path_value(const char *steps)
{
    const struct name *path = NULL;
    for (; *steps; steps++) {
        path = name_pool_step(&names, path, name_pool_text(&names, steps, 1));
    }
    return (struct value){VALUE_NAME, .name = path};
}

/* A tree whose steps are single letters, with `formula` in the column "result". */
static struct table *tree_with(const char *formula, const char *keep)
{
    static struct column columns[] = {
        {"path", "", "", .role = COLUMN_KEY, .type = COLUMN_NAME},
        {"result", "", "", REAL_FORMULA("")},
        {"twice", "", "", INTEGER_FORMULA("2 * cost")},
        {"cost", "", "", .role = COLUMN_SUM, .type = COLUMN_INTEGER},
    };
    static struct table_declaration declaration = {"tree", "", COLUMNS(columns), .order = "-cost",
                                                   .tree = "path"};
    static const struct {
        const char *path;
        int64_t cost;
    } rows[] = {{"abd", 5}, {"z", 40}, {"ab", 10}, {"a", 100}, {"ac", 60}, {"ab", 20}};
    columns[1].formula = formula;
    declaration.keep = keep;
    struct table *table = table_create(&declaration, &arena, &names);
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct value values[] = {path_value(rows[i].path), UNKNOWN, UNKNOWN, INTEGER(rows[i].cost)};
        cr_assert(table_add(table, values));
    }
    cr_assert(table_finish(table));
    return table;
}

static const char *listed(struct table *table, const char *column)
{
    const char *list = "";
    for (size_t i = 0; i < table->row_count; i++) {
        struct value value = table_value(table, table->rows[i], column);
        const char *text = value.kind == VALUE_NAME ? name_pool_render(table->names, value.name)
                           : value.kind == VALUE_UNKNOWN ? "?"
                                                         : formatted("%Lg", value_number(value));
        list = formatted("%s%s%s", list, i > 0 ? " " : "", text);
    }
    return list;
}

Test(table, a_tree_lists_each_subtree_under_its_root_costliest_first)
{
    struct table *table = tree_with("cost", NULL);
    cr_assert_str_eq(listed(table, "path"), "a a;c a;b a;b;d z");
    cr_assert_str_eq(listed(table, "cost"), "100 60 30 5 40");
}

Test(table, a_row_that_is_left_out_passes_its_children_up)
{
    cr_assert_str_eq(listed(tree_with("cost", "1 - (cost = 30)"), "path"), "a a;c a;b;d z");
}

Test(table, formulas_give_known_answers)
{
    static const char *const cases[][2] = {
        {"cost - children(cost)", "10 60 25 5 40"},
        {"100 * cost / root(cost)", "100 60 30 5 100"},
        {"subtree(cost)", "195 60 35 5 40"},
        {"children_max(cost) / children_min(cost)", "2 ? 1 ? ?"},
        {"either(parent(cost), -1)", "-1 100 100 30 -1"},
        {"total(twice) + total_min(cost)", "475 475 475 475 475"},
        {"if(cost > 50, sqrt(cost + 21), unknown)", "11 9 ? ? ?"},
        {"2 + 3 * -(cost - 1.5) / (cost - 5)", "-1.11053 -1.19091 -1.42 ? -1.3"},
        {"floor(pow2(-1)) + pow2(3) + min(cost, 6)", "14 14 14 13 14"},
        {"result + 1", "? ? ? ? ?"},
        {"cost +", "? ? ? ? ?"},
        {"missing", "? ? ? ? ?"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *results = listed(tree_with(cases[i][0], NULL), "result");
        cr_expect_str_eq(results, cases[i][1], "%s gave %s", cases[i][0], results);
    }
}

Test(table, each_role_merges_by_its_rule_and_skips_the_unknown)
{
    static const struct column columns[] = {
        {"total", "", "", .role = COLUMN_SUM, .type = COLUMN_INTEGER},
        {"least", "", "", .role = COLUMN_MIN, .type = COLUMN_INTEGER},
        {"most", "", "", .role = COLUMN_MAX, .type = COLUMN_INTEGER},
        {"latest", "", "", .role = COLUMN_LAST, .type = COLUMN_INTEGER},
        {"never", "", "", .role = COLUMN_SUM, .type = COLUMN_INTEGER},
    };
    static const struct table_declaration declaration = {"roles", "", COLUMNS(columns)};
    struct table *table = table_create(&declaration, &arena, &names);
    const struct value inputs[] = {INTEGER(4), INTEGER(-7), INTEGER(9), INTEGER(1), UNKNOWN};
    for (size_t i = 0; i < COUNT_OF(inputs); i++) {
        cr_assert(table_add(table,
                            (struct value[]){inputs[i], inputs[i], inputs[i], inputs[i], UNKNOWN}));
    }
    cr_assert(table_finish(table));
    cr_assert_str_eq(listed(table, "total"), "7");
    cr_assert_str_eq(listed(table, "least"), "-7");
    cr_assert_str_eq(listed(table, "most"), "9");
    cr_assert_str_eq(listed(table, "latest"), "1");
    cr_assert_str_eq(listed(table, "never"), "?");
}

Test(table, tables_of_different_pools_merge_by_name)
{
    struct table *part = tree_with("cost - children(cost)", NULL);
    struct name_pool other_names = {0};
    struct table *whole = table_create(part->declaration, &arena, &other_names);
    cr_assert(table_merge(whole, part));
    cr_assert(table_merge(whole, part));
    name_pool_release(&names);
    cr_assert(table_finish(whole));
    cr_assert_str_eq(listed(whole, "path"), "a a;c a;b a;b;d z");
    cr_assert_str_eq(listed(whole, "result"), "20 120 50 10 80");
}

/* It is sorted by keys and ranks, where a small table's values are compared one by one. */
Test(table, a_large_table_is_in_the_order_of_its_values)
{
    static const struct column columns[] = {
        {"path", "", "", .role = COLUMN_KEY, .type = COLUMN_NAME},
        {"cost", "", "", .role = COLUMN_MAX, .type = COLUMN_INTEGER},
    };
    static const struct table_declaration declaration = {"flat", "", COLUMNS(columns),
                                                         .order = "-cost"};
    struct table *table = table_create(&declaration, &arena, &names);
    for (uint32_t i = 1; i < 20 * TABLE_MANY_ROWS; i++) {
        const char *steps = formatted("%u", i * 2654435761U >> (i % 23));
        cr_assert(table_add(table, (struct value[]){path_value(steps),
                                                    i % 5 ? INTEGER((int)(i % 4) - 2) : UNKNOWN}));
    }
    cr_assert(table_finish(table));
    cr_assert_gt(table->row_count, TABLE_MANY_ROWS);
    for (size_t i = 1; i < table->row_count; i++) {
        const struct value *above = table->rows[i - 1]->values;
        const struct value *below = table->rows[i]->values;
        int by_cost = value_compare(above[1], below[1]);
        cr_assert(by_cost > 0 || (by_cost == 0 && value_compare(above[0], below[0]) < 0));
    }
}

Test(table, a_path_is_rendered_whole_whatever_was_rendered_before)
{
    static const char *const paths[][2] = {
        {"abcd", "a;b;c;d"},
        {"ab", "a;b"},
        {"abcd", "a;b;c;d"},
        {"ab;", "a;b;:"},
        {"xbc", "x;b;c"},
        {"ab;", "a;b;:"},
        {"abcdefghijk", "a;b;c;d;e;f;g;h;i;j;k"},
    };
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        cr_assert_str_eq(name_pool_render(&names, path_value(paths[i][0]).name), paths[i][1]);
    }
}
