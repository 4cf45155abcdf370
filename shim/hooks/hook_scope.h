/* Visits the loaded modules, and finds what the loader would bind a name to in each of them. */
#pragma once

#include "shim/hooks/hook_elf.h"

struct hook_module {
    const struct link_map *map;
    const struct dl_phdr_info *info;
};

struct hook_definition {
    void *address; /* NULL if there is no definition, or if only the loader can tell its address */
    const struct link_map *definer; /* NULL if there is no definition */
    bool global;

    /* The definition is in a module that the importer does not depend on, and that dlclose could
     * unload. When the loader makes such a binding, it also keeps that module loaded. */
    bool needs_pin;
};

/* Calls `visit` for each module in load order, until it returns false. No module is unloaded
 * meanwhile, and no other thread is inside a visit. `visit` must call no dl* function. */
void hook_scope_visit(bool (*visit)(const struct hook_module *module, void *data), void *data);

/* Likewise, from `start` on, or for all if that is NULL. Only a visit that is under way can keep
 * `start` loaded. */
void hook_scope_visit_from(const struct link_map *start,
                           bool (*visit)(const struct hook_module *module, void *data), void *data);

/* During a visit: the module that holds `address`, found with no walk. NULL if it is dlmopen's, or
 * still being relocated. */
const struct link_map *hook_scope_map_of(const void *address);

/* Like hook_scope_visit, for the one module that holds `address`, if there is one. */
void hook_scope_visit_at(const void *address,
                         void (*visit)(const struct hook_module *module, void *data), void *data);

/* The loaded segment that holds `address`, or NULL. */
const Elf64_Phdr *hook_scope_segment(const struct hook_module *module, const void *address);

/* These three may be called only during a visit, or for a name that the program starts with. */
struct hook_definition hook_scope_bind(const struct link_map *importer,
                                       const struct hook_elf_name *name);
struct hook_definition hook_scope_after_perfshim(const struct hook_elf_name *name);
const struct link_map *hook_scope_next_definer(const struct link_map *caller,
                                               const struct hook_elf_name *name);

/* Whether this glibc keeps its search order where it is expected. If not, no name is ever bound. */
bool hook_scope_is_readable(void);

bool hook_scope_starts_globally(const struct link_map *map);
bool hook_scope_is_deep_bound(const struct link_map *map);
bool hook_scope_is_from_dlopen(const struct link_map *map);

const struct link_map *hook_scope_program(void);
const struct link_map *hook_scope_perfshim(void);
