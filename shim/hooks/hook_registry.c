#include "shim/hooks/hook_registry.h"

#include "report/core/base/hash.h"
#include "shim/base/loader.h"
#include "shim/hooks/hook_return.h"
#include "shim/hooks/hook_scope.h"
#include "shim/hooks/hook_thunks.h"
#include "shim/record/warnings.h"

#include <dlfcn.h>
#include <string.h>

enum {
    MAX_TABLES = 48,
    MAX_HOOKS = 1024,
    INDEX_SIZE = 2 * MAX_HOOKS,
    PAIR_FILTER_SIZE = 256
};

struct hook_binding hook_bindings[HOOK_THUNK_COUNT];
static atomic_size_t binding_count;

static const struct hook_table *tables[MAX_TABLES];
static atomic_size_t table_count;
static struct registered_hook hooks[MAX_HOOKS];
static size_t hook_count;

/* Open addressing; a slot holds an index of `hooks` plus one. */
static _Atomic uint16_t index_by_name[INDEX_SIZE];

/* Every import of every module is looked up, and its first two letters rule out most. */
static atomic_bool pair_filter[PAIR_FILTER_SIZE];

static atomic_bool *pair_flag(const char *name)
{
    unsigned first = (unsigned char)name[0];
    unsigned second = first != 0 ? (unsigned char)name[1] : 0;
    return &pair_filter[(first * 31 + second) % PAIR_FILTER_SIZE];
}

/* The slot that holds `name`, or the empty one where it belongs. */
static _Atomic uint16_t *index_slot(const char *name)
{
    for (uint64_t position = hash_bytes(0, name, strlen(name));; position++) {
        _Atomic uint16_t *slot = &index_by_name[position % INDEX_SIZE];
        unsigned number = *slot;
        if (number == 0 || strcmp(hooks[number - 1].hook->name, name) == 0) {
            return slot;
        }
    }
}

bool hook_registry_table_covers_definitions(const struct hook_table *table,
                                            const struct link_map *module)
{
    return table->in_defining_modules ||
           (table->calls_itself != NULL && table->calls_itself(module));
}

bool hook_registry_covers_definitions(const struct link_map *module)
{
    for (size_t i = 0; i < table_count; i++) {
        if (hook_registry_table_covers_definitions(tables[i], module)) {
            return true;
        }
    }
    return false;
}

void hook_register(const struct hook_table *table)
{
    if (table_count == MAX_TABLES || table->count > MAX_HOOKS - hook_count) {
        warning_add_loss("hooks", INCOMPLETE_HOOKED,
                         "more than %d hooks or %d tables: some calls go unseen", MAX_HOOKS,
                         MAX_TABLES);
        return;
    }
    tables[table_count] = table;
    table_count++;
    for (const struct hook *hook = table->hooks; hook < table->hooks + table->count; hook++) {
        _Atomic uint16_t *slot = index_slot(hook->name);
        if (*slot == 0) {
            hooks[hook_count++] = (struct registered_hook){.hook = hook, .table = table};
            atomic_store_explicit(slot, hook_count, memory_order_release);
            atomic_store_explicit(pair_flag(hook->name), true, memory_order_release);
        }
    }
}

struct registered_hook *hook_registry_find(const char *name)
{
    unsigned number = *pair_flag(name) ? *index_slot(name) : 0;
    return number != 0 ? &hooks[number - 1] : NULL;
}

bool hook_registry_wants(const struct registered_hook *registered, const void *caller)
{
    return registered->table->wants == NULL || registered->table->wants(registered->hook, caller);
}

void hook_registry_show_module(const struct hook_module *module)
{
    for (size_t i = 0; i < table_count; i++) {
        if (tables[i]->module_found != NULL) {
            struct hook_elf elf;
            hook_elf_read(&elf, module->map);
            tables[i]->module_found(module, &elf);
        }
    }
}

void hook_registry_announce_modules(bool unloaded)
{
    for (size_t i = 0; i < table_count; i++) {
        if (tables[i]->modules_changed != NULL) {
            tables[i]->modules_changed(unloaded);
        }
    }
}

struct hook_binding *hook_registry_binding(const void *thunk)
{
    size_t number = ((uintptr_t)thunk - (uintptr_t)hook_thunks) / HOOK_THUNK_BYTES;
    return number < HOOK_THUNK_COUNT ? &hook_bindings[number] : NULL;
}

void *hook_registry_thunk_of(const struct hook_binding *binding)
{
    return hook_thunks + (binding - hook_bindings) * HOOK_THUNK_BYTES;
}

struct hook_binding *hook_registry_new_binding(const struct hook *hook, void *real,
                                               void **unbound_slot)
{
    size_t number = binding_count++;
    if (number >= HOOK_THUNK_COUNT) {
        warning_add_loss("hooks", INCOMPLETE_HOOKED,
                         "more than %d functions to hook: calls to the rest go unseen",
                         HOOK_THUNK_COUNT);
        return NULL;
    }
    hook_bindings[number] = (struct hook_binding){
        .entry = unbound_slot != NULL ? hook_before_entry : hook->entry,
        .real = real,
        .wrapper = hook->wrapper,
        .hook = hook,
        .unbound_slot = unbound_slot,
    };
    return &hook_bindings[number];
}

/* Threads that race for one function all end up with the same thunk, so its address is unique. */
static void *thunk_for(struct registered_hook *registered, void *real, void **unbound_slot)
{
    struct hook_binding *fresh = NULL;
    for (;;) {
        struct hook_binding *first = registered->bindings;
        for (struct hook_binding *binding = first; binding != NULL; binding = binding->next) {
            if (binding->real == real && binding->unbound_slot == unbound_slot) {
                return hook_registry_thunk_of(binding);
            }
        }
        fresh =
            fresh != NULL ? fresh : hook_registry_new_binding(registered->hook, real, unbound_slot);
        if (fresh == NULL) {
            return real;
        }
        fresh->next = first;
        atomic_compare_exchange_strong(&registered->bindings, &first, fresh);
    }
}

void *hook_registry_canonical_entry(const char *name)
{
    const struct link_map *program = hook_scope_program();
    if (program == NULL) {
        return NULL;
    }
    struct hook_elf elf;
    hook_elf_read(&elf, program);
    struct hook_elf_name wanted = hook_elf_name(name, NULL);
    return hook_elf_canonical_entry(&elf, &wanted);
}

bool hook_registry_accepts(const struct registered_hook *registered, const void *real)
{
    return !registered->table->libc_only || loader_is_in_libc(real) ||
           loader_map_of(real) == loader_map_of(hook_bindings);
}

void *hook_registry_thunk(struct registered_hook *registered, void *real)
{
    if (real == NULL || hook_registry_binding(real) != NULL ||
        !hook_registry_accepts(registered, real) ||
        real == hook_registry_canonical_entry(registered->hook->name)) {
        return real;
    }
    return thunk_for(registered, real, NULL);
}

void *hook_registry_unbound_thunk(struct registered_hook *registered, void *stub, void **slot)
{
    return thunk_for(registered, stub, slot);
}

void *hook_registry_wrap(const char *name, void *real, const void *caller)
{
    struct registered_hook *registered =
        name != NULL && real != NULL ? hook_registry_find(name) : NULL;
    if (registered == NULL || registered->hook->deep_bound_only ||
        !hook_registry_wants(registered, (const void *)hook_return_caller((uintptr_t)caller))) {
        return real;
    }
    return hook_registry_thunk(registered, real);
}

/* A cleanup attribute would need an unwinder linked into this library, and that copy cannot work on
 * the state of the host's. This routine only listens, and never touches that state. */
_Unwind_Reason_Code hook_personality(int version, _Unwind_Action actions)
{
    (void)version;
    for (size_t i = 0; (actions & _UA_CLEANUP_PHASE) != 0 && i < table_count; i++) {
        if (tables[i]->unwound != NULL) {
            tables[i]->unwound();
        }
    }
    return _URC_CONTINUE_UNWIND;
}
