/* The `latency` tables: values under a metric and a key path. These work whether or not `regions`
 * is on, so that other collectors can use them. They call no malloc, and keep errno.
 *
 *     static latency_key key;
 *     key = latency_key_find("gpu execution", "device 0;queue 1", NULL);    once
 *     latency_add_at(thread, key, end - start, end);                        for each value
 */
#pragma once

#include "collectors/shared/metrics/api_cache.h"
#include "collectors/shared/metrics/latency_windows.h"
#include "shim/record/distribution.h"

#define LATENCY_MAX_METRICS 256
#define LATENCY_MAX_KEYS 32768

/* Valid in forked children too. With 0, which stands for none, nothing is recorded. */
typedef uint32_t latency_key;

/* The steps of `path` are separated by ";", and it may be empty. A `unit` that is not NULL becomes
 * the metric's, in place of "ns". Past a cap the key is "(overflow)", with a warning. A key that
 * gets no value counts as idle in `latency_levels`. */
latency_key latency_key_find(const char *metric, const char *path, const char *unit);

/* The same for one of the program's own metrics. Those keep an exact count of each value up to
 * 1,023, as does any metric that is given a unit other than "ns". */
latency_key latency_key_find_exact(const char *metric, const char *path);

/* The same as the first, for a path made with names_node. */
latency_key latency_key_of(name_id metric, name_id path);

/* Gives a metric a unit, unless that is NULL, and its windows a first length, unless that is 0. */
void latency_declare(const char *metric, const char *unit, uint64_t window_length);

/* Points into one thread's rows for a key. */
struct latency_key_state {
    struct distribution *values;
    struct window_row *windows[LATENCY_CLOCKS]; /* its metric's; set after `values` */
};

struct latency_thread {
    struct window_row *windows[LATENCY_MAX_METRICS][LATENCY_CLOCKS];
    struct latency_key_state keys[LATENCY_MAX_KEYS];
};

extern INTERNAL struct thread_slot latency_slot;

/* Of a value that is not 0. From the builtin, GCC adds an instruction to widen the result. */
static inline uint64_t top_bit_of(uint64_t value)
{
#ifdef __x86_64__
    uint64_t bit;
    __asm__("bsr %1, %0" : "=r"(bit) : "r"(value) : "cc");
    return bit;
#else
    return 63 - (uint64_t)__builtin_clzll(value);
#endif
}

/* The buckets are written after this, for the reason given at distribution_add_ready. */
static inline void latency_add_to_sums(struct distribution *values, struct window_row *window,
                                       uint64_t value)
{
    window_row_add(window, (int64_t)value);
    distribution_add_moments(&values->moments, value);
    atomic_signal_fence(memory_order_seq_cst);
}

/* Adds a value that lies between the extremes so far. False, with nothing changed, if its group is
 * not open. The split at 64 saves the instructions that the exact counts add. Without `with_sums`,
 * only the buckets change. */
__attribute__((always_inline)) static inline bool latency_try_count(struct distribution *values,
                                                                    struct window_row *window,
                                                                    uint64_t value, bool with_sums)
{
    if (value < ALWAYS_EXACT_LIMIT) {
        uint32_t entry = values->groups[value / BUCKETS_PER_GROUP];
        if (UNLIKELY(entry == 0)) {
            return false;
        }
        uint64_t *bucket = distribution_buckets_at(entry) + value % BUCKETS_PER_GROUP;
        if (with_sums) {
            latency_add_to_sums(values, window, value);
        }
        ++*bucket;
        return true;
    }
    uint64_t top_bit = top_bit_of(value);
    uint32_t entry = values->groups[top_bit - (BUCKET_BITS - 1)];
    if (UNLIKELY(entry == 0)) {
        return false;
    }
    uint64_t *counts = distribution_buckets_at(entry);
    if (with_sums) {
        latency_add_to_sums(values, window, value);
    }
    counts[(value >> (top_bit - BUCKET_BITS)) - BUCKETS_PER_GROUP]++;
    if (value < values->exact_limit) {
        counts[BUCKETS_PER_GROUP + (value & ~(1ULL << top_bit))]++;
    }
    return true;
}

/* False, with nothing changed, if latency_record is needed. */
__attribute__((always_inline)) static inline bool
latency_try_add(const struct latency_thread *state, size_t key, uint64_t value, int64_t time,
                enum latency_clock clock)
{
    if (UNLIKELY(key >= LATENCY_MAX_KEYS || !state->keys[key].windows[clock])) {
        return false;
    }
    struct distribution *values = state->keys[key].values;
    struct window_row *window = state->keys[key].windows[clock];
    return LIKELY(value >= values->moments.min) && LIKELY(value <= values->moments.max) &&
           LIKELY(window_covers(&window->time, time)) &&
           latency_try_count(values, window, value, true);
}

/* In each of these, `thread` comes from thread_enter. A time before 0 counts as 0. */
void latency_record(struct thread *thread, latency_key key, uint64_t value, int64_t time,
                    enum latency_clock clock);

/* `time_ns`, on the clock of shim/base/clock.h, chooses the window. */
static inline void latency_add_at(struct thread *thread, latency_key key, uint64_t value,
                                  int64_t time_ns)
{
    const struct latency_thread *state = thread_peek(thread, &latency_slot);
    if (UNLIKELY(!state || !latency_try_add(state, key, value, time_ns, LATENCY_WALL_CLOCK))) {
        latency_record(thread, key, value, time_ns, LATENCY_WALL_CLOCK);
    }
}

/* The same for each of `count` values, in half the instructions. It skips CELL_UNKNOWN. */
#define LATENCY_MAX_BATCH 1024
void latency_add_batch(struct thread *thread, latency_key key, const int64_t *values,
                       const int64_t *times_ns, size_t count);

/* The kernel's last tick costs a fraction of the exact time, and is enough to pick a window. */
static inline int64_t latency_now(void)
{
    return fast_clock_now(CLOCK_MONOTONIC_COARSE);
}

static inline void latency_add(struct thread *thread, latency_key key, uint64_t value)
{
    latency_add_at(thread, key, value, latency_now());
}
