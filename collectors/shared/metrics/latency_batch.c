/* Adds many values to one key of `latency`, with the sums kept in registers. */
#include "collectors/shared/metrics/latency.h"
#include "report/core/base/assertion.h"

/* A whole batch of these has a sum that fits. */
#define MAX_BATCHED_VALUE (INT64_MAX / 2 / LATENCY_MAX_BATCH)

/* Adds values up to the first that needs a new extreme, group or window. Returns how many. */
__attribute__((noinline)) static size_t add_run(struct distribution *distribution,
                                                struct window_row *window, const int64_t *values,
                                                const int64_t *times_ns, size_t count)
{
    const uint64_t least = distribution->moments.min;
    const uint64_t most = (uint64_t)smaller((int64_t)distribution->moments.max, MAX_BATCHED_VALUE);
    if (most < least) {
        return 0;
    }
    const struct window time = window->time;
    uint64_t sum = 0;
    uint64_t greatest = 0;
    wide_sum squares = 0;
    size_t added = 0;
    for (; added < count; added++) {
        uint64_t value = (uint64_t)values[added];
        if (UNLIKELY(value - least > most - least || !window_covers(&time, times_ns[added]) ||
                     !latency_try_count(distribution, window, value, false))) {
            break;
        }
        sum += value;
        squares += (wide_sum)value * value;
        greatest = value > greatest ? value : greatest;
    }
    if (added > 0) {
        distribution->moments.sum += sum;
        distribution->moments.squares += squares;
        distribution->moments.count += added;
        window->count += (cell)added;
        window_row_add_to_sum(window, (int64_t)sum);
        cell_raise(&window->max, (cell)greatest);
    }
    return added;
}

void latency_add_batch(struct thread *thread, latency_key key, const int64_t *values,
                       const int64_t *times_ns, size_t count)
{
    ASSERT(key < LATENCY_MAX_KEYS && count <= LATENCY_MAX_BATCH);
    for (size_t i = 0; i < count; i++) {
        if (values[i] == CELL_UNKNOWN) {
            continue;
        }
        const struct latency_thread *state = thread_peek(thread, &latency_slot);
        struct window_row *window = state ? state->keys[key].windows[LATENCY_WALL_CLOCK] : NULL;
        if (window) {
            i += add_run(state->keys[key].values, window, values + i, times_ns + i, count - i);
        }
        if (i < count && values[i] != CELL_UNKNOWN) {
            latency_record(thread, key, (uint64_t)values[i], times_ns[i], LATENCY_WALL_CLOCK);
        }
    }
}
