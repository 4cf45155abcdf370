#include "collectors/heap/heap_count.h"

#include "collectors/heap/heap_stacks.h"
#include "collectors/heap/heap_total.h"
#include "collectors/heap/next_allocator.h"
#include "shim/life.h"

#define BYTES_PER_UNIT_OF_WORK 1024

_Thread_local struct heap_latest heap_latest;

static void choose_gate(struct heap_thread *state)
{
    if (thread_locals.own_allocations > 0) {
        return;
    }
    if (next_allocator.has_glibc_headers && !state->keeps_reading && !life_is_tentative()) {
        thread_locals.gate = state->gate;
    } else {
        thread_locals.gate = &state->closed_gate;
    }
}

static void read_allocation(struct heap_reading *reading, size_t size, int64_t usable)
{
    size_t slot = heap_size_slot(size);
    size_t size_class = slot < HEAP_SIZE_CLASSES ? slot : 0;
    reading->allocations++;
    reading->requested_bytes += (int64_t)size;
    reading->live_bytes += usable;
    reading->size_classes[size_class]++;
    cell_raise(&reading->high_bytes, reading->live_bytes);
    cell_raise(&reading->high_blocks, reading->allocations - reading->frees);
    cell_raise(&reading->stretch_high_bytes, reading->live_bytes);
    cell_raise(&reading->stretch_high_blocks, reading->allocations - reading->frees);
}

void heap_count_allocation(void *block, size_t size)
{
    heap_latest.allocated = block;
    if (thread_locals.own_allocations > 0) {
        if (heap_is_followed()) {
            tracked_blocks_add(&(struct tracked_block){.address = block});
        }
        return;
    }
    struct heap_thread *state = heap_thread_current();
    if (!state) {
        return;
    }
    int64_t usable = next_allocator_usable(block);
    struct heap_gate *gate = state->gate;
    struct heap_counts *counts = gate->counts;
    counts->requested_bytes += (int64_t)size;
    counts->sizes[heap_size_slot(size)]++;
    counts->live_bytes += usable;
    if (gate->bytes_until_sample > (int64_t)size) {
        gate->bytes_until_sample -= (int64_t)size;
    } else {
        heap_stacks_consider(state, block, size, usable);
    }
    struct heap_credit *credit = heap_credit_of(gate);
    credit->room -= usable;
    if (credit->room < 0) {
        heap_total_review(state);
    }
    if (state->keeps_reading && collector_is_on(&heap_collector)) {
        read_allocation(&state->reading, size, usable);
    }
    if (life_is_tentative()) {
        life_note_work(size / BYTES_PER_UNIT_OF_WORK);
    }
    choose_gate(state);
}

struct heap_departure heap_count_departure(void *block)
{
    struct heap_departure departure = {0};
    if (!heap_is_followed()) {
        return departure;
    }
    departure.usable_bytes = next_allocator_usable(block);
    if (tracked_blocks_may_hold(block) && life_is_recording() &&
        tracked_blocks_remove(block, &departure.tracked) && departure.tracked.row) {
        heap_stacks_depart(&departure.tracked, departure.usable_bytes);
    }
    return departure;
}

void heap_count_free(const struct heap_departure *departure)
{
    const struct tracked_block *tracked = &departure->tracked;
    bool is_own = tracked->address && !tracked->row;
    struct heap_thread *state = is_own ? NULL : heap_thread_current();
    if (!state) {
        return;
    }
    if (tracked->row) {
        heap_stacks_release(state, tracked, departure->usable_bytes);
    }
    struct heap_gate *gate = state->gate;
    struct heap_counts *counts = gate->counts;
    counts->frees++;
    counts->live_bytes -= departure->usable_bytes;
    heap_credit_of(gate)->room += departure->usable_bytes;
    gate->bytes_until_review -= departure->usable_bytes;
    if (gate->bytes_until_review < 0) {
        heap_total_review(state);
    }
    if (state->keeps_reading && collector_is_on(&heap_collector)) {
        state->reading.frees++;
        state->reading.live_bytes -= departure->usable_bytes;
    }
    choose_gate(state);
}

void heap_count_stay(const struct heap_departure *departure)
{
    if (departure->tracked.address) {
        tracked_blocks_add(&departure->tracked);
    }
    if (departure->tracked.row) {
        heap_stacks_stay(&departure->tracked, departure->usable_bytes);
    }
}

void heap_count_visit(void)
{
    if (!thread_locals.self && thread_locals.own_allocations == 0) {
        heap_thread_current();
    }
}

void *heap_count_review(void *block)
{
    heap_total_review(thread_peek(thread_locals.self, &heap_slot));
    return block;
}
