#include "report/runs/sweep.h"

#include "report/cli/cells.h"
#include "report/cli/command.h"
#include "report/core/base/output.h"

#include <math.h>
#include <sqlite3.h>

/* When a row first ran. The other members only break ties. */
struct start {
    int64_t unix_ns;
    const char *process;
    const struct name *path;
    const struct name *arguments;
};

struct survey {
    struct sweep *sweep;
    GHashTable *by_name;
};

const char *sweep_text(char *const *pairs, const char *name)
{
    for (; *pairs; pairs += 2) {
        if (strcmp(pairs[0], name) == 0) {
            return pairs[1];
        }
    }
    return NULL;
}

static char *decoded(const char *text, size_t length, bool is_escaped)
{
    GString *plain = g_string_new_len(text, (gssize)length);
    if (is_escaped) {
        g_string_replace(plain, "%2C", ",", 0);
        g_string_replace(plain, "%3D", "=", 0);
        g_string_replace(plain, "%25", "%", 0);
    }
    return g_string_free(plain, false);
}

/* In a plain cell, a comma ends a value only if "=" comes before the next comma. The library adds
 * the escaped cell wherever that rule would be wrong. */
static const char *end_of_value(const char *value, bool is_escaped)
{
    const char *end = strchrnul(value, ',');
    while (!is_escaped && *end && end[1 + strcspn(end + 1, ",=")] != '=') {
        end = strchrnul(end + 1, ',');
    }
    return end;
}

char **sweep_split(const char *cell_text, bool is_escaped)
{
    GPtrArray *pairs = g_ptr_array_new();
    for (const char *sign; (sign = strchr(cell_text, '='));) {
        const char *end = end_of_value(sign + 1, is_escaped);
        g_ptr_array_add(pairs, decoded(cell_text, (size_t)(sign - cell_text), is_escaped));
        g_ptr_array_add(pairs, decoded(sign + 1, (size_t)(end - sign - 1), is_escaped));
        cell_text = end + (*end == ',');
    }
    g_ptr_array_add(pairs, NULL);
    return (char **)g_ptr_array_free(pairs, false);
}

char **sweep_pairs(const struct table *table, const struct row *row)
{
    const char *escaped = cells_text(table, row, SWEEP_EXACT_KEY);
    return sweep_split(*escaped ? escaped : cells_text(table, row, "arguments"), *escaped);
}

/* Unknown unless the text is a number, spelled as an export would spell it. */
static struct value number_in(const char *text)
{
    char digits[OUTPUT_NUMBER_BYTES];
    int64_t integer = g_ascii_strtoll(text, NULL, 10);
    if (strcmp(output_format_integer(integer, digits), text) == 0) {
        return (struct value){VALUE_INTEGER, .integer = integer};
    }
    double real = g_ascii_strtod(text, NULL);
    bool is_real = isfinite(real) && strcmp(output_format_real(real, digits), text) == 0;
    return is_real ? (struct value){VALUE_REAL, .real = real} : (struct value){0};
}

struct value sweep_value(const struct sweep_argument *argument, char *const *pairs,
                         struct name_pool *names)
{
    const char *text = sweep_text(pairs, argument->name);
    if (text && argument->type != COLUMN_NAME) {
        return number_in(text);
    }
    const struct name *name = text ? name_pool_string(names, text) : NULL;
    return (struct value){name ? VALUE_NAME : VALUE_UNKNOWN, .name = name};
}

static void note_argument(struct survey *survey, char *const *pair, size_t position)
{
    struct sweep_argument *argument = g_hash_table_lookup(survey->by_name, pair[0]);
    if (!argument) {
        argument = g_new(struct sweep_argument, 1);
        *argument = (struct sweep_argument){g_strdup(pair[0]), .type = COLUMN_INTEGER,
                                            .position = position};
        g_hash_table_insert(survey->by_name, argument->name, argument);
        g_ptr_array_add(survey->sweep->arguments, argument);
    }
    argument->rows++;
    argument->position = MIN(argument->position, position);
    enum value_kind kind = number_in(pair[1]).kind;
    if (kind != VALUE_INTEGER && argument->type != COLUMN_NAME) {
        argument->type = kind == VALUE_REAL ? COLUMN_REAL : COLUMN_NAME;
    }
}

static bool read_start(const struct process *process, const struct table *table,
                       const struct row *row, struct start *start)
{
    struct value first = table_value(table, row, "first_unix_ns");
    *start = (struct start){first.integer, process->name, cells_name(table, row, "path"),
                            cells_name(table, row, "arguments")};
    return first.kind == VALUE_INTEGER;
}

static void visit(const struct process *process, const struct profile *profile, void *context)
{
    struct survey *survey = context;
    const struct table *table = profile_table(profile, SWEEP_TABLE);
    EACH_ROW(table, row) {
        g_auto(GStrv) pairs = sweep_pairs(table, row);
        for (size_t i = 0; pairs[2 * i]; i++) {
            note_argument(survey, pairs + 2 * i, i);
        }
        survey->sweep->is_guessed |=
            pairs[0] && pairs[2] && table_column(table, SWEEP_EXACT_KEY) < 0;
        struct start start;
        if (read_start(process, table, row, &start)) {
            g_array_append_val(survey->sweep->starts, start);
        }
    }
}

static int by_start(const void *left_item, const void *right_item)
{
    const struct start *left = left_item;
    const struct start *right = right_item;
    int order = compare_numbers(left->unix_ns, right->unix_ns);
    order = order ? order : strcmp(left->process, right->process);
    order = order ? order : compare_numbers((uintptr_t)left->path, (uintptr_t)right->path);
    return order ? order : compare_numbers((uintptr_t)left->arguments, (uintptr_t)right->arguments);
}

void sweep_renumber(const struct sweep *sweep, const struct process *process,
                    const struct table *table)
{
    int column = table ? table_column(table, SWEEP_SEQUENCE) : -1;
    bool is_numbered = column >= 0 && table->declaration->columns[column].type == COLUMN_INTEGER;
    for (size_t i = 0; is_numbered && i < table->row_count; i++) {
        struct start start;
        guint index = 0;
        bool is_found = read_start(process, table, table->rows[i], &start) &&
                        g_array_binary_search(sweep->starts, &start, by_start, &index);
        table->rows[i]->values[column] =
            (struct value){is_found ? VALUE_INTEGER : VALUE_UNKNOWN, .integer = index + 1};
    }
}

static int by_position(const void *left_item, const void *right_item)
{
    const struct sweep_argument *left = *(void *const *)left_item;
    const struct sweep_argument *right = *(void *const *)right_item;
    int order = compare_numbers(left->position, right->position);
    return order ? order : strcmp(left->name, right->name);
}

static int by_use(const void *left_item, const void *right_item)
{
    const struct sweep_argument *left = *(void *const *)left_item;
    const struct sweep_argument *right = *(void *const *)right_item;
    int order = compare_numbers(right->rows, left->rows);
    return order ? order : by_position(left_item, right_item);
}

/* False if the name is taken. SQL and our own flags ignore letter case. */
static bool claim(GHashTable *taken, const char *name)
{
    return *name && !sqlite3_keyword_check(name, (int)strlen(name)) &&
           g_hash_table_add(taken, g_ascii_strdown(name, -1));
}

/* Tags and a process's attributes keep their names, in exports and in the brackets of a limit. */
static void name_columns(const struct run_set *set, const struct table_declaration *table,
                         GPtrArray *arguments)
{
    static const char *const reserved[] = {"process", "program", "host", "rank", SWEEP_SEQUENCE};
    g_autoptr(GHashTable) taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < COUNT_OF(reserved); i++) {
        claim(taken, reserved[i]);
    }
    for (size_t i = 0; i < table->column_count; i++) {
        claim(taken, table->columns[i].name);
    }
    for (size_t i = 0; i < set->count; i++) {
        for (size_t j = 0; j < set->processes[i].tag_count; j++) {
            claim(taken, set->processes[i].tags[j].key);
        }
    }
    for (size_t i = 0; i < arguments->len; i++) {
        struct sweep_argument *argument = arguments->pdata[i];
        argument->column = claim(taken, argument->name) ? g_strdup(argument->name) : NULL;
    }
    for (size_t i = 0; i < arguments->len; i++) {
        struct sweep_argument *argument = arguments->pdata[i];
        for (unsigned copy = 1; !argument->column; copy++) {
            g_autofree char *name = copy == 1 ? g_strconcat("arg_", argument->name, NULL)
                                              : g_strdup_printf("arg%u_%s", copy, argument->name);
            argument->column = claim(taken, name) ? g_steal_pointer(&name) : NULL;
        }
    }
}

static void free_argument(void *item)
{
    struct sweep_argument *argument = item;
    g_free(argument->name);
    g_free(argument->column);
    g_free(argument);
}

const struct sweep *sweep_of(struct run_set *set)
{
    if (set->sweep) {
        return set->sweep;
    }
    struct sweep *sweep = set->sweep = g_new0(struct sweep, 1);
    sweep->arguments = g_ptr_array_new_with_free_func(free_argument);
    sweep->starts = g_array_new(false, false, sizeof(struct start));
    const struct table_declaration *table = run_set_declaration(set, SWEEP_TABLE);
    if (!table) {
        return sweep;
    }
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    run_set_each(set, &(struct run_pass){.tables = (const char *const[]){SWEEP_TABLE, NULL},
                                         .visit = visit,
                                         .context = &(struct survey){sweep, by_name}});
    g_array_sort(sweep->starts, by_start);
    /* A flood of names that each come once must not crowd out those that every row has. */
    g_ptr_array_sort(sweep->arguments, by_use);
    sweep->column_count = MIN(sweep->arguments->len, SWEEP_MAX_COLUMNS);
    if (sweep->column_count > 0) {
        qsort(sweep->arguments->pdata, sweep->column_count, sizeof(void *), by_position);
    }
    name_columns(set, table, sweep->arguments);
    return sweep;
}

void sweep_free(struct sweep *sweep)
{
    g_ptr_array_unref(sweep->arguments);
    g_array_unref(sweep->starts);
    g_free(sweep);
}

void sweep_warn(const struct sweep *sweep)
{
    if (sweep->column_count < sweep->arguments->len) {
        command_warn("only the %zu most used of the %u arguments of benchmarks become columns; the "
                     "column arguments has them all",
                     sweep->column_count, sweep->arguments->len);
    }
    if (sweep->is_guessed) {
        command_warn("an older perfshim recorded these benchmarks, so an argument whose text holds "
                     "',NAME=' is read as two");
    }
}

const struct sweep_argument *sweep_find(const struct sweep *sweep, const char *column)
{
    const struct sweep_argument *alike = NULL;
    for (size_t i = 0; i < sweep->arguments->len; i++) {
        const struct sweep_argument *argument = sweep->arguments->pdata[i];
        if (g_ascii_strcasecmp(argument->column, column) == 0) {
            return argument;
        }
        g_autofree char *word = g_ascii_strdown(argument->column, -1);
        g_strcanon(word, G_CSET_a_2_z G_CSET_DIGITS, '_');
        alike = !alike && g_ascii_strcasecmp(word, column) == 0 ? argument : alike;
    }
    return alike;
}
