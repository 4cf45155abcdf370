/* The functions of perfshim.h, which documents them. They are exported for ctypes and other foreign
 * callers; the header reaches them through perfshim_connect. */
#include "collectors/regions/regions.h"
#include "collectors/regions/text_pairs.h"
#include "collectors/shared/metrics/counters.h"
#include "collectors/shared/metrics/latency.h"
#include "shim/life/life.h"

#include <string.h>

static inline bool is_on(void)
{
    return collector_is_on(&region_collector);
}

static inline struct thread *enter_if_on(void)
{
    return LIKELY(is_on()) ? region_enter() : NULL;
}

EXPORT void perfshim_begin(const char *name)
{
    region_begin(REGION_OWN_DOMAIN, name);
}

EXPORT void perfshim_end(void)
{
    region_end(REGION_OWN_DOMAIN);
}

EXPORT void perfshim_snapshot(const char *name)
{
    snapshots_take(name);
}

EXPORT void perfshim_argument(const char *name, int64_t value)
{
    benchmarks_set_argument(name, NULL, value);
}

EXPORT void perfshim_argument_text(const char *name, const char *value)
{
    benchmarks_set_argument(name, value ? value : "(null)", 0);
}

EXPORT void perfshim_work(uint64_t bytes, uint64_t flops)
{
    benchmarks_add_work(bytes, flops);
}

EXPORT void perfshim_verdict(enum perfshim_outcome outcome)
{
    benchmarks_set_verdict((int)outcome);
}

EXPORT void perfshim_late_verdict(enum perfshim_outcome outcome)
{
    benchmarks_set_late_verdict((int)outcome);
}

static uint32_t find_counter(const char *category, const char *name)
{
    return counter_find(category, name, NULL);
}

static struct text_pair_cache counter_cache = {{.bytes = sizeof(struct text_pairs)}, find_counter};

static void add_and_cache(counter_id counter, int64_t amount, uint32_t epoch)
{
    counter_add(counter, amount);
    struct thread *thread = thread_current();
    struct counter_cells *cells = thread ? counter_cells_of(thread) : NULL;
    if (cells) {
        api_cache.all_counters = cells;
        memcpy(api_cache.counters.cells, cells->added, sizeof api_cache.counters.cells);
        api_cache_validate(&api_cache.counters.epoch, epoch, thread);
    }
}

__attribute__((noinline)) static void count_slowly(const char *category, const char *name,
                                                   int64_t delta)
{
    uint32_t epoch = atomic_load(generation_spare_word());
    if (!is_on()) {
        return;
    }
    struct thread *thread = thread_enter();
    counter_id counter = thread ? text_pairs_find(thread, &counter_cache, category, name)
                                : find_counter(category, name);
    if (thread) {
        thread_leave(thread);
    }
    add_and_cache(counter, delta, epoch);
}

EXPORT void perfshim_count(const char *category, const char *name, int64_t delta)
{
    struct thread *thread = api_cache_enter(api_cache.counters.epoch);
    if (LIKELY(thread)) {
        counter_id counter = text_pairs_find_constant(thread, &counter_cache, category, name);
        thread_leave(thread);
        if (LIKELY(counter_try_add(api_cache.all_counters, counter, delta))) {
            return;
        }
    }
    count_slowly(category, name, delta);
}

EXPORT int64_t perfshim_count_value(const char *category, const char *name)
{
    return region_collector.selected ? counter_value(find_counter(category, name)) : 0;
}

static counter_id id_of(struct perfshim_counter *counter)
{
    if (!counter || !region_collector.selected) {
        return 0;
    }
    counter_id id = __atomic_load_n(&counter->id, __ATOMIC_RELAXED);
    if (UNLIKELY(id == 0)) {
        id = counter_find(counter->category, counter->name, counter->description);
        __atomic_store_n(&counter->id, id, __ATOMIC_RELAXED);
    }
    return id;
}

__attribute__((noinline)) static void add_slowly(struct perfshim_counter *counter, int64_t amount)
{
    uint32_t epoch = atomic_load(generation_spare_word());
    counter_id id = is_on() ? id_of(counter) : 0;
    if (id == 0) {
        return;
    }
    add_and_cache(id, amount, epoch);
    /* The library's thread-local storage is at the same offset in every thread. */
    ptrdiff_t offset = (char *)&api_cache.counters - (char *)__builtin_thread_pointer();
    if (epoch != 0 && id < COUNT_OF(api_cache.counters.cells) &&
        __atomic_load_n(&counter->gate, __ATOMIC_RELAXED) == 0) {
        __atomic_store_n(&counter->epoch, (const uint32_t *)generation_spare_word(),
                         __ATOMIC_RELAXED);
        __atomic_store_n(&counter->gate, (int32_t)offset, __ATOMIC_RELEASE);
    }
}

static inline void add(struct perfshim_counter *counter, int64_t amount)
{
    if (UNLIKELY(api_cache.counters.epoch != api_epoch() || !counter ||
                 !counter_try_add(api_cache.all_counters,
                                  __atomic_load_n(&counter->id, __ATOMIC_RELAXED), amount))) {
        add_slowly(counter, amount);
    }
}

EXPORT void perfshim_counter_add(struct perfshim_counter *counter, int64_t amount)
{
    add(counter, amount);
}

EXPORT void perfshim_counter_subtract(struct perfshim_counter *counter, int64_t amount)
{
    add(counter, (int64_t)(0 - (uint64_t)amount));
}

EXPORT void perfshim_counter_set(struct perfshim_counter *counter, int64_t value)
{
    if (is_on()) {
        counter_set(id_of(counter), value);
    }
}

EXPORT void perfshim_counter_max(struct perfshim_counter *counter, int64_t value)
{
    if (is_on()) {
        counter_raise(id_of(counter), value);
    }
}

EXPORT int64_t perfshim_counter_value(struct perfshim_counter *counter)
{
    return counter_value(id_of(counter));
}

static struct text_pair_cache key_cache = {{.bytes = sizeof(struct text_pairs)},
                                           latency_key_find_exact};

EXPORT void perfshim_latency(const char *metric, const char *path, uint64_t value)
{
    struct thread *thread = enter_if_on();
    if (LIKELY(thread)) {
        perfshim_key key = text_pairs_find_constant(thread, &key_cache, metric, path);
        latency_add(thread, key != 0 ? key : text_pairs_find(thread, &key_cache, metric, path),
                    value);
        thread_leave(thread);
    }
}

EXPORT void perfshim_metric(const char *metric, const char *unit, uint64_t window_length)
{
    if (region_collector.selected) {
        latency_declare(metric, unit, window_length);
    }
}

EXPORT perfshim_key perfshim_latency_key(const char *metric, const char *path)
{
    return region_collector.selected ? latency_key_find_exact(metric, path) : 0;
}

__attribute__((noinline)) static void record_slowly(perfshim_key key, uint64_t value, int64_t time,
                                                    enum latency_clock clock)
{
    uint32_t epoch = atomic_load(generation_spare_word());
    struct thread *thread = enter_if_on();
    if (!thread) {
        return;
    }
    /* The time was read before a fork could be noticed, which moves the clock's origin. */
    latency_record(thread, key, value, clock == LATENCY_WALL_CLOCK ? latency_now() : time, clock);
    api_cache.latency = thread_peek(thread, &latency_slot);
    api_cache_validate(&api_cache.latency_epoch, api_cache.latency ? epoch : 0, thread);
    thread_leave(thread);
}

__attribute__((always_inline)) static inline void record(perfshim_key key, uint64_t value,
                                                         int64_t time, enum latency_clock clock)
{
    struct thread *thread = api_cache_enter(api_cache.latency_epoch);
    if (LIKELY(thread)) {
        bool is_recorded = latency_try_add(api_cache.latency, key, value, time, clock);
        thread_leave(thread);
        if (LIKELY(is_recorded)) {
            return;
        }
    }
    record_slowly(key, value, time, clock);
}

EXPORT void perfshim_latency_add(perfshim_key key, uint64_t value)
{
    record(key, value, latency_now(), LATENCY_WALL_CLOCK);
}

EXPORT void perfshim_latency_add_at(perfshim_key key, uint64_t value, uint64_t when)
{
    record(key, value, when < INT64_MAX ? (int64_t)when : INT64_MAX, LATENCY_OWN_CLOCK);
}

EXPORT int perfshim_region_stats(const char *path, struct perfshim_stats *stats)
{
    return stats && region_stats_read(path ? path : "(null)", stats);
}

EXPORT void perfshim_reset(void)
{
    collectors_reset();
}

EXPORT void perfshim_pause(const char *names)
{
    collectors_switch(names, false);
}

EXPORT void perfshim_resume(const char *names)
{
    collectors_switch(names, true);
}

EXPORT int perfshim_write(void)
{
    return life_write((struct write_occasion){.state = RECORDING_RUNNING});
}

EXPORT int perfshim_is_active(void)
{
    return life_start();
}

static const struct perfshim_functions functions = {
    .begin = perfshim_begin,
    .end = perfshim_end,
    .snapshot = perfshim_snapshot,
    .argument = perfshim_argument,
    .argument_text = perfshim_argument_text,
    .work = perfshim_work,
    .verdict = perfshim_verdict,
    .late_verdict = perfshim_late_verdict,
    .count = perfshim_count,
    .count_value = perfshim_count_value,
    .counter_add = perfshim_counter_add,
    .counter_set = perfshim_counter_set,
    .counter_max = perfshim_counter_max,
    .counter_value = perfshim_counter_value,
    .latency = perfshim_latency,
    .metric = perfshim_metric,
    .latency_key = perfshim_latency_key,
    .latency_add = perfshim_latency_add,
    .latency_add_at = perfshim_latency_add_at,
    .region_stats = perfshim_region_stats,
    .reset = perfshim_reset,
    .pause = perfshim_pause,
    .resume = perfshim_resume,
    .write_tables = perfshim_write,
};

/* The caller keeps the answer, so a library that cannot start yet still hands its functions out. */
EXPORT const struct perfshim_functions *perfshim_connect(uint32_t version)
{
    if (life_start()) {
        fast_clock_find();
    }
    if (version > PERFSHIM_API_VERSION) {
        warning_add_loss("regions", INCOMPLETE_REGIONS,
                         "calls through a perfshim.h newer than this library were ignored");
        return NULL;
    }
    return state_is_recording() ? &functions : NULL;
}
