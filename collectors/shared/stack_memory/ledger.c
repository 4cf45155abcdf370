#include "collectors/shared/stack_memory/ledger.h"

#include "shim/record/names.h"
#include "shim/stacks/stack.h"

/* Ends the list, since NULL marks a row that is not in it. */
static struct ledger_row end_of_list;

static struct ledger_row *row_of_walk(const struct ledger *ledger, uint64_t hash)
{
    return lookup_find(&ledger->rows_by_walk, hash, lookup_hash_suffices, NULL);
}

COLD static struct ledger_row *add_walk(struct ledger *ledger, struct thread *thread, uint64_t hash,
                                        bool is_minor)
{
    /* Signals are blocked once here, and not by each of three locks. Past the cap none is taken. */
    struct signal_hold hold = stack_has_room(is_minor) ? signals_hold() : (struct signal_hold){0};
    cell stack = stack_name_walk(thread, hash, is_minor);
    struct ledger_row *row = rows_find_shared(ledger->store, &stack);
    if (row && stack != NAME_OVERFLOW && lock_take(&ledger->lock, LOCK_LEAF)) {
        if (!row_of_walk(ledger, hash)) {
            lookup_add_to_cache(&ledger->rows_by_walk, hash, row);
        }
        lock_release(&ledger->lock);
    }
    signals_release(hold);
    return row;
}

struct ledger_row *ledger_row_here(struct ledger *ledger, const struct unwind_registers *from,
                                   bool is_minor)
{
    struct thread *thread = thread_enter();
    if (!thread) {
        return rows_find_shared(ledger->store, (cell[]){names_string(NULL, "(no stack)")});
    }
    uint64_t hash = stack_walk(thread, from);
    struct ledger_row *row = row_of_walk(ledger, hash);
    if (!row) {
        row = add_walk(ledger, thread, hash, is_minor);
    }
    thread_leave(thread);
    return row;
}

void ledger_list_row(struct ledger *ledger, struct ledger_row *row)
{
    struct ledger_row *unlisted = NULL;
    if (!atomic_compare_exchange_strong(&row->next_changed, &unlisted, &end_of_list)) {
        return;
    }
    struct ledger_row *first = atomic_load_explicit(&ledger->changed, memory_order_relaxed);
    do {
        atomic_store_explicit(&row->next_changed, first ? first : &end_of_list,
                              memory_order_relaxed);
    } while (!atomic_compare_exchange_weak(&ledger->changed, &first, row));
}

static void copy(_Atomic cell *to, _Atomic cell *from)
{
    atomic_store_explicit(to, atomic_load(from), memory_order_relaxed);
}

/* A row leaves the list before it is read, so a change that comes meanwhile lists it again. */
void ledger_copy_changed(struct ledger *ledger)
{
    struct ledger_row *row = atomic_exchange(&ledger->changed, NULL);
    ledger->peaks++;
    while (row && row != &end_of_list) {
        struct ledger_row *next = atomic_exchange(&row->next_changed, NULL);
        copy(&row->at_peak.bytes, &row->live.bytes);
        copy(&row->at_peak.variance, &row->live.variance);
        copy(&row->at_peak.large_bytes, &row->live.large_bytes);
        copy(&row->at_peak.large_resident_bytes, &row->live.large_resident_bytes);
        row = next;
    }
}

void ledger_forget(struct ledger *ledger)
{
    ledger->changed = NULL;
    ledger->rows_by_walk.table = NULL;
    ledger->rows_by_walk.count = 0;
}
