/* The reader's texts, paths and stacks. Each is kept once, so names from one pool are equal exactly
 * when their pointers are, whichever thread or process recorded them. */
#pragma once

#include "report/core/base/hash_index.h"

/* A path stops growing at either bound; further steps are dropped. */
#define PATH_MAX_DEPTH 1024
#define PATH_MAX_LENGTH (1U << 20)

/* What is known of a frame. Each name is a text, or NULL when unknown. */
struct frame_place {
    const struct name *function;
    const struct name *file;
    const struct name *module; /* its path; NULL for a Python frame */
    uint32_t line;             /* 0 when unknown */
    int64_t built_unix_ns;     /* when the module's file was last modified; 0 when unknown */
};

/* Characters that a writer would otherwise search the whole text for. */
enum name_mark {
    NAME_HAS_QUOTE = 1,
    NAME_HAS_COMMA_OR_LINE_END = 2,
    NAME_HAS_SEMICOLON = 4,
};

struct name {
    const char *text;          /* this step alone: valid UTF-8, NUL-terminated, no NUL inside */
    const struct name *parent; /* the path up to this step; NULL for a text or a path's root */
    const struct name *label;  /* this step as a text; a text is its own label */
    const struct frame_place *place; /* on the label of a frame; otherwise NULL */
    uint32_t length;                 /* of the whole path as rendered */
    uint16_t depth;                  /* 1 for a text or a path's root */
    uint8_t marks;                   /* of enum name_mark, for the whole path */
    uint32_t number;                 /* in its pool, from 1 */
    /* The number of the first path that went on from here, or 0. Most steps of a stack have only
     * one successor, which then needs no place in the pool's index. */
    uint32_t first_successor;
};

/* All zeros is an empty pool. */
struct name_pool {
    struct arena arena;
    struct hash_index index;
    struct name *blocks[32]; /* block n holds the names whose numbers have n as their top bit */
    uint32_t count;
    /* The steps of the path in `rendered`. The next one mostly begins with the same. */
    const struct name **rendered_steps;
    size_t rendered_depth;
    char *rendered;
    size_t rendered_capacity;
};

/* `number` is from 1 to the pool's count. */
static inline const struct name *name_pool_at(const struct name_pool *pool, uint32_t number)
{
    int block = 31 - __builtin_clz(number);
    return &pool->blocks[block][number - (1U << block)];
}

static inline bool name_pool_holds(const struct name_pool *pool, const struct name *name)
{
    return name->number <= pool->count && name_pool_at(pool, name->number) == name;
}

/* These return NULL only when memory runs out, or when given a NULL label. */

/* A byte that is NUL or not part of valid UTF-8 becomes the four characters \xNN. */
const struct name *name_pool_text(struct name_pool *pool, const char *bytes, size_t length);
const struct name *name_pool_string(struct name_pool *pool, const char *string);

/* The label of a frame: `text`, with the first place that was given for it. Lines of two files that
 * have the same text get a label each. */
const struct name *name_pool_frame(struct name_pool *pool, const char *text,
                                   const struct frame_place *place);

/* `parent` followed by the text `label`. With no parent, that is the label itself. */
const struct name *name_pool_step(struct name_pool *pool, const struct name *parent,
                                  const struct name *label);

/* `parent` followed by every step of `path`, which may come from another pool. */
const struct name *name_pool_join(struct name_pool *pool, const struct name *parent,
                                  const struct name *path);

/* The steps from the root, joined by ";". In a path of several steps, a ";" inside a step becomes
 * ":". The result is valid until the next call, and is "" if memory runs out. */
const char *name_pool_render(struct name_pool *pool, const struct name *name);

/* Orders names of one pool step by step, a path before those that it leads to. */
int name_compare(const struct name *left, const struct name *right);

void name_pool_release(struct name_pool *pool);
