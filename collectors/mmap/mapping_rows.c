#include "collectors/mmap/mapping_rows.h"

#include "shim/record/names.h"

#define LEVEL(member) SUM_OF(struct mapping_row, member), .level = true

static const struct column columns[] = {
    LEDGER_COLUMNS("mapping", "the program's mappings, taken together, peaked"),
    {"kind", "",
     "private or shared. Each process that maps a shared object has a row for it, so merged "
     "shared rows count it that many times; the summary counts it once.",
     KEY_NAME(struct mapping_row, kind)},
    {"resident_bytes", "bytes", "What it had in the process's RSS when that was greatest.",
     LEVEL(resident_bytes)},
    {"live_resident_bytes", "bytes", "What it had in the process's RSS at the end.",
     LEVEL(live_resident_bytes)},
    LEDGER_KEPT_COLUMNS,
    {"touched_kept_bytes", "bytes", "kept_bytes, less what large mappings were never seen to use.",
     INTEGER_FORMULA("max(kept_bytes - either(large_bytes - large_resident_bytes, 0), 0)"),
     .hidden = true},
};

/* The first recordings have no `kind`, so a diff matches rows by their stacks alone. */
static const struct table_declaration tables[] = {
    {"mmap_stacks",
     "A row for each call stack that mapped anonymous or shared memory. Every call is seen. "
     "Shared pages count once for each mapping of them.",
     COLUMNS(columns), .order = "-resident_bytes," LEDGER_ORDER,
     .keep = "samples + at_peak_bytes + live_bytes + resident_bytes + kept_bytes",
     .hints = "counters mmap; level live_* at_peak_* resident_* kept_*; exact *; rank 40; "
              "words kind private shared; varies resident_bytes live_resident_bytes; "
              "diff live_bytes at_peak_bytes kept_bytes; diff-keys stack; "
              "lines at_peak_bytes resident_bytes; lines kept_bytes touched_kept_bytes; "
              "diff-snapshots live_bytes; " LEDGER_MEASURES(
                  "Mappings") "; "
                              "measure resident_bytes resident resident_space Mappings resident at "
                              "the peak of RSS"},
};

static struct row_store store = {
    "mmap", ROWS_OF(struct mapping_row, tables), .key_cells = 1,
    .max_rows = UINT32_MAX, /* the cap on stacks bounds the rows */
};
REGISTER(row_store, store);

static int64_t touched_bytes_of(const struct ledger_row *row)
{
    return ((const struct mapping_row *)row)->touched_bytes;
}

struct ledger mapping_ledger = {.store = &store, .bytes_in_history = touched_bytes_of};

static struct mapping_row *with_kind(struct mapping_row *row, const char *kind)
{
    if (row && row->kind == NAME_NONE) {
        row->kind = names_string(NULL, kind);
    }
    return row;
}

/* Two threads may each append one, which does no harm: the reader merges them. */
static struct mapping_row *shared_row_of(struct mapping_row *row)
{
    if (!row->shared_row) {
        row->shared_row = with_kind(rows_append(&store, &row->ledger.stack), "shared");
    }
    return row->shared_row;
}

static struct mapping_row *counted(struct mapping_row *row)
{
    if (row) {
        ledger_add(&row->ledger.samples, 1);
        ledger_add(&row->ledger.weight, 1 << LEDGER_WEIGHT_SHIFT);
    }
    return row;
}

struct mapping_row *mapping_rows_count_frame_stack(void)
{
    cell stack = names_string(NULL, "(Python's frame stack)");
    return counted(with_kind(rows_find_shared(&store, &stack), "private"));
}

struct mapping_row *mapping_rows_count_call(bool is_shared)
{
    struct unwind_registers here = unwind_registers_here();
    struct mapping_row *row =
        with_kind((struct mapping_row *)ledger_row_here(&mapping_ledger, &here, false), "private");
    return counted(row && is_shared ? shared_row_of(row) : row);
}
