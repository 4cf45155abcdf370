#include "collectors/heap/tracked_blocks.h"

#include "collectors/heap/poisson.h"
#include "report/core/base/assertion.h"
#include "shim/base/lock.h"
#include "shim/base/lookup.h"
#include "shim/base/memory.h"

#include <errno.h>
#include <sys/mman.h>

#define SHARD_COUNT 16
#define BYTES_PER_SHARD_STRIPE 4096
#define FIRST_CAPACITY 16
#define SMALL_TABLE_BYTES 4096
#define LARGEST_PAGE_BYTES 65536

/* Open addressing, with NULL for an empty slot. */
struct block_table {
    size_t mask;
    size_t count;
    struct tracked_block slots[];
};

static struct shard {
    _Alignas(64) struct lock lock;
    struct block_table *_Atomic table;
    _Atomic uint32_t moves; /* a seqlock: odd while entries are moving */
} shards[SHARD_COUNT];

/* A shard's lock costs two system calls, so a new block waits here, where most are freed again. It
 * moves to its shard when another needs its place. Whoever sets `address` to BUSY owns the entry.
 */
#define RECENT_COUNT 128
#define BUSY ((void *)1)

static struct recent_block {
    void *_Atomic address;
    struct tracked_block block;
} recent_blocks[RECENT_COUNT];

static _Atomic bool uses_map;
_Thread_local const void *tracked_blocks_not_glibcs;

uint8_t tracked_filter[TRACKED_FILTER_SLOTS];

/* One sample would otherwise make a whole huge page resident. */
void tracked_filter_prepare(void)
{
    if (tracked_filter[0] == UINT8_MAX) {
        return;
    }
    int saved_errno = errno;
    uintptr_t start = ((uintptr_t)tracked_filter | (LARGEST_PAGE_BYTES - 1)) + 1;
    madvise((void *)start, TRACKED_FILTER_SLOTS - LARGEST_PAGE_BYTES, MADV_NOHUGEPAGE);
    errno = saved_errno;
    __atomic_store_n(&tracked_filter[0], UINT8_MAX, __ATOMIC_RELAXED);
}

/* When every block is tracked, they are kept in a map with an entry for each address that glibc can
 * return. That beats a hash table: neighbours in the heap are neighbours here, so it misses the
 * cache no more than the host does, and each entry has one owner, so it needs no lock. */
#define BYTES_PER_ENTRY 32 /* glibc's smallest block */
#define MAP_PART_SHIFT 18
#define ENTRIES_PER_PART ((1 << MAP_PART_SHIFT) / BYTES_PER_ENTRY)

struct map_entry {
    struct ledger_row *row; /* NULL while it is empty */
    uint32_t allocated_at;
};

static struct lock map_lock;
static struct lookup map_parts;

/* One to one, so that equal hashes mean the same part of the map. */
static uint64_t hash_of(const void *address)
{
    return __builtin_bswap64(((uintptr_t)address >> MAP_PART_SHIFT) * 0x9e3779b97f4a7c15ULL);
}

COLD static struct map_entry *add_map_part(uint64_t hash)
{
    if (!lock_take(&map_lock, LOCK_LEAF)) {
        return NULL;
    }
    struct map_entry *entries = lookup_find(&map_parts, hash, lookup_hash_suffices, NULL);
    if (!entries) {
        entries = memory_map(ENTRIES_PER_PART * sizeof *entries);
        entries = entries && lookup_add(&map_parts, hash, entries) ? entries : NULL;
    }
    lock_release(&map_lock);
    return entries;
}

/* NULL if its part of the map does not exist, and is not to be or cannot be made. */
static struct map_entry *map_entry_of(const void *address, bool make)
{
    uint64_t hash = hash_of(address);
    struct map_entry *entries = lookup_find(&map_parts, hash, lookup_hash_suffices, NULL);
    if (!entries && make) {
        entries = add_map_part(hash);
    }
    return entries ? &entries[(uintptr_t)address / BYTES_PER_ENTRY % ENTRIES_PER_PART] : NULL;
}

/* Fibonacci hashing, which spreads evenly spaced numbers evenly. */
static size_t scatter(uintptr_t number, size_t places)
{
    return (number * 0x9e3779b97f4a7c15ULL >> 32) * places >> 32;
}

static struct shard *shard_of(const void *address)
{
    return &shards[scatter((uintptr_t)address / BYTES_PER_SHARD_STRIPE, SHARD_COUNT)];
}

static void saturate_in_filter(const void *address)
{
    uint8_t *count = &tracked_filter[tracked_filter_slot(address, TRACKED_FILTER_MASK)];
    if (*count != UINT8_MAX) {
        __atomic_store_n(count, UINT8_MAX, __ATOMIC_RELAXED);
    }
}

/* A saturated slot stays saturated, which only costs time. */
static void count_in_filter(const void *address, int change)
{
    uint8_t *count = &tracked_filter[tracked_filter_slot(address, TRACKED_FILTER_MASK)];
    uint8_t seen = __atomic_load_n(count, __ATOMIC_RELAXED);
    while (seen != UINT8_MAX &&
           !__sync_bool_compare_and_swap(count, seen, (uint8_t)(seen + change))) {
        seen = __atomic_load_n(count, __ATOMIC_RELAXED);
    }
}

static size_t home_of(const struct block_table *table, const void *address)
{
    return scatter((uintptr_t)address / 16, table->mask + 1);
}

static struct tracked_block *slot_for(struct block_table *table, const void *address)
{
    size_t i = home_of(table, address);
    while (table->slots[i].address && table->slots[i].address != address) {
        i = (i + 1) & table->mask;
    }
    return &table->slots[i];
}

static size_t table_bytes(size_t capacity)
{
    return sizeof(struct block_table) + capacity * sizeof(struct tracked_block);
}

static void begin_moves(struct shard *shard)
{
    ASSERT(lock_is_held(&shard->lock));
    shard->moves |= 1;
    atomic_thread_fence(memory_order_release);
}

static void end_moves(struct shard *shard)
{
    shard->moves++;
}

/* A seqlock read, which spares the lock for the false positives of the filter. */
static bool is_surely_absent(const struct shard *shard, const void *address)
{
    uint32_t moves = shard->moves;
    struct block_table *table = shard->table;
    bool is_absent = !table || !slot_for(table, address)->address;
    atomic_thread_fence(memory_order_acquire);
    return is_absent && moves % 2 == 0 && moves == shard->moves;
}

/* The old table turns to zeros and stays mapped, since another thread may be searching it. */
static bool grow(struct shard *shard)
{
    struct block_table *old = shard->table;
    size_t capacity = old ? 2 * (old->mask + 1) : FIRST_CAPACITY;
    size_t bytes = table_bytes(capacity);
    struct block_table *table = bytes < SMALL_TABLE_BYTES ? memory_take(bytes) : memory_map(bytes);
    if (!table) {
        return false;
    }
    table->mask = capacity - 1;
    for (size_t i = 0; old && i <= old->mask; i++) {
        if (old->slots[i].address) {
            *slot_for(table, old->slots[i].address) = old->slots[i];
            table->count++;
        }
    }
    begin_moves(shard);
    shard->table = table;
    if (old && table_bytes(old->mask + 1) >= SMALL_TABLE_BYTES) {
        memory_map_over(old, table_bytes(old->mask + 1));
    }
    end_moves(shard);
    return true;
}

void tracked_blocks_expect_all(void)
{
    uses_map = true;
}

static bool make_room(struct shard *shard)
{
    return (shard->table && shard->table->count < shard->table->mask / 2) || grow(shard);
}

__attribute__((noinline)) static bool add_to_shard(const struct tracked_block *block)
{
    struct shard *shard = shard_of(block->address);
    if (!lock_take(&shard->lock, LOCK_LEAF)) {
        return false;
    }
    bool has_room = make_room(shard);
    if (has_room) {
        struct tracked_block *slot = slot_for(shard->table, block->address);
        if (!slot->address) {
            shard->table->count++;
            count_in_filter(block->address, 1);
        }
        *slot = *block;
    }
    lock_release(&shard->lock);
    return has_room;
}

static struct recent_block *recent_of(const void *address)
{
    return &recent_blocks[scatter((uintptr_t)address / 16, RECENT_COUNT)];
}

/* True if it has left the entry BUSY. The seqlock makes a `free` of the block wait for the move. */
static bool move_to_shard(struct recent_block *recent, void *address)
{
    struct shard *shard = shard_of(address);
    if (!lock_take(&shard->lock, LOCK_LEAF)) {
        return false;
    }
    bool has_room = make_room(shard);
    begin_moves(shard);
    bool is_mine = has_room && atomic_compare_exchange_strong(&recent->address, &address, BUSY);
    if (is_mine) {
        struct tracked_block *slot = slot_for(shard->table, address);
        shard->table->count += !slot->address;
        *slot = recent->block;
    }
    end_moves(shard);
    lock_release(&shard->lock);
    return is_mine;
}

/* A block that may be tracked already has to replace its entry, which only a shard can do. */
static bool add_to_recent(const struct tracked_block *block)
{
    struct recent_block *recent = recent_of(block->address);
    void *holder = NULL;
    if (block->weight == 0 || tracked_blocks_may_hold(block->address) ||
        !(atomic_compare_exchange_strong(&recent->address, &holder, BUSY) ||
          (holder != BUSY && move_to_shard(recent, holder)))) {
        return false;
    }
    recent->block = *block;
    count_in_filter(block->address, 1);
    atomic_store_explicit(&recent->address, block->address, memory_order_release);
    return true;
}

static bool remove_from_recent(void *address, struct tracked_block *removed)
{
    struct recent_block *recent = recent_of(address);
    if (recent->address != address ||
        !atomic_compare_exchange_strong(&recent->address, &(void *){address}, BUSY)) {
        return false;
    }
    *removed = recent->block;
    atomic_store_explicit(&recent->address, NULL, memory_order_release);
    count_in_filter(address, -1);
    return true;
}

bool tracked_blocks_add(const struct tracked_block *block)
{
    bool fits_map = uses_map && block->row && block->address != tracked_blocks_not_glibcs;
    struct map_entry *entry = fits_map ? map_entry_of(block->address, true) : NULL;
    if (!entry) {
        return add_to_recent(block) || add_to_shard(block);
    }
    saturate_in_filter(block->address);
    *entry = (struct map_entry){block->row, block->allocated_at};
    return true;
}

void tracked_blocks_mark(void *address)
{
    if (uses_map) {
        saturate_in_filter(address);
    } else {
        add_to_shard(&(struct tracked_block){.address = address});
    }
}

/* Backward-shift deletion, so that no tombstones build up. */
static void close_gap(struct block_table *table, size_t gap)
{
    for (size_t i = (gap + 1) & table->mask; table->slots[i].address; i = (i + 1) & table->mask) {
        size_t displacement = (i - home_of(table, table->slots[i].address)) & table->mask;
        if (displacement >= ((i - gap) & table->mask)) {
            table->slots[gap] = table->slots[i];
            gap = i;
        }
    }
    table->slots[gap].address = NULL;
    table->count--;
}

__attribute__((noinline)) static bool remove_from_shard(const void *address,
                                                        struct tracked_block *removed)
{
    struct shard *shard = shard_of(address);
    if (!tracked_blocks_may_hold(address) || is_surely_absent(shard, address) ||
        !lock_take(&shard->lock, LOCK_LEAF)) {
        return false;
    }
    struct tracked_block *slot = shard->table ? slot_for(shard->table, address) : NULL;
    bool found = slot && slot->address;
    if (found) {
        *removed = *slot;
        begin_moves(shard);
        close_gap(shard->table, (size_t)(slot - shard->table->slots));
        end_moves(shard);
        count_in_filter(address, -1);
    }
    lock_release(&shard->lock);
    return found;
}

bool tracked_blocks_remove(void *address, struct tracked_block *removed)
{
    struct map_entry *entry = uses_map ? map_entry_of(address, false) : NULL;
    if (!entry || !entry->row) {
        return remove_from_recent(address, removed) || remove_from_shard(address, removed);
    }
    *removed = (struct tracked_block){address, entry->row, POISSON_WEIGHT_ONE,
                                      .allocated_at = entry->allocated_at};
    entry->row = NULL;
    return true;
}

void tracked_blocks_each(void (*visit)(const struct tracked_block *block))
{
    for (size_t i = 0; i < RECENT_COUNT; i++) {
        if ((uintptr_t)recent_blocks[i].address > (uintptr_t)BUSY) {
            visit(&recent_blocks[i].block);
        }
    }
    for (struct shard *shard = shards; shard < shards + SHARD_COUNT; shard++) {
        if (!shard->table || !lock_take(&shard->lock, LOCK_LEAF)) {
            continue;
        }
        for (size_t i = 0; i <= shard->table->mask; i++) {
            if (shard->table->slots[i].address) {
                visit(&shard->table->slots[i]);
            }
        }
        lock_release(&shard->lock);
    }
}
