/* A place for every block that glibc can hand out, found from its address. When all blocks are
 * tracked, this beats a hash table: neighbours in the heap are neighbours here, so it misses the
 * cache no more often than the host does, and each place has one owner, so it needs no lock. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct block_map_place {
    struct ledger_row *row; /* NULL while it is empty */
    uint32_t birth;
};

/* NULL if no block near `address` has had a place, and one is not to be or cannot be made. */
struct block_map_place *block_map_place_of(const void *address, bool make);
