#include "shim/base/lookup.h"

#include "report/core/base/arena.h"
#include "shim/base/memory.h"

#define FIRST_CAPACITY 32

static _Atomic(struct lookup_slots *) newest_cache;

static void place(struct lookup_slots *table, uint64_t hash, void *item)
{
    size_t i = hash & table->mask;
    while (atomic_load_explicit(&table->slots[i].item, memory_order_relaxed)) {
        i = (i + 1) & table->mask;
    }
    table->slots[i].hash = hash;
    atomic_store_explicit(&table->slots[i].item, item, memory_order_release);
}

static struct lookup_slots *enlarged(const struct lookup_slots *old)
{
    size_t capacity = old ? 2 * (old->mask + 1) : FIRST_CAPACITY;
    struct lookup_slots *table =
        memory_take_dense(sizeof *table + capacity * sizeof table->slots[0]);
    if (!table) {
        return NULL;
    }
    table->mask = capacity - 1;
    for (size_t i = 0; old && i <= old->mask; i++) {
        void *item = atomic_load_explicit(&old->slots[i].item, memory_order_relaxed);
        if (item) {
            place(table, old->slots[i].hash, item);
        }
    }
    return table;
}

bool lookup_add(struct lookup *lookup, uint64_t hash, void *item)
{
    struct lookup_slots *table = atomic_load_explicit(&lookup->table, memory_order_relaxed);
    if (!table || lookup->count >= table->mask / 4 * 3) {
        struct lookup_slots *old = table;
        table = enlarged(old);
        if (!table) {
            return false;
        }
        atomic_store_explicit(&lookup->table, table, memory_order_release);
        /* The old slots stay mapped, because another thread may be searching them. */
        if (old) {
            arena_drop_pages(old->slots, (old->mask + 1) * sizeof old->slots[0]);
        }
    }
    lookup->count++;
    place(table, hash, item);
    return true;
}

bool lookup_add_to_cache(struct lookup *lookup, uint64_t hash, void *item)
{
    const struct lookup_slots *old = atomic_load_explicit(&lookup->table, memory_order_relaxed);
    bool is_added = lookup_add(lookup, hash, item);
    struct lookup_slots *table = atomic_load_explicit(&lookup->table, memory_order_relaxed);
    if (table != old) {
        table->older_cache = atomic_exchange(&newest_cache, table);
    }
    return is_added;
}

/* A dropped page reads as empty slots, so a search in progress merely misses. */
void lookup_drop_caches(void)
{
    for (struct lookup_slots *table = newest_cache; table; table = table->older_cache) {
        arena_drop_pages(table->slots, (table->mask + 1) * sizeof table->slots[0]);
    }
}
