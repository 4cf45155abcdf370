/* A growing set of pointers in private memory, found by hash and by the caller's own comparison.
 * Any thread can search it with no lock while one at a time adds. It is whole at every instant, so
 * it survives a fork. Items are never removed. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct lookup_slot {
    uint64_t hash;
    _Atomic(void *) item;
};

struct lookup_slots {
    size_t mask;
    struct lookup_slots *older_cache; /* in the list of lookup_drop_caches */
    struct lookup_slot slots[];
};

/* All zeros is an empty set. */
struct lookup {
    _Atomic(struct lookup_slots *) table;
    size_t count;
};

typedef bool lookup_matches(const void *item, const void *key);

/* For a set whose hashes are its keys. */
static inline bool lookup_hash_suffices(const void *item, const void *key)
{
    (void)item;
    (void)key;
    return true;
}

/* The item with this hash that matches `key`, or NULL. */
static inline void *lookup_find(const struct lookup *lookup, uint64_t hash, lookup_matches *matches,
                                const void *key)
{
    const struct lookup_slots *table = atomic_load_explicit(&lookup->table, memory_order_acquire);
    for (size_t i = hash; table; i++) {
        const struct lookup_slot *slot = &table->slots[i & table->mask];
        void *item = atomic_load_explicit(&slot->item, memory_order_acquire);
        if (item && slot->hash == hash && matches(item, key)) {
            return item;
        }
        if (!item) {
            /* A table that has been replaced may have turned to zeros during the search. */
            const struct lookup_slots *searched = table;
            table = atomic_load_explicit(&lookup->table, memory_order_acquire);
            if (table == searched) {
                return NULL;
            }
            i = hash - 1;
        }
    }
    return NULL;
}

/* Starts to load the memory in which a search for this hash begins. */
static inline void lookup_prefetch(const struct lookup *lookup, uint64_t hash)
{
    const struct lookup_slots *table = atomic_load_explicit(&lookup->table, memory_order_acquire);
    if (table) {
        __builtin_prefetch(&table->slots[hash & table->mask]);
    }
}

/* Adds an item that is not there yet. False when memory runs out. */
bool lookup_add(struct lookup *lookup, uint64_t hash, void *item);

/* The same for a set whose owner copes if items go missing once the process is exiting. */
bool lookup_add_to_cache(struct lookup *lookup, uint64_t hash, void *item);

/* Empties the large ones among those sets, to make room for the writing at exit. */
void lookup_drop_caches(void);
