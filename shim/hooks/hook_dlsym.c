/* Look-ups by name: the host's dlsym calls, and the collectors' own. */
#include "shim/hooks/hook_dlsym.h"

#include "shim/base/loader.h"
#include "shim/hooks/hook_matching.h"
#include "shim/hooks/hook_patch.h"
#include "shim/hooks/hook_registry.h"
#include "shim/hooks/hook_thunks.h"
#include "shim/record/thread.h"

#include <dlfcn.h>
#include <errno.h>

/* The version under which dlsym first appeared, which every later glibc still offers. */
#if defined(__x86_64__)
#define DLSYM_VERSION "GLIBC_2.2.5"
#else
#define DLSYM_VERSION "GLIBC_2.17"
#endif

typedef void *dlsym_function(void *handle, const char *name);

struct name_search {
    struct hook_elf_name name;
    struct hook_definition definition;
};

static dlsym_function *libc_dlsym(void)
{
    static _Atomic(dlsym_function *) cached;
    dlsym_function *real = atomic_load_explicit(&cached, memory_order_relaxed);
    if (real == NULL) {
        real = (dlsym_function *)dlvsym(RTLD_NEXT, "dlsym", DLSYM_VERSION);
        atomic_store_explicit(&cached, real, memory_order_relaxed);
    }
    return real;
}

void *hook_real_dlsym(void *handle, const char *name)
{
    return libc_dlsym()(handle, name);
}

void *hook_next_definition(const char *name)
{
    struct hook_elf_name wanted = hook_elf_name(name, NULL);
    return hook_scope_after_perfshim(&wanted).address;
}

/* Another preloaded library may have a dlsym too. */
static dlsym_function *next_dlsym(void)
{
    static _Atomic(dlsym_function *) cached;
    dlsym_function *next = atomic_load_explicit(&cached, memory_order_relaxed);
    if (next == NULL) {
        next = (dlsym_function *)hook_real_dlsym(RTLD_NEXT, "dlsym");
        atomic_store_explicit(&cached, next, memory_order_relaxed);
    }
    return next;
}

static void find_export(const struct hook_module *module, void *data)
{
    struct name_search *lookup = data;
    struct hook_elf elf;
    hook_elf_read(&elf, module->map);
    const Elf64_Sym *symbol = hook_elf_definition(&elf, &lookup->name);
    lookup->definition.address = symbol != NULL ? hook_elf_address(&elf, symbol) : NULL;
}

static void find_definition(const struct hook_module *module, void *data)
{
    struct name_search *lookup = data;
    lookup->definition = hook_scope_bind(module->map, &lookup->name);
}

static void find_if_next(const struct hook_module *module, void *data)
{
    struct name_search *lookup = data;
    find_definition(module, data);
    if (lookup->definition.definer != hook_scope_next_definer(module->map, &lookup->name)) {
        lookup->definition.definer = NULL;
    }
}

static struct hook_definition look_up(const void *address, const char *name,
                                      void (*find)(const struct hook_module *module, void *data))
{
    struct name_search lookup = {.name = hook_elf_name(name, NULL)};
    hook_scope_visit_at(address, find, &lookup);
    return lookup.definition;
}

void *hook_sibling(const void *address, const char *name)
{
    return look_up(address, name, find_export).address;
}

void *hook_visible(const void *address, const char *name)
{
    return look_up(address, name, find_definition).address;
}

/* If the caller searches the global scope first, libc gives it the same answer as it gives
 * perfshim. Asking libc avoids the lock of dl_iterate_phdr, which the host may need while this
 * thread is suspended. */
static void *global_definition(const char *name, const void *caller)
{
    const struct link_map *map = loader_map_of(caller);
    if (map == NULL || !hook_scope_starts_globally(map)) {
        return NULL;
    }
    thread_own_allocations_begin();
    void *address = hook_real_dlsym(RTLD_DEFAULT, name);
    thread_own_allocations_end();
    return address;
}

/* What RTLD_DEFAULT gives depends on the caller. Returns NULL to leave the answer to libc. */
static void *default_definition(const char *name, const void *caller)
{
    if (hook_registry_canonical_entry(name) != NULL) {
        return NULL;
    }
    void *global = global_definition(name, caller);
    if (global != NULL) {
        return global;
    }
    struct hook_definition definition = look_up(caller, name, find_definition);
    if (definition.address != NULL) {
        /* A look-up that succeeds also resets dlerror, and keeps a global definition loaded. */
        hook_real_dlsym(RTLD_DEFAULT, definition.global ? name : "dlsym");
    }
    return definition.address;
}

static void patch_visited(const struct hook_module *module, void *data)
{
    (void)data;
    hook_patch_module(module);
}

/* A library without _init never calls __gmon_start__, so no scan has seen it. Whoever holds its
 * handle knows that it has been relocated; that is not known of any other module, since another
 * thread may be inside dlopen. */
static void patch_if_unscanned(const struct link_map *library)
{
    struct hook_elf elf;
    hook_elf_read(&elf, library);
    if (!elf.has_init && hook_scope_is_from_dlopen(library)) {
        int host_errno = errno;
        hook_scope_visit_at(library->l_ld, patch_visited, NULL);
        errno = host_errno;
    }
}

struct hook_dlsym_answer hook_dlsym_decide(void *handle, const char *name, const void *caller)
{
    struct hook_dlsym_answer pass = {.jump_to = (void *)next_dlsym()};
    if (handle == RTLD_NEXT) {
        /* Where both would give the same timed function, they must give the same thunk. */
        if (!hook_matching_may_match(name) || next_dlsym() != libc_dlsym() ||
            look_up(caller, name, find_if_next).definer == NULL) {
            return pass;
        }
        handle = RTLD_DEFAULT;
    }
    /* Another preloaded library's handles may be of its own making. */
    if (handle != RTLD_DEFAULT && next_dlsym() == libc_dlsym()) {
        patch_if_unscanned(handle);
    }
    const struct registered_hook *registered = hook_registry_find(name);
    if ((registered == NULL || registered->hook->deep_bound_only) &&
        !hook_matching_may_match(name)) {
        return pass;
    }
    void *real =
        handle == RTLD_DEFAULT ? default_definition(name, caller) : next_dlsym()(handle, name);
    if (real == NULL && handle == RTLD_DEFAULT) {
        return pass;
    }
    int host_errno = errno;
    struct hook_dlsym_answer answer = {.result = hook_wrap(name, real, caller)};
    errno = host_errno;
    return answer;
}
