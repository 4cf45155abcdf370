/* Numbers many names of one pool in the order of name_compare. That costs one visit to each of
 * their steps, where sorting by name_compare would walk two whole paths for every comparison. */
#pragma once

#include "report/core/name_pool.h"

struct name_ranks {
    const struct name_pool *pool;
    struct name_ranks_node *nodes; /* by a name's number; the first is the parent of all roots */
};

/* False when memory runs out. The pool must not grow until the last name is added. */
bool name_ranks_begin(struct name_ranks *ranks, const struct name_pool *pool, struct arena *arena);

/* False if the name is of another pool. The ranks are then of no use. */
bool name_ranks_add(struct name_ranks *ranks, const struct name *name);

void name_ranks_finish(struct name_ranks *ranks);

/* Of a name that was added, once the ranks are finished. */
uint32_t name_ranks_of(const struct name_ranks *ranks, const struct name *name);
