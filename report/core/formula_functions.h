/* The functions of the formula language. They work on whole columns, with NaN for unknown. */
#pragma once

#include "report/core/table.h"

#define FORMULA_MAX_ARGUMENTS 3

struct formula_function {
    const char *name;
    size_t argument_count;
    /* One of these two is set: a function of one row, or one that looks at other rows. */
    long double (*of_row)(const long double *arguments);
    void (*of_table)(const struct table *table, enum column_role fold, const long double *argument,
                     long double *result);
    enum column_role fold;
};

/* The function or operator whose name is the `length` bytes at `name`, or NULL. */
const struct formula_function *formula_function_named(const char *name, size_t length);

/* Each argument has a number for each row; the result replaces the first. `arguments` holds one
 * more column than the function takes, as scratch space. */
void formula_function_apply(const struct formula_function *function, const struct table *table,
                            long double *const *arguments);
