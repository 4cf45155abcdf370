#include "report/core/recorded_names.h"

#include "report/core/base/assertion.h"
#include "report/core/base/hash.h"

#include <limits.h>

struct recorded_names_entry {
    const struct record *record;
    const struct name *name;
};

struct named_frame {
    name_id module;
    uint64_t address;
    const struct name *path;
};

static const struct recorded_name *header_of(const struct record *record)
{
    return (const struct recorded_name *)(record + 1);
}

static const void *contents_of(const struct record *record)
{
    return header_of(record) + 1;
}

static bool contents_are_valid(const struct record *record)
{
    const struct recorded_name *name = header_of(record);
    if (record->subtype == NAME_NODE) {
        const struct recorded_node *node = contents_of(record);
        return name->length == sizeof *node && node->parent < name->id && node->label < name->id;
    }
    if (record->subtype == NAME_MODULE) {
        const struct recorded_module *module = contents_of(record);
        return name->length > sizeof *module && module->build_id_bytes <= BUILD_ID_MAX_BYTES &&
               module->path[name->length - sizeof *module - 1] == '\0';
    }
    return record->subtype == NAME_TEXT;
}

name_id recorded_names_id_of(const struct record *record)
{
    size_t headers = sizeof *record + sizeof(struct recorded_name);
    if (record->bytes < headers) {
        return NAME_NONE;
    }
    const struct recorded_name *name = header_of(record);
    if (name->length > record->bytes - headers || name->id > NAME_MAX_ID) {
        return NAME_NONE;
    }
    return contents_are_valid(record) ? name->id : NAME_NONE;
}

bool recorded_names_reserve(struct recorded_names *names, name_id highest, size_t count)
{
    size_t bytes = ((size_t)highest + 1) * sizeof *names->entries;
    /* A forked child records few of the ids below its own. */
    names->entries = count < highest / 2 ? arena_take_sparse(names->scratch, bytes)
                                         : arena_take(names->scratch, bytes);
    names->entry_count = names->entries ? (size_t)highest + 1 : 0;
    return names->entries != NULL;
}

void recorded_names_add(struct recorded_names *names, const struct record *record)
{
    name_id id = recorded_names_id_of(record);
    if (id != NAME_NONE && id < names->entry_count) {
        names->entries[id].record = record;
    }
}

static bool is_of_kind(const struct recorded_names *names, name_id id, enum name_kind kind)
{
    /* A valid node refers only to ids below its own. */
    ASSERT(id < names->entry_count);
    return names->entries[id].record && names->entries[id].record->subtype == kind;
}

void recorded_names_announce_frame(const struct recorded_names *names, const struct record *record)
{
    name_id id = record->subtype == NAME_NODE ? recorded_names_id_of(record) : NAME_NONE;
    const struct recorded_node *node = contents_of(record);
    if (id != NAME_NONE && id < names->entry_count && is_of_kind(names, node->label, NAME_MODULE)) {
        names->namer->expect(names->namer, contents_of(names->entries[node->label].record),
                             node->address);
    }
}

/* A text, or a module as its path. */
static const struct name *text_of(struct recorded_names *names, name_id id)
{
    struct recorded_names_entry *entry = &names->entries[id];
    if (!entry->name && is_of_kind(names, id, NAME_TEXT)) {
        size_t length = header_of(entry->record)->length;
        entry->name = name_pool_text(names->pool, contents_of(entry->record), length);
    } else if (!entry->name && is_of_kind(names, id, NAME_MODULE)) {
        const struct recorded_module *module = contents_of(entry->record);
        entry->name = name_pool_string(names->pool, module->path);
    }
    return entry->name;
}

static const struct name *unnamed_frame(struct recorded_names *names, const struct name *module,
                                        uint64_t address)
{
    char text[NAME_MAX + sizeof "+0x" + 2 * sizeof address];
    const char *slash = strrchr(module->text, '/');
    const char *file = slash ? slash + 1 : module->text;
    char *next = stpcpy(mempcpy(text, file, strnlen(file, NAME_MAX)), "+0x");
    for (int shift = (63 - __builtin_clzll(address | 1)) & ~3; shift >= 0; shift -= 4) {
        *next++ = "0123456789abcdef"[address >> shift & 15];
    }
    *next = '\0';
    return name_pool_frame(names->pool, text, &(struct frame_place){.module = module});
}

/* "function (file.py:line)", with the whole path in `file`. */
static const struct name *python_frame(struct recorded_names *names, const struct name *label,
                                       const struct name *file)
{
    const char *colon = label && file ? strrchr(label->text, ':') : NULL;
    const char *open = colon ? strstr(label->text, " (") : NULL;
    if (!open || open > colon) {
        return label;
    }
    struct frame_place place = {
        .function = name_pool_text(names->pool, label->text, (size_t)(open - label->text)),
        .file = file,
    };
    for (const char *digit = colon + 1; *digit >= '0' && *digit <= '9'; digit++) {
        place.line = place.line * 10 + (uint32_t)(*digit - '0');
    }
    return name_pool_frame(names->pool, label->text, &place);
}

static const struct name *native_frame(struct recorded_names *names, name_id id, uint64_t address)
{
    const struct recorded_module *module = contents_of(names->entries[id].record);
    const struct name *path =
        names->namer ? names->namer->name(names->namer, names->pool, module, address) : NULL;
    return path || !text_of(names, id) ? path : unnamed_frame(names, text_of(names, id), address);
}

static bool frame_matches(const void *item, const void *key)
{
    const struct named_frame *frame = item;
    const struct named_frame *wanted = key;
    return frame->module == wanted->module && frame->address == wanted->address;
}

static const struct name *frame_of(struct recorded_names *names, const struct recorded_node *node)
{
    struct named_frame frame = {node->label, node->address, NULL};
    uint64_t hash = hash_word(hash_word(0, frame.module), frame.address);
    const struct named_frame *known = hash_index_find(&names->frames, hash, frame_matches, &frame);
    if (known) {
        return known->path;
    }
    frame.path = is_of_kind(names, node->label, NAME_MODULE)
                     ? native_frame(names, node->label, node->address)
                     : python_frame(names, text_of(names, node->label),
                                    text_of(names, (name_id)node->address));
    struct named_frame *kept = arena_copy(names->scratch, &frame, sizeof frame);
    if (kept) {
        hash_index_add(&names->frames, names->scratch, hash, kept);
    }
    return frame.path;
}

static const struct name *extend(struct recorded_names *names, const struct name *parent,
                                 const struct recorded_node *node)
{
    const struct name *steps = NULL;
    if (is_of_kind(names, node->label, NAME_MODULE)) {
        steps = frame_of(names, node);
    } else if (is_of_kind(names, node->label, NAME_TEXT)) {
        bool has_file = node->address > NAME_NONE && node->address < names->entry_count &&
                        is_of_kind(names, (name_id)node->address, NAME_TEXT);
        steps = has_file ? frame_of(names, node) : text_of(names, node->label);
    }
    if (!steps) {
        steps = name_pool_string(names->pool, "(unknown)");
    }
    /* A run of generated frames that the perf map does not name is shown as one. */
    if (steps && parent && parent->label == steps &&
        strcmp(steps->text, FRAME_GENERATED_CODE) == 0) {
        return parent;
    }
    if (steps && steps->parent) {
        return name_pool_join(names->pool, parent, steps);
    }
    return name_pool_step(names->pool, parent, steps);
}

const struct name *recorded_names_get(struct recorded_names *names, cell id)
{
    if (id <= NAME_NONE || (uint64_t)id >= names->entry_count) {
        return NULL;
    }
    name_id pending[PATH_MAX_DEPTH];
    size_t count = 0;
    name_id above = (name_id)id;
    while (count < PATH_MAX_DEPTH && !names->entries[above].name &&
           is_of_kind(names, above, NAME_NODE)) {
        pending[count++] = above;
        above = ((const struct recorded_node *)contents_of(names->entries[above].record))->parent;
    }
    const struct name *name = text_of(names, above);
    while (count > 0) {
        struct recorded_names_entry *entry = &names->entries[pending[--count]];
        name = extend(names, name, contents_of(entry->record));
        entry->name = name;
    }
    return name;
}
