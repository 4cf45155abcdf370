#include "shim/hooks/hook_patch.h"

#include "shim/hooks/hook_dlsym.h"
#include "shim/hooks/hook_matching.h"
#include "shim/hooks/hook_registry.h"
#include "shim/record/warnings.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#if defined(__x86_64__)
enum {
    CALL_SLOT = R_X86_64_JUMP_SLOT,
    GOT_SLOT = R_X86_64_GLOB_DAT,
    DATA_SLOT = R_X86_64_64
};
#else
enum {
    CALL_SLOT = R_AARCH64_JUMP_SLOT,
    GOT_SLOT = R_AARCH64_GLOB_DAT,
    DATA_SLOT = R_AARCH64_ABS64
};
#endif

struct patcher {
    const struct hook_module *module;
    struct hook_elf elf;
    bool deep_bound;
    bool covers_definitions;
    bool is_matched; /* its imports are offered to the matcher */
    uintptr_t relro_start;
    size_t relro_bytes;
    bool relro_lifted;
};

struct slot {
    void **place;
    unsigned type;
    size_t symbol;
};

static void patcher_open(struct patcher *patcher, const struct hook_module *module)
{
    *patcher = (struct patcher){.module = module};
    hook_elf_read(&patcher->elf, module->map);
    patcher->deep_bound = hook_scope_is_deep_bound(module->map);
    for (size_t i = 0; i < module->info->dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &module->info->dlpi_phdr[i];
        if (segment->p_type == PT_GNU_RELRO) {
            /* The loader rounds both ends down. */
            uintptr_t page_mask = ~((uintptr_t)getpagesize() - 1);
            uintptr_t start = patcher->elf.base + segment->p_vaddr;
            patcher->relro_start = start & page_mask;
            patcher->relro_bytes = ((start + segment->p_memsz) & page_mask) - patcher->relro_start;
        }
    }
}

static void patcher_close(const struct patcher *patcher)
{
    if (patcher->relro_lifted) {
        mprotect((void *)patcher->relro_start, patcher->relro_bytes, PROT_READ);
    }
}

static bool make_writable(struct patcher *patcher, void **place)
{
    const Elf64_Phdr *segment = hook_scope_segment(patcher->module, place);
    if (segment == NULL || (segment->p_flags & PF_W) == 0) {
        return false;
    }
    if (patcher->relro_lifted || (uintptr_t)place - patcher->relro_start >= patcher->relro_bytes) {
        return true;
    }
    patcher->relro_lifted =
        mprotect((void *)patcher->relro_start, patcher->relro_bytes, PROT_READ | PROT_WRITE) == 0;
    return patcher->relro_lifted;
}

static bool write_slot(struct patcher *patcher, void **place, void *value)
{
    if (*place == value) {
        return true;
    }
    if (!make_writable(patcher, place)) {
        warning_add_loss("hooks", INCOMPLETE_HOOKED,
                         "cannot patch the imports of '%s': its calls go unseen",
                         patcher->module->info->dlpi_name);
        return false;
    }
    __atomic_store_n(place, value, __ATOMIC_RELEASE);
    return true;
}

/* Goes through the slots that hold the address of a symbol whose number is below `symbols_end`.
 * `position` starts at 0. */
static inline bool next_slot(const struct hook_elf *elf, size_t symbols_end, size_t *position,
                             struct slot *slot)
{
    for (size_t i = *position; i < elf->data.count + elf->plt.count; i++) {
        const Elf64_Rela *entry =
            i < elf->data.count ? &elf->data.entries[i] : &elf->plt.entries[i - elf->data.count];
        unsigned type = ELF64_R_TYPE(entry->r_info);
        if (ELF64_R_SYM(entry->r_info) < symbols_end &&
            (type == CALL_SLOT || type == GOT_SLOT || type == DATA_SLOT) && entry->r_addend == 0 &&
            entry->r_offset % sizeof(void *) == 0) {
            *slot = (struct slot){(void **)(elf->base + entry->r_offset), type,
                                  ELF64_R_SYM(entry->r_info)};
            *position = i + 1;
            return true;
        }
    }
    return false;
}

/* Until its first call, a lazy slot leads to a stub in its own module. */
static bool is_lazy(const struct patcher *patcher, const struct slot *slot)
{
    return slot->type == CALL_SLOT && hook_scope_segment(patcher->module, *slot->place) != NULL;
}

static struct hook_definition bind_symbol(const struct patcher *patcher, size_t symbol)
{
    struct hook_elf_name name = hook_elf_import(&patcher->elf, symbol);
    return hook_scope_bind(patcher->module->map, &name);
}

static void *slot_target(const struct patcher *patcher, const struct slot *slot)
{
    return is_lazy(patcher, slot) ? bind_symbol(patcher, slot->symbol).address : *slot->place;
}

static void *own_export(const struct hook_elf_name *name)
{
    struct hook_elf elf;
    hook_elf_read(&elf, hook_scope_perfshim());
    const Elf64_Sym *symbol = hook_elf_definition(&elf, name);
    return symbol != NULL ? hook_elf_address(&elf, symbol) : NULL;
}

static void *deep_bound_value(const struct patcher *patcher, const struct slot *slot)
{
    struct hook_elf_name name = hook_elf_import(&patcher->elf, slot->symbol);
    void *export = own_export(&name);
    bool bypassed = slot_target(patcher, slot) == hook_scope_after_perfshim(&name).address;
    return export != NULL && bypassed ? export : *slot->place;
}

static void *hooked_value(const struct patcher *patcher, const struct slot *slot,
                          struct registered_hook *registered)
{
    void *value = *slot->place;
    if (is_lazy(patcher, slot)) {
        struct hook_definition definition = bind_symbol(patcher, slot->symbol);
        if (!hook_registry_accepts(registered, definition.address)) {
            return value;
        }
        if (definition.address == NULL || definition.needs_pin) {
            return hook_registry_unbound_thunk(registered, value, slot->place);
        }
        return hook_registry_thunk(registered, definition.address);
    }
    /* A pointer in the module's data is a variable, and the host may have assigned to it. */
    if (slot->type == DATA_SLOT && value != bind_symbol(patcher, slot->symbol).address) {
        return value;
    }
    return hook_registry_thunk(registered, value);
}

static struct registered_hook *hook_of_import(const struct patcher *patcher, size_t index)
{
    const Elf64_Sym *symbol = &patcher->elf.symbols[index];
    bool is_defined = symbol->st_shndx != SHN_UNDEF;
    if (is_defined && !patcher->covers_definitions) {
        return NULL;
    }
    struct registered_hook *registered = hook_registry_find(patcher->elf.strings + symbol->st_name);
    if (registered != NULL && is_defined &&
        !hook_registry_table_covers_definitions(registered->table, patcher->module->map)) {
        return NULL;
    }
    return registered != NULL && (patcher->deep_bound || !registered->hook->deep_bound_only)
               ? registered
               : NULL;
}

static inline bool may_match(const struct patcher *patcher, size_t index)
{
    const Elf64_Sym *symbol = &patcher->elf.symbols[index];
    return patcher->is_matched && symbol->st_shndx == SHN_UNDEF &&
           hook_matching_may_match(patcher->elf.strings + symbol->st_name);
}

/* The matcher's thunk goes in front of `value`, which may be a collector's. */
static void *matched_value(const struct patcher *patcher, const struct slot *slot, void *value)
{
    struct hook_elf_name name = hook_elf_import(&patcher->elf, slot->symbol);
    struct hook_definition definition = bind_symbol(patcher, slot->symbol);
    const struct hook_binding *binding = hook_registry_binding(value);
    if (is_lazy(patcher, slot) && (value == *slot->place || (binding && binding->unbound_slot))) {
        if (definition.definer == NULL || definition.needs_pin) {
            return hook_matching_wrap_unbound(name.text, *slot->place, slot->place);
        }
        void *address = hook_matching_address(&name, definition);
        void *thunk = hook_matching_wrap(&name, definition.definer, address, false);
        return thunk != address ? thunk : value;
    }
    /* A pointer in the module's data is a variable, and the host may have assigned to it. */
    if (definition.definer == NULL || (slot->type == DATA_SLOT && binding == NULL &&
                                       value != hook_matching_address(&name, definition))) {
        return value;
    }
    return hook_matching_wrap(&name, definition.definer, value, slot->type != CALL_SLOT);
}

static void patch_slot(struct patcher *patcher, const struct slot *slot,
                       struct registered_hook *registered, bool is_offered)
{
    void *value = *slot->place;
    if (value == NULL || hook_matching_is_thunk(value)) {
        return;
    }
    if (registered != NULL && hook_registry_wants(registered, slot->place)) {
        value = registered->hook->deep_bound_only ? deep_bound_value(patcher, slot)
                                                  : hooked_value(patcher, slot, registered);
    }
    write_slot(patcher, slot->place, is_offered ? matched_value(patcher, slot, value) : value);
}

/* Every symbol of the module that can have a hook is numbered below this. A large library has far
 * fewer imports than slots, and most import nothing that is hooked. */
static size_t hooked_symbols_end(const struct patcher *patcher)
{
    size_t end = hook_elf_imports_end(&patcher->elf);
    if (end == SIZE_MAX || patcher->module->map == hook_scope_program() ||
        patcher->covers_definitions) {
        return SIZE_MAX;
    }
    while (end > 1 && hook_of_import(patcher, end - 1) == NULL && !may_match(patcher, end - 1)) {
        end--;
    }
    return end > 1 ? end : 0;
}

static void patch_slots(struct patcher *patcher)
{
    size_t end = hooked_symbols_end(patcher);
    /* Linkers sort the slots by symbol. */
    size_t symbol = STN_UNDEF;
    struct registered_hook *registered = NULL;
    bool is_offered = false;
    struct slot slot;
    for (size_t position = 0; end > 0 && next_slot(&patcher->elf, end, &position, &slot);) {
        if (slot.symbol != symbol) {
            symbol = slot.symbol;
            registered = hook_of_import(patcher, symbol);
            is_offered = may_match(patcher, symbol);
        }
        if (registered != NULL || is_offered) {
            patch_slot(patcher, &slot, registered, is_offered);
        }
    }
}

void hook_patch_module(const struct hook_module *module)
{
    struct patcher patcher;
    patcher_open(&patcher, module);
    if (module->map != hook_scope_perfshim() && patcher.elf.symbols != NULL) {
        patcher.covers_definitions = hook_registry_covers_definitions(module->map);
        patcher.is_matched = hook_matching_covers(module->map);
        patch_slots(&patcher);
    }
    patcher_close(&patcher);
}

struct redirect {
    const char *name;
    void *replacement;
    void *previous;
};

static void redirect_slots(const struct hook_module *module, void *data)
{
    struct redirect *redirect = data;
    struct patcher patcher;
    patcher_open(&patcher, module);
    struct hook_elf_name wanted = hook_elf_name(redirect->name, NULL);
    bool is_import =
        module->map != hook_scope_program() && !hook_elf_definition(&patcher.elf, &wanted);
    size_t end = is_import ? hook_elf_imports_end(&patcher.elf) : SIZE_MAX;
    struct slot slot;
    for (size_t position = 0; next_slot(&patcher.elf, end, &position, &slot);) {
        const char *name = patcher.elf.strings + patcher.elf.symbols[slot.symbol].st_name;
        void *target = strcmp(name, redirect->name) == 0 ? slot_target(&patcher, &slot) : NULL;
        if (target != NULL && write_slot(&patcher, slot.place, redirect->replacement)) {
            const struct hook_binding *binding = hook_registry_binding(target);
            redirect->previous = binding != NULL ? binding->real : target;
        }
    }
    patcher_close(&patcher);
}

void *hook_redirect(const void *address, const char *name, void *replacement)
{
    int host_errno = errno;
    struct redirect redirect = {.name = name, .replacement = replacement};
    hook_scope_visit_at(address, redirect_slots, &redirect);
    errno = host_errno;
    return redirect.previous;
}

struct own_pointers {
    const struct hook_elf_name *name;
    void *target;
    void *thunk;
    bool has_any;
};

static void patch_own_pointers(const struct hook_module *module, void *data)
{
    struct own_pointers *pointers = data;
    struct patcher patcher;
    patcher_open(&patcher, module);
    const Elf64_Sym *symbol = hook_elf_definition(&patcher.elf, pointers->name);
    const struct hook_binding *inner = hook_registry_binding(pointers->target);
    size_t index = symbol != NULL ? (size_t)(symbol - patcher.elf.symbols) : 0;
    struct slot slot;
    for (size_t position = 0; index > 0 && next_slot(&patcher.elf, index + 1, &position, &slot);) {
        if (slot.symbol == index && slot.type != CALL_SLOT &&
            (*slot.place == pointers->target || (inner != NULL && *slot.place == inner->real))) {
            pointers->has_any |= write_slot(&patcher, slot.place, pointers->thunk);
        }
    }
    patcher_close(&patcher);
}

bool hook_patch_own_pointers(const struct link_map *definer, const struct hook_elf_name *name,
                             void *target, void *thunk)
{
    struct own_pointers pointers = {name, target, thunk, false};
    hook_scope_visit_at(definer->l_ld, patch_own_pointers, &pointers);
    return pointers.has_any;
}

struct late_binding {
    void **place;
    struct hook_elf_name name;
    struct hook_definition definition;
};

static void bind_slot(const struct hook_module *module, void *data)
{
    struct late_binding *late = data;
    struct patcher patcher;
    patcher_open(&patcher, module);
    struct slot slot;
    for (size_t position = 0; next_slot(&patcher.elf, SIZE_MAX, &position, &slot);) {
        if (slot.place == late->place) {
            late->name = hook_elf_import(&patcher.elf, slot.symbol);
            late->definition = bind_symbol(&patcher, slot.symbol);
        }
    }
}

static struct late_binding bind_now(void **place)
{
    struct late_binding late = {.place = place};
    hook_scope_visit_at(place, bind_slot, &late);
    if (late.definition.needs_pin) {
        /* What dlsym finds for this library stays loaded as long as this library does. */
        hook_real_dlsym(RTLD_DEFAULT, late.name.text);
    }
    return late;
}

struct hook_binding *hook_bind_late(struct hook_binding *binding)
{
    int host_errno = errno;
    struct late_binding late = bind_now(binding->unbound_slot);
    void *thunk =
        hook_registry_thunk(hook_registry_find(binding->hook->name), late.definition.address);
    struct hook_binding *bound = hook_registry_binding(thunk);
    if (bound != NULL) {
        __atomic_store_n(late.place, thunk, __ATOMIC_RELEASE);
    }
    errno = host_errno;
    return bound != NULL ? bound : binding;
}

void *hook_matching_bind_late(const struct hook_binding *binding)
{
    int host_errno = errno;
    struct late_binding late = bind_now(binding->unbound_slot);
    void *target = hook_matching_address(&late.name, late.definition);
    if (target != NULL) {
        target = hook_registry_wrap(late.name.text, target, late.place);
        target = hook_matching_wrap(&late.name, late.definition.definer, target, false);
        __atomic_store_n(late.place, target, __ATOMIC_RELEASE);
    }
    errno = host_errno;
    return target != NULL ? target : binding->real;
}
