/* A recursive-descent parser that evaluates as it goes, a whole column at a time. Operands sit on a
 * stack of columns; long double holds every 64-bit integer exactly. */
#include "report/core/formula.h"

#include "report/core/base/assertion.h"
#include "report/core/formula_functions.h"

#include <math.h>
#include <string.h>

#define STACK_COLUMNS 32
#define MAX_NESTING 64
#define MAX_FORMULA_LENGTH 1024

enum progress {
    NOT_STARTED,
    UNDER_WAY,
    COMPUTED
};

struct evaluation {
    struct table *table;
    struct arena *scratch;
    long double *stack[STACK_COLUMNS];
    unsigned nesting;
    uint8_t progress[TABLE_MAX_COLUMNS];
};

struct parser {
    struct evaluation *evaluation;
    const char *next;
};

/* From the loosest to the tightest. */
static const char *const operators[] = {"<>=", "+-", "*/"};

// NOLINTBEGIN(misc-no-recursion): MAX_NESTING bounds it
static bool parse_level(struct parser *parser, size_t level, size_t slot);
static void compute_column(struct evaluation *evaluation, size_t column, size_t slot);

static long double *operand(struct evaluation *evaluation, size_t slot)
{
    if (slot >= STACK_COLUMNS) {
        return NULL;
    }
    if (!evaluation->stack[slot]) {
        size_t bytes = evaluation->table->row_count * sizeof(long double);
        evaluation->stack[slot] = arena_take(evaluation->scratch, bytes);
    }
    return evaluation->stack[slot];
}

static char peek(struct parser *parser)
{
    parser->next += strspn(parser->next, " ");
    return *parser->next;
}

static bool accept(struct parser *parser, char expected)
{
    bool found = peek(parser) == expected;
    parser->next += found;
    return found;
}

static size_t word_length(const char *text)
{
    return strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789_");
}

static bool is_word(const char *text, const char *word)
{
    return word_length(text) == strlen(word) && strncmp(text, word, strlen(word)) == 0;
}

static bool is_digit(char character)
{
    return character >= '0' && character <= '9';
}

/* strtod would follow the host's locale. */
static long double read_number(const char **text)
{
    long double digits = 0;
    long double scale = 1;
    for (; is_digit(**text); ++*text) {
        digits = digits * 10 + (**text - '0');
    }
    if (**text == '.') {
        for (++*text; is_digit(**text); ++*text) {
            digits = digits * 10 + (**text - '0');
            scale *= 10;
        }
    }
    return digits / scale;
}

static bool load_constant(struct evaluation *evaluation, size_t slot, long double constant)
{
    long double *numbers = operand(evaluation, slot);
    for (size_t i = 0; numbers && i < evaluation->table->row_count; i++) {
        numbers[i] = constant;
    }
    return numbers != NULL;
}

static long double statistic_of(const struct histogram *histogram, const char *statistic)
{
    const struct moments *moments = &histogram->moments;
    if (is_word(statistic, "count")) {
        return moments->count;
    }
    if (is_word(statistic, "sum")) {
        return (long double)moments->sum;
    }
    if (is_word(statistic, "exact")) {
        return histogram_exact_total(histogram);
    }
    if (moments->count == 0) {
        return NAN;
    }
    if (statistic[0] == 'p') {
        statistic++;
        return histogram_percentile(histogram, (double)read_number(&statistic));
    }
    if (is_word(statistic, "mean")) {
        return histogram_mean(histogram);
    }
    if (is_word(statistic, "stdev")) {
        return histogram_stdev(histogram);
    }
    if (is_word(statistic, "min")) {
        return moments->min;
    }
    return is_word(statistic, "max") ? (long double)moments->max : NAN;
}

static bool load_column(struct parser *parser, const char *name, size_t length, size_t slot)
{
    struct table *table = parser->evaluation->table;
    int column = declaration_find_column(table->declaration, name, length);
    long double *numbers = operand(parser->evaluation, slot);
    if (column < 0 || !numbers) {
        return false;
    }
    compute_column(parser->evaluation, (size_t)column, slot);
    const char *statistic = "";
    if (accept(parser, '.')) {
        statistic = parser->next;
        parser->next += word_length(statistic);
    }
    for (size_t i = 0; i < table->row_count; i++) {
        struct value value = table->rows[i]->values[column];
        if (value.kind == VALUE_HISTOGRAM) {
            numbers[i] = statistic_of(value.histogram, statistic);
        } else {
            numbers[i] = value.kind == VALUE_NAME ? 1 : value_number(value);
        }
    }
    return parser->evaluation->progress[column] == COMPUTED;
}

/* The arguments are in `slot` and the slots after it. */
static bool apply(struct parser *parser, const struct formula_function *function, size_t slot)
{
    if (!operand(parser->evaluation, slot + function->argument_count)) {
        return false;
    }
    formula_function_apply(function, parser->evaluation->table, parser->evaluation->stack + slot);
    return true;
}

static bool parse_call(struct parser *parser, const struct formula_function *function, size_t slot)
{
    for (size_t i = 0; function && i < function->argument_count; i++) {
        if ((i > 0 && !accept(parser, ',')) || !parse_level(parser, 0, slot + i)) {
            return false;
        }
    }
    return function && accept(parser, ')') && apply(parser, function, slot);
}

static bool parse_primary(struct parser *parser, size_t slot)
{
    if (accept(parser, '(')) {
        return parse_level(parser, 0, slot) && accept(parser, ')');
    }
    if (accept(parser, '-')) {
        return load_constant(parser->evaluation, slot, 0) &&
               parse_level(parser, COUNT_OF(operators), slot + 1) &&
               apply(parser, formula_function_named("-", 1), slot);
    }
    if (is_digit(peek(parser))) {
        return load_constant(parser->evaluation, slot, read_number(&parser->next));
    }
    const char *word = parser->next;
    size_t length = word_length(word);
    parser->next += length;
    if (accept(parser, '(')) {
        return parse_call(parser, formula_function_named(word, length), slot);
    }
    if (is_word(word, "unknown")) {
        return load_constant(parser->evaluation, slot, NAN);
    }
    return load_column(parser, word, length, slot);
}

static bool parse_level(struct parser *parser, size_t level, size_t slot)
{
    if (level == COUNT_OF(operators)) {
        bool parsed = ++parser->evaluation->nesting < MAX_NESTING && parse_primary(parser, slot);
        parser->evaluation->nesting--;
        return parsed;
    }
    bool parsed = parse_level(parser, level + 1, slot);
    while (parsed && peek(parser) && strchr(operators[level], *parser->next)) {
        const struct formula_function *function = formula_function_named(parser->next++, 1);
        parsed = parse_level(parser, level + 1, slot + 1) && apply(parser, function, slot);
    }
    return parsed;
}

/* A number for each row, or NULL. */
static const long double *evaluate(struct evaluation *evaluation, const char *formula, size_t slot)
{
    struct parser parser = {evaluation, formula};
    if (strlen(formula) > MAX_FORMULA_LENGTH || !parse_level(&parser, 0, slot) || peek(&parser)) {
        return NULL;
    }
    return evaluation->stack[slot];
}

static struct value value_from(long double number, enum column_type type)
{
    if (!isfinite((double)number)) {
        return (struct value){0};
    }
    if (type == COLUMN_INTEGER && __builtin_fabsl(number) <= INT64_MAX) {
        int64_t whole = (int64_t)number;
        long double rest = number - whole;
        return (struct value){VALUE_INTEGER, .integer = whole + (rest >= 0.5L) - (rest <= -0.5L)};
    }
    return (struct value){VALUE_REAL, .real = (double)number};
}

static void compute_column(struct evaluation *evaluation, size_t column, size_t slot)
{
    struct table *table = evaluation->table;
    ASSERT(column < table->declaration->column_count && column < TABLE_MAX_COLUMNS);
    const struct column *declared = &table->declaration->columns[column];
    if (evaluation->progress[column] != NOT_STARTED) {
        return;
    }
    if (declared->role == COLUMN_FORMULA) {
        evaluation->progress[column] = UNDER_WAY;
        const long double *numbers = evaluate(evaluation, declared->formula, slot);
        for (size_t i = 0; i < table->row_count; i++) {
            table->rows[i]->values[column] = value_from(numbers ? numbers[i] : NAN, declared->type);
        }
    }
    evaluation->progress[column] = COMPUTED;
}
// NOLINTEND(misc-no-recursion)

bool formula_apply(struct table *table)
{
    struct arena own = {0};
    struct evaluation evaluation = {.table = table, .scratch = table_scratch(table, &own)};
    for (size_t column = 0; column < table->declaration->column_count; column++) {
        compute_column(&evaluation, column, 0);
    }
    ASSERT(evaluation.nesting == 0);
    const char *keep = table->declaration->keep;
    const long double *keeps = keep && *keep ? evaluate(&evaluation, keep, 0) : NULL;
    if (keeps) {
        size_t kept = 0;
        for (size_t i = 0; i < table->row_count; i++) {
            if (islessgreater(keeps[i], 0)) {
                table->rows[kept++] = table->rows[i];
            }
        }
        table->row_count = kept;
    }
    table->arena->failed |= own.failed;
    arena_release(&own);
    return !table->arena->failed;
}
