#include "report/core/base/hash_index.h"

#include "report/core/base/assertion.h"

#define FIRST_CAPACITY 16

struct hash_index_slot {
    uint64_t hash;
    void *item;
};

void *hash_index_find(const struct hash_index *index, uint64_t hash, hash_index_matches *matches,
                      const void *key)
{
    if (index->capacity == 0) {
        return NULL;
    }
    size_t mask = index->capacity - 1;
    for (size_t i = hash & mask; index->slots[i].item; i = (i + 1) & mask) {
        if (index->slots[i].hash == hash && matches(index->slots[i].item, key)) {
            return index->slots[i].item;
        }
    }
    return NULL;
}

static void place(struct hash_index *index, struct hash_index_slot slot)
{
    size_t mask = index->capacity - 1;
    /* A probe ends only at an empty slot, so one must remain. */
    ASSERT(slot.item && (index->capacity & mask) == 0 && index->count < mask);
    size_t i = slot.hash & mask;
    while (index->slots[i].item) {
        i = (i + 1) & mask;
    }
    index->slots[i] = slot;
    index->count++;
}

static bool grow(struct hash_index *index, struct arena *arena)
{
    struct hash_index grown = {.capacity = index->capacity ? index->capacity * 2 : FIRST_CAPACITY};
    grown.slots = arena_take(arena, grown.capacity * sizeof *grown.slots);
    if (!grown.slots) {
        return false;
    }
    for (size_t i = 0; i < index->capacity; i++) {
        if (index->slots[i].item) {
            place(&grown, index->slots[i]);
        }
    }
    arena_drop_pages(index->slots, index->capacity * sizeof *index->slots);
    *index = grown;
    return true;
}

bool hash_index_add(struct hash_index *index, struct arena *arena, uint64_t hash, void *item)
{
    if (index->count >= index->capacity / 4 * 3 && !grow(index, arena)) {
        return false;
    }
    place(index, (struct hash_index_slot){hash, item});
    return true;
}
