/* The `latency` tables: values under a metric and a key path. These work whether or not `regions`
 * is on, so that other collectors can use them. They call no malloc, and keep errno.
 *
 *     static latency_key key;
 *     key = latency_key_find("gpu execution", "device 0;queue 1", NULL);    once
 *     latency_add_at(thread, key, end - start, end);                        for each value
 */
#pragma once

#include "collectors/regions/latency_windows.h"
#include "shim/clock.h"
#include "shim/distribution.h"

#define LATENCY_MAX_METRICS 256
#define LATENCY_MAX_KEYS 32768

/* It holds in forked children. With 0, which stands for none, nothing is recorded. */
typedef uint32_t latency_key;

/* The steps of `path` are separated by ";", and it may be empty. A `unit` that is not NULL becomes
 * the metric's, in place of "ns". Past a cap the key is "(overflow)", with a warning. A key that
 * gets no value counts as idle in `latency_levels`. */
latency_key latency_key_find(const char *metric, const char *path, const char *unit);

/* The same, for a path made with names_node. */
latency_key latency_key_of(name_id metric, name_id path);

/* Gives a metric a unit, unless that is NULL, and its windows a first length, unless that is 0. */
void latency_declare(const char *metric, const char *unit, uint64_t window_length);

/* What one thread keeps at hand for one key. */
struct latency_place {
    struct distribution *values;
    struct window_row **windows; /* its metric's, one for each clock */
};

struct latency_places {
    struct window_row *windows[LATENCY_MAX_METRICS][LATENCY_CLOCKS];
    struct latency_place places[LATENCY_MAX_KEYS];
};

extern INTERNAL struct thread_slot latency_slot;

void latency_record_slowly(struct thread *thread, latency_key key, uint64_t value, int64_t time,
                           enum latency_clock clock);

/* In each of these, `thread` comes from thread_enter. */
static inline void latency_record(struct thread *thread, latency_key key, uint64_t value,
                                  int64_t time, enum latency_clock clock)
{
    const struct latency_places *places = thread_peek(thread, &latency_slot);
    if (LIKELY(places && key < LATENCY_MAX_KEYS && value <= INT64_MAX)) {
        const struct latency_place *place = &places->places[key];
        struct window_row *window = LIKELY(place->values) ? place->windows[clock] : NULL;
        if (LIKELY(window && window_row_covers(window, time))) {
            window_row_add(window, (int64_t)value);
            distribution_add(place->values, value);
            return;
        }
    }
    latency_record_slowly(thread, key, value, time, clock);
}

/* `time_ns`, on the clock of shim/clock.h, chooses the window. */
static inline void latency_add_at(struct thread *thread, latency_key key, uint64_t value,
                                  int64_t time_ns)
{
    latency_record(thread, key, value, time_ns > 0 ? time_ns : 0, LATENCY_WALL_CLOCK);
}

/* The kernel's last tick is a fifth of the cost of the exact time, and enough to pick a window. */
static inline void latency_add(struct thread *thread, latency_key key, uint64_t value)
{
    latency_add_at(thread, key, value, clock_read(CLOCK_MONOTONIC_COARSE) - clock_origin);
}
