#include "report/formats/selection.h"

#include "report/cli/command.h"
#include "report/core/base/typed_text.h"
#include "report/runs/totals.h"

/* With --limit, the held rows are sorted and cut each time this many more have come. */
#define SURPLUS_ROWS 4096

struct selection_pass {
    GPtrArray *tables;
    struct totals totals;
    export_row_handler *take;
    void *context;
};

struct sort_term {
    int position;
    int direction;
};

struct selection_options selection_options;

const GOptionEntry selection_flags[] = {
    FLAG_TEXTS("table", 't', &selection_options.tables, "NAME,...", "Only these tables"),
    FLAG_TEXTS("where", 'w', &selection_options.conditions, "CONDITION",
               "Only rows such as 'total_ns>5ms', 'kernel=saxpy*' or 'stack~parse'"),
    FLAG_TEXTS("sort", 's', &selection_options.sort, "COLUMN,...",
               "Largest first, text from A; +COLUMN ascends and -COLUMN descends"),
    FLAG_INTEGER("limit", 'n', &selection_options.limit, "N",
                 "At most N rows of a table, or of a list in the summary"),
    FLAG_TEXTS("select", 0, &selection_options.columns, "COLUMN,...", "Only these columns"),
    FLAG_SWITCH("total", 0, &selection_options.total, "Merge the rows of all processes by key"),
    FLAG_SWITCH("lines", 0, &selection_options.lines,
                "Give stacks in tables their files, lines and inlined frames"),
    {0},
};

static const struct table_declaration *find_table(const struct run_set *set, char *name)
{
    if (g_str_has_suffix(name, ".csv")) {
        *strrchr(name, '.') = '\0';
    }
    g_autoptr(GString) others = g_string_new(NULL);
    for (size_t i = 0; i < set->declarations->len; i++) {
        const struct table_declaration *declaration = set->declarations->pdata[i];
        if (typed_text_equals(typed_text_of(name), declaration->name)) {
            return declaration;
        }
        g_string_append_printf(others, "%s%s", i > 0 ? ", " : "", declaration->name);
    }
    command_warn("this run has no table '%s'; it has %s", name, others->str);
    return NULL;
}

static bool add_tables(struct run_set *set, GPtrArray *tables)
{
    g_autoptr(GPtrArray) names = command_list_items(selection_options.tables);
    g_autoptr(GPtrArray) chosen = g_ptr_array_new();
    for (size_t i = 0; i < names->len; i++) {
        const struct table_declaration *declaration = find_table(set, names->pdata[i]);
        if (!declaration) {
            return false;
        }
        if (!g_ptr_array_find(chosen, declaration, NULL)) {
            g_ptr_array_add(chosen, (void *)declaration);
        }
    }
    for (size_t i = 0; names->len == 0 && i < set->declarations->len; i++) {
        struct table_declaration *declaration = set->declarations->pdata[i];
        if (!declaration->on_request || selection_options.wants_on_request) {
            g_ptr_array_add(chosen, declaration);
        }
    }
    g_autoptr(GPtrArray) all_tags = export_table_tag_keys(set, false);
    g_autoptr(GPtrArray) shared_tags =
        selection_options.total ? export_table_tag_keys(set, true) : NULL;
    for (size_t i = 0; i < chosen->len; i++) {
        const struct table_declaration *declaration = chosen->pdata[i];
        bool folded = selection_options.total && !declaration->per_process;
        struct export_table *table =
            export_table_new(set, declaration, folded ? shared_tags : all_tags, folded);
        table->sort_terms = g_array_new(false, false, sizeof(struct sort_term));
        g_ptr_array_add(tables, table);
    }
    return true;
}

/* A column need only be in one of the tables; the others are not affected by it. */
static bool some_table_has(const GPtrArray *tables, const char *column)
{
    const char *nearest = NULL;
    for (size_t i = 0; i < tables->len; i++) {
        const struct export_table *table = tables->pdata[i];
        if (export_table_find_column(table, column) >= 0) {
            return true;
        }
        for (size_t nth = 0; nth < table->shown->len; nth++) {
            const char *name = export_table_shown_column(table, nth)->name;
            nearest = typed_text_nearer(typed_text_of(column), nearest, name);
        }
    }
    command_warn("there is no column '%s'; did you mean '%s'?", column, nearest ? nearest : "");
    return false;
}

/* Adds the condition to the table's filter, if it has that column. False after a message. */
static bool add_condition(struct export_table *table, struct condition condition)
{
    int position = export_table_find_column(table, condition.subject);
    if (position < 0) {
        return true;
    }
    const struct export_table_column *exported =
        &g_array_index(table->columns, struct export_table_column, position);
    const struct column *column = &exported->column;
    g_autofree char *problem = NULL;
    condition.is_numeric = !column_holds_text(column);
    if (exported->argument) {
        /* An argument takes a glob as a tag does, and its texts may be numbers, such as "0.50". */
        bool orders = condition_orders(&condition);
        bool is_amount = condition.comparison != COMPARE_CONTAINS &&
                         condition_amount(condition.operand, "", &condition.amount);
        bool is_glob = condition.comparison == COMPARE_CONTAINS || !*condition.operand ||
                       strpbrk(condition.operand, "*?[");
        condition.is_numeric = condition.is_numeric ? orders || !is_glob : orders && is_amount;
    }
    if (condition.is_numeric) {
        problem = condition.comparison == COMPARE_CONTAINS
                      ? g_strdup_printf("%s is a number, and ~ is for text", column->name)
                      : condition_read_amount(condition.operand,
                                              condition_unit(column, condition.operand),
                                              column->name, &condition.amount);
    }
    if (problem) {
        command_warn("--where: %s", problem);
        return false;
    }
    condition.subject = g_strdup(exported->argument ? exported->argument->name
                                 : exported->tag    ? exported->tag
                                                    : column->name);
    condition.operand = g_strdup(condition.operand);
    row_filter_add(&table->filter, exported->source, condition);
    return true;
}

/* Tables have columns of one name and different words, so a word need only suit one of them. */
static bool word_suits_some_table(const struct run_set *set, const GPtrArray *tables,
                                  struct condition condition)
{
    g_autoptr(GPtrArray) refusals = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < tables->len; i++) {
        const struct export_table *table = tables->pdata[i];
        int position = export_table_find_column(table, condition.subject);
        if (position < 0) {
            continue;
        }
        char *refusal = row_filter_check_word(
            set, table->declaration->name, export_table_column(table, position)->name, condition);
        if (!refusal) {
            return true;
        }
        g_ptr_array_add(refusals, refusal);
    }
    for (size_t i = 0; i < refusals->len; i++) {
        command_warn("--where: %s", (const char *)refusals->pdata[i]);
    }
    return false;
}

static bool add_filters(const struct run_set *set, GPtrArray *tables)
{
    bool is_valid = true;
    for (char **text = selection_options.conditions; is_valid && text && *text; text++) {
        struct condition condition;
        if (!condition_parse(*text, &condition)) {
            command_warn("'%s' is not a condition; write COLUMN, one of = != < <= > >= ~, and a "
                         "value, in quotes for the shell",
                         *text);
            return false;
        }
        is_valid = some_table_has(tables, condition.subject) &&
                   word_suits_some_table(set, tables, condition);
        for (size_t i = 0; is_valid && i < tables->len; i++) {
            is_valid = add_condition(tables->pdata[i], condition);
        }
        condition_clear(&condition);
    }
    return is_valid;
}

static const char *without_sign(const char *term)
{
    return term + (*term == '+' || *term == '-');
}

static void add_sort_terms(struct export_table *table, const GPtrArray *terms, bool amounts_descend)
{
    for (size_t i = 0; i < terms->len; i++) {
        const char *text = terms->pdata[i];
        struct sort_term term = {export_table_find_column(table, without_sign(text)), 1};
        if (term.position < 0) {
            continue;
        }
        const struct export_table_column *exported =
            &g_array_index(table->columns, struct export_table_column, term.position);
        bool descends =
            amounts_descend && !exported->argument && column_is_an_amount(&exported->column);
        term.direction = *text == '-' || (*text != '+' && descends) ? -1 : 1;
        g_array_append_val(table->sort_terms, term);
    }
}

static bool add_order(GPtrArray *tables)
{
    g_autoptr(GPtrArray) terms = command_list_items(selection_options.sort);
    for (size_t i = 0; i < terms->len; i++) {
        if (!some_table_has(tables, without_sign(terms->pdata[i]))) {
            return false;
        }
    }
    for (size_t i = 0; i < tables->len; i++) {
        struct export_table *table = tables->pdata[i];
        add_sort_terms(table, terms, true);
        /* The first rows of a run are its costliest, not those of the process that came first. */
        if (selection_options.limit > 0 && !*table->declaration->tree) {
            g_autoptr(GPtrArray) declared =
                command_list_items((char *[]){(char *)table->declaration->order, NULL});
            add_sort_terms(table, declared, false);
        }
    }
    return true;
}

static bool choose_columns(GPtrArray *tables)
{
    g_autoptr(GPtrArray) names = command_list_items(selection_options.columns);
    for (size_t i = 0; i < names->len; i++) {
        if (!some_table_has(tables, names->pdata[i])) {
            return false;
        }
    }
    for (size_t i = tables->len; names->len > 0 && i-- > 0;) {
        struct export_table *table = tables->pdata[i];
        bool is_shown[EXPORT_MAX_COLUMNS] = {0};
        g_array_set_size(table->shown, 0);
        for (size_t nth = 0; nth < names->len; nth++) {
            int position = export_table_find_column(table, names->pdata[nth]);
            if (position >= 0 && !is_shown[position]) {
                is_shown[position] = true;
                g_array_append_val(table->shown, position);
            }
        }
    }
    return true;
}

GPtrArray *selection_plan(struct run_set *set)
{
    g_autoptr(GPtrArray) tables = g_ptr_array_new_with_free_func(export_table_free);
    if (!add_tables(set, tables) || !add_filters(set, tables) || !add_order(tables) ||
        !choose_columns(tables)) {
        return NULL;
    }
    for (size_t i = tables->len; i-- > 0;) {
        if (((struct export_table *)tables->pdata[i])->shown->len == 0) {
            g_ptr_array_remove_index(tables, i);
        }
    }
    return g_steal_pointer(&tables);
}

static struct export_table *export_table_named(const struct selection_pass *pass, const char *name)
{
    for (size_t i = 0; i < pass->tables->len; i++) {
        struct export_table *table = pass->tables->pdata[i];
        if (strcmp(table->declaration->name, name) == 0) {
            return table;
        }
    }
    return NULL;
}

static bool is_chosen(const char *name, void *pass)
{
    return export_table_named(pass, name) != NULL;
}

/* What is unknown comes last in either direction. */
static int by_terms(const void *left_row, const void *right_row, void *context)
{
    const GArray *terms = context;
    for (size_t i = 0; i < terms->len; i++) {
        struct sort_term term = g_array_index(terms, struct sort_term, i);
        struct value left = (*(const struct value *const *)left_row)[term.position];
        struct value right = (*(const struct value *const *)right_row)[term.position];
        int order = (left.kind == VALUE_UNKNOWN) - (right.kind == VALUE_UNKNOWN);
        order = order ? order : value_compare(left, right) * term.direction;
        if (order != 0) {
            return order;
        }
    }
    return 0;
}

static void sort_and_cut(struct export_table *table)
{
    g_ptr_array_sort_with_data(table->held_rows, by_terms, table->sort_terms);
    if (selection_options.limit > 0 && table->held_rows->len > (size_t)selection_options.limit) {
        g_ptr_array_set_size(table->held_rows, selection_options.limit);
    }
}

static void consider_row(struct export_table *table, const struct value *values, void *context)
{
    const struct selection_pass *pass = context;
    size_t limit = (size_t)selection_options.limit;
    if (table->sort_terms->len == 0 && limit == 0) {
        pass->take(table, values, pass->context);
        return;
    }
    if (!table->held_rows) {
        table->held_rows = g_ptr_array_new_with_free_func(g_free);
    }
    g_ptr_array_add(table->held_rows, g_memdup2(values, table->columns->len * sizeof *values));
    if (limit > 0 && table->held_rows->len > 2 * limit + SURPLUS_ROWS) {
        sort_and_cut(table);
    }
}

static void visit(const struct process *process, const struct profile *profile, void *context)
{
    struct selection_pass *pass = context;
    for (size_t i = 0; i < profile->table_count; i++) {
        const struct table *source = profile->tables[i];
        struct export_table *table =
            source->row_count ? export_table_named(pass, source->declaration->name) : 0;
        if (table && table->is_folded) {
            totals_add(&pass->totals, process, source);
        } else if (table) {
            export_table_each_row(table, process, source, consider_row, pass);
        }
    }
}

static void finish_table(struct selection_pass *pass, struct export_table *table)
{
    const struct table *folded = profile_table(&pass->totals.profile, table->declaration->name);
    if (folded) {
        /* The tags of a folded table are those that every process has. */
        const struct process *any = pass->totals.set->processes;
        const struct process *last = any + pass->totals.set->count - 1;
        while (!any->is_readable && any < last) {
            any++;
        }
        export_table_each_row(table, any, folded, consider_row, pass);
    }
    if (table->held_rows) {
        sort_and_cut(table);
        for (size_t i = 0; i < table->held_rows->len; i++) {
            pass->take(table, table->held_rows->pdata[i], pass->context);
        }
        g_clear_pointer(&table->held_rows, g_ptr_array_unref);
    }
}

bool selection_each_row(struct run_set *set, GPtrArray *tables, export_row_handler *take,
                        void *context)
{
    struct selection_pass pass = {tables, {.set = set}, take, context};
    enum naming naming = selection_options.lines ? NAMING_LINES : NAMING_FUNCTIONS;
    run_set_each(set, &(struct run_pass){naming, is_chosen, .visit = visit, .context = &pass});
    bool is_whole = totals_finish(&pass.totals);
    for (size_t i = 0; is_whole && i < tables->len; i++) {
        finish_table(&pass, tables->pdata[i]);
    }
    totals_release(&pass.totals);
    return is_whole;
}
