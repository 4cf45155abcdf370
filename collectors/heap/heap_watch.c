#include "collectors/heap/heap_watch.h"

#include "collectors/heap/heap_total.h"

void heap_watch_begin(struct heap_watch *watch)
{
    struct heap_thread *state = heap_thread_current();
    *watch = (struct heap_watch){.state = state};
    if (!state) {
        return;
    }
    const struct heap_counts *counts = &state->row->counted;
    watch->allocations = heap_counts_allocations(counts);
    watch->requested_bytes = counts->requested_bytes;
    watch->live_bytes = counts->live_bytes;
    watch->outer_high_bytes = state->watched_high_bytes;
    state->watched_high_bytes = counts->live_bytes;
    state->watches++;
    heap_total_review(state);
}

/* A count that has gone down was reset, and began again from 0. */
static int64_t growth(int64_t before, int64_t now)
{
    return now >= before ? now - before : now;
}

struct heap_watch_figures heap_watch_end(const struct heap_watch *watch)
{
    struct heap_thread *state = watch->state;
    const struct heap_counts *counts = &state->row->counted;
    struct heap_watch_figures figures = {
        .allocations = growth(watch->allocations, heap_counts_allocations(counts)),
        .requested_bytes = growth(watch->requested_bytes, counts->requested_bytes),
        .delta_bytes = counts->live_bytes - watch->live_bytes,
        .rise_bytes = state->watched_high_bytes - watch->live_bytes,
    };
    cell_raise(&state->watched_high_bytes, watch->outer_high_bytes);
    state->watches--;
    return figures;
}
