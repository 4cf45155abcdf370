/* A strict RFC 4180 reader that shares no code with the product. A stray quote, a ragged row or an
 * unfinished last line fails the test. Rows count from 0, after the header. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct csv {
    const char *text; /* as it was read, for the messages of assertions */
    size_t row_count;
    size_t column_count;
    char **cells; /* the header's, then each row's */
};

struct csv *csv_load(const char *path);
struct csv *csv_parse(const char *text);

bool csv_has_column(const struct csv *csv, const char *column);

/* One cell. The numeric forms fail on a cell that is empty or no number. */
const char *csv_text(const struct csv *csv, size_t row, const char *column);
int64_t csv_integer(const struct csv *csv, size_t row, const char *column);
double csv_real(const struct csv *csv, size_t row, const char *column);

int64_t csv_sum(const struct csv *csv, const char *column);

/* The rows whose cell equals `value`, or matches a shell pattern such as "*;leak". The result is a
 * table that may be empty and can be narrowed again. */
struct csv *csv_where(const struct csv *csv, const char *column, const char *value);
struct csv *csv_matching(const struct csv *csv, const char *column, const char *pattern);

/* The number of the one row whose cell equals `value`. None, or several, fails the test. */
size_t csv_find(const struct csv *csv, const char *column, const char *value);
