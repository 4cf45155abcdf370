/* Hooks on heap calls that bypass perfshim's exports: those of a plugin loaded with RTLD_DEEPBIND,
 * and the standard functions that jemalloc, tcmalloc and mimalloc replace besides malloc. */
#include "collectors/heap/malloc_hooks.h"
#include "collectors/heap/named_allocators.h"
#include "collectors/heap/next_allocator.h"
#include "collectors/heap/unseen_allocators.h"
#include "report/core/base/numbers.h"
#include "shim/hooks/hook.h"
#include "shim/hooks/hook_dlsym.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

/* Every function here takes at most four integers or pointers, and ignores any more. */
typedef void *any_function(uintptr_t first, uintptr_t second, uintptr_t third, uintptr_t fourth);

/* The name may also be bound to libstdc++ or to the program, whose calls to malloc are counted
 * already. `state` caches the answer: the binding itself for no. */
static bool leads_to_allocator(struct hook_binding *binding)
{
    void *answer = atomic_load_explicit(&binding->state, memory_order_relaxed);
    if (UNLIKELY(!answer)) {
        answer = next_allocator_holds(binding->real) ? (void *)&next_allocator : (void *)binding;
        atomic_store_explicit(&binding->state, answer, memory_order_relaxed);
    }
    return answer != binding;
}

static void *counted_once(struct hook_binding *binding, void *block, size_t size)
{
    if (block && block != heap_latest.allocated && leads_to_allocator(binding)) {
        heap_count_allocation(block, size);
    }
    return block;
}

static void *allocate(struct hook_binding *binding, uintptr_t size, uintptr_t second,
                      uintptr_t third, uintptr_t fourth)
{
    heap_latest_clear();
    return counted_once(binding, ((any_function *)binding->real)(size, second, third, fourth),
                        size);
}

/* strdup, strndup, and realpath when it is given no buffer. */
static void *copy_text(struct hook_binding *binding, uintptr_t text, uintptr_t second,
                       uintptr_t third, uintptr_t fourth)
{
    heap_latest_clear();
    char *copy = ((any_function *)binding->real)(text, second, third, fourth);
    bool is_callers_buffer = binding->hook->data && second != 0;
    return copy && !is_callers_buffer ? counted_once(binding, copy, strlen(copy) + 1) : copy;
}

static void *count_and_free(struct hook_binding *binding, uintptr_t address, uintptr_t second,
                            uintptr_t third, uintptr_t fourth)
{
    void *block = (void *)address;
    if (block && block != heap_latest.released && leads_to_allocator(binding)) {
        heap_count_free(block);
        heap_latest.released = block;
    }
    ((any_function *)binding->real)(address, second, third, fourth);
    heap_latest.released = NULL;
    return NULL;
}

/* An overflowing size goes to the allocator's own function, which refuses it. */
static void *reallocate_array(struct hook_binding *binding, void *block, size_t count, size_t size)
{
    size_t bytes;
    if (!leads_to_allocator(binding) || __builtin_mul_overflow(count, size, &bytes)) {
        return ((void *(*)(void *, size_t, size_t))binding->real)(block, count, size);
    }
    return realloc(block, bytes);
}

// clang-format off
#define EACH_NEW(name) \
    HOOK_TYPED(name, allocate, NULL), \
    HOOK_TYPED(name "RKSt9nothrow_t", allocate, NULL), \
    HOOK_TYPED(name "St11align_val_t", allocate, NULL), \
    HOOK_TYPED(name "St11align_val_tRKSt9nothrow_t", allocate, NULL)

#define EACH_DELETE(name) \
    HOOK_TYPED(name, count_and_free, NULL), \
    HOOK_TYPED(name "m", count_and_free, NULL), \
    HOOK_TYPED(name "RKSt9nothrow_t", count_and_free, NULL), \
    HOOK_TYPED(name "St11align_val_t", count_and_free, NULL), \
    HOOK_TYPED(name "mSt11align_val_t", count_and_free, NULL), \
    HOOK_TYPED(name "St11align_val_tRKSt9nothrow_t", count_and_free, NULL)
// clang-format on

static const struct hook foreign_hooks[] = {
    EACH_NEW("_Znwm"),
    EACH_NEW("_Znam"),
    EACH_DELETE("_ZdlPv"),
    EACH_DELETE("_ZdaPv"),
    HOOK_TYPED("cfree", count_and_free, NULL),
    HOOK_TYPED("free_sized", count_and_free, NULL),
    HOOK_TYPED("free_aligned_sized", count_and_free, NULL),
    HOOK_TYPED("reallocarray", reallocate_array, NULL),
    HOOK_TYPED("strdup", copy_text, NULL),
    HOOK_TYPED("strndup", copy_text, NULL),
    HOOK_TYPED("realpath", copy_text, "the second argument may be a buffer"),
};

static const struct hook deep_hooks[] = {
    HOOK_DEEP_BOUND("malloc"),         HOOK_DEEP_BOUND("free"),
    HOOK_DEEP_BOUND("calloc"),         HOOK_DEEP_BOUND("realloc"),
    HOOK_DEEP_BOUND("memalign"),       HOOK_DEEP_BOUND("aligned_alloc"),
    HOOK_DEEP_BOUND("posix_memalign"), HOOK_DEEP_BOUND("valloc"),
    HOOK_DEEP_BOUND("pvalloc"),
};

static void module_found(const struct hook_module *module, const struct hook_elf *elf)
{
    named_allocators_note_module(module, elf);
    unseen_allocators_note_module(module, elf);
}

static const struct hook_table foreign_table = {foreign_hooks, .count = COUNT_OF(foreign_hooks),
                                                .in_defining_modules = true};
static const struct hook_table deep_table = {deep_hooks, .count = COUNT_OF(deep_hooks),
                                             .module_found = module_found};

/* The host's malloc may be a wrapper that ends up in perfshim's, so a call is the only test. */
static bool malloc_leads_here(void)
{
    void *(*first_malloc)(size_t) = hook_real_dlsym(RTLD_DEFAULT, "malloc");
    void (*first_free)(void *) = hook_real_dlsym(RTLD_DEFAULT, "free");
    heap_latest_clear();
    void *probe = first_malloc(1);
    bool was_seen = !probe || heap_latest.allocated;
    first_free(probe);
    return was_seen;
}

const char *allocator_hooks_start(void)
{
    if (!malloc_leads_here()) {
        /* If libc's comes first, perfshim was loaded later, as by CUDA's injection path. */
        return hook_sibling(hook_real_dlsym(RTLD_DEFAULT, "malloc"), "gnu_get_libc_version")
                   ? "perfshim was loaded after the program had started, and not by LD_PRELOAD"
                   : "the program, or a library before perfshim in LD_PRELOAD, has a malloc of "
                     "its own";
    }
    if (next_allocator.hides_sizes) {
        return "the program's allocator has no malloc_usable_size";
    }
    named_allocators_start();
    unseen_allocators_start();
    hook_register(&deep_table);
    if (next_allocator_is_foreign()) {
        hook_register(&foreign_table);
    }
    return NULL;
}
