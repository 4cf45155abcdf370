#include "report/core/csv.h"

#include "report/core/base/assertion.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#define VALUES_PER_CACHE_LINE (64 / sizeof(struct value))

static bool looks_like_formula(const char *text)
{
    return text[0] != '\0' && strchr("=+-@\t\r", text[0]);
}

void csv_write_text(struct output *output, const char *text)
{
    bool quoted = strpbrk(text, "\",\r\n") != NULL;
    if (quoted) {
        output_string(output, "\"");
    }
    if (looks_like_formula(text)) {
        output_string(output, "'");
    }
    for (const char *quote = strchr(text, '"'); quote; quote = strchr(text, '"')) {
        output_bytes(output, text, (size_t)(quote - text));
        output_string(output, "\"\"");
        text = quote + 1;
    }
    output_string(output, text);
    if (quoted) {
        output_string(output, "\"");
    }
}

const char *csv_value_text(struct name_pool *names, struct value value,
                           char number[OUTPUT_NUMBER_BYTES])
{
    switch (value.kind) {
    case VALUE_INTEGER:
        return output_format_integer(value.integer, number);
    case VALUE_REAL:
        return output_format_real(value.real, number);
    case VALUE_NAME:
        return name_pool_render(names, value.name);
    default:
        return "";
    }
}

/* Stacks are most of a large file, and their marks save searching them. */
static void write_name(struct output *output, struct name_pool *names, const struct name *name)
{
    const char *text = name_pool_render(names, name);
    if ((name->marks & NAME_HAS_QUOTE) || !*text || looks_like_formula(text)) {
        csv_write_text(output, text);
        return;
    }
    size_t quotes = (name->marks & NAME_HAS_COMMA_OR_LINE_END) != 0;
    output_bytes(output, "\"", quotes);
    output_bytes(output, text, name->length);
    output_bytes(output, "\"", quotes);
}

void csv_write_value(struct output *output, struct name_pool *names, struct value value)
{
    char number[OUTPUT_NUMBER_BYTES];
    if (value.kind == VALUE_NAME) {
        write_name(output, names, value.name);
    } else if (value.kind != VALUE_UNKNOWN) {
        output_string(output, csv_value_text(names, value, number));
    }
}

/* With no `row`, the header. */
static void write_line(struct output *output, const char *first_cell, const struct table *table,
                       const struct row *row)
{
    csv_write_text(output, first_cell);
    for (size_t i = 0; i < table->declaration->column_count; i++) {
        if (table->declaration->columns[i].hidden) {
            continue;
        }
        output_bytes(output, ",", 1);
        if (row) {
            csv_write_value(output, table->names, row->values[i]);
        } else {
            output_string(output, table->declaration->columns[i].name);
        }
    }
    output_string(output, CSV_LINE_END);
}

/* Sorted rows lie all over memory. */
static void prefetch_row(const struct table *table, size_t position)
{
    for (size_t i = 0; position < table->row_count && i < table->declaration->column_count;
         i += VALUES_PER_CACHE_LINE) {
        __builtin_prefetch(&table->rows[position]->values[i]);
    }
}

static int write_file(const struct table *table, int folder, const char *file,
                      const struct name *process)
{
    struct output output;
    output_create(&output, folder, file);
    write_line(&output, "process", table, NULL);
    for (size_t i = 0; i < table->row_count && !output.error; i++) {
        prefetch_row(table, i + 1);
        write_line(&output, process->text, table, table->rows[i]);
    }
    if (table->names->arena.failed && !output.error) {
        output.error = ENOMEM;
    }
    return output_commit(&output);
}

int csv_write_profile(const struct profile *profile, int folder, const char *process,
                      bool replacing)
{
    int first_error = 0;
    for (size_t i = 0; i < profile->table_count; i++) {
        const struct table *table = profile->tables[i];
        char file[NAME_MAX + 1];
        ASSERT(strlen(table->declaration->name) + sizeof ".csv" <= sizeof file);
        stpcpy(stpcpy(file, table->declaration->name), ".csv");
        if (table->row_count > 0) {
            const struct name *name = name_pool_string(table->names, process);
            int error = name ? write_file(table, folder, file, name) : ENOMEM;
            first_error = first_error ? first_error : error;
        } else if (replacing) {
            unlinkat(folder, file, 0);
        }
    }
    return first_error;
}
