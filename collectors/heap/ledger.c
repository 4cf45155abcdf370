#include "collectors/heap/ledger.h"

#include "shim/names.h"
#include "shim/stack.h"

/* Ends the list, since NULL marks a row that is not in it. */
static struct ledger_row end_of_list;

struct ledger_row *ledger_row_here(struct ledger *ledger, const struct unwind_registers *from,
                                   bool is_minor)
{
    struct thread *thread = thread_enter();
    cell stack =
        thread ? stack_capture_from(thread, from, is_minor) : names_string(NULL, "(no stack)");
    if (thread) {
        thread_leave(thread);
    }
    return rows_find_shared(ledger->store, &stack);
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
}
