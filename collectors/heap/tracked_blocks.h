/* The live blocks that `free` must look up: sampled ones, mmapped ones and perfshim's own. Blocks
 * carry no header, because they cross between allocators in real hosts, so `free` asks a small
 * counting filter whether its block may be here. */
#pragma once

#include "shim/base/compiler.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TRACKED_FILTER_SHIFT 6
/* 16 GiB of heap has 32,768 samples, which take under 1% of the slots. Neighbours in the heap are
 * neighbours here, so a small heap touches few of the pages: one for each 256 KiB. */
#define TRACKED_FILTER_SLOTS (1 << 22)
#define TRACKED_FILTER_MASK (TRACKED_FILTER_SLOTS - 1)

struct tracked_block {
    void *address;
    struct ledger_row *row; /* of the stack that is charged for it, or NULL */
    uint64_t weight;
    uint32_t allocated_at;
    uint16_t rise_number; /* heap_estimates.c's */
    bool is_own;          /* allocated for perfshim, and so left out of the figures */
};

/* How many tracked blocks fall in each slot. Once prepared, slot 0 is never 0, which spares `free`
 * two tests: both NULL and a disabled fast state index it. */
extern INTERNAL uint8_t tracked_filter[TRACKED_FILTER_SLOTS];

/* Sets slot 0, which as an initial value would put the whole filter in the library's file. It may
 * be called again. */
void tracked_filter_prepare(void);

static inline uintptr_t tracked_filter_slot(const void *address, uintptr_t mask)
{
    return (uintptr_t)address >> TRACKED_FILTER_SHIFT & mask;
}

static inline bool tracked_blocks_may_hold(const void *address)
{
    return tracked_filter[tracked_filter_slot(address, TRACKED_FILTER_MASK)] != 0;
}

/* Every block will be tracked from now on, with a weight of one, and malloc is glibc's. */
void tracked_blocks_expect_all(void);

/* Set it to a block of any other allocator before adding that, since those lie closer together. */
extern INTERNAL _Thread_local const void *tracked_blocks_not_glibcs;

/* False if it could not be added. */
bool tracked_blocks_add(const struct tracked_block *block);

/* Keeps an mmapped block's `free` off the fast path, which would misread its header. */
void tracked_blocks_mark(void *address);

/* Takes the entry out, before the block is freed and its address can come back. False if there
 * was none. */
bool tracked_blocks_remove(void *address, struct tracked_block *removed);

/* For start-up, before tracked_blocks_expect_all. */
void tracked_blocks_each(void (*visit)(const struct tracked_block *block));
