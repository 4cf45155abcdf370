#include "shim/hooks/hook_matching.h"

#include "report/core/base/hash.h"
#include "shim/base/loader.h"
#include "shim/hooks/hook_patch.h"
#include "shim/hooks/hook_registry.h"
#include "shim/hooks/hook_thunks.h"
#include "shim/record/warnings.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/auxv.h>

#define INDEX_SIZE ((size_t)2 * HOOK_MAX_MATCHED)

/* Of aarch64's st_other, and of the first argument of its resolvers. */
#define VARIANT_CALLING_CONVENTION 0x80
#define RESOLVER_HAS_SECOND_ARGUMENT (1ULL << 62)

const struct hook_matcher *hook_matcher;

static const struct hook matched_hook = {.name = "", .entry = hook_passage_entry};

/* Open addressing; a slot holds an index of hook_bindings plus one. */
static _Atomic uint16_t index_by_target[INDEX_SIZE];
static atomic_bool has_own_pointers_patched[HOOK_THUNK_COUNT];
static atomic_size_t thunk_count;

/* Programs find a library's path from the address of one of its functions. This serves dladdr too,
 * which ignores the last two arguments. */
static int describe_address(struct hook_binding *binding, const void *address, Dl_info *info,
                            void **extra, int flags)
{
    int (*real)(const void *, Dl_info *, void **, int) = binding->real;
    const void *function = address;
    for (const struct hook_binding *thunk; (thunk = hook_registry_binding(function)) != NULL;) {
        function = thunk->real;
    }
    int is_found = real(function, info, extra, flags);
    if (is_found && info->dli_saddr == function) {
        info->dli_saddr = (void *)address;
    }
    return is_found;
}

void hook_matching_start(const struct hook_matcher *matcher, struct hook_passage_handlers handlers)
{
    static const struct hook hooks[] = {HOOK_TYPED("dladdr", describe_address, NULL),
                                        HOOK_TYPED("dladdr1", describe_address, NULL)};
    static const struct hook_table table = {.hooks = hooks, .count = sizeof hooks / sizeof *hooks};
    hook_register(&table);
    hook_passage_handlers = handlers;
    hook_matcher = matcher;
}

/* The loader calls a few of libc's functions, at times when nothing else may run. */
bool hook_matching_covers(const struct link_map *importer)
{
    return hook_matcher != NULL && importer->l_addr != _r_debug.r_ldbase;
}

bool hook_matching_is_thunk(const void *address)
{
    const struct hook_binding *binding = hook_registry_binding(address);
    return binding != NULL && binding->hook == &matched_hook;
}

static const Elf64_Sym *symbol_in(const struct link_map *definer, const struct hook_elf_name *name)
{
    struct hook_elf elf;
    hook_elf_read(&elf, definer);
    return hook_elf_definition(&elf, name);
}

void *hook_matching_address(const struct hook_elf_name *name, struct hook_definition definition)
{
    const Elf64_Sym *symbol = definition.address == NULL && definition.definer != NULL
                                  ? symbol_in(definition.definer, name)
                                  : NULL;
    if (symbol == NULL || ELF64_ST_TYPE(symbol->st_info) != STT_GNU_IFUNC) {
        return definition.address;
    }
    /* On x86-64 a resolver takes no arguments, and ignores these. */
    uint64_t features[] = {3 * sizeof(uint64_t), getauxval(AT_HWCAP), getauxval(AT_HWCAP2)};
    void *(*resolver)(uint64_t, const uint64_t *) =
        (void *(*)(uint64_t, const uint64_t *))(definition.definer->l_addr + symbol->st_value);
    return resolver(features[1] | RESOLVER_HAS_SECOND_ARGUMENT, features);
}

static struct hook_binding *new_binding(void *target, void **unbound_slot, void *state)
{
    struct hook_binding *binding =
        thunk_count++ < HOOK_MAX_MATCHED
            ? hook_registry_new_binding(&matched_hook, target, unbound_slot)
            : NULL;
    if (binding != NULL) {
        hook_return_prepare();
        binding->entry = matched_hook.entry;
        binding->state = state;
    }
    return binding;
}

/* Threads that race for one function all end up with the same thunk, so its address is unique. */
static struct hook_binding *binding_for(void *target, void *state)
{
    struct hook_binding *fresh = NULL;
    for (uint64_t position = hash_word((uintptr_t)target, (uintptr_t)state);; position++) {
        _Atomic uint16_t *slot = &index_by_target[position % INDEX_SIZE];
        uint16_t number = *slot;
        if (number == 0) {
            fresh = fresh != NULL ? fresh : new_binding(target, NULL, state);
            if (fresh == NULL ||
                atomic_compare_exchange_strong(slot, &number, fresh - hook_bindings + 1)) {
                return fresh;
            }
        }
        struct hook_binding *binding = &hook_bindings[number - 1];
        if (binding->real == target && binding->state == state) {
            return binding;
        }
    }
}

static bool is_function(const Elf64_Sym *symbol)
{
    unsigned type = symbol != NULL ? ELF64_ST_TYPE(symbol->st_info) : STT_NOTYPE;
    return type == STT_FUNC || type == STT_GNU_IFUNC;
}

static bool has_own_convention(const Elf64_Sym *symbol)
{
#if defined(__aarch64__)
    return (symbol->st_other & VARIANT_CALLING_CONVENTION) != 0;
#else
    (void)symbol;
    return false;
#endif
}

void *hook_matching_wrap(const struct hook_elf_name *name, const struct link_map *definer,
                         void *target, bool is_address)
{
    /* The parts of glibc call each other by rules of their own. */
    if (name->version != NULL && strcmp(name->version, "GLIBC_PRIVATE") == 0) {
        return target;
    }
    /* To the user, perfshim's malloc is the one that it stands in front of. */
    const struct link_map *next =
        definer == hook_scope_perfshim() ? hook_scope_after_perfshim(name).definer : definer;
    const Elf64_Sym *symbol = next != NULL && target != NULL ? symbol_in(next, name) : NULL;
    void *state = is_function(symbol) && target != hook_registry_canonical_entry(name->text)
                      ? hook_matcher->choose(name->text, next)
                      : NULL;
    if (state == NULL) {
        return target;
    }
    if (has_own_convention(symbol) || (is_address && next == hook_scope_program())) {
        hook_matcher->obstructed(state, has_own_convention(symbol) ? HOOK_OWN_CONVENTION
                                                                   : HOOK_PROGRAMS_ADDRESS);
        return target;
    }
    struct hook_binding *binding = binding_for(target, state);
    if (binding == NULL) {
        hook_matcher->obstructed(state, HOOK_NO_THUNK_LEFT);
        return target;
    }
    void *thunk = hook_registry_thunk_of(binding);
    /* A library may compare a pointer that it is given with its own function. */
    if (is_address &&
        (hook_scope_is_from_dlopen(next) ||
         !atomic_exchange(&has_own_pointers_patched[binding - hook_bindings], true)) &&
        hook_patch_own_pointers(next, name, target, thunk)) {
        hook_matcher->address_taken(state, next);
    }
    return thunk;
}

void *hook_matching_wrap_unbound(const char *name, void *stub, void **slot)
{
    struct hook_binding *binding = new_binding(stub, slot, NULL);
    if (binding == NULL) {
        warning_add_loss("functions", "functions",
                         "more than %d functions match: %.200s may go untimed", HOOK_MAX_MATCHED,
                         name);
        return stub;
    }
    return hook_registry_thunk_of(binding);
}

void *hook_wrap(const char *name, void *real, const void *caller)
{
    void *target = hook_registry_wrap(name, real, caller);
    const struct link_map *definer =
        name != NULL && hook_matching_may_match(name) ? loader_map_of(real) : NULL;
    if (definer == NULL || hook_registry_binding(real) != NULL) {
        return target;
    }
    struct hook_elf_name wanted = hook_elf_name(name, NULL);
    /* The resolver of time or gettimeofday gives an address in the kernel's own module. */
    if (definer->l_addr == getauxval(AT_SYSINFO_EHDR)) {
        definer = hook_scope_perfshim();
    }
    return hook_matching_wrap(&wanted, definer, target, true);
}
