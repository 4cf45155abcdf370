#include "collectors/heap/heap_total.h"

#include "collectors/heap/heap_stacks.h"
#include "collectors/timeline/timeline.h"
#include "report/core/numbers.h"

static struct {
    _Alignas(THREAD_GATE_BYTES) _Atomic int64_t bytes;
    _Atomic int64_t blocks;
    _Atomic int64_t peak_bytes; /* as far as threads have told each other */
    _Atomic int64_t credit_holders;
    bool blocks_unknown;
    struct heap_row *_Atomic row;
} total;

static struct heap_row *process_row(void)
{
    if (!total.row) {
        total.row = rows_find_shared(&heap_store, (cell[]){0, 0});
    }
    return total.row;
}

static int64_t credit_of(const struct heap_thread *state)
{
    const struct heap_credit *credit = heap_credit_of(state->gate);
    return credit->ceiling - credit->room;
}

static int64_t peak_known_to(const struct heap_thread *state)
{
    return larger(atomic_load_explicit(&state->row->peak_bytes, memory_order_relaxed),
                  atomic_load_explicit(&total.peak_bytes, memory_order_relaxed));
}

/* A peak that the thread has set since its last report lies between the two. */
void heap_total_report(struct heap_thread *state)
{
    if (collector_is_on(&heap_collector)) {
        int64_t level = total.bytes + credit_of(state);
        int64_t peak = state->row->peak_bytes;
        timeline_note_heap(level, peak > state->reported_peak_bytes ? larger(peak, level) : level);
        state->reported_peak_bytes = peak;
    }
}

static void raise_peak(struct heap_thread *state, int64_t level)
{
    atomic_store_explicit(&state->row->peak_bytes, level, memory_order_relaxed);
    ledger_note_peak(&heap_ledger);
}

__attribute__((noinline)) static void publish(struct heap_thread *state)
{
    int64_t credit = credit_of(state);
    *heap_credit_of(state->gate) = (struct heap_credit){0};
    int64_t bytes = atomic_fetch_add_explicit(&total.bytes, credit, memory_order_relaxed) + credit;
    int64_t new_blocks = heap_row_blocks(state->row) - state->published_blocks;
    state->published_blocks += new_blocks;
    int64_t blocks = atomic_fetch_add_explicit(&total.blocks, new_blocks, memory_order_relaxed);
    struct heap_row *row = process_row();
    if (!row || !collector_is_on(&heap_collector)) {
        return;
    }
    if (bytes > peak_known_to(state)) {
        raise_peak(state, bytes);
    }
    cell_raise_shared(&total.peak_bytes, state->row->peak_bytes);
    cell_raise_shared(&row->peak_blocks, blocks + new_blocks);
    heap_total_report(state);
}

COLD static void take_credit(struct heap_thread *state)
{
    state->holds_credit = true;
    int64_t others = atomic_fetch_add(&total.credit_holders, 1);
    struct heap_row *row = process_row();
    if (row) {
        cell_raise_shared(&row->peak_error_bytes, others * 2 * HEAP_CREDIT_BYTES);
    }
}

/* A thread that is past its destructors gets no credit, since nothing would take it back. */
void heap_total_review(struct heap_thread *state)
{
    int64_t limit = state->thread->ended ? 0 : HEAP_CREDIT_BYTES;
    if (!state->holds_credit && limit > 0) {
        take_credit(state);
    }
    if (credit_of(state) > limit || credit_of(state) < -limit) {
        publish(state);
    }
    int64_t credit = credit_of(state);
    int64_t level = atomic_load_explicit(&total.bytes, memory_order_relaxed) + credit;
    int64_t below_peak = peak_known_to(state) - level;
    int64_t room = smaller(larger(below_peak, 0), limit - credit);
    state->climbing_limit = state->watches == 0 && limit > 0 ? limit : INT64_MIN;
    if (state->watches > 0) {
        cell_raise(&state->watched_high_bytes, state->row->counted.live_bytes);
        cell_lower(&room, state->watched_high_bytes - state->row->counted.live_bytes);
    }
    *heap_credit_of(state->gate) = (struct heap_credit){room, credit + room};
    state->gate->bytes_until_review = limit + credit;
    if (below_peak < 0 && collector_is_on(&heap_collector)) {
        raise_peak(state, level);
    }
}

__attribute__((noinline)) static void *review_and_return(void *block, struct heap_thread *state)
{
    heap_total_review(state);
    return block;
}

/* A growing heap comes here at nearly every call, since each sets a new peak. */
void *heap_total_note_rise(void *block, struct heap_gate *gate)
{
    struct heap_thread *state = gate->owner;
    struct heap_credit *credit = heap_credit_of(gate);
    int64_t held = credit->ceiling - credit->room;
    int64_t level = atomic_load_explicit(&total.bytes, memory_order_relaxed) + held;
    if (held > state->climbing_limit || level <= peak_known_to(state) ||
        !collector_is_on(&heap_collector) || ledger_has_changed(&heap_ledger)) {
        return review_and_return(block, state);
    }
    *credit = (struct heap_credit){.ceiling = held};
    atomic_store_explicit(&state->row->peak_bytes, level, memory_order_relaxed);
    return block;
}

void heap_total_reset_peak(void)
{
    total.peak_bytes = 0;
    struct heap_thread *state = heap_thread_current();
    if (state) {
        state->reported_peak_bytes = 0;
        publish(state);
        heap_total_review(state);
    }
}

void heap_total_retire(struct heap_thread *state)
{
    publish(state);
    state->gate->bytes_until_review = 0;
    state->climbing_limit = INT64_MIN;
    if (state->holds_credit) {
        state->holds_credit = false;
        atomic_fetch_sub(&total.credit_holders, 1);
    }
}

int64_t heap_total_bytes(const struct thread *newest)
{
    int64_t bytes = total.bytes;
    for (const struct thread *thread = newest; thread; thread = thread->older) {
        const struct heap_thread *state = thread_peek(thread, &heap_slot);
        bytes += state && state->serial != 0 ? credit_of(state) : 0;
    }
    return bytes;
}

int64_t heap_total_blocks(const struct thread *newest)
{
    int64_t blocks = total.blocks;
    for (const struct thread *thread = newest; thread; thread = thread->older) {
        const struct heap_thread *state = thread_peek(thread, &heap_slot);
        if (state && state->serial != 0) {
            blocks += heap_row_blocks(state->row) - state->published_blocks;
        }
    }
    return total.blocks_unknown ? CELL_UNKNOWN : blocks;
}

static void describe_start(int64_t inherited_bytes, int64_t inherited_blocks)
{
    struct heap_row *row = process_row();
    if (row) {
        row->inherited_bytes = inherited_bytes;
        row->inherited_blocks = inherited_blocks;
        row->counted.live_bytes = inherited_bytes;
        cell_raise_shared(&row->peak_bytes, inherited_bytes);
        cell_raise_shared(&row->peak_blocks, inherited_blocks);
        cell_raise_shared(&row->peak_error_bytes, 0);
    }
}

void heap_total_start(void)
{
    describe_start(0, 0);
}

void heap_total_start_in_child(int64_t inherited_bytes, int64_t inherited_blocks)
{
    total.row = NULL;
    total.bytes = inherited_bytes;
    total.peak_bytes = inherited_bytes;
    total.blocks_unknown = inherited_blocks == CELL_UNKNOWN;
    total.blocks = total.blocks_unknown ? 0 : inherited_blocks;
    total.credit_holders = 0;
    describe_start(inherited_bytes, inherited_blocks);
}

int64_t heap_process_live_bytes(void)
{
    const struct heap_thread *state = heap_thread_current();
    return state ? total.bytes + credit_of(state) : CELL_UNKNOWN;
}

int64_t heap_process_peak_bytes(void)
{
    const struct heap_thread *state = heap_thread_current();
    return state ? peak_known_to(state) : CELL_UNKNOWN;
}
