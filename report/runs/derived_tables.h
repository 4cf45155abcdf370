/* Tables that the command makes from a process's recorded ones, with the debug information that the
 * library lacks. A pass gets them like any other. Each is one registration:
 *
 *     static struct derived_table lines = {declare, fill};
 *     REGISTER(derived_table, lines);
 */
#pragma once

#include "report/core/base/registry.h"
#include "report/runs/run_set.h"

struct derived_table {
    /* False if the set has nothing to make it from. Its hints `made-from` name what it reads. */
    bool (*declare)(struct run_set *set, struct table_declaration *declaration);
    /* `sources` has those tables, with files and lines in their stacks. */
    void (*fill)(struct run_set *set, const struct process *process, const struct profile *sources,
                 struct table *table);

    /* The rest is for a table that depends on the whole run. This runs first, and gives the
     * derivation's `state`. */
    void *(*prepare)(struct run_set *set);
    void (*release)(void *state);
    /* Calls derived_tables_add_loss for what the process's own warnings could not know. */
    void (*add_losses)(struct run_set *set, const struct process *process, struct table *warnings);
};

/* A derived table in one set. */
struct derivation {
    const struct derived_table *maker;
    const struct table_declaration *declaration;
    GPtrArray *sources; /* the names of tables, then NULL */
    void *state;
};

/* Adds them to the set's declarations and its `derivations`, once its processes are known. */
void derived_tables_declare(struct run_set *set);

/* NULL if `table` is a recorded one. */
const struct derivation *derived_tables_find(const struct run_set *set, const char *table);

/* Completes the profile's `warnings`, if it has that table. */
void derived_tables_add_losses(struct run_set *set, const struct process *process,
                               const struct profile *profile);
void derived_tables_add_loss(struct table *warnings, const char *collector, const char *incomplete,
                             const char *message);

/* A hint `made-from`. */
struct derived_source {
    const char *column;
    const char *from_table;
    const char *from_column;
};

/* A new array of them, which is empty for a recorded table. */
GArray *derived_tables_sources(const struct table_declaration *table);
