#include "shim/record/names.h"

#include "report/core/base/arena.h"
#include "report/core/base/hash.h"
#include "shim/base/lock.h"
#include "shim/base/lookup.h"
#include "shim/base/loss.h"
#include "shim/base/memory.h"
#include "shim/record/recording.h"
#include "shim/record/state.h"

#include <limits.h>

#define IDS_PER_PAGE 4096
#define AVERAGE_BYTES_ALLOWED 256
#define SLAB_BYTES ((size_t)64 << 10)
/* So many have filled about a huge page, and later slabs are such pages. */
#define MANY_NAMES 65536
#define MAX_HUGE_SLABS 256

/* The private copy of a name. Its contents are followed by a NUL. */
struct entry {
    name_id id;
    uint16_t kind;
    uint16_t length;
    _Alignas(struct recorded_node) char contents[];
};

/* A name's contents in two pieces, so that none has to be put together on the host's stack. */
struct wanted {
    enum name_kind kind;
    const void *head;
    size_t head_bytes;
    const void *tail;
    size_t tail_bytes;
};

static struct lock lock;
static struct lookup known;
static struct entry **pages[NAME_MAX_ID / IDS_PER_PAGE];
static _Atomic name_id newest;
static char *slab;
static size_t slab_bytes;
static size_t slab_used;
static char *huge_slabs[MAX_HUGE_SLABS];
static _Atomic size_t huge_slab_count;

name_id names_newest_inherited;
/* A bit for each inherited name, set once it and all that it refers to are in the recording. */
static _Atomic uint8_t *recorded_bits;

static struct entry *entry_of(name_id id)
{
    return id != NAME_NONE && id <= newest ? pages[id / IDS_PER_PAGE][id % IDS_PER_PAGE] : NULL;
}

static bool entry_matches(const void *item, const void *key)
{
    const struct entry *entry = item;
    const struct wanted *wanted = key;
    return entry->kind == wanted->kind &&
           entry->length == wanted->head_bytes + wanted->tail_bytes &&
           memcmp(entry->contents, wanted->head, wanted->head_bytes) == 0 &&
           (wanted->tail_bytes == 0 ||
            memcmp(entry->contents + wanted->head_bytes, wanted->tail, wanted->tail_bytes) == 0);
}

static bool record_entry(const struct entry *entry)
{
    uint64_t offset = recording_append(sizeof(struct recorded_name) + entry->length, RECORD_PACKED);
    if (offset == 0) {
        return false;
    }
    struct recorded_name *recorded = recording_address(offset);
    *recorded = (struct recorded_name){entry->id, entry->length};
    memcpy(recorded + 1, entry->contents, entry->length);
    recording_publish(recorded, RECORD_NAME, entry->kind);
    return true;
}

static bool awaits_recording(name_id id)
{
    return id - 1 < names_newest_inherited && !(recorded_bits[id / CHAR_BIT] >> id % CHAR_BIT & 1);
}

static name_id parent_of(name_id id)
{
    const struct recorded_node *node = names_node_of(id);
    return node ? node->parent : NAME_NONE;
}

static void mark_recorded(name_id id)
{
    recorded_bits[id / CHAR_BIT] |= (uint8_t)(1U << id % CHAR_BIT);
}

static bool record_text_or_module(name_id id)
{
    if (awaits_recording(id) && record_entry(entry_of(id))) {
        mark_recorded(id);
    }
    return !awaits_recording(id);
}

/* Under a text, the address is a Python frame's file, or 0. */
static bool record_step(const struct recorded_node *node)
{
    const struct entry *label = entry_of(node->label);
    return record_text_or_module(node->label) &&
           (!label || label->kind != NAME_TEXT || record_text_or_module((name_id)node->address));
}

/* It takes no lock of its own, since rows are made under a later one. Threads that race record a
 * name twice, which readers allow. */
static bool record_with_ancestors(name_id last)
{
    for (name_id id = last; awaits_recording(id); id = parent_of(id)) {
        const struct recorded_node *node = names_node_of(id);
        if ((node && !record_step(node)) || !record_entry(entry_of(id))) {
            return false;
        }
    }
    for (name_id id = last; awaits_recording(id); id = parent_of(id)) {
        mark_recorded(id);
    }
    return true;
}

bool names_record_inherited(name_id id)
{
    /* First, since a fork that has gone unnoticed would leave the bits the parent's. */
    if (!state_is_recording() || !awaits_recording(id)) {
        return false;
    }
    struct signal_hold hold = signals_hold();
    bool is_recorded = record_with_ancestors(id);
    signals_release(hold);
    return is_recorded;
}

static bool record_references(const struct entry *entry)
{
    const struct recorded_node *node = (const struct recorded_node *)entry->contents;
    return entry->kind != NAME_NODE || (record_step(node) && record_with_ancestors(node->parent));
}

static size_t entry_bytes(size_t length)
{
    return (sizeof(struct entry) + length + _Alignof(struct entry)) & ~(_Alignof(struct entry) - 1);
}

/* Entries are packed, because most are stack frames of half a cache line. The space is claimed
 * only once the entry is recorded, so a full recording costs no more memory. */
static struct entry *room_for_entry(size_t length)
{
    if (!slab || slab_used + entry_bytes(length) > slab_bytes) {
        slab_bytes = newest - names_newest_inherited < MANY_NAMES ? SLAB_BYTES : MEMORY_HUGE_BYTES;
        slab = memory_take_dense(slab_bytes);
        slab_used = 0;
        if (slab && slab_bytes == MEMORY_HUGE_BYTES && huge_slab_count < MAX_HUGE_SLABS) {
            huge_slabs[huge_slab_count] = slab;
            huge_slab_count++;
        }
    }
    return slab ? (struct entry *)(slab + slab_used) : NULL;
}

static struct entry *create_entry(const struct wanted *wanted, uint64_t hash)
{
    name_id id = newest + 1;
    if (id >= NAME_MAX_ID) {
        loss_count(LOSS_NO_ROOM);
        return NULL;
    }
    struct entry ***page = &pages[id / IDS_PER_PAGE];
    if (!*page) {
        *page = memory_take(IDS_PER_PAGE * sizeof(struct entry *));
    }
    size_t length = wanted->head_bytes + wanted->tail_bytes;
    struct entry *entry = *page ? room_for_entry(length) : NULL;
    if (!entry) {
        return NULL;
    }
    entry->id = id;
    entry->kind = (uint16_t)wanted->kind;
    entry->length = (uint16_t)length;
    char *tail = mempcpy(entry->contents, wanted->head, wanted->head_bytes);
    *(char *)mempcpy(tail, wanted->tail, wanted->tail_bytes) = '\0';
    if (!record_references(entry) || !record_entry(entry)) {
        return NULL;
    }
    slab_used += entry_bytes(length);
    (*page)[id % IDS_PER_PAGE] = entry;
    newest = id;
    return lookup_add_to_cache(&known, hash, entry) ? entry : NULL;
}

static bool quota_is_spent(const struct name_quota *quota)
{
    return quota && (quota->names >= quota->max_names ||
                     quota->bytes >=
                         (uint64_t)quota->max_names * AVERAGE_BYTES_ALLOWED + NAME_MAX_TEXT_BYTES);
}

COLD static name_id add_name(struct name_quota *quota, const struct wanted *wanted, uint64_t hash)
{
    if (quota_is_spent(quota)) {
        if (quota->collector) {
            warning_repeat(&quota->warning, 1, quota->collector,
                           "past the cap of %u %s, the rest count as (overflow)", quota->max_names,
                           quota->what);
        }
        return NAME_OVERFLOW;
    }
    if (!state_is_recording() || !lock_take(&lock, LOCK_NAMES)) {
        return NAME_OVERFLOW;
    }
    const struct entry *entry = lookup_find(&known, hash, entry_matches, wanted);
    if (!entry) {
        entry = create_entry(wanted, hash);
        if (entry && quota) {
            quota->names++;
            quota->bytes += entry->length;
        }
    }
    lock_release(&lock);
    return entry ? entry->id : NAME_OVERFLOW;
}

static inline name_id intern(struct name_quota *quota, const struct wanted *wanted)
{
    uint64_t hash = hash_bytes(wanted->kind, wanted->head, wanted->head_bytes);
    if (wanted->tail_bytes > 0) {
        hash = hash_bytes(hash, wanted->tail, wanted->tail_bytes);
    }
    const struct entry *entry = lookup_find(&known, hash, entry_matches, wanted);
    return names_recorded(entry ? entry->id : add_name(quota, wanted, hash));
}

name_id names_text(struct name_quota *quota, const char *bytes, size_t length)
{
    static struct warning too_long;
    struct wanted wanted = {NAME_TEXT, bytes, length, "", 0};
    if (length > NAME_MAX_TEXT_BYTES) {
        wanted = (struct wanted){NAME_TEXT, bytes, NAME_MAX_TEXT_BYTES, "...", strlen("...")};
        warning_repeat(&too_long, 1, "recording", "a text longer than %d bytes was cut",
                       NAME_MAX_TEXT_BYTES);
    }
    return intern(quota, &wanted);
}

name_id names_string(struct name_quota *quota, const char *string)
{
    const char *text = string ? string : "(null)";
    return names_text(quota, text, strnlen(text, NAME_MAX_TEXT_BYTES + 1));
}

name_id names_module(struct name_quota *quota, const char *path, const uint8_t *build_id,
                     size_t build_id_bytes)
{
    struct recorded_module module = {0};
    if (build_id_bytes > 0) {
        module.build_id_bytes =
            (uint8_t)(build_id_bytes < BUILD_ID_MAX_BYTES ? build_id_bytes : BUILD_ID_MAX_BYTES);
        memcpy(module.build_id, build_id, module.build_id_bytes);
    }
    if (strnlen(path, PATH_MAX) == PATH_MAX) {
        warning_add("stacks", "a library whose path is too long counts as (overflow)");
        return NAME_OVERFLOW;
    }
    return intern(quota,
                  &(struct wanted){NAME_MODULE, &module, sizeof module, path, strlen(path) + 1});
}

name_id names_node(struct name_quota *quota, name_id parent, name_id label, uint64_t address)
{
    struct recorded_node node = {parent, label, address};
    return intern(quota, &(struct wanted){NAME_NODE, &node, sizeof node, "", 0});
}

void names_expect_node(name_id parent, name_id label, uint64_t address)
{
    struct recorded_node node = {parent, label, address};
    lookup_prefetch(&known, hash_bytes(NAME_NODE, &node, sizeof node));
}

const char *names_text_of(name_id id)
{
    const struct entry *entry = entry_of(id);
    return entry && entry->kind == NAME_TEXT ? entry->contents : "";
}

const struct recorded_node *names_node_of(name_id id)
{
    const struct entry *entry = entry_of(id);
    return entry && entry->kind == NAME_NODE ? (const struct recorded_node *)entry->contents : NULL;
}

bool names_inherit(void)
{
    /* Another thread of the parent may have been halfway through changing slabs. */
    slab = NULL;
    if (recorded_bits) {
        memory_unmap((void *)recorded_bits, names_newest_inherited / CHAR_BIT + 1);
    }
    recorded_bits = newest != NAME_NONE ? memory_map(newest / CHAR_BIT + 1) : NULL;
    names_newest_inherited = recorded_bits ? newest : NAME_NONE;
    return names_newest_inherited == newest;
}

/* A dropped entry reads as one of no kind. The newest slab stays, since it may be in use. */
void names_drop_copies(void)
{
    for (size_t i = 0; i + 1 < huge_slab_count; i++) {
        arena_drop_pages(huge_slabs[i], MEMORY_HUGE_BYTES);
    }
}

void names_begin_recording(void)
{
    names_string(NULL, "(overflow)");
}
