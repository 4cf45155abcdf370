/* Rows in the recording. A collector declares a store for each kind of row that it keeps:
 *
 *     static struct row_store kernel_store = {
 *         "opencl", ROWS_OF(struct kernel_row, kernel_tables), .key_cells = 1, .max_rows = 4096,
 *     };
 *     REGISTER(row_store, kernel_store);
 *
 *     struct kernel_row *row = rows_find(thread, &kernel_store, (cell[]){name});
 *
 * A new row has its keys, CELL_UNKNOWN in each minimum, maximum, last value and optional sum, and
 * zeros elsewhere. Its address holds until the process forks: cache it in a thread slot, which a
 * child starts afresh, or beside the generation. Every function keeps errno, and returns NULL only
 * when nothing is being recorded or the loss has been counted. */
#pragma once

#include "report/core/base/registry.h"
#include "report/core/declaration.h"
#include "shim/record/thread.h"
#include "shim/record/warnings.h"

#define ROWS_MAX_KEY_CELLS 16

struct row_store {
    const char *collector; /* for the warning at the cap; NULL for none */
    size_t row_bytes;
    const struct table_declaration *tables; /* every table that reads these rows */
    size_t table_count;
    size_t key_cells; /* the row's leading cells, which tell it from the others */
    /* Over all threads. Past it, new keys share an overflow row and a warning counts them. That row
     * keeps the first `overflow_keeps` keys; other names are "(overflow)", other numbers unknown.
     */
    uint32_t max_rows;
    size_t overflow_keeps;
    bool survives_reset;
    /* The rest is rows.c's. */
    struct row_store_state {
        unsigned number; /* 0 until its tables are in the recording */
        uint32_t row_count;
        _Atomic(struct row_list *) list;
        struct warning warning;
    } state;
};

#define ROWS_OF(row, declarations) \
    .row_bytes = sizeof(row), .tables = (declarations), .table_count = COUNT_OF(declarations)

/* This thread's row for `key`, made if need be. Only this thread writes it, with plain stores.
 * `thread` comes from thread_enter. A thread that takes over an ended one's buffer takes its rows.
 */
void *rows_find(struct thread *thread, struct row_store *store, const cell *key);

/* The process's one row for `key`. Write it with atomics, or under a lock of the collector's. */
void *rows_find_shared(struct row_store *store, const cell *key);

/* A new row that is not entered in any index, for keys that never come again. Past the cap it is
 * NULL, with the warning. Readers see it at once, and merge it with any row of the same key. */
void *rows_append(struct row_store *store, const cell *key);

/* Visits every thread's rows and the shared ones, with no lock, while their owners write on. */
void rows_each(struct row_store *store, void (*visit)(void *row, void *context), void *context);

/* Returns the values of every row to their first state, except in stores that survive a reset and
 * in level columns. A value that another thread is updating at that moment may escape it. */
void rows_reset_all(void);

/* For the life cycle. */
void rows_begin_recording(void);
void rows_record_names(void); /* any that a forked child has stored without names_recorded */
void rows_declare_all(void);
void rows_discard_unwanted(bool (*is_wanted)(const char *collector));

static inline void cell_add(cell *sum, int64_t amount)
{
    *sum = (cell)((uint64_t)(*sum == CELL_UNKNOWN ? 0 : *sum) + (uint64_t)amount);
}

static inline void cell_raise(cell *maximum, int64_t value)
{
    if (value > *maximum) {
        *maximum = value;
    }
}

static inline void cell_lower(cell *minimum, int64_t value)
{
    if (value < *minimum || *minimum == CELL_UNKNOWN) {
        *minimum = value;
    }
}

/* For a maximum in a shared row. True if it rose. */
static inline bool cell_raise_shared(_Atomic cell *maximum, int64_t value)
{
    cell seen = atomic_load_explicit(maximum, memory_order_relaxed);
    while (value > seen) {
        if (atomic_compare_exchange_weak(maximum, &seen, value)) {
            return true;
        }
    }
    return false;
}
