/* The registered hooks by name, and their bindings. Nothing here takes a lock. */
#pragma once

#include "shim/hooks/hook.h"
#include "shim/hooks/hook_elf.h"

struct registered_hook {
    const struct hook *hook;
    const struct hook_table *table;
    _Atomic(struct hook_binding *) bindings;
};

/* The hook of this name, or NULL. */
struct registered_hook *hook_registry_find(const char *name);

/* Whether this table, or any table, hooks the module's slots for names that it defines itself. */
bool hook_registry_table_covers_definitions(const struct hook_table *table,
                                            const struct link_map *module);
bool hook_registry_covers_definitions(const struct link_map *module);

bool hook_registry_wants(const struct registered_hook *registered, const void *caller);

/* The thunk that leads to `real` through the hook, or `real` itself if it must stay as it is. */
void *hook_registry_thunk(struct registered_hook *registered, void *real);

/* A thunk for a lazy slot that still holds `stub`, which calls hook_bind_late first. */
void *hook_registry_unbound_thunk(struct registered_hook *registered, void *stub, void **slot);

/* hook_wrap, for the collectors' hooks alone. */
void *hook_registry_wrap(const char *name, void *real, const void *caller);

/* The binding of a thunk, or NULL for any other address; and the reverse. */
struct hook_binding *hook_registry_binding(const void *thunk);
void *hook_registry_thunk_of(const struct hook_binding *binding);

/* NULL, with a loss, if none is left. */
struct hook_binding *hook_registry_new_binding(const struct hook *hook, void *real,
                                               void **unbound_slot);

/* The entry of its own PLT that the program has made the address of this function, or NULL. It
 * jumps through a slot that is hooked already. */
void *hook_registry_canonical_entry(const char *name);

void hook_registry_show_module(const struct hook_module *module);
void hook_registry_announce_modules(bool unloaded);

/* False if the hook is not for this definition of its name, which may be NULL. */
bool hook_registry_accepts(const struct registered_hook *registered, const void *real);
