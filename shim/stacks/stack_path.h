/* Turns a stack's steps into its name. A thread's next stack mostly has the same outer frames as
 * its last, whose names are then reused. */
#pragma once

#include "shim/record/names.h"
#include "shim/stacks/stack.h"

extern INTERNAL struct name_quota stack_frame_quota;

/* All zeros is an empty path. */
struct stack_path {
    name_id root; /* what the first step follows */
    size_t length;
    size_t named; /* the steps before this one have their `stack` */
    struct stack_path_step {
        uint64_t address;
        name_id label;
        name_id stack;
    } steps[1 + STACK_MAX_DEPTH + STACK_MAX_INSERTS];
};

static inline void stack_path_begin(struct stack_path *path, name_id root)
{
    path->named = path->root == root ? path->named : 0;
    path->root = root;
    path->length = 0;
}

/* Steps come from the root. */
static inline void stack_path_add(struct stack_path *path, name_id label, uint64_t address)
{
    struct stack_path_step *step = &path->steps[path->length];
    if (path->length >= path->named || step->label != label || step->address != address) {
        path->named = path->length < path->named ? path->length : path->named;
        *step = (struct stack_path_step){address, label, NAME_NONE};
    }
    path->length++;
}

/* The root if there are no steps, and NAME_OVERFLOW if one could not be named. */
name_id stack_path_finish(struct stack_path *path);

/* `stack` with one more step, which no path remembers. */
name_id stack_with_step(name_id stack, name_id label, uint64_t address);
