/* Decodes a code object's co_linetable. The interpreter's own PyCode_Addr2Line also reads state
 * that tracing changes, so it is not safe without the GIL.
 *
 * Each function gives the line of the instruction at byte `offset`. An instruction that has no line
 * gets the one before it, and an offset before the first instruction gets `first_line`. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Python 3.10: pairs of a length in bytes and a step in lines. */
int64_t line_table_find_in_pairs(const uint8_t *table, size_t bytes, int64_t first_line,
                                 int64_t offset);

/* From Python 3.11: entries of varying length, which hold columns too. */
int64_t line_table_find_in_locations(const uint8_t *table, size_t bytes, int64_t first_line,
                                     int64_t offset);
