#include "report/runs/hints.h"
#include "report/runs/row_filter.h"
#include "tests/support/support.h"

Test(hints, the_file_for_released_recordings_is_frozen)
{
    g_autoptr(GString) all = g_string_new(NULL);
    for (const struct table_declaration *table = hints_released_tables; table->name; table++) {
        g_string_append_printf(all, "%s: %s\n", table->name, table->hints);
    }
    cr_assert_str_eq(g_compute_checksum_for_string(G_CHECKSUM_MD5, all->str, -1),
                     "adbd8bcfa77d2b708ad42487e60c8d73",
                     "hints belong in the declaration of their table, not in hints_released.c");
}

/* With "help", the library declares every table that it has. Live hints may change and grow. */
Test(hints, a_fresh_recording_has_each_kind_of_hint_of_the_released_tables)
{
    struct run *run = RUN_OK(.argv = LIST("/bin/true"), .env = LIST("PERFSHIM_COUNTERS=help"));
    struct run_set *set = run_set_open((char *[]){(char *)run->folder}, 1);
    cr_assert_not_null(set);
    for (const struct table_declaration *table = hints_released_tables; table->name; table++) {
        const struct table_declaration *fresh = run_set_declaration(set, table->name);
        cr_assert(fresh && fresh->hints, "%s has no hints of its own", table->name);
        g_auto(GStrv) released = g_strsplit(table->hints, ";", -1);
        for (char **hint = released; *hint; hint++) {
            const char *rest = g_strstrip(*hint);
            const char *kind = hints_next_word(&rest);
            cr_expect_not_null(hints_find(fresh, kind), "%s lost its hint %s", table->name, kind);
        }
    }
}

Test(hints, a_table_with_its_own_takes_none_from_that_file)
{
    cr_assert_str_eq(hints_find(&(struct table_declaration){.name = "heap"}, "counters"), "heap");
    cr_assert_null(hints_find(&(struct table_declaration){"heap", .hints = "diff x"}, "counters"));
    cr_assert_null(hints_find(&(struct table_declaration){.name = "unreleased"}, "counters"));
}

Test(hints, are_found_by_whole_words_whatever_the_spacing)
{
    const struct table_declaration table = {
        "t", .hints = ";; diff-keys;  diff  a  b ;later kind;words ab x; words a y;varies r* z"};
    cr_assert_str_eq(hints_find(&table, "diff-keys"), "");
    cr_assert_str_eq(hints_find(&table, "diff"), "a  b");
    cr_assert_str_eq(hints_find(&table, "words a"), "y");
    cr_assert_null(hints_find(&table, "word"));
    cr_assert(hints_include(&table, "varies", "rss") && hints_include(&table, "varies", "z"));
    cr_assert_not(hints_include(&table, "varies", "a"));
}

Test(hints, are_listed_by_rank_and_once_for_each_table)
{
    struct table_declaration declarations[] = {
        {"a", .hints = "limit d; limit e"},
        {"b", .hints = "rank 1; limit a; rank 30; limit c"},
        {"c", .hints = "rank 2; limit b"},
        {"b", .hints = "limit x"},
    };
    GPtrArray *tables = g_ptr_array_new();
    for (size_t i = 0; i < COUNT_OF(declarations); i++) {
        g_ptr_array_add(tables, &declarations[i]);
    }
    const char *order = "";
    GArray *hints = hints_list(tables, "limit");
    EACH_HINT(hints, hint) {
        order = formatted("%s%s", order, hint->text);
    }
    cr_assert_str_eq(order, "abcde");
}

Test(hints, every_word_of_today_is_accepted_for_a_run_that_lacks_the_table)
{
    struct run *run = RUN_OK(.argv = LIST("/bin/true"), .env = LIST("PERFSHIM_COUNTERS=help"));
    struct run_set *fresh = run_set_open((char *[]){(char *)run->folder}, 1);
    g_autoptr(GPtrArray) none = g_ptr_array_new();
    g_autoptr(GArray) hints = hints_list(fresh->declarations, "words");
    cr_assert_gt(hints->len, 10);
    EACH_HINT(hints, hint) {
        const char *column = hints_next_word(&hint->text);
        while (*hint->text) {
            struct condition is_word = {.comparison = COMPARE_EQUAL,
                                        .operand = (char *)hints_next_word(&hint->text)};
            char *problem = row_filter_check_word(&(struct run_set){.declarations = none},
                                                  hint->table->name, column, is_word);
            cr_expect_null(problem, "%s; a list that grows belongs in column_words.h", problem);
        }
    }
}
