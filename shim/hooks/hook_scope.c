/* No public interface tells what a lazy import will be bound to. dlsym searches on behalf of its
 * own caller, so it is wrong for RTLD_LOCAL and RTLD_DEEPBIND modules, and opening the importer
 * with RTLD_NOLOAD runs constructors out of order. So this file reads the loader's search lists. */
#include "shim/hooks/hook_scope.h"

#include "shim/base/loader.h"

#include <dlfcn.h>
#include <sys/auxv.h>

enum {
    INLINE_SCOPES = 4,
    LINK_MAP_SEARCH_BYTES = 1280
};

/* glibc's struct r_scope_elem. */
struct search_list {
    _Atomic(const struct link_map *) *_Atomic maps;
    _Atomic unsigned count;
};

/* The fields l_scope_mem, l_scope_max and l_scope of glibc's private struct link_map. Their offset
 * differs between versions, so it is found from their known values in the program's own map. */
struct scopes {
    _Atomic(struct search_list *) inline_lists[INLINE_SCOPES];
    size_t capacity;
    _Atomic(struct search_list *) *_Atomic lists;
};

/* The fields l_phdr, l_entry and l_phnum, whose offset is found in the same way. */
struct headers {
    const Elf64_Phdr *segments;
    Elf64_Addr entry;
    Elf64_Half count;
};

/* The first private fields, l_real and l_ns. */
struct placed_map {
    struct link_map map;
    const struct link_map *real;
    Lmid_t namespace_id;
};

static const struct link_map *own_map;
static _Atomic(const struct link_map *) program_map;
static size_t scopes_offset;
static size_t headers_offset;

static struct scopes *scopes_at(const struct link_map *map, size_t offset)
{
    return (struct scopes *)((uintptr_t)map + offset);
}

static size_t find_scopes_offset(const struct link_map *program)
{
    for (size_t offset = sizeof *program; offset < LINK_MAP_SEARCH_BYTES; offset += sizeof offset) {
        struct scopes *scopes = scopes_at(program, offset);
        if (scopes->capacity == INLINE_SCOPES && scopes->lists == scopes->inline_lists) {
            return offset;
        }
    }
    return 0;
}

static const struct headers *headers_at(const struct link_map *map, size_t offset)
{
    return (const struct headers *)((uintptr_t)map + offset);
}

static size_t find_headers_offset(const struct link_map *program)
{
    uintptr_t segments = getauxval(AT_PHDR);
    for (size_t offset = sizeof *program; offset < scopes_offset; offset += sizeof offset) {
        const struct headers *headers = headers_at(program, offset);
        if ((uintptr_t)headers->segments == segments && headers->count == getauxval(AT_PHNUM)) {
            return offset;
        }
    }
    return 0;
}

const struct link_map *hook_scope_program(void)
{
    const struct link_map *map = program_map;
    if (map != NULL) {
        return map;
    }
    Dl_info info;
    if (dladdr1(&own_map, &info, (void **)&own_map, RTLD_DL_LINKMAP) == 0) {
        return NULL;
    }
    map = own_map;
    while (map->l_prev != NULL) {
        map = map->l_prev;
    }
    scopes_offset = find_scopes_offset(map);
    headers_offset = find_headers_offset(map);
    program_map = map;
    return map;
}

const struct link_map *hook_scope_perfshim(void)
{
    return hook_scope_program() != NULL ? own_map : NULL;
}

bool hook_scope_is_readable(void)
{
    return hook_scope_program() != NULL && scopes_offset != 0;
}

/* A dlopen on another thread may replace an array and free the old one, in that order. So here and
 * in list_member, a value counts only if its array was still in place after the value was read. */
static struct search_list *search_list_of(const struct link_map *map, size_t position)
{
    if (!hook_scope_is_readable()) {
        return NULL;
    }
    struct scopes *scopes = scopes_at(map, scopes_offset);
    for (;;) {
        _Atomic(struct search_list *) *lists = scopes->lists;
        struct search_list *list = lists != NULL ? lists[position] : NULL; /* the loader has none */
        if (lists == scopes->lists) {
            return list;
        }
    }
}

static const struct link_map *list_member(struct search_list *list, size_t position)
{
    while (list != NULL && position < list->count) {
        _Atomic(const struct link_map *) *maps = list->maps;
        const struct link_map *map = maps[position];
        if (maps == list->maps) {
            return map;
        }
    }
    return NULL;
}

static struct search_list *global_list(void)
{
    return search_list_of(hook_scope_program(), 0);
}

bool hook_scope_starts_globally(const struct link_map *map)
{
    return global_list() != NULL && search_list_of(map, 0) == global_list();
}

bool hook_scope_is_deep_bound(const struct link_map *map)
{
    /* A module linked with -Bsymbolic has a list of itself alone in front. */
    struct search_list *list = search_list_of(map, 0);
    if (list != global_list() && list_member(list, 1) == NULL) {
        list = search_list_of(map, 1);
    }
    return list != NULL && list != global_list();
}

/* Only dlopen gives a module a list that goes on after the global one, or replaces it. */
bool hook_scope_is_from_dlopen(const struct link_map *map)
{
    size_t position = 0;
    struct search_list *list = search_list_of(map, 0);
    while (list != NULL && list != global_list()) {
        list = search_list_of(map, ++position);
    }
    return list != NULL &&
           (search_list_of(map, position + 1) != NULL || hook_scope_is_deep_bound(map));
}

static size_t position_in(struct search_list *list, const struct link_map *map)
{
    const struct link_map *member;
    for (size_t i = 0; (member = list_member(list, i)) != NULL; i++) {
        if (member == map) {
            return i;
        }
    }
    return SIZE_MAX;
}

static bool loaded_together(const struct link_map *importer, const struct link_map *definer)
{
    struct search_list *list;
    for (size_t i = 0; (list = search_list_of(importer, i)) != NULL; i++) {
        if (list != global_list() && position_in(list, definer) != SIZE_MAX) {
            return true;
        }
    }
    return false;
}

static const struct link_map *search(struct search_list *list, size_t start,
                                     const struct hook_elf_name *name, void **address)
{
    const struct link_map *map;
    for (size_t i = start; (map = list_member(list, i)) != NULL; i++) {
        struct hook_elf elf;
        hook_elf_read(&elf, map);
        const Elf64_Sym *symbol = hook_elf_definition(&elf, name);
        if (symbol != NULL) {
            *address = hook_elf_address(&elf, symbol);
            return map;
        }
    }
    return NULL;
}

struct hook_definition hook_scope_bind(const struct link_map *importer,
                                       const struct hook_elf_name *name)
{
    struct hook_definition definition = {0};
    struct search_list *list;
    for (size_t i = 0; (list = search_list_of(importer, i)) != NULL; i++) {
        const struct link_map *definer = search(list, 0, name, &definition.address);
        if (definer != NULL) {
            definition.definer = definer;
            definition.global = list == global_list();
            definition.needs_pin = definition.global && hook_scope_is_from_dlopen(definer) &&
                                   !loaded_together(importer, definer);
            break;
        }
    }
    return definition;
}

struct hook_definition hook_scope_after_perfshim(const struct hook_elf_name *name)
{
    struct hook_definition definition = {.global = true};
    size_t position = position_in(global_list(), own_map);
    if (position != SIZE_MAX) {
        definition.definer = search(global_list(), position + 1, name, &definition.address);
    }
    return definition;
}

/* RTLD_NEXT goes on in the list of the program, or of the library whose dlopen brought `caller`. */
const struct link_map *hook_scope_next_definer(const struct link_map *caller,
                                               const struct hook_elf_name *name)
{
    struct search_list *list = global_list();
    for (size_t i = 0; hook_scope_is_from_dlopen(caller); i++) {
        list = search_list_of(caller, i);
        if (list == NULL || (list != global_list() && list_member(list, 1) != NULL)) {
            break;
        }
    }
    size_t position = position_in(list, caller);
    void *address = NULL;
    return position != SIZE_MAX ? search(list, position + 1, name, &address) : NULL;
}

const Elf64_Phdr *hook_scope_segment(const struct hook_module *module, const void *address)
{
    uintptr_t offset = (uintptr_t)address - module->info->dlpi_addr;
    for (size_t i = 0; i < module->info->dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &module->info->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD && offset - segment->p_vaddr < segment->p_memsz) {
            return segment;
        }
    }
    return NULL;
}

const struct link_map *hook_scope_map_of(const void *address)
{
    const struct placed_map *placed = (const struct placed_map *)loader_map_of(address);
    return placed != NULL && placed->real == &placed->map && placed->namespace_id == LM_ID_BASE
               ? &placed->map
               : NULL;
}

struct walk {
    const struct link_map *next;
    const struct link_map *start; /* NULL once it has been reached */
    bool (*visit)(const struct hook_module *module, void *data);
    void *data;
};

static void walk_from_start(const struct walk *walk, struct dl_phdr_info info)
{
    for (const struct link_map *map = walk->start; map != NULL; map = map->l_next) {
        info.dlpi_addr = map->l_addr;
        info.dlpi_name = map->l_name;
        info.dlpi_phdr = headers_at(map, headers_offset)->segments;
        info.dlpi_phnum = headers_at(map, headers_offset)->count;
        if (!walk->visit(&(struct hook_module){map, &info}, walk->data)) {
            return;
        }
    }
}

/* dl_iterate_phdr follows the same chain of link maps, but does not hand them over, and always
 * begins with the program. Skipping to a late module at each dlopen would be quadratic. */
static int walk_step(struct dl_phdr_info *info, size_t size, void *data)
{
    (void)size;
    struct walk *walk = data;
    struct hook_module module = {.map = walk->next, .info = info};
    if (module.map == NULL || module.map->l_addr != info->dlpi_addr) {
        return 1;
    }
    if (walk->start != NULL && headers_offset != 0) {
        walk_from_start(walk, (struct dl_phdr_info){.dlpi_adds = info->dlpi_adds,
                                                    .dlpi_subs = info->dlpi_subs});
        return 1;
    }
    walk->next = module.map->l_next;
    walk->start = module.map == walk->start ? NULL : walk->start;
    return walk->start != NULL || walk->visit(&module, walk->data) ? 0 : 1;
}

void hook_scope_visit_from(const struct link_map *start,
                           bool (*visit)(const struct hook_module *module, void *data), void *data)
{
    struct walk walk = {hook_scope_program(), start, visit, data};
    dl_iterate_phdr(walk_step, &walk);
}

void hook_scope_visit(bool (*visit)(const struct hook_module *module, void *data), void *data)
{
    hook_scope_visit_from(NULL, visit, data);
}

struct walk_to {
    const void *address;
    void (*visit)(const struct hook_module *module, void *data);
    void *data;
};

static bool visit_if_holder(const struct hook_module *module, void *data)
{
    const struct walk_to *walk = data;
    if (hook_scope_segment(module, walk->address) == NULL) {
        return true;
    }
    walk->visit(module, walk->data);
    return false;
}

/* Runs as the visit of the first module, so that the map that it finds stays loaded. */
static bool visit_holder(const struct hook_module *first, void *data)
{
    (void)first;
    const struct walk_to *walk = data;
    hook_scope_visit_from(hook_scope_map_of(walk->address), visit_if_holder, data);
    return false;
}

void hook_scope_visit_at(const void *address,
                         void (*visit)(const struct hook_module *module, void *data), void *data)
{
    struct walk_to walk = {.address = address, .visit = visit, .data = data};
    hook_scope_visit(visit_holder, &walk);
}
