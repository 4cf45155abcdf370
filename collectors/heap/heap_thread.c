#include "collectors/heap/heap_thread.h"

#include "collectors/heap/heap_total.h"
#include "collectors/heap/tracked_blocks.h"
#include "report/core/base/assertion.h"
#include "shim/base/lock.h"
#include "shim/base/loss.h"
#include "shim/base/memory.h"
#include "shim/base/old_glibc.h"
#include "shim/base/signals.h"
#include "shim/record/thread_name.h"

#include <errno.h>
#include <sys/mman.h>

struct thread_slot heap_slot = {.bytes = sizeof(struct heap_thread)};

#define STATES_PER_SLAB (HEAP_PENDING_OFFSET / sizeof(struct heap_fast_state))

static struct lock lock;
static struct heap_fast_state *slab;
static size_t states_left;

static void add_slab(void)
{
    slab = memory_map((size_t)2 * HEAP_PENDING_OFFSET);
    if (slab) {
        int saved_errno = errno;
        madvise(slab, HEAP_PENDING_OFFSET, MADV_WIPEONFORK);
        errno = saved_errno;
        states_left = STATES_PER_SLAB;
    }
}

static struct heap_fast_state *create_fast_state(void)
{
    if (!lock_take(&lock, LOCK_LEAF)) {
        return NULL;
    }
    if (states_left == 0) {
        add_slab();
    }
    struct heap_fast_state *fast = states_left > 0 ? &slab[--states_left] : NULL;
    lock_release(&lock);
    return fast;
}

/* The loop covers a pause or a resume on another thread in between. */
void heap_thread_select_counts(struct heap_thread *state)
{
    bool on;
    do {
        on = heap_collector.on;
        __atomic_store_n(&heap_pending_of(state->fast)->counts,
                         on ? &state->row->counted : &state->row->uncounted, __ATOMIC_SEQ_CST);
    } while (on != heap_collector.on);
}

static struct heap_thread *prepare(struct thread *thread)
{
    struct heap_thread *state = thread_state(thread, &heap_slot);
    if (state && state->serial == thread->serial) {
        return state;
    }
    if (state && !state->fast) {
        state->fast = create_fast_state();
    }
    if (!state || !state->fast) {
        loss_count(LOSS_NO_ROOM);
        return NULL;
    }
    struct heap_row *row = rows_find(thread, &heap_store, (cell[]){thread->tid, thread->serial});
    row = row ? row : state->row;
    if (!row) {
        return NULL;
    }
    state->row = row;
    state->thread = thread;
    state->has_meter = false;
    state->cpu_has_fast_path = cpu_has_fast_path();
    state->disabled_fast.medium_path = NULL;
    state->disabled_fast.foreign_path = NULL;
    state->published_blocks = heap_row_blocks(row);
    state->blocks_at_fork = CELL_UNKNOWN;
    state->deferred_high_bytes = CELL_UNKNOWN;
    /* Seeded samples must not depend on which ended thread's buffer this one happens to reuse. */
    state->random = 0;
    state->bytes_beyond_countdown = 0;
    state->fast->bytes_until_sample = 0;
    state->serial = thread->serial;
    heap_thread_select_counts(state);
    state->fast->owner = state;
    state->fast->filter_mask = TRACKED_FILTER_MASK;
    thread_name_keep_in(thread, row->tid, &row->name);
    return state;
}

/* A signal handler's allocations are counted too, so it must not find the state half made. */
struct heap_thread *heap_thread_prepare(struct thread *thread)
{
    struct signal_hold hold = signals_hold();
    struct heap_thread *state = prepare(thread);
    signals_release(hold);
    return state;
}

struct heap_meter *heap_thread_meter(struct thread *thread)
{
    struct heap_thread *state = heap_thread_current();
    if (!state || state->thread != thread) {
        return NULL;
    }
    state->has_meter = true;
    state->disabled_fast.foreign_path = NULL;
    thread_locals.heap_fast_state = &state->disabled_fast;
    return &state->meter;
}

struct heap_thread *heap_thread_begin_interval(struct heap_interval *interval)
{
    struct heap_thread *state = heap_thread_current();
    if (state) {
        struct heap_totals now = heap_row_totals(state->row);
        heap_interval_begin(interval, &now, &state->interval_high);
        state->open_intervals++;
        heap_total_flush_pending(state);
    }
    return state;
}

struct heap_usage heap_thread_end_interval(struct heap_thread *state,
                                           struct heap_interval *interval)
{
    ASSERT(state->open_intervals > 0);
    state->open_intervals--;
    struct heap_totals now = heap_row_totals(state->row);
    /* A count that has gone down was reset, and began again from 0. */
    struct heap_totals *start = &interval->start;
    start->allocations = now.allocations < start->allocations ? 0 : start->allocations;
    start->frees = now.frees < start->frees ? 0 : start->frees;
    start->requested_bytes =
        now.requested_bytes < start->requested_bytes ? 0 : start->requested_bytes;
    return heap_interval_end(interval, &now, &state->interval_high);
}
