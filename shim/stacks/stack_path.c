#include "shim/stacks/stack_path.h"

#define STEPS_AHEAD 8

struct name_quota stack_frame_quota = {.collector = "stacks", .what = "stack frames"};

/* An interpreter's label may be a node, whose text and path the step then takes. */
static struct recorded_node node_of(name_id stack, name_id label, uint64_t address)
{
    const struct recorded_node *line = names_node_of(label);
    return line ? (struct recorded_node){stack, line->label, line->address}
                : (struct recorded_node){stack, label, address};
}

name_id stack_with_step(name_id stack, name_id label, uint64_t address)
{
    if (stack == NAME_OVERFLOW) {
        return stack;
    }
    struct recorded_node node = node_of(stack, label, address);
    return names_node(&stack_frame_quota, node.parent, node.label, node.address);
}

/* Each step is found by the name of the one before, so the misses of the cache would come one at a
 * time. But steps that are made together get consecutive names, so those ahead can be guessed. */
name_id stack_path_finish(struct stack_path *path)
{
    size_t position = path->length < path->named ? path->length : path->named;
    size_t guessed = position;
    name_id stack = position > 0 ? path->steps[position - 1].stack : path->root;
    for (; position < path->length; position++) {
        struct stack_path_step *step = &path->steps[position];
        name_id parent = stack;
        stack = stack_with_step(parent, step->label, step->address);
        if (stack == NAME_OVERFLOW) {
            break;
        }
        step->stack = stack;
        path->named = position + 1;
        guessed = stack == parent + 1 && guessed > position ? guessed : position + 1;
        for (; guessed < path->length && guessed <= position + STEPS_AHEAD; guessed++) {
            const struct stack_path_step *later = &path->steps[guessed];
            struct recorded_node node =
                node_of(stack + (name_id)(guessed - position - 1), later->label, later->address);
            names_expect_node(node.parent, node.label, node.address);
        }
    }
    return stack;
}
