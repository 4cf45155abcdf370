#include "shim/record/rows.h"

#include "report/core/base/hash.h"
#include "shim/base/lock.h"
#include "shim/base/memory.h"
#include "shim/record/names.h"
#include "shim/record/recording.h"
#include "shim/record/row_values.h"
#include "shim/record/state.h"

#include <string.h>

#define ROWS_PER_LIST 62

REGISTRY_DECLARE(row_store);

/* Where a store's rows are, in blocks with the newest first. */
struct row_list {
    struct row_list *older;
    _Atomic size_t count;
    void *rows[ROWS_PER_LIST];
};

struct wanted {
    const struct row_store *store;
    const cell *key;
};

/* Guards the stores' states and additions to `shared_rows`. */
static struct lock lock;
static struct lookup shared_rows;
static unsigned stores_declared;

static uint64_t hash_of(const struct wanted *wanted)
{
    uint64_t hash = hash_word(0, (uintptr_t)wanted->store);
    for (size_t i = 0; i < wanted->store->key_cells; i++) {
        hash = hash_word(hash, (uint64_t)wanted->key[i]);
    }
    return hash;
}

static bool row_matches(const void *item, const void *key)
{
    const struct wanted *wanted = key;
    const cell *cells = item;
    for (size_t i = 0; i < wanted->store->key_cells; i++) {
        if (cells[i] != wanted->key[i]) {
            return false;
        }
    }
    return ((const struct record *)item - 1)->subtype == wanted->store->state.number;
}

static bool declare(struct row_store *store)
{
    if (store->state.number != 0) {
        return true;
    }
    /* All of the tables or none: a second attempt must not declare one twice. */
    void *payloads[store->table_count];
    for (size_t i = 0; i < store->table_count; i++) {
        const struct table_declaration *table = &store->tables[i];
        uint64_t offset = recording_append(declaration_encoded_bytes(table), RECORD_PACKED);
        if (offset == 0) {
            return false;
        }
        payloads[i] = recording_address(offset);
        declaration_encode(table, store->row_bytes, payloads[i]);
    }
    store->state.number = ++stores_declared;
    for (size_t i = 0; i < store->table_count; i++) {
        recording_publish(payloads[i], RECORD_TABLE, store->state.number);
    }
    return true;
}

static struct row_list *list_with_room(struct row_store *store)
{
    struct row_list *list = store->state.list;
    if (list && list->count < ROWS_PER_LIST) {
        return list;
    }
    struct row_list *newer = memory_take(sizeof *newer);
    if (!newer) {
        return NULL;
    }
    newer->older = list;
    store->state.list = newer;
    return newer;
}

static void *create_locked(struct row_store *store, const cell *key,
                           enum record_placement placement)
{
    ASSERT(store->key_cells <= ROWS_MAX_KEY_CELLS &&
           store->key_cells * sizeof(cell) <= store->row_bytes);
    struct row_list *list = declare(store) ? list_with_room(store) : NULL;
    uint64_t offset = list ? recording_append(store->row_bytes, placement) : 0;
    if (offset == 0) {
        return NULL;
    }
    cell *row = recording_address(offset);
    for (size_t i = 0; i < store->key_cells; i++) {
        row[i] = key[i];
    }
    row_values_prepare(store, row);
    if (names_newest_inherited != NAME_NONE && store->key_cells > 0) {
        row_values_record_names(store, row);
    }
    recording_publish(row, RECORD_ROW, store->state.number);
    list->rows[list->count] = row;
    list->count++;
    store->state.row_count++;
    return row;
}

static bool take_lock(void)
{
    return state_is_recording() && lock_take(&lock, LOCK_ROWS);
}

static bool is_full(struct row_store *store)
{
    if (store->state.row_count < store->max_rows) {
        return false;
    }
    if (store->collector) {
        warning_repeat_loss(&store->state.warning, 1, store->collector, store->tables[0].name,
                            "past the cap of %u rows in %s, the rest have no row of their own",
                            store->max_rows, store->tables[0].name);
    }
    return true;
}

COLD static void *add_row(struct lookup *index, struct row_store *store, const cell *key)
{
    cell overflow[ROWS_MAX_KEY_CELLS];
    struct wanted wanted = {store, key};
    if (is_full(store)) {
        row_values_overflow_key(store, key, overflow);
        wanted.key = overflow;
    }
    uint64_t hash = hash_of(&wanted);
    void *row = lookup_find(index, hash, row_matches, &wanted);
    if (row || !take_lock()) {
        return row;
    }
    row = lookup_find(index, hash, row_matches, &wanted);
    if (!row) {
        bool shared = index == &shared_rows;
        row = create_locked(store, wanted.key, shared ? RECORD_PACKED : RECORD_OWN_CACHE_LINES);
        if (row) {
            lookup_add(index, hash, row);
        }
    }
    lock_release(&lock);
    return row;
}

static void *find_in(struct lookup *index, struct row_store *store, const cell *key)
{
    struct wanted wanted = {store, key};
    void *row = lookup_find(index, hash_of(&wanted), row_matches, &wanted);
    return row ? row : add_row(index, store, key);
}

void *rows_find(struct thread *thread, struct row_store *store, const cell *key)
{
    ASSERT(thread_is_mine(thread));
    return find_in(&thread->rows, store, key);
}

void *rows_find_shared(struct row_store *store, const cell *key)
{
    return state_is_recording() ? find_in(&shared_rows, store, key) : NULL;
}

void *rows_append(struct row_store *store, const cell *key)
{
    if (!state_is_recording() || is_full(store) || !take_lock()) {
        return NULL;
    }
    void *row = create_locked(store, key, RECORD_OWN_CACHE_LINES);
    lock_release(&lock);
    return row;
}

void rows_each(struct row_store *store, void (*visit)(void *row, void *context), void *context)
{
    if (!state_is_recording()) {
        return;
    }
    for (struct row_list *list = store->state.list; list; list = list->older) {
        for (size_t i = list->count; i-- > 0;) {
            visit(list->rows[i], context);
        }
    }
}

static void reset_row(void *row, void *store)
{
    row_values_reset(store, row);
}

void rows_reset_all(void)
{
    REGISTRY_EACH(row_store, store) {
        if (!(*store)->survives_reset) {
            rows_each(*store, reset_row, *store);
        }
    }
}

void rows_begin_recording(void)
{
    memset(&shared_rows, 0, sizeof shared_rows);
    stores_declared = 0;
    REGISTRY_EACH(row_store, store) {
        /* Testing first spares a forked child a copy of each page that holds an unused store. */
        if ((*store)->state.number != 0) {
            (*store)->state = (struct row_store_state){0};
        }
    }
}

static void record_names(void *row, void *store)
{
    bool was_stored_without_names_recorded = row_values_record_names(store, row);
    ASSERT(!was_stored_without_names_recorded);
}

void rows_record_names(void)
{
    if (names_newest_inherited != NAME_NONE) {
        REGISTRY_EACH(row_store, store) {
            rows_each(*store, record_names, *store);
        }
    }
}

void rows_declare_all(void)
{
    if (take_lock()) {
        REGISTRY_EACH(row_store, store) {
            declare(*store);
        }
        lock_release(&lock);
    }
}

static void discard_row(void *row, void *context)
{
    (void)context;
    recording_publish(row, RECORD_UNFINISHED, 0);
}

void rows_discard_unwanted(bool (*is_wanted)(const char *collector))
{
    REGISTRY_EACH(row_store, store) {
        if ((*store)->state.row_count > 0 && (*store)->collector &&
            !is_wanted((*store)->collector)) {
            rows_each(*store, discard_row, NULL);
        }
    }
}
