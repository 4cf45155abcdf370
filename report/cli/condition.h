/* Comparisons as people type them: "peak_bytes <= 64 MiB", "mean_ns>1.5ms", "kernel=saxpy*". */
#pragma once

#include "report/core/table.h"

enum comparison {
    COMPARE_EQUAL,
    COMPARE_UNEQUAL,
    COMPARE_LESS,
    COMPARE_AT_MOST,
    COMPARE_GREATER,
    COMPARE_AT_LEAST,
    COMPARE_CONTAINS,
};

struct condition {
    char *subject; /* what stands before the operator, trimmed */
    enum comparison comparison;
    char *operand; /* what follows it, trimmed */
    /* As in a limit: only * and ? are special in a glob, since kernels' names hold brackets, and
     * letter case is ignored beyond ASCII too. Otherwise the operand is a shell's glob. */
    bool is_simple_glob;
    bool is_numeric; /* values are compared with `amount`, and not as texts */
    long double amount;
};

/* Splits `text` at the first of = == != < <= > >= and ~. False if there is none, or no subject. */
bool condition_parse(const char *text, struct condition *condition);
void condition_clear(struct condition *condition);

/* An amount in a column's unit: "64MiB" for bytes, "1.5 ms" for ns, "5%" for percent, and a plain
 * number or "2k" for any. False if `text` is no such amount. */
bool condition_amount(const char *text, const char *unit, long double *amount);

/* The same, but it returns NULL or a new message that says what `subject` takes. */
char *condition_read_amount(const char *text, const char *unit, const char *subject,
                            long double *amount);

/* The unit to read `text` in for a column. Those of a latency metric take a time or a size. */
const char *condition_unit(const struct column *column, const char *text);

/* True for < <= > and >=. */
static inline bool condition_orders(const struct condition *condition)
{
    return condition->comparison >= COMPARE_LESS && condition->comparison <= COMPARE_AT_LEAST;
}

/* False if either is NaN, and for COMPARE_CONTAINS. */
bool condition_holds_for_number(enum comparison comparison, long double number, long double amount);

/* "=" takes the text itself or a glob, and "~" any part of it; both ignore letter case. The others
 * order texts as `sort -V` does. */
bool condition_holds_for_text(const struct condition *condition, const char *text);
