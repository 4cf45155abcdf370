/* The rows of `mmap_stacks`: one for each stack and kind. */
#pragma once

#include "collectors/shared/stack_memory/ledger.h"

struct mapping_row {
    struct ledger_row ledger;
    _Atomic cell kind;
    /* The lock of the mapped ranges guards these three. */
    cell resident_bytes;
    cell live_resident_bytes;
    _Atomic cell touched_bytes; /* both held and resident; only the history shows it */
    /* In a private row, the same stack's shared one. No column reads this. */
    _Atomic(struct mapping_row *) shared_row;
};

extern INTERNAL struct ledger mapping_ledger;

/* Counts a call in the row of the calling thread's stack, and returns that row, or NULL. */
struct mapping_row *mapping_rows_count_call(bool is_shared);

/* The same for a chunk of CPython's frame stack. One is mapped whenever the depth of calls crosses
 * a boundary, so its call stack says nothing, and all share one row. */
struct mapping_row *mapping_rows_count_frame_stack(void);
