/* An allocator here is one of two kinds:
 *
 * - It is also the process's malloc. A block may then come from one name and go back by another, so
 *   it is counted just as malloc's are. The allocator's own import slots are left alone.
 * - It stands beside malloc. Only the outermost of its hooks counts, and whatever the thread maps
 *   or allocates meanwhile is the allocator's business. */
#include "collectors/heap/named_allocators.h"

#include "collectors/heap/allocator_names.h"
#include "collectors/heap/block_sizes.h"
#include "collectors/heap/heap_thread.h"
#include "collectors/heap/malloc_hooks.h"
#include "collectors/heap/unseen_allocators.h"
#include "shim/base/memory.h"
#include "shim/hooks/hook.h"
#include "shim/record/warnings.h"

#include <string.h>

/* On x86-64 the address of a result that is returned in memory is the first argument. */
#if defined(__x86_64__)
#define RESULT_ADDRESS_ARGUMENTS 1
#else
#define RESULT_ADDRESS_ARGUMENTS 0
#endif

/* One module's copy of a family. */
struct allocator {
    const struct allocator_family *family;
    const struct link_map *module; /* only compared, since it may have been unloaded */
    uintptr_t code_start;
    uintptr_t code_bytes;
    size_t (*usable_size)(void *block, int flags); /* if NULL, block_sizes.h keeps the sizes */
    bool (*owns)(const void *address);             /* may be NULL */
    bool is_malloc;
    bool calls_itself;
    _Atomic bool wraps_malloc; /* whose hooks therefore do the counting */
    struct allocator *older;
};

static struct {
    struct hook_elf_name mark;
    struct hook_table table;
} families[ALLOCATOR_FAMILY_COUNT];

static _Atomic(struct allocator *) newest_allocator;
static _Thread_local bool is_inside_allocator;

static void enter_allocator(void)
{
    thread_own_allocations_begin();
    is_inside_allocator = true;
}

/* Also runs when bad_alloc passes through. */
static void leave_allocator(void)
{
    if (is_inside_allocator) {
        is_inside_allocator = false;
        thread_own_allocations_end();
    }
}

static struct allocator *allocator_of(struct hook_binding *binding)
{
    struct allocator *allocator = atomic_load_explicit(&binding->state, memory_order_acquire);
    if (LIKELY(allocator)) {
        return allocator;
    }
    const struct allocator_function *function = binding->hook->data;
    for (allocator = newest_allocator; allocator; allocator = allocator->older) {
        const struct allocator_family *family = allocator->family;
        if ((uintptr_t)binding->real - allocator->code_start < allocator->code_bytes &&
            (uintptr_t)function - (uintptr_t)family->functions <
                family->function_count * sizeof *function) {
            binding->state = allocator;
            break;
        }
    }
    return allocator;
}

static const struct allocator_function *function_of(const struct hook_call *call)
{
    return call->binding->hook->data;
}

static uintptr_t argument(const struct hook_call *call, unsigned number)
{
    bool returns_in_memory = function_of(call)->action == ALLOCATOR_STORES_STATUS;
    return number ? call->arguments[number - 1 + (returns_in_memory ? RESULT_ADDRESS_ARGUMENTS : 0)]
                  : 0;
}

static void *stored_block(const struct hook_call *call)
{
    void **place = (void **)argument(call, function_of(call)->buffer);
    return place ? *place : NULL;
}

static void *old_block(const struct hook_call *call)
{
    const struct allocator_function *function = function_of(call);
    return function->old == function->buffer ? stored_block(call)
                                             : (void *)argument(call, function->old);
}

/* SIZE_MAX if the product overflows, which the allocator refuses. */
static size_t requested_size(const struct hook_call *call)
{
    const struct allocator_function *function = function_of(call);
    size_t count = function->count ? argument(call, function->count) : 1;
    size_t bytes;
    return __builtin_mul_overflow(count, argument(call, function->size), &bytes) ? SIZE_MAX : bytes;
}

/* A Status is one pointer, which is NULL for success. For 0 bytes Arrow stores a static address. */
static bool arrow_allocated(const struct hook_call *call)
{
    uintptr_t status = RESULT_ADDRESS_ARGUMENTS ? call->arguments[0] : call->result_address;
    return *(void **)status == NULL && requested_size(call) > 0;
}

/* After the call: the block that it made or moved, or NULL. */
static void *new_block(const struct hook_call *call, const struct heap_release *release)
{
    const struct allocator_function *function = function_of(call);
    switch (function->action) {
    case ALLOCATOR_RETURNS_BLOCK:
        return (void *)call->result[0];
    case ALLOCATOR_RETURNS_TEXT:
        return argument(call, function->buffer) ? NULL : (void *)call->result[0];
    case ALLOCATOR_STORES_BLOCK:
        return (int)call->result[0] == 0 ? stored_block(call) : NULL;
    case ALLOCATOR_STORES_STATUS:
        return arrow_allocated(call) ? stored_block(call) : NULL;
    case ALLOCATOR_RESIZES:
        return (int64_t)call->result[0] != release->usable_bytes ? old_block(call) : NULL;
    default:
        return NULL;
    }
}

static size_t size_of_new_block(const struct allocator *allocator, const struct hook_call *call,
                                void *block)
{
    const struct allocator_function *function = function_of(call);
    if (function->action == ALLOCATOR_RETURNS_TEXT) {
        return strlen(block) + 1;
    }
    if (!function->size) {
        return allocator->usable_size ? allocator->usable_size(block, 0) : 0;
    }
    size_t size = requested_size(call);
    return function->action == ALLOCATOR_RESIZES && call->result[0] < size ? call->result[0] : size;
}

static void keep_size(void *block, int64_t size)
{
    static struct warning no_room;
    if (!block_sizes_add(block, size)) {
        warning_repeat_loss(&no_room, 1, "heap", "heap*",
                            "a block's size could not be kept, so its free is not counted");
    }
}

static void count_block(struct allocator *allocator, void *block, size_t size)
{
    if (allocator->is_malloc) {
        if (block != heap_latest.allocated) {
            heap_count_allocation(block, size);
        }
    } else if (block == heap_latest.allocated) {
        /* malloc took it for one of perfshim's own. */
        allocator->wraps_malloc = true;
        tracked_blocks_remove(block, &(struct tracked_block){0});
        heap_count_allocation(block, size);
    } else if (allocator->usable_size) {
        heap_count_other_allocation(block, size, (int64_t)allocator->usable_size(block, 0));
    } else {
        keep_size(block, (int64_t)size);
        heap_count_other_allocation(block, size, (int64_t)size);
    }
}

/* False for a block that was never counted. */
static bool begin_release(const struct allocator *allocator, void *block,
                          struct heap_release *release)
{
    int64_t usable;
    if (allocator->usable_size) {
        usable = (int64_t)allocator->usable_size(block, 0);
    } else if (!block_sizes_remove(block, &usable)) {
        return false;
    }
    *release = heap_release_begin_sized(block, usable);
    return true;
}

static void forward(const struct allocator *allocator, struct hook_call *call)
{
    heap_latest_clear();
    if (!allocator->is_malloc) {
        enter_allocator();
    }
    hook_forward(call);
    leave_allocator();
}

/* The caller clears `heap_latest.released` once the allocator has returned. */
static void count_mallocs_free(void *block)
{
    if (block && block != heap_latest.released) {
        heap_count_free(block);
        heap_latest.released = block;
    }
}

static void count_free(const struct allocator *allocator, struct hook_call *call)
{
    void *block = old_block(call);
    struct heap_release release;
    if (allocator->is_malloc) {
        count_mallocs_free(block);
    } else if (block && begin_release(allocator, block, &release)) {
        heap_release_commit(&release);
    }
    forward(allocator, call);
    heap_latest.released = NULL;
}

static void count_allocation(struct allocator *allocator, struct hook_call *call)
{
    const struct allocator_function *function = function_of(call);
    void *old = old_block(call);
    struct heap_release release = {0};
    bool is_releasing = old && begin_release(allocator, old, &release);
    forward(allocator, call);
    void *block = new_block(call, &release);
    if (is_releasing) {
        bool frees_for_no_bytes = function->action != ALLOCATOR_RESIZES && !requested_size(call);
        if (block || frees_for_no_bytes || function->frees_on_failure) {
            heap_release_commit(&release);
        } else {
            tracked_blocks_not_glibcs = old;
            heap_release_cancel(&release);
            if (!allocator->usable_size) {
                keep_size(old, release.usable_bytes);
            }
        }
    }
    if (block) {
        count_block(allocator, block, size_of_new_block(allocator, call, block));
    }
}

static void handle_call(struct hook_call *call)
{
    static struct warning freed_at_once;
    struct allocator *allocator = allocator_of(call->binding);
    enum allocator_action action = function_of(call)->action;
    if (!allocator || is_inside_allocator || allocator->wraps_malloc || !heap_is_tracked()) {
        hook_forward(call);
    } else if (action == ALLOCATOR_FREES) {
        count_free(allocator, call);
    } else if (action == ALLOCATOR_FREES_IF_OWN) {
        if (allocator->owns && allocator->owns(old_block(call))) {
            count_free(allocator, call);
        } else {
            forward(allocator, call);
        }
    } else if (action == ALLOCATOR_FREES_MANY) {
        warning_repeat_loss(&freed_at_once, 1, "heap", "heap*",
                            "the blocks that %s freed still count as live; " HEAP_LIMIT_ADVICE,
                            call->binding->hook->name);
        forward(allocator, call);
    } else {
        count_allocation(allocator, call);
    }
}

/* The next two are short cuts for the commonest calls to an allocator that is malloc too, since
 * those may be all of a program's `new` and `delete`. They take at most three arguments. */
static bool takes_short_cut(struct hook_binding *binding)
{
    const struct allocator *allocator = allocator_of(binding);
    return allocator && allocator->is_malloc && !is_inside_allocator && heap_is_tracked();
}

__attribute__((noinline)) static void *
handle_arguments(struct hook_binding *binding, uintptr_t first, uintptr_t second, uintptr_t third)
{
    struct hook_call call = {.arguments = {first, second, third}, .binding = binding};
    handle_call(&call);
    return (void *)call.result[0];
}

static void *allocate_quickly(struct hook_binding *binding, size_t size, uintptr_t second,
                              uintptr_t third)
{
    if (!takes_short_cut(binding)) {
        return handle_arguments(binding, size, second, third);
    }
    heap_latest_clear();
    void *block = ((void *(*)(size_t, uintptr_t, uintptr_t))binding->real)(size, second, third);
    return block && block != heap_latest.allocated ? heap_count_allocation(block, size) : block;
}

static void free_quickly(struct hook_binding *binding, void *block, uintptr_t second,
                         uintptr_t third)
{
    if (!takes_short_cut(binding)) {
        handle_arguments(binding, (uintptr_t)block, second, third);
        return;
    }
    count_mallocs_free(block);
    ((void (*)(void *, uintptr_t, uintptr_t))binding->real)(block, second, third);
    heap_latest.released = NULL;
}

static struct hook hook_for(const char *name, const struct allocator_function *function,
                            bool is_malloc)
{
    if (is_malloc && function->action == ALLOCATOR_RETURNS_BLOCK && function->size == 1) {
        return (struct hook)HOOK_TYPED(name, allocate_quickly, function);
    }
    if (is_malloc && function->action == ALLOCATOR_FREES && function->old == 1) {
        return (struct hook)HOOK_TYPED(name, free_quickly, function);
    }
    return (struct hook)HOOK_GENERIC(name, HOOK_IN_REGISTERS, handle_call, function);
}

static bool calls_itself(const struct link_map *module)
{
    for (struct allocator *allocator = newest_allocator; allocator; allocator = allocator->older) {
        if (allocator->module == module) {
            return allocator->calls_itself;
        }
    }
    return false;
}

static const char *full_name(const char *prefix, const char *rest)
{
    char *name = memory_take(strlen(prefix) + strlen(rest) + 1);
    if (name) {
        stpcpy(stpcpy(name, prefix), rest);
    }
    return name;
}

static void register_family(const struct allocator_family *family, struct hook_table *table,
                            bool is_malloc)
{
    struct hook *hooks = memory_take(family->function_count * sizeof *hooks);
    for (size_t i = 0; hooks && i < family->function_count; i++) {
        const struct allocator_function *function = &family->functions[i];
        const char *name = full_name(family->prefix, function->name);
        if (!name) {
            return;
        }
        hooks[i] = hook_for(name, function, is_malloc);
    }
    if (hooks) {
        *table = (struct hook_table){hooks, family->function_count, .calls_itself = calls_itself,
                                     .unwound = leave_allocator};
        hook_register(table);
    }
}

static void *export_of(const struct hook_elf *elf, const char *text)
{
    if (!text) {
        return NULL;
    }
    struct hook_elf_name name = hook_elf_name(text, NULL);
    const Elf64_Sym *symbol = hook_elf_definition(elf, &name);
    return symbol ? hook_elf_address(elf, symbol) : NULL;
}

/* A library that is loaded again and again usually comes back to the same place. */
static bool is_listed(const struct allocator *wanted)
{
    for (struct allocator *allocator = newest_allocator; allocator; allocator = allocator->older) {
        if (allocator->family == wanted->family && allocator->module == wanted->module &&
            allocator->code_start == wanted->code_start &&
            allocator->usable_size == wanted->usable_size) {
            return true;
        }
    }
    return false;
}

/* A replacement for malloc has entry points that are not hooked here. Its slots would show the
 * allocations that those pass on, and not the frees that they do themselves. */
static void add_allocator(const struct allocator_family *family, const struct hook_module *module,
                          const struct hook_elf *elf)
{
    const Elf64_Phdr *code = hook_scope_segment(module, export_of(elf, family->mark));
    if (!code) {
        return;
    }
    struct allocator found = {
        .family = family,
        .module = module->map,
        .code_start = elf->base + code->p_vaddr,
        .code_bytes = code->p_memsz,
        .usable_size = (size_t(*)(void *, int))export_of(elf, family->usable_size),
        .owns = (bool (*)(const void *))export_of(elf, family->owns),
        .calls_itself = !export_of(elf, "malloc"),
        .older = newest_allocator,
    };
    found.is_malloc = found.usable_size && module->map == next_allocator.module;
    if (found.is_malloc) {
        next_allocator_set_good_size((size_t(*)(size_t, int))export_of(elf, family->good_size));
    }
    struct allocator *allocator = is_listed(&found) ? NULL : memory_take(sizeof *allocator);
    if (allocator) {
        memcpy(allocator, &found, sizeof found);
        newest_allocator = allocator;
    }
}

/* The program's calls to an allocator inside it use no slot, so none of that one's are counted. */
void named_allocators_note_module(const struct hook_module *module, const struct hook_elf *elf)
{
    for (size_t i = 0; i < ALLOCATOR_FAMILY_COUNT && module->map != hook_scope_program(); i++) {
        if (hook_elf_definition(elf, &families[i].mark)) {
            add_allocator(&allocator_families[i], module, elf);
            if (!families[i].table.hooks) {
                register_family(&allocator_families[i], &families[i].table,
                                module->map == next_allocator.module);
            }
        }
    }
}

void named_allocators_start(void)
{
    for (size_t i = 0; i < ALLOCATOR_FAMILY_COUNT; i++) {
        families[i].mark = hook_elf_name(allocator_families[i].mark, NULL);
    }
}
