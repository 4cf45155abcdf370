/* Rewrites the slots through which a module reaches its imports. */
#pragma once

#include "shim/hooks/hook.h"
#include "shim/hooks/hook_scope.h"

/* Applies every registered hook to a module that the loader has finished relocating. Doing it again
 * changes nothing. Call it during a visit. */
void hook_patch_module(const struct hook_module *module);

/* Resolves the binding's `unbound_slot`, and returns the binding that the slot leads to from now
 * on. With no definition in sight that is the same one, whose call goes on to the loader's stub and
 * fails as it does alone. Keeps errno. */
struct hook_binding *hook_bind_late(struct hook_binding *binding);

/* Where `definer` itself holds the address of its function, puts `thunk` in place of `target`.
 * False if it has none. */
bool hook_patch_own_pointers(const struct link_map *definer, const struct hook_elf_name *name,
                             void *target, void *thunk);
