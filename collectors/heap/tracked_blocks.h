/* The few live blocks whose freeing needs attention. Blocks carry no header, because they cross
 * between allocators in real hosts, so `free` asks a small filter whether its block may be here. */
#pragma once

#include "shim/compiler.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TRACKED_FILTER_SHIFT 6
#define TRACKED_FILTER_SLOTS 65536

struct tracked_block {
    void *address;
    /* The stack that is charged for it. NULL if it was allocated for perfshim, and so is left out
     * of the figures. */
    struct ledger_row *row;
    uint64_t weight;
    uint32_t birth;
};

/* How many tracked blocks fall in each slot. NULL's slot is never 0, which spares `free` a test. */
extern INTERNAL uint8_t tracked_filter[TRACKED_FILTER_SLOTS];

static inline unsigned tracked_filter_slot(const void *address)
{
    return (uint16_t)((uintptr_t)address >> TRACKED_FILTER_SHIFT);
}

static inline bool tracked_blocks_may_hold(const void *address)
{
    return tracked_filter[tracked_filter_slot(address)] != 0;
}

/* Call it before any gate opens. */
static inline void tracked_blocks_mark_null(void)
{
    if (tracked_filter[0] != UINT8_MAX) {
        tracked_filter[0] = UINT8_MAX;
    }
}

/* False if it could not be added. */
bool tracked_blocks_add(const struct tracked_block *block);

/* Takes the entry out, before the block is freed and its address can come back. False if there
 * was none. */
bool tracked_blocks_remove(const void *address, struct tracked_block *removed);
