#include "collectors/python/line_table.h"

#include "collectors/python/layout.h"

#define PAIR_HAS_NO_LINE (-128)

/* A location's first byte, the only one with its top bit set, is 1 FFFF LLL: its form, and the
 * instructions that it covers, less one. */
#define LOCATION_START 0x80
#define FORM_SAME_LINE 10 /* 11 and 12 are the next two lines; less is a short form of this */
#define FORM_NO_COLUMNS 13
#define FORM_LONG 14

int64_t line_table_find_in_pairs(const uint8_t *table, size_t bytes, int64_t first_line,
                                 int64_t offset)
{
    int64_t line = first_line;
    for (size_t at = 0; at + 1 < bytes && offset >= 0; at += 2) {
        int step = table[at + 1] < 128 ? table[at + 1] : table[at + 1] - 256;
        line += step == PAIR_HAS_NO_LINE ? 0 : step;
        offset -= table[at];
    }
    return line;
}

/* Six bits to a byte, the least first, with 64 meaning that more follow. Bit 0 is the sign. */
static int64_t signed_number_at(const uint8_t *next, const uint8_t *end)
{
    int64_t number = 0;
    for (unsigned shift = 0; next < end && shift < 36; shift += 6) {
        number |= (int64_t)(*next & 63) << shift;
        if (!(*next++ & 64)) {
            break;
        }
    }
    return number & 1 ? -(number >> 1) : number >> 1;
}

int64_t line_table_find_in_locations(const uint8_t *table, size_t bytes, int64_t first_line,
                                     int64_t offset)
{
    int64_t line = first_line;
    for (const uint8_t *end = table + bytes; table < end && offset >= 0; table++) {
        if (!(*table & LOCATION_START)) {
            continue;
        }
        int form = *table >> 3 & 15;
        if (form == FORM_NO_COLUMNS || form == FORM_LONG) {
            line += signed_number_at(table + 1, end);
        } else if (form > FORM_SAME_LINE && form < FORM_NO_COLUMNS) {
            line += form - FORM_SAME_LINE;
        }
        offset -= ((*table & 7) + 1) * PYTHON_INSTRUCTION_BYTES;
    }
    return line;
}
