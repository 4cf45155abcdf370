#include "collectors/heap/heap_rows.h"

#include "collectors/shared/threads/thread_table.h"

#define ALL_SIZES SUM_OF(struct heap_row, counted.sizes), ARRAY(HEAP_SIZE_SLOTS, cell)

static const struct column heap_columns[] = {
    {"allocations", "", "Blocks allocated. A realloc of a live block is one, and one free.",
     ALL_SIZES},
    {"frees", "", "Blocks freed.", SUM_OF(struct heap_row, counted.frees)},
    {"requested_bytes", "bytes", "The sizes asked for, summed.",
     SUM_OF(struct heap_row, counted.requested_bytes)},
    {"peak_bytes", "bytes", "The most usable bytes that were live at one time.",
     INTEGER_FORMULA("max(either(peak_seen_bytes, 0), live_bytes)"), .greatest = true},
    {"peak_error_bytes", "bytes",
     "The true peak is within this of peak_bytes; 0 with `heap` and one thread.",
     MAX_OF(struct heap_row, peak_error_bytes)},
    {"live_bytes", "bytes", "Usable bytes live at the end.",
     SUM_OF(struct heap_row, counted.live_bytes), ARRAY(2, struct heap_counts)},
    {"inherited_bytes", "bytes", "Of the peak and live figures, what was live at the fork.",
     SUM_OF(struct heap_row, inherited_bytes)},
    {"live_blocks", "", "Blocks live at the end.",
     INTEGER_FORMULA("inherited_blocks + allocations - frees + other_allocations - other_frees")},
    {"peak_blocks", "", "The most live blocks seen, looking whenever the heap has moved by 32 KiB.",
     INTEGER_FORMULA("max(either(peak_seen_blocks, 0), live_blocks)"), .greatest = true},
    {"peak_seen_bytes", "bytes", "", MAX_OF(struct heap_row, peak_bytes), .hidden = true},
    {"peak_seen_blocks", "", "", MAX_OF(struct heap_row, peak_blocks), .hidden = true},
    {"inherited_blocks", "", "", SUM_OF(struct heap_row, inherited_blocks), .hidden = true,
     .optional = true},
    {"other_allocations", "", "", SUM_OF(struct heap_row, uncounted.sizes),
     ARRAY(HEAP_SIZE_SLOTS, cell), .hidden = true},
    {"other_frees", "", "", SUM_OF(struct heap_row, uncounted.frees), .hidden = true},
    {"kept_bytes", "bytes",
     "Usable bytes live when the program's own work ended, before an interpreter's shutdown, exit "
     "handlers and destructors.",
     INTEGER_FORMULA("live_bytes + shutdown_bytes")},
    {"kept_error_bytes", "bytes",
     "The true figure is within this of kept_bytes; with `heap`, 0 unless an interpreter shut "
     "down.",
     SUM_OF(struct heap_row, kept_error_bytes)},
    {"work_end_ns", "ns",
     "When that was, from the start of the process. If it is empty, kept_bytes is live_bytes.",
     MAX_OF(struct heap_row, work_end_ns)},
    {"shutdown_bytes", "", "", SUM_OF(struct heap_row, shutdown_bytes), .hidden = true},
    {"samples", "",
     "Empty if the row is exact. With `heap-sampled`, the blocks from which its bytes are "
     "estimated.",
     SUM_OF(struct heap_row, samples), .optional = true},
    {"live_error_bytes", "bytes", "With `heap-sampled`, the truth is within this of live_bytes.",
     SUM_OF(struct heap_row, live_error_bytes), .optional = true},
    {"requested_error_bytes", "bytes", "The same for requested_bytes.",
     SUM_OF(struct heap_row, requested_error_bytes), .optional = true},
};

static const struct column size_columns[] = {
    {"slot", "", "", KEY_INDEX, .count = HEAP_SIZE_SLOTS - 1, .hidden = true},
    {"max_bytes", "bytes", "The largest request in the class.",
     INTEGER_FORMULA("pow2(if(slot, 63 - slot, 0))")},
    {"allocations", "", "Requests larger than half of that.", ALL_SIZES},
};

#define ALL_SIZES_OF(member) ALL_SIZES
#define COUNTED(member) SUM_OF(struct heap_row, counted.member)
#define NOT_HERE(member) THREAD_ABSENT(struct heap_row)

static const struct column thread_columns[] = {
    THREAD_COLUMNS(struct heap_row, ALL_SIZES_OF, COUNTED, NOT_HERE, absent),
};

static const struct table_declaration tables[] = {
    THREAD_TABLE(thread_columns),
    {"heap", "A row for each process image.", COLUMNS(heap_columns),
     .hints = "counters heap,heap-sampled; one-row; heap-level peak_bytes; rank 20; "
              "bounded-if-sampled peak_bytes live_bytes kept_bytes requested_bytes; "
              "diff peak_bytes live_bytes allocations requested_bytes kept_bytes; "
              "limit peak_bytes 64KiB; "
              "limit live_bytes 64KiB; limit sum(allocations) 100; "
              "limit sum(requested_bytes) 64KiB; limit kept_bytes 256KiB; "
              "headline peak_bytes peak heap; rank 22; "
              "headline sum(allocations) allocations"},
    {"heap_sizes", "A row for each power-of-two class of request.", COLUMNS(size_columns),
     .order = "max_bytes", .repeat = HEAP_SIZE_SLOTS, .hints = "counters heap"},
};

struct row_store heap_store = {
    "heap",
    ROWS_OF(struct heap_row, tables),
    .key_cells = 2,
    .max_rows = THREAD_MAX_ROWS + 1,
    .survives_reset = true,
};
REGISTER(row_store, heap_store);

static int64_t heap_counts_allocations(const struct heap_counts *counts)
{
    int64_t allocations = 0;
#pragma GCC unroll 64
    for (size_t slot = 0; slot < HEAP_SIZE_SLOTS; slot++) {
        allocations += counts->sizes[slot];
    }
    return allocations;
}

struct heap_totals heap_row_totals(const struct heap_row *row)
{
    const struct heap_counts *counts = &row->counted;
    return (struct heap_totals){heap_counts_allocations(counts), counts->frees,
                                counts->requested_bytes, counts->live_bytes};
}

int64_t heap_row_blocks(const struct heap_row *row)
{
    return heap_counts_allocations(&row->counted) - row->counted.frees +
           heap_counts_allocations(&row->uncounted) - row->uncounted.frees;
}

/* The counts are moved, not cleared, since the number of live blocks is derived from them. */
void heap_row_reset(void *item, void *context)
{
    (void)context;
    struct heap_row *row = item;
    for (size_t slot = 0; slot < HEAP_SIZE_SLOTS; slot++) {
        row->uncounted.sizes[slot] +=
            __atomic_exchange_n(&row->counted.sizes[slot], 0, __ATOMIC_RELAXED);
    }
    row->uncounted.frees += __atomic_exchange_n(&row->counted.frees, 0, __ATOMIC_RELAXED);
    row->counted.requested_bytes = 0;
    row->peak_bytes = CELL_UNKNOWN;
    row->peak_blocks = CELL_UNKNOWN;
}

void heap_row_erase(void *item, void *context)
{
    (void)context;
    struct heap_row *row = item;
    cell *cells = item;
    for (size_t i = 0; i < sizeof *row / sizeof(cell); i++) {
        cells[i] = CELL_UNKNOWN;
    }
    row->serial = 0;
}
