#include "collectors/regions/region_thread.h"

#include "report/core/hash.h"
#include "shim/memory.h"

static bool node_matches(const void *item, const void *key)
{
    const struct region_node *node = item;
    const struct region_node *wanted = key;
    return node->parent == wanted->parent && node->domain == wanted->domain &&
           node->name == wanted->name;
}

/* "domain:name", as NVIDIA's tools write it. */
static name_id label_of(region_domain domain, name_id name)
{
    const char *prefix = names_text_of(domain);
    if (!*prefix || name == NAME_OVERFLOW) {
        return name;
    }
    size_t bytes = strlen(prefix) + strlen(names_text_of(name)) + sizeof ":";
    char *joined = memory_map(bytes);
    if (!joined) {
        return name;
    }
    stpcpy(stpcpy(stpcpy(joined, prefix), ":"), names_text_of(name));
    name_id label = names_string(&region_name_quota, joined);
    memory_unmap(joined, bytes);
    return label;
}

/* A node is made only for a row of its own, so the caps on rows and paths bound nodes too. */
COLD static struct region_node *add_node(struct thread *thread, struct region_thread *state,
                                         const struct region_node *wanted, uint64_t hash)
{
    name_id above = wanted->parent->row ? (name_id)wanted->parent->row->timer.path : NAME_NONE;
    name_id label = label_of(wanted->domain, wanted->name);
    struct region_row *row = (void *)timer_row_find(thread, &state->tree, above, label);
    if (!row) {
        return NULL;
    }
    struct region_node *node = row->timer.path != NAME_OVERFLOW ? memory_take(sizeof *node) : NULL;
    if (!node) {
        state->overflow.row = row;
        state->overflow.name = NAME_OVERFLOW;
        state->overflow.label = NAME_OVERFLOW;
        return &state->overflow;
    }
    *node = (struct region_node){wanted->parent, wanted->domain, wanted->name, label, row, {0}};
    lookup_add(&state->nodes, hash, node);
    return node;
}

struct region_node *region_node_find(struct thread *thread, struct region_thread *state,
                                     struct region_node *parent, region_domain domain, name_id name)
{
    struct region_node wanted;
    wanted.parent = parent;
    wanted.domain = domain;
    wanted.name = name;
    uint64_t hash = hash_word(hash_word(0, (uintptr_t)parent), (uint64_t)domain << 32 | name);
    struct region_node *node = lookup_find(&state->nodes, hash, node_matches, &wanted);
    return node ? node : add_node(thread, state, &wanted, hash);
}
