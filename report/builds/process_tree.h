/* Who started whom in one run, from its recordings and from what parents saw. So the tree also has
 * programs that were not profiled. */
#pragma once

#include "report/builds/build_command.h"
#include "report/runs/run_set.h"

/* One of the programs that a process ran in turn. */
struct tree_image {
    struct build_command command;
    const char *folder;            /* "" if it is not known */
    const struct process *process; /* NULL if it left no recording */
    bool is_fork;                  /* it is a copy of its parent, and no command */
    bool was_launched;
    struct tree_image *previous;
};

struct step;

/* One pid, from its fork to its end. Unknown figures are PROCESS_UNKNOWN. */
struct tree_node {
    struct tree_node *parent;
    struct tree_node *first_child;
    struct tree_node *last_child;
    struct tree_node *next_sibling;
    struct tree_image *last_image; /* NULL for a subshell, or a parent outside the run */
    int64_t parent_pid;
    int64_t start_unix_ns;
    int64_t end_unix_ns;
    int64_t reaped_cpu_ns; /* with that of the children that it waited for */
    int64_t max_rss_bytes;
    int64_t exit_code; /* 128 more than the signal, if one ended it */
    bool is_reaped;
    bool is_unfinished; /* its end is the last moment that is known of the run */
    struct step *step;  /* for steps.c */
};

struct process_tree {
    GPtrArray *nodes;
    GStringChunk *texts;
    bool is_whole; /* no launch was dropped */
};

/* `processes` are those of `run_folder`, in order of starting. The tree points to them. */
struct process_tree process_tree_read(const char *run_folder, const GPtrArray *processes);
void process_tree_release(struct process_tree *tree);

/* The image that says what the node is: the last that is a tool or a runner, as after a wrapper's
 * exec or before cargo's, or else the last. NULL if it ran no command. */
const struct tree_image *tree_node_image(const struct tree_node *node);

/* The node after `node` in a walk of `top` and all below it, or NULL. */
struct tree_node *tree_node_next(const struct tree_node *node, const struct tree_node *top,
                                 bool enters_children);

/* 0 if its end is not known. */
int64_t tree_node_wall_ns(const struct tree_node *node);
