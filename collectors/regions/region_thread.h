/* One thread's open regions, and the tree of those that it has seen. */
#pragma once

#include "collectors/regions/region_credit.h"
#include "collectors/regions/region_history.h"
#include "collectors/regions/region_rows.h"
#include "shim/collector.h"

#define REGION_CACHE_BITS 9

/* Each domain's begins and ends match among themselves. An NVTX domain is known by its name, which
 * prefixes those of its ranges. */
typedef name_id region_domain;
#define REGION_OWN_DOMAIN NAME_NONE
#define REGION_NVTX_DOMAIN NAME_MAX_ID

struct region_node {
    struct region_node *parent;
    region_domain domain;
    name_id name;
    name_id label; /* the name, after its domain's */
    struct region_row *row;
    struct region_history history;
};

struct region_frame {
    struct region_node *node;
    region_domain domain;
    bool timed;     /* false if it began during a pause; only timed ones are in the timer tree */
    bool inherited; /* it began in the parent process */
    bool has_work;
    region_ticket ticket; /* 0 until asked for */
};

/* Finds a node by the address of its name, which spares hashing the name. */
struct region_shortcut {
    const char *address;
    const char *text; /* to compare with what is there now; NULL if that cannot change */
    struct region_node *node;
};

struct region_thread {
    unsigned depth;
    unsigned untimed; /* regions open beyond the frames */
    uint32_t epoch;   /* region_epoch, as it was when the rest was last brought up to date */
    cell *open_count; /* a warning's */
    struct region_node root;
    struct region_node overflow;
    struct lookup nodes;
    struct region_frame frames[TIMER_MAX_DEPTH + 1]; /* the first holds the root */
    struct region_shortcut shortcuts[1 << REGION_CACHE_BITS];
    struct timer_tree tree;
};

extern INTERNAL struct collector region_collector;
extern INTERNAL struct thread_slot region_slot;

/* The node for a name below `parent`. Past a cap it is `overflow`; NULL if the loss was counted. */
struct region_node *region_node_find(struct thread *thread, struct region_thread *state,
                                     struct region_node *parent, region_domain domain,
                                     name_id name);

/* The state, ready for use, or NULL without memory. `thread` comes from thread_enter. */
struct region_thread *region_thread_of(struct thread *thread);
