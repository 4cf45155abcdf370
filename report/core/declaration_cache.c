#include "report/core/declaration_cache.h"

#include "report/core/base/hash.h"

#define MAX_ENTRIES 512
#define MAX_BYTES (8 << 20)
/* The length and the first columns tell most tables apart. A match compares every byte. */
#define HASHED_BYTES 64

struct entry {
    const void *payload;
    size_t bytes;
    const struct table_declaration *declaration; /* NULL if the payload is damaged */
    size_t row_bytes;
};

static bool payload_matches(const void *item, const void *key)
{
    const struct entry *entry = item;
    const struct entry *wanted = key;
    return entry->bytes == wanted->bytes &&
           memcmp(entry->payload, wanted->payload, wanted->bytes) == 0;
}

bool declaration_cache_is_full(const struct declaration_cache *cache)
{
    return cache->index.count >= MAX_ENTRIES || cache->arena.mapped_bytes >= MAX_BYTES ||
           cache->arena.failed;
}

static const struct entry *add_entry(struct declaration_cache *cache, uint64_t hash,
                                     struct entry entry)
{
    struct arena *arena = &cache->arena;
    entry.declaration = declaration_decode(entry.payload, entry.bytes, arena, &entry.row_bytes);
    entry.payload = arena_copy(arena, entry.payload, entry.bytes);
    struct entry *kept = arena_copy(arena, &entry, sizeof entry);
    return !arena->failed && hash_index_add(&cache->index, arena, hash, kept) ? kept : NULL;
}

const struct table_declaration *declaration_cache_decode(struct declaration_cache *cache,
                                                         const void *payload, size_t bytes,
                                                         struct arena *arena, size_t *row_bytes)
{
    const struct entry *entry = NULL;
    if (cache) {
        struct entry wanted = {.payload = payload, .bytes = bytes};
        uint64_t hash = hash_bytes(bytes, payload, bytes < HASHED_BYTES ? bytes : HASHED_BYTES);
        entry = hash_index_find(&cache->index, hash, payload_matches, &wanted);
        if (!entry && !declaration_cache_is_full(cache)) {
            entry = add_entry(cache, hash, wanted);
        }
    }
    if (!entry) {
        return declaration_decode(payload, bytes, arena, row_bytes);
    }
    *row_bytes = entry->row_bytes;
    return entry->declaration;
}

void declaration_cache_release(struct declaration_cache *cache)
{
    arena_release(&cache->arena);
    *cache = (struct declaration_cache){0};
}
