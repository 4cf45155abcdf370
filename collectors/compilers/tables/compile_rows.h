/* The rows of `compiles` and `compile_totals`. */
#pragma once

#include "collectors/compilers/tables/compile.h"
#include "report/core/declaration.h"

struct compile_row {
    cell compile_id;
    cell compiler;
    cell entry;
    cell unit;
    cell source_hash;
    cell options;
    cell status;
    cell wall_ns;
    cell allocations;
    cell heap_rise_bytes;
    cell cpu_ns;
    cell children_ns;
    cell requested_bytes;
    cell heap_delta_bytes;
    cell collected_bytes;
    cell parent_id;
    cell repeat_of;
    cell stage;
    cell result;
    cell source_bytes;
    cell start_ns;
    cell tid;
    cell stack;
    cell fingerprint;
    /* No column: a hash of the inputs seen so far, which becomes the fingerprint at the end.
     * CELL_UNKNOWN if an input could not be read. */
    cell inputs;
    cell purpose;
    cell max_rss_bytes;
    cell command_purpose; /* no column: an enum compile_purpose, or CELL_UNKNOWN for a call */
    /* What it adds to `compile_units`. A child, a probe or a compile with no unit adds nothing. */
    struct {
        cell compiles;
        cell wall_ns;
        cell cpu_ns;
        cell preprocess_ns;
        cell max_rss_bytes;
    } share;
};

/* The keys of every table whose rows belong to one compile. */
// clang-format off
#define COMPILE_KEY_COLUMNS(row) \
    {"compile_id", "", "The compile's number in its process, from 1.", \
     KEY_INTEGER(row, compile_id)}, \
    {"compiler", "", "The compiler or API.", KEY_NAME(row, compiler)}

/* The distribution `heap`, which takes one heap rise from each compile. */
#define HEAP_RISE_STATS(row) \
    {"heap", "bytes", "The heap rise of each compile.", DISTRIBUTION_OF(row, heap)}, \
    {"total_heap_rise_bytes", "bytes", "The compiles' heap rises, summed.", \
     INTEGER_FORMULA("if(heap.count, heap.sum, unknown)")}, \
    {"mean_heap_rise_bytes", "bytes", "Their mean.", INTEGER_FORMULA("heap.mean")}, \
    {"p50_heap_rise_bytes", "bytes", "Their median.", INTEGER_FORMULA("heap.p50")}, \
    {"max_heap_rise_bytes", "bytes", "The highest.", INTEGER_FORMULA("heap.max")}
// clang-format on

/* A unit or options as a name; NAME_NONE for NULL or "". */
name_id compile_rows_text(const char *text);

void compile_rows_name_unit(struct compile_row *row, const char *unit);

/* NAME_NONE if it has no unit or no row. */
name_id compile_rows_unit_of(cell compile_id);

/* Numbers a compile and describes it in a new row. Past the cap, that row is `spare`. */
struct compile_row *compile_rows_open(const struct compile_request *request,
                                      struct compile_row *spare);

/* Adds the hash of an input that is discovered during the compile. */
void compile_rows_add_input(struct compile_row *row, bool is_known, uint64_t hash);

/* Sets the status of a row whose figures are in, looks for an earlier one that it repeats, and adds
 * it to the totals. */
void compile_rows_close(struct compile_row *row, enum compile_status status);
