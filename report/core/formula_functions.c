#include "report/core/formula_functions.h"

#include "report/core/base/assertion.h"

#include <math.h>
#include <string.h>

static long double add(const long double *x)
{
    return x[0] + x[1];
}

static long double subtract(const long double *x)
{
    return x[0] - x[1];
}

static long double multiply(const long double *x)
{
    return x[0] * x[1];
}

static long double divide(const long double *x)
{
    return x[1] == 0 ? NAN : x[0] / x[1];
}

static long double if_both_known(const long double *x, long double result)
{
    return isnan(x[0]) || isnan(x[1]) ? NAN : result;
}

static long double less(const long double *x)
{
    return if_both_known(x, isless(x[0], x[1]));
}

static long double greater(const long double *x)
{
    return if_both_known(x, isgreater(x[0], x[1]));
}

static long double equal(const long double *x)
{
    return if_both_known(x, x[0] == x[1]);
}

static long double least(const long double *x)
{
    return if_both_known(x, isless(x[0], x[1]) ? x[0] : x[1]);
}

static long double greatest(const long double *x)
{
    return if_both_known(x, isgreater(x[0], x[1]) ? x[0] : x[1]);
}

static long double square_root(const long double *x)
{
    return isgreaterequal(x[0], 0) ? __builtin_sqrt((double)x[0]) : NAN;
}

static long double round_down(const long double *x)
{
    if (!isless(__builtin_fabsl(x[0]), 0x1p62L)) {
        return x[0];
    }
    long double truncated = (long double)(int64_t)x[0];
    return truncated > x[0] ? truncated - 1 : truncated;
}

static long double power_of_two(const long double *x)
{
    if (!isless(__builtin_fabsl(x[0]), 64)) {
        return NAN;
    }
    long double power = 1ULL << (unsigned)__builtin_fabsl(x[0]);
    return x[0] < 0 ? 1 / power : power;
}

static long double choose(const long double *x)
{
    if (isnan(x[0])) {
        return NAN;
    }
    return x[0] != 0 ? x[1] : x[2];
}

static long double first_known(const long double *x)
{
    return isnan(x[0]) ? x[1] : x[0];
}

static void fold_into(long double *into, long double from, enum column_role fold)
{
    if (isnan(from)) {
        return;
    }
    if (fold == COLUMN_SUM) {
        *into += from;
    } else if (isnan(*into) || (fold == COLUMN_MIN ? from < *into : from > *into)) {
        *into = from;
    }
}

static void start_folds(const struct table *table, enum column_role fold, long double *result)
{
    for (size_t i = 0; i < table->row_count; i++) {
        result[i] = fold == COLUMN_SUM ? 0 : NAN;
    }
}

static void over_children(const struct table *table, enum column_role fold,
                          const long double *argument, long double *result)
{
    start_folds(table, fold, result);
    for (size_t i = 0; i < table->row_count; i++) {
        const struct row *parent = table->rows[i]->parent;
        if (parent) {
            ASSERT(parent->position < table->row_count);
            fold_into(&result[parent->position], argument[i], fold);
        }
    }
}

static void over_subtree(const struct table *table, enum column_role fold,
                         const long double *argument, long double *result)
{
    start_folds(table, fold, result);
    for (size_t i = 0; i < table->row_count; i++) {
        for (const struct row *row = table->rows[i]; row; row = row->parent) {
            fold_into(&result[row->position], argument[i], fold);
        }
    }
}

static void over_table(const struct table *table, enum column_role fold,
                       const long double *argument, long double *result)
{
    start_folds(table, fold, result);
    for (size_t i = 0; i < table->row_count; i++) {
        fold_into(&result[0], argument[i], fold);
    }
    for (size_t i = 1; i < table->row_count; i++) {
        result[i] = result[0];
    }
}

static void at_root(const struct table *table, enum column_role fold, const long double *argument,
                    long double *result)
{
    (void)fold;
    for (size_t i = 0; i < table->row_count; i++) {
        const struct row *root = table->rows[i];
        while (root->parent) {
            root = root->parent;
        }
        result[i] = argument[root->position];
    }
}

static void at_parent(const struct table *table, enum column_role fold, const long double *argument,
                      long double *result)
{
    (void)fold;
    for (size_t i = 0; i < table->row_count; i++) {
        const struct row *parent = table->rows[i]->parent;
        result[i] = parent ? argument[parent->position] : NAN;
    }
}

/* Sinks `root` in a heap of row positions, whose top has the greatest argument. */
static void sift_down(size_t *heap, size_t count, size_t root, const long double *argument)
{
    for (size_t child; (child = 2 * root + 1) < count; root = child) {
        child += child + 1 < count && argument[heap[child + 1]] > argument[heap[child]];
        size_t sinking = heap[root];
        if (argument[sinking] >= argument[heap[child]]) {
            return;
        }
        heap[root] = heap[child];
        heap[child] = sinking;
    }
}

/* A heap sort, because glibc's qsort calls malloc. */
static void rank_rows(const struct table *table, enum column_role fold, const long double *argument,
                      long double *result)
{
    (void)fold;
    size_t *heap = arena_take(table->arena, table->row_count * sizeof *heap);
    size_t count = 0;
    for (size_t i = 0; i < table->row_count; i++) {
        result[i] = NAN;
        if (heap && !isnan(argument[i])) {
            heap[count++] = i;
        }
    }
    for (size_t i = count / 2; i-- > 0;) {
        sift_down(heap, count, i, argument);
    }
    while (count > 0) {
        result[heap[0]] = count;
        heap[0] = heap[--count];
        sift_down(heap, count, 0, argument);
    }
}

static const struct formula_function functions[] = {
    {"+", 2, .of_row = add},
    {"-", 2, .of_row = subtract},
    {"*", 2, .of_row = multiply},
    {"/", 2, .of_row = divide},
    {"<", 2, .of_row = less},
    {">", 2, .of_row = greater},
    {"=", 2, .of_row = equal},
    {"min", 2, .of_row = least},
    {"max", 2, .of_row = greatest},
    {"sqrt", 1, .of_row = square_root},
    {"floor", 1, .of_row = round_down},
    {"pow2", 1, .of_row = power_of_two},
    {"if", 3, .of_row = choose},
    {"either", 2, .of_row = first_known},
    {"children", 1, .of_table = over_children, .fold = COLUMN_SUM},
    {"children_min", 1, .of_table = over_children, .fold = COLUMN_MIN},
    {"children_max", 1, .of_table = over_children, .fold = COLUMN_MAX},
    {"subtree", 1, .of_table = over_subtree, .fold = COLUMN_SUM},
    {"subtree_min", 1, .of_table = over_subtree, .fold = COLUMN_MIN},
    {"subtree_max", 1, .of_table = over_subtree, .fold = COLUMN_MAX},
    {"total", 1, .of_table = over_table, .fold = COLUMN_SUM},
    {"total_min", 1, .of_table = over_table, .fold = COLUMN_MIN},
    {"total_max", 1, .of_table = over_table, .fold = COLUMN_MAX},
    {"root", 1, .of_table = at_root},
    {"parent", 1, .of_table = at_parent},
    {"rank", 1, .of_table = rank_rows},
};

const struct formula_function *formula_function_named(const char *name, size_t length)
{
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        if (strncmp(functions[i].name, name, length) == 0 && functions[i].name[length] == '\0') {
            return &functions[i];
        }
    }
    return NULL;
}

void formula_function_apply(const struct formula_function *function, const struct table *table,
                            long double *const *arguments)
{
    ASSERT(function->argument_count <= FORMULA_MAX_ARGUMENTS &&
           arguments[function->argument_count]);
    if (function->of_table) {
        function->of_table(table, function->fold, arguments[0], arguments[1]);
        memcpy(arguments[0], arguments[1], table->row_count * sizeof(long double));
        return;
    }
    for (size_t row = 0; row < table->row_count; row++) {
        long double of_row[FORMULA_MAX_ARGUMENTS];
        for (size_t i = 0; i < function->argument_count; i++) {
            of_row[i] = arguments[i][row];
        }
        arguments[0][row] = function->of_row(of_row);
    }
}
