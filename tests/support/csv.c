#include "tests/support/csv.h"

#include <criterion/criterion.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "tests/support/files.h"

/* Criterion sends a message for each assertion, even one that holds: too slow for every cell. */
#define REQUIRE(condition, ...)          \
    do {                                 \
        if (!(condition)) {              \
            cr_assert_fail(__VA_ARGS__); \
            abort();                     \
        }                                \
    } while (0)

/* Copies the cell at `at` to `*output`, moving that on, and returns what follows the cell. */
static const char *csv_take_cell(const char *at, char **output)
{
    if (*at == '"') {
        for (at++; *at != '"' || at[1] == '"'; at += *at == '"' ? 2 : 1) {
            REQUIRE(*at != '\0', "the CSV ends inside quotes");
            *(*output)++ = *at;
        }
        at++;
    } else {
        size_t length = strcspn(at, ",\"\r\n");
        *output = mempcpy(*output, at, length);
        at += length;
    }
    *(*output)++ = '\0';
    return at;
}

struct csv *csv_parse(const char *text)
{
    struct csv *csv = calloc(1, sizeof *csv);
    csv->text = strdup(text);
    csv->cells = calloc(strlen(text) + 1, sizeof *csv->cells);
    char *output = malloc(strlen(text) + 1);
    size_t count = 0;
    for (const char *at = text;; at++) {
        csv->cells[count++] = output;
        at = csv_take_cell(at, &output);
        if (*at == ',') {
            continue;
        }
        at += *at == '\r';
        REQUIRE(*at == '\n', "bad CSV at byte %td of:\n%s", at - text, text);
        if (csv->column_count == 0) {
            csv->column_count = count;
        } else {
            csv->row_count++;
        }
        REQUIRE(count == (csv->row_count + 1) * csv->column_count, "ragged CSV:\n%s", text);
        if (at[1] == '\0') {
            return csv;
        }
    }
}

struct csv *csv_load(const char *path)
{
    size_t size = 0;
    char *text = file_contents(path, &size);
    REQUIRE(strlen(text) == size, "%s holds a NUL", path);
    return csv_parse(text);
}

/* Gives column_count for a column that is not there. */
static size_t csv_column_number(const struct csv *csv, const char *column)
{
    size_t number = 0;
    while (number < csv->column_count && strcmp(csv->cells[number], column) != 0) {
        number++;
    }
    return number;
}

bool csv_has_column(const struct csv *csv, const char *column)
{
    return csv_column_number(csv, column) < csv->column_count;
}

const char *csv_text(const struct csv *csv, size_t row, const char *column)
{
    size_t number = csv_column_number(csv, column);
    REQUIRE(number < csv->column_count, "no column %s in:\n%s", column, csv->text);
    REQUIRE(row < csv->row_count, "no row %zu among those chosen from:\n%s", row, csv->text);
    return csv->cells[(row + 1) * csv->column_count + number];
}

int64_t csv_integer(const struct csv *csv, size_t row, const char *column)
{
    const char *cell = csv_text(csv, row, column);
    char *end = NULL;
    errno = 0;
    int64_t value = strtoll(cell, &end, 10);
    REQUIRE(end != cell && *end == '\0' && errno == 0, "%s is '%s', not an integer", column, cell);
    return value;
}

double csv_real(const struct csv *csv, size_t row, const char *column)
{
    const char *cell = csv_text(csv, row, column);
    char *end = NULL;
    double value = strtod(cell, &end);
    REQUIRE(end != cell && *end == '\0', "%s is '%s', not a number", column, cell);
    return value;
}

int64_t csv_sum(const struct csv *csv, const char *column)
{
    int64_t sum = 0;
    for (size_t row = 0; row < csv->row_count; row++) {
        sum += csv_integer(csv, row, column);
    }
    return sum;
}

static struct csv *csv_choose(const struct csv *csv, const char *column, const char *wanted,
                              int (*differs)(const char *wanted, const char *cell))
{
    size_t width = csv->column_count;
    size_t row_size = width * sizeof *csv->cells;
    struct csv *chosen = malloc(sizeof *chosen);
    *chosen = (struct csv){
        .text = csv->text, .column_count = width, .cells = calloc(csv->row_count + 1, row_size)};
    memcpy(chosen->cells, csv->cells, row_size);
    for (size_t row = 0; row < csv->row_count; row++) {
        if (differs(wanted, csv_text(csv, row, column)) == 0) {
            chosen->row_count++;
            memcpy(chosen->cells + chosen->row_count * width, csv->cells + (row + 1) * width,
                   row_size);
        }
    }
    return chosen;
}

struct csv *csv_where(const struct csv *csv, const char *column, const char *value)
{
    return csv_choose(csv, column, value, strcmp);
}

static int csv_mismatch(const char *pattern, const char *cell)
{
    return fnmatch(pattern, cell, 0);
}

struct csv *csv_matching(const struct csv *csv, const char *column, const char *pattern)
{
    return csv_choose(csv, column, pattern, csv_mismatch);
}

size_t csv_find(const struct csv *csv, const char *column, const char *value)
{
    size_t found = 0;
    size_t count = 0;
    for (size_t row = 0; row < csv->row_count; row++) {
        if (strcmp(csv_text(csv, row, column), value) == 0) {
            found = row;
            count++;
        }
    }
    REQUIRE(count == 1, "%zu rows have %s '%s' in:\n%s", count, column, value, csv->text);
    return found;
}
