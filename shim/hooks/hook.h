/* Hooks on functions that perfshim does not export, so that a host which probes for them finds what
 * it finds alone. Each module's import slots are patched as it loads, and dlsym hands out hooks in
 * place of the functions that it found. Calls that stay inside one module are never seen.
 *
 * A collector lists its hooks and registers the table from its `start` callback:
 *
 *     static int wrap_compile(struct hook_binding *binding, void *program)
 *     {
 *         int (*real)(void *) = binding->real;
 *         ...
 *         return real(program);
 *     }
 *
 *     static const struct hook hooks[] = {HOOK_TYPED("compile", wrap_compile, NULL)};
 *     static const struct hook_table table = {.hooks = hooks, .count = 1};
 *
 * A hooked function takes only integers and pointers. All that a call needs travels in registers
 * and on its own stack, so a signal handler or another fiber can make hooked calls at any instant.
 */
#pragma once

#include "shim/hooks/hook_return.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    HOOK_IN_REGISTERS = 6, /* so many arguments are in registers on every processor */
    HOOK_MAX_ARGUMENTS = 14
};

struct hook_call;
struct hook_elf;
struct hook_module;
struct link_map;

/* One row of a hook table. Write it with one of the macros below. */
struct hook {
    const char *name;
    void (*entry)(void);
    void (*wrapper)(void);
    void (*handler)(struct hook_call *call);
    const void *data; /* the collector's own */
    uint8_t argument_count;
    bool deep_bound_only;
};

/* `function` takes the struct hook_binding, and then the real function's arguments, of which there
 * are at most HOOK_IN_REGISTERS. */
#define HOOK_TYPED(symbol, function, hook_data)                                             \
    {                                                                                       \
        .name = (symbol), .entry = hook_typed_entry, .wrapper = (void (*)(void))(function), \
        .data = (hook_data)                                                                 \
    }

/* In the function of a HOOK_TYPED itself: the return address of the hooked call. On x86-64 it lies
 * above the frame pointer, the function's own return address and the sixth argument. */
#if defined(__x86_64__)
#define HOOK_TYPED_RETURN() (((const uintptr_t *)__builtin_frame_address(0))[3])
#else
#define HOOK_TYPED_RETURN() ((uintptr_t)__builtin_return_address(0))
#endif
#define HOOK_TYPED_CALLER() ((const void *)hook_return_caller(HOOK_TYPED_RETURN()))

/* `function` takes a struct hook_call, and so serves any signature. It must call hook_forward.
 * `count` is the number of the real function's arguments, with one for a result that is returned in
 * memory. Above HOOK_IN_REGISTERS it must be exact: what lies past the last may be another stack's
 * guard page. */
#define HOOK_GENERIC(symbol, count, function, hook_data)                                           \
    {                                                                                              \
        .name = (symbol), .entry = hook_generic_entry, .handler = (function), .data = (hook_data), \
        .argument_count = (count)                                                                  \
    }

/* `function` sees the first HOOK_IN_REGISTERS arguments in a struct hook_call. The real function
 * then runs on the caller's stack just as it was, so it may be variadic, or not return. The
 * address of the real function is in `result[1]`, where the handler may put another. */
#define HOOK_BEFORE(symbol, function)                                       \
    {                                                                       \
        .name = (symbol), .entry = hook_before_entry, .handler = (function) \
    }

/* A function that returns the address of the function named by its first or second argument, as
 * eglGetProcAddress and vkGetDeviceProcAddr do. Its results are hooked like those of dlsym. */
#define HOOK_LOOKUP_BY_FIRST(symbol) HOOK_GENERIC(symbol, 1, hook_lookup_by_first, NULL)
#define HOOK_LOOKUP_BY_SECOND(symbol) HOOK_GENERIC(symbol, 2, hook_lookup_by_second, NULL)

/* For a name that perfshim exports, and that an RTLD_DEEPBIND module would bypass. Such a module's
 * slot is pointed at perfshim's export, provided that the slot led to the very function that the
 * export forwards to. A module that brings its own implementation keeps it. */
#define HOOK_DEEP_BOUND(symbol)                   \
    {                                             \
        .name = (symbol), .deep_bound_only = true \
    }

struct hook_table {
    const struct hook *hooks;
    size_t count;
    /* Also patch a module's slots for names that it defines itself, since the loader may bind them
     * elsewhere: libstdc++'s `new` is jemalloc's. Every slot of every module is then looked at. */
    bool in_defining_modules;
    /* Hook only libc's definitions, and perfshim's exports in front of them. Another library may
     * have a `read` or a `sleep` with other arguments. */
    bool libc_only;

    /* The callbacks are optional. */

    /* Whether the module that holds the address `caller` gets this hook. It may run under the
     * loader's locks: it may call hook_sibling and hook_visible, but no dl* function. */
    bool (*wants)(const struct hook *hook, const void *caller);

    /* The same as `in_defining_modules`, for only the modules that it chooses. */
    bool (*calls_itself)(const struct link_map *module);

    /* Runs for each new module before any of them is patched, under the loader's locks. It may
     * register further tables. */
    void (*module_found)(const struct hook_module *module, const struct hook_elf *elf);

    /* Runs after the first scan, and inside each dlopen that has brought new modules, before their
     * constructors. The loader tells nobody of an unload, so `unloaded` says whether there has been
     * one since the previous call. */
    void (*modules_changed)(bool unloaded);

    /* Runs on a thread whenever a C++ exception or a cancellation leaves one of its hook_forward
     * calls, innermost first. A longjmp gives no such notice. */
    void (*unwound)(void);
};

/* There is one binding for each hook and real address, so two copies of a library can coexist. */
struct hook_binding {
    void (*entry)(void); /* first, for the thunks */
    void *real;
    void (*wrapper)(void); /* a copy of the hook's, which saves a load */
    const struct hook *hook;
    _Atomic(void *) state; /* the collector's own, at first NULL: a place to cache siblings */

    void **unbound_slot; /* a lazy import that can only be resolved when it is called */
    struct hook_binding *next;
    uint64_t padding;
};

/* One call through a generic hook. */
struct hook_call {
    /* A result that is returned in memory takes arguments[0] on x86-64, and `result_address` on
     * aarch64. Entries past the function's own arguments are undefined. */
    uintptr_t arguments[HOOK_MAX_ARGUMENTS];
    uintptr_t result_address;
    struct hook_binding *binding;
    uintptr_t result[2]; /* set by hook_forward, and returned to the caller */
    const void *caller;  /* the return address */
};

/* The table must be static. Of two hooks with one name, the first stays. */
void hook_register(const struct hook_table *table);

/* Patches the modules that are loaded now. The life cycle calls it once the collectors have
 * started. */
void hook_install(void);

/* Patches the modules that one dlopen has brought. `caller` is in the _init of one of them, which
 * runs with the loader's lock held, after all are relocated and before its constructors. */
void hook_scan_new_modules(const void *caller);

/* Calls the real function with `call->arguments`, and fills in `call->result`. */
void hook_forward(struct hook_call *call);

/* The hook for `real` if `name` has one, and otherwise `real`, which may be NULL. `caller` is the
 * address of the code that asked. */
void *hook_wrap(const char *name, void *real, const void *caller);

/* The next three keep errno and a pending dlerror, allocate nothing, and never return a hook. They
 * take the lock of dl_iterate_phdr and visit every module, so keep their results. */

/* What the module that holds `address` exports as `name`, or NULL. */
void *hook_sibling(const void *address, const char *name);

/* What `name` would be bound to if the module that holds `address` imported it, or NULL. */
void *hook_visible(const void *address, const char *name);

/* Points the slots for `name` at `replacement`, in the module that holds `address` and in no other.
 * Returns the function that they led to, which is `replacement` the second time, or NULL if nothing
 * was patched. Other threads may reach `replacement` before this returns: hook_visible gives the
 * same address in advance. */
void *hook_redirect(const void *address, const char *name, void *replacement);

/* For the macros only. */
void hook_typed_entry(void);
void hook_generic_entry(void);
void hook_before_entry(void);
void hook_lookup_by_first(struct hook_call *call);
void hook_lookup_by_second(struct hook_call *call);
