#include "report/formats/csv_widen.h"

#include "report/core/csv.h"

/* The comma or line end that follows the cell, or `end`. NULL if its quote is never closed. */
static const char *end_of_cell(const char *at, const char *end)
{
    bool may_quote = at < end && *at == '"';
    bool is_quoted = false;
    for (; at < end && (is_quoted || (*at != ',' && *at != '\r' && *at != '\n')); at++) {
        is_quoted ^= may_quote && *at == '"';
    }
    return is_quoted ? NULL : at;
}

static char *unquoted(const char *start, const char *end)
{
    bool is_quoted = end - start >= 2 && *start == '"';
    GString *text = g_string_new_len(start + is_quoted, end - start - (is_quoted ? 2 : 0));
    if (is_quoted) {
        g_string_replace(text, "\"\"", "\"", 0);
    }
    if (text->str[0] == '\'' && text->str[1] && strchr("=+-@\t\r", text->str[1])) {
        g_string_erase(text, 0, 1);
    }
    return g_string_free(text, false);
}

GPtrArray *csv_widen_header(const char *text, size_t length)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    const char *end = text + length;
    bool is_in_header = true;
    for (const char *at = text; at < end;) {
        const char *after = end_of_cell(at, end);
        if (!after) {
            return NULL;
        }
        if (is_in_header) {
            g_ptr_array_add(names, unquoted(at, after));
        }
        is_in_header &= after < end && *after == ',';
        at = after + (after < end);
    }
    return g_steal_pointer(&names);
}

void csv_widen(struct output *output, const char *text, size_t length, size_t old_width,
               const GPtrArray *added)
{
    const char *end = text + length;
    for (const char *record = text; record < end;) {
        size_t width = 1;
        const char *after = end_of_cell(record, end);
        for (; after && after < end && *after == ','; width++) {
            after = end_of_cell(after + 1, end);
        }
        after = after ? after : end;
        if (after > record) {
            output_bytes(output, record, (size_t)(after - record));
            for (; width < old_width + added->len; width++) {
                output_string(output, ",");
                if (record == text && width >= old_width) {
                    csv_write_text(output, added->pdata[width - old_width]);
                }
            }
            output_string(output, CSV_LINE_END);
        }
        record = after + (after < end);
    }
}
