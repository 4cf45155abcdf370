/* Hooks on functions whose names are not known in advance. One matcher is offered each function
 * that a module imports or gets from dlsym, and its thunks go in front of any collector's hook.
 * Their entry is hook_passage_entry, of shim/hooks/hook_return.h. */
#pragma once

#include "shim/hooks/hook.h"
#include "shim/hooks/hook_scope.h"

#define HOOK_MAX_MATCHED 8192

/* Why a function that was chosen is not seen, or not in every call. */
enum hook_obstacle {
    HOOK_NO_THUNK_LEFT,
    HOOK_OWN_CONVENTION,  /* its calls keep more registers than the usual ones do */
    HOOK_PROGRAMS_ADDRESS /* the program defines it, and would find a thunk unequal to it */
};

/* The callbacks may run under the loader's locks, and keep errno. */
struct hook_matcher {
    /* A quick test, of every import of every module. */
    bool (*may_match)(const char *name);
    /* The `state` of the function's binding, or NULL to leave it alone. */
    void *(*choose)(const char *name, const struct link_map *definer);
    void (*obstructed)(void *state, enum hook_obstacle obstacle);
    /* From now on, calls from within `definer` may come through the thunk too. */
    void (*address_taken)(void *state, const struct link_map *definer);
};

/* Call it from a collector's `start`. */
void hook_matching_start(const struct hook_matcher *matcher, struct hook_passage_handlers handlers);

/* For a binding with an `unbound_slot`, whose function was not known before its first call. Returns
 * where that call should go. */
void *hook_matching_bind_late(const struct hook_binding *binding);

/* The rest is for this folder. */

extern INTERNAL const struct hook_matcher *hook_matcher;

static inline bool hook_matching_may_match(const char *name)
{
    return UNLIKELY(hook_matcher != NULL) && hook_matcher->may_match(name);
}

bool hook_matching_covers(const struct link_map *importer);
bool hook_matching_is_thunk(const void *address);

/* The definition's address. That of an indirect function comes from its resolver. */
void *hook_matching_address(const struct hook_elf_name *name, struct hook_definition definition);

/* A thunk that leads to `target`, or else `target`. It `is_address` if the host may do more with
 * it than call it. */
void *hook_matching_wrap(const struct hook_elf_name *name, const struct link_map *definer,
                         void *target, bool is_address);

/* The same for a lazy slot that still holds `stub`. */
void *hook_matching_wrap_unbound(const char *name, void *stub, void **slot);
