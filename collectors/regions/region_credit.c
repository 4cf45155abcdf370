#include "collectors/regions/region_credit.h"

#include "collectors/regions/region_thread.h"

region_ticket region_current(struct thread *thread)
{
    const struct region_thread *state = thread_peek(thread, &region_slot);
    if (!state || !state->frames[state->depth].timed) {
        return 0;
    }
    return (region_ticket)state->frames[state->depth].node->row->timer.path;
}

name_id region_ticket_path(region_ticket ticket)
{
    return (name_id)(ticket % NAME_MAX_ID);
}

static void add_shared(cell *sum, int64_t amount)
{
    if (amount != 0) {
        __atomic_fetch_add(sum, amount, __ATOMIC_RELAXED);
    }
}

void region_credit(region_ticket ticket, const struct region_credit *credit)
{
    cell key[] = {0, 0, region_ticket_path(ticket)};
    struct region_row *row = ticket != 0 ? rows_find_shared(&region_store, key) : NULL;
    if (!row) {
        return;
    }
    __atomic_store_n(&row->gpu_credited, 1, __ATOMIC_RELAXED);
    add_shared(&row->gpu_launches, credit->launches);
    add_shared(&row->gpu_transfers, credit->transfers);
    add_shared(&row->gpu_transfer_bytes, credit->transfer_bytes);
    add_shared(&row->gpu_busy_ns, credit->busy_ns);
    add_shared(&row->gpu_device_bytes, credit->device_bytes);
    add_shared(&row->gpu_shared_bytes, credit->shared_bytes);
}
