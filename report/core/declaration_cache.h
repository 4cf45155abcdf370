/* Decoded declarations, found by their bytes. The recordings of a run repeat the same few, and
 * decoding them costs more than reading the rows of a short process. */
#pragma once

#include "report/core/base/hash_index.h"
#include "report/core/declaration.h"

/* All zeros is an empty cache. */
struct declaration_cache {
    struct arena arena;
    struct hash_index index;
};

/* As declaration_decode. Equal bytes give the same pointer, which lasts as long as the cache. A
 * cache that is full or NULL leaves what it lacks to be decoded into `arena`. */
const struct table_declaration *declaration_cache_decode(struct declaration_cache *cache,
                                                         const void *payload, size_t bytes,
                                                         struct arena *arena, size_t *row_bytes);

/* While this is false, every declaration that the cache has given out is its own. */
bool declaration_cache_is_full(const struct declaration_cache *cache);

void declaration_cache_release(struct declaration_cache *cache);
