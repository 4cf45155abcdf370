#include "report/runs/row_filter.h"

#include "report/cli/command.h"
#include "report/core/column_words.h"
#include "report/core/csv.h"
#include "report/runs/hints.h"
#include "report/runs/sweep.h"

struct term {
    struct condition condition;
    enum filter_subject subject;
};

static char **globs;
static char **ranks;
static char **tags;

const GOptionEntry process_filter_flags[] = {
    FLAG_TEXTS("process", 'p', &globs, "GLOB,...",
               "Only processes with this program, folder or pid"),
    FLAG_TEXTS("rank", 0, &ranks, "N,...", "Only the processes of these ranks"),
    FLAG_TEXTS("tag", 0, &tags, "KEY=VALUE", "Only processes with this tag"),
    {0},
};

static void clear_term(void *term)
{
    condition_clear(&((struct term *)term)->condition);
}

void row_filter_add(GArray **filter, enum filter_subject subject, struct condition condition)
{
    if (!*filter) {
        *filter = g_array_new(false, false, sizeof(struct term));
        g_array_set_clear_func(*filter, clear_term);
    }
    g_array_append_vals(*filter, &(struct term){condition, subject}, 1);
}

static const struct term *term_at(const GArray *filter, size_t nth)
{
    return filter && nth < filter->len ? &g_array_index(filter, struct term, nth) : NULL;
}

#define EACH_TERM(filter, term)                              \
    for (const struct term *term = term_at(filter, 0); term; \
         term = term_at(filter, (size_t)(term - term_at(filter, 0)) + 1))

const struct condition *row_filter_condition(const GArray *filter, size_t nth)
{
    return term_at(filter, nth) ? &term_at(filter, nth)->condition : NULL;
}

bool row_filter_mentions(const GArray *filter, const char *subject)
{
    EACH_TERM(filter, term) {
        if (strcmp(term->condition.subject, subject) == 0) {
            return true;
        }
    }
    return false;
}

static bool is_on_column(const struct term *term, const struct table_declaration *table)
{
    const char *name = term->condition.subject;
    return term->subject == FILTER_COLUMN || term->subject == FILTER_ARGUMENT ||
           (term->subject == FILTER_ANY && table &&
            declaration_find_column(table, name, strlen(name)) >= 0);
}

/* NULL if the process lacks it. */
static const char *attribute_of(const struct process *process, const struct term *term,
                                char digits[OUTPUT_NUMBER_BYTES])
{
    if (term->subject == FILTER_TAG) {
        const char *value = run_set_tag(process, term->condition.subject);
        return value ? value : "";
    }
    const struct process_tag fixed[] = {
        {"rank", process->rank < 0 ? "" : output_format_integer(process->rank, digits)},
        {"process", process->name},
        {"program", process->program},
        {"host", process->host},
    };
    for (size_t i = 0; i < COUNT_OF(fixed) + process->tag_count; i++) {
        const struct process_tag *attribute =
            i < COUNT_OF(fixed) ? &fixed[i] : &process->tags[i - COUNT_OF(fixed)];
        if (g_ascii_strcasecmp(attribute->key, term->condition.subject) == 0) {
            return attribute->value;
        }
    }
    return NULL;
}

static bool some_process_has(const struct run_set *set, const struct term *term)
{
    char digits[OUTPUT_NUMBER_BYTES];
    for (size_t i = 0; i < set->count; i++) {
        if (attribute_of(&set->processes[i], term, digits)) {
            return true;
        }
    }
    return false;
}

void row_filter_bind_arguments(GArray *filter, struct run_set *set,
                               const struct table_declaration *table)
{
    for (size_t i = 0; filter && i < filter->len && g_str_equal(table->name, SWEEP_TABLE); i++) {
        struct term *term = &g_array_index(filter, struct term, i);
        bool is_taken = is_on_column(term, table) || some_process_has(set, term);
        const struct sweep_argument *argument =
            is_taken ? NULL : sweep_find(sweep_of(set), term->condition.subject);
        if (argument) {
            g_free(term->condition.subject);
            term->condition.subject = g_strdup(argument->name);
            term->subject = FILTER_ARGUMENT;
        }
    }
}

const char *row_filter_unknown_subject(const GArray *filter, const struct run_set *set,
                                       const struct table_declaration *table)
{
    EACH_TERM(filter, term) {
        if (!is_on_column(term, table) && !some_process_has(set, term)) {
            return term->condition.subject;
        }
    }
    return NULL;
}

bool row_filter_accepts_process(const GArray *filter, const struct process *process,
                                const struct table_declaration *table)
{
    char digits[OUTPUT_NUMBER_BYTES];
    EACH_TERM(filter, term) {
        /* A process that cannot be read may be one that is meant, and must then fail its limit. */
        if (is_on_column(term, table) || (term->subject == FILTER_ANY && !process->is_readable)) {
            continue;
        }
        const char *text = attribute_of(process, term, digits);
        if (!text || !condition_holds_for_text(&term->condition, text)) {
            return false;
        }
    }
    return true;
}

/* A row that lacks the argument is unequal to any value, and neither less nor greater. */
static bool holds_for_argument(const struct condition *condition, const struct table *table,
                               const struct row *row)
{
    g_auto(GStrv) pairs = sweep_pairs(table, row);
    const char *text = sweep_text(pairs, condition->subject);
    long double number;
    if (condition->is_numeric) {
        return text && condition_amount(text, "", &number)
                   ? condition_holds_for_number(condition->comparison, number, condition->amount)
                   : condition->comparison == COMPARE_UNEQUAL;
    }
    return (text || !condition_orders(condition)) &&
           condition_holds_for_text(condition, text ? text : "");
}

static bool holds_in_row(const struct term *term, const struct table *table, const struct row *row)
{
    const struct condition *condition = &term->condition;
    if (term->subject == FILTER_ARGUMENT) {
        return holds_for_argument(condition, table, row);
    }
    char number[OUTPUT_NUMBER_BYTES];
    struct value value = table_value(table, row, condition->subject);
    if (condition->is_numeric) {
        return condition_holds_for_number(condition->comparison, value_number(value),
                                          condition->amount);
    }
    return condition_holds_for_text(condition, csv_value_text(table->names, value, number));
}

bool row_filter_accepts_row(const GArray *filter, const struct table *table, const struct row *row,
                            const char *ignored)
{
    EACH_TERM(filter, term) {
        if (is_on_column(term, table->declaration) &&
            (!*ignored || strcmp(term->condition.subject, ignored) != 0) &&
            !holds_in_row(term, table, row)) {
            return false;
        }
    }
    return true;
}

static bool any_word_matches(const char *words, const struct condition *condition)
{
    g_auto(GStrv) list = g_strsplit_set(words, " ,", -1);
    for (char **word = list; *word; word++) {
        if (**word && condition_holds_for_text(condition, *word)) {
            return true;
        }
    }
    return false;
}

/* The words of this release, where the first one had fewer; otherwise NULL. */
static const char *current_words(const char *table, const char *column)
{
    static const char *const lists[][3] = {
        {"gpu_*", "api", WORDS_API},
        {"compiles", "status", WORDS_COMPILE_STATUS},
        {"region_resources", "resource", WORDS_RESOURCE},
        {"trace", "kind", WORDS_TRACE_KIND},
        {"warnings", "collector", WORDS_COLLECTOR},
    };
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        if (g_pattern_match_simple(lists[i][0], table) && g_str_equal(lists[i][1], column)) {
            return lists[i][2];
        }
    }
    return NULL;
}

/* Any other word is a typing error, which `!=` would let through. */
char *row_filter_check_word(const struct run_set *set, const char *table, const char *column,
                            struct condition condition)
{
    if (condition.comparison == COMPARE_UNEQUAL) {
        condition.comparison = COMPARE_EQUAL;
    }
    bool names_words =
        condition.comparison == COMPARE_EQUAL || condition.comparison == COMPARE_CONTAINS;
    const char *typed = condition.operand;
    const struct table_declaration *declared = run_set_declaration(set, table);
    g_autofree char *start = g_strconcat("words ", column, NULL);
    const char *words = hints_find(declared ? declared : hints_released_table(table), start);
    const char *current = current_words(table, column);
    words = !declared && current ? current : words;
    if (!names_words || !words || !*typed || strcmp(typed, "(overflow)") == 0 ||
        any_word_matches(words, &condition) || (current && any_word_matches(current, &condition))) {
        return NULL;
    }
    /* A collector that was added to the library warns under its own name. */
    for (size_t i = 0; strcmp(table, "warnings") == 0 && i < set->count; i++) {
        if (any_word_matches(set->processes[i].counters, &condition)) {
            return NULL;
        }
    }
    g_autoptr(GString) list = g_string_new(words);
    g_string_replace(list, " ", ", ", 0);
    return g_strdup_printf("%s.%s is never '%s'; it is one of %s", table, column, typed, list->str);
}

static bool any_glob_matches(char *const *lists, const char *text)
{
    g_autoptr(GPtrArray) items = command_list_items(lists);
    for (size_t i = 0; i < items->len; i++) {
        if (condition_holds_for_text(&(struct condition){.operand = items->pdata[i]}, text)) {
            return true;
        }
    }
    return false;
}

static bool any_glob_matches_number(char *const *lists, int64_t number)
{
    char digits[OUTPUT_NUMBER_BYTES];
    return number != PROCESS_UNKNOWN &&
           any_glob_matches(lists, output_format_integer(number, digits));
}

static bool is_selected_by_flags(const struct process *process, void *context)
{
    (void)context;
    g_autoptr(GArray) filter = NULL;
    for (char **tag = tags; tag && *tag; tag++) {
        struct condition condition;
        if (condition_parse(*tag, &condition)) {
            row_filter_add(&filter, FILTER_TAG, condition);
        } else if (!run_set_tag(process, *tag)) {
            return false;
        }
    }
    return row_filter_accepts_process(filter, process, NULL) &&
           (!ranks || any_glob_matches_number(ranks, process->rank)) &&
           (!globs || any_glob_matches(globs, process->program) ||
            any_glob_matches(globs, process->name) || any_glob_matches_number(globs, process->pid));
}

bool process_filter_apply(struct run_set *set)
{
    run_set_narrow(set, is_selected_by_flags, NULL);
    if (set->count == 0 && !set->is_quiet) {
        command_warn("no process matches; '--table process' lists them");
    }
    return set->count > 0;
}
