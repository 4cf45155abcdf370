#include "report/core/name_ranks.h"

#include <string.h>

#define LIST_END UINT32_MAX

struct name_ranks_node {
    union {
        uint32_t first_child; /* or 0 */
        uint32_t rank;
    };
    uint32_t next_sibling; /* 0 until the name is added */
};

bool name_ranks_begin(struct name_ranks *ranks, const struct name_pool *pool, struct arena *arena)
{
    ranks->pool = pool;
    ranks->nodes = arena_take(arena, ((size_t)pool->count + 1) * sizeof *ranks->nodes);
    return ranks->nodes != NULL;
}

static uint32_t parent_of(const struct name *name)
{
    return name->parent ? name->parent->number : 0;
}

bool name_ranks_add(struct name_ranks *ranks, const struct name *name)
{
    for (; name; name = name->parent) {
        if (!name_pool_holds(ranks->pool, name) ||
            (name->parent && !name_pool_holds(ranks->pool, name->parent))) {
            return false;
        }
        struct name_ranks_node *node = &ranks->nodes[name->number];
        if (node->next_sibling != 0) {
            break;
        }
        struct name_ranks_node *parent = &ranks->nodes[parent_of(name)];
        node->next_sibling = parent->first_child ? parent->first_child : LIST_END;
        parent->first_child = name->number;
    }
    return true;
}

static bool is_before(const struct name_pool *pool, uint32_t left, uint32_t right)
{
    int order = strcmp(name_pool_at(pool, left)->text, name_pool_at(pool, right)->text);
    return order != 0 ? order < 0 : left < right;
}

static uint32_t merged(struct name_ranks *ranks, uint32_t left, uint32_t right)
{
    uint32_t first;
    uint32_t *link = &first;
    while (left != LIST_END && right != LIST_END) {
        uint32_t *least = is_before(ranks->pool, left, right) ? &left : &right;
        *link = *least;
        link = &ranks->nodes[*least].next_sibling;
        *least = *link;
    }
    *link = left != LIST_END ? left : right;
    return first;
}

/* A merge sort of siblings. runs[n] is empty or has 2^n of them. */
static uint32_t sorted(struct name_ranks *ranks, uint32_t list)
{
    uint32_t runs[32];
    size_t run_count = 0;
    while (list != LIST_END) {
        uint32_t run = list;
        list = ranks->nodes[run].next_sibling;
        ranks->nodes[run].next_sibling = LIST_END;
        size_t i = 0;
        for (; i < run_count && runs[i] != LIST_END; i++) {
            run = merged(ranks, runs[i], run);
            runs[i] = LIST_END;
        }
        runs[i] = run;
        run_count += i == run_count;
    }
    for (size_t i = 0; i < run_count; i++) {
        list = merged(ranks, runs[i], list);
    }
    return list;
}

void name_ranks_finish(struct name_ranks *ranks)
{
    uint32_t number = 0;
    uint32_t next_rank = 0;
    do {
        uint32_t children = ranks->nodes[number].first_child;
        ranks->nodes[number].rank = next_rank++;
        if (children != 0) {
            number = sorted(ranks, children);
            continue;
        }
        while (ranks->nodes[number].next_sibling == LIST_END) {
            number = parent_of(name_pool_at(ranks->pool, number));
        }
        number = ranks->nodes[number].next_sibling;
    } while (number != 0);
}

uint32_t name_ranks_of(const struct name_ranks *ranks, const struct name *name)
{
    return ranks->nodes[name->number].rank;
}
