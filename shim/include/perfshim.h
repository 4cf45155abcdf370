/* perfshim's timers, heap snapshots, counters and latency tables, for C and C++.
 *
 * It needs no link flag. When libperfshim.so is not preloaded, a call costs one branch. With
 * PERFSHIM_DISABLE defined, it compiles to nothing but the evaluation of its arguments.
 *
 * Every function can be called from any thread, keeps errno and copies the strings that it is
 * given. The first call in each source file looks for the library with dlsym, so it should not be
 * made from a signal handler, and it clears a pending dlerror. */
#ifndef PERFSHIM_H
#define PERFSHIM_H

#include <stddef.h>
#include <stdint.h>

/* Rises when perfshim_functions gains members. */
#define PERFSHIM_API_VERSION 1

enum perfshim_outcome {
    PERFSHIM_PASSED = 1,
    PERFSHIM_FAILED = 2,
    PERFSHIM_SKIPPED = 3
};

struct perfshim_counter {
    const char *category;
    const char *name;
    const char *description;
    /* The rest is the library's, and starts as zeros. */
    uint32_t id;
    int32_t gate; /* offset of perfshim_gate_ from the thread pointer, or 0 */
    const uint32_t *epoch;
};

/* A thread's cache of counter cells. While `epoch` equals `*counter->epoch`, the thread may add
 * to `*cells[counter->id]` without calling the library, unless that pointer is null. */
struct perfshim_gate_ {
    uint32_t epoch;
    int64_t *cells[32];
};

/* A metric and a key path. It holds in every thread and in forked children. */
typedef uint32_t perfshim_key;

/* The hits of a region that have ended, over all threads. The heap's figures are 0 if the heap is
 * not being counted, and all five are -1, for unknown, with the counter `heap-sampled`. */
struct perfshim_stats {
    int64_t hits;
    int64_t total_ns;
    int64_t mean_ns;
    int64_t stdev_ns;
    int64_t min_ns;
    int64_t p50_ns;
    int64_t p90_ns;
    int64_t p99_ns;
    int64_t max_ns;
    int64_t allocations;
    int64_t frees;
    int64_t requested_bytes;
    int64_t heap_rise_bytes;
    int64_t heap_delta_bytes;
};

/* One counter of perfshim_list_counters. The texts last as long as the process, and a description
 * that was not given is "". */
struct perfshim_counter_entry {
    const char *category;
    const char *name;
    const char *description;
    int64_t value;
};

/* One resource over the hits of a region that have it, in the unit that ends the resource's name.
 * Members are only ever added, at the end. */
struct perfshim_resource_stats {
    int64_t hits;
    int64_t total;
    int64_t min;
    int64_t max;
    double mean;
    double stdev;
};

/* How this header reaches the library. Members are only ever added, at the end. */
struct perfshim_functions {
    void (*begin)(const char *);
    void (*end)(void);
    void (*snapshot)(const char *);
    void (*argument)(const char *, int64_t);
    void (*argument_text)(const char *, const char *);
    void (*work)(uint64_t, uint64_t);
    void (*verdict)(enum perfshim_outcome);
    void (*late_verdict)(enum perfshim_outcome);
    void (*count)(const char *, const char *, int64_t);
    int64_t (*count_value)(const char *, const char *);
    void (*counter_add)(struct perfshim_counter *, int64_t);
    void (*counter_set)(struct perfshim_counter *, int64_t);
    void (*counter_max)(struct perfshim_counter *, int64_t);
    int64_t (*counter_value)(struct perfshim_counter *);
    void (*latency)(const char *, const char *, uint64_t);
    void (*metric)(const char *, const char *, uint64_t);
    perfshim_key (*latency_key)(const char *, const char *);
    void (*latency_add)(perfshim_key, uint64_t);
    void (*latency_add_at)(perfshim_key, uint64_t, uint64_t);
    int (*region_stats)(const char *, struct perfshim_stats *);
    void (*reset)(void);
    void (*pause)(const char *);
    void (*resume)(const char *);
    int (*write_tables)(void);
};

/* The library defines the functions below itself, under the same names. */
#ifndef PERFSHIM_TYPES_ONLY

#define PERFSHIM_INLINE_ static __inline__ __attribute__((__always_inline__, __unused__))
#define PERFSHIM_JOIN_(left, right) left##right
#define PERFSHIM_UNIQUE_(number) PERFSHIM_JOIN_(perfshim_scope_, number)

#ifdef PERFSHIM_DISABLE

/* Never defined. Dead code refers to it so that parameters do not count as unused. */
extern const struct perfshim_functions perfshim_none_;

#define PERFSHIM_DO_(call) (0 ? perfshim_none_.call : (void)0)
#define PERFSHIM_RETURN_(call) return 0 ? perfshim_none_.call : 0
#define PERFSHIM_IS_ACTIVE_ 0

#else

#include <dlfcn.h>
#include <errno.h>

/* The library's functions; 0 if it is not loaded, and 1 before the look-up. A weak symbol would
 * not do: in a program built without -fpie, the linker resolves those to null. */
union perfshim_link_ {
    uintptr_t state;
    void *symbol;
    const struct perfshim_functions *(*entry)(uint32_t version);
    const struct perfshim_functions *functions;
};

static __attribute__((__cold__, __noinline__, __unused__)) uintptr_t perfshim_look_(void)
{
    int saved_errno = errno;
    union perfshim_link_ found = {0};
    /* A null handle is RTLD_DEFAULT, whose name needs _GNU_SOURCE. */
    found.symbol = dlsym(found.symbol, "perfshim_connect");
    if (found.symbol) {
        found.functions = found.entry(PERFSHIM_API_VERSION);
    } else {
        dlerror();
    }
    errno = saved_errno;
    return found.state;
}

PERFSHIM_INLINE_ const struct perfshim_functions *perfshim_library_(void)
{
    static uintptr_t known = 1;
    union perfshim_link_ found;
    found.state = __atomic_load_n(&known, __ATOMIC_RELAXED);
    if (found.state != 0 && __builtin_expect(found.state == 1, 0)) {
        found.state = perfshim_look_();
        __atomic_store_n(&known, found.state, __ATOMIC_RELAXED);
    }
    return found.functions;
}

#define PERFSHIM_DO_(call)                                            \
    const struct perfshim_functions *perfshim_ = perfshim_library_(); \
    (perfshim_ ? perfshim_->call : (void)0)

#define PERFSHIM_RETURN_(call)                                        \
    const struct perfshim_functions *perfshim_ = perfshim_library_(); \
    return perfshim_ ? perfshim_->call : 0

#define PERFSHIM_IS_ACTIVE_ (perfshim_library_() ? 1 : 0)

#endif

/* 1 if the library is loaded and is profiling this process. */
PERFSHIM_INLINE_ int perfshim_is_active(void)
{
    return PERFSHIM_IS_ACTIVE_;
}

/* Regions */

/* Begins a region inside the thread's innermost open one. */
PERFSHIM_INLINE_ void perfshim_begin(const char *name)
{
    PERFSHIM_DO_(begin(name));
}

/* Ends the region that this thread began last. */
PERFSHIM_INLINE_ void perfshim_end(void)
{
    PERFSHIM_DO_(end());
}

/* PERFSHIM_SCOPE("name"); declares a region that lasts to the end of the enclosing block. */
#ifdef __cplusplus
struct perfshim_scope_ {
    __attribute__((__always_inline__)) explicit perfshim_scope_(const char *name)
    {
        perfshim_begin(name);
    }

    __attribute__((__always_inline__)) ~perfshim_scope_()
    {
        perfshim_end();
    }
};
#define PERFSHIM_SCOPE(name) const perfshim_scope_ PERFSHIM_UNIQUE_(__COUNTER__)((name))
#else
PERFSHIM_INLINE_ void perfshim_leave_scope_(const int *variable)
{
    (void)variable;
    perfshim_end();
}
#define PERFSHIM_SCOPE(name)                                              \
    const int PERFSHIM_UNIQUE_(__COUNTER__)                               \
        __attribute__((__cleanup__(perfshim_leave_scope_), __unused__)) = \
            (perfshim_begin(name), 0)
#endif

/* Records the process's heap now, and this thread's use of it since its previous snapshot. */
PERFSHIM_INLINE_ void perfshim_snapshot(const char *name)
{
    PERFSHIM_DO_(snapshot(name));
}

/* Declared work. Each of these gives the innermost open region a row in `benchmarks`. */

/* A named argument, such as m=4096. Each set of arguments has a row of its own. */
PERFSHIM_INLINE_ void perfshim_argument(const char *name, int64_t value)
{
    PERFSHIM_DO_(argument(name, value));
}

PERFSHIM_INLINE_ void perfshim_argument_text(const char *name, const char *value)
{
    PERFSHIM_DO_(argument_text(name, value));
}

/* Adds to the bytes moved and the floating-point operations done. Either may be 0. */
PERFSHIM_INLINE_ void perfshim_work(uint64_t bytes, uint64_t flops)
{
    PERFSHIM_DO_(work(bytes, flops));
}

/* One failed hit makes the row's verdict "failed". A skipped hit's time and work are left out. */
PERFSHIM_INLINE_ void perfshim_verdict(enum perfshim_outcome outcome)
{
    PERFSHIM_DO_(verdict(outcome));
}

/* A verdict on the region with declared work that this thread ended last, so that its results can
 * be checked outside the timed part. */
PERFSHIM_INLINE_ void perfshim_late_verdict(enum perfshim_outcome outcome)
{
    PERFSHIM_DO_(late_verdict(outcome));
}

/* Counters. Those with the same category and name are one counter, however they are reached. */

PERFSHIM_INLINE_ void perfshim_count(const char *category, const char *name, int64_t delta)
{
    PERFSHIM_DO_(count(category, name, delta));
}

/* Declares a static counter, which is the fastest kind. It is registered at its first use. */
#define PERFSHIM_COUNTER(variable, category, name, description) \
    static struct perfshim_counter variable                     \
        __attribute__((__unused__)) = {category, name, description, 0, 0, NULL}

/* Adds inline, since a call into the library would cost more than the addition. The addition is
 * one instruction, so a signal handler cannot interrupt it halfway. */
PERFSHIM_INLINE_ int perfshim_added_in_place_(struct perfshim_counter *counter, int64_t amount)
{
#if defined __x86_64__ && defined __LP64__ && !defined PERFSHIM_DISABLE
    int64_t offset = counter ? __atomic_load_n(&counter->gate, __ATOMIC_ACQUIRE) : 0;
    const struct perfshim_gate_ *gate;
    int64_t *cell;
    if (__builtin_expect(offset == 0, 0)) {
        return 0;
    }
    __asm__ __volatile__("add {%%fs:0, %0|%0, fs:[0]}" : "=r"(gate) : "0"(offset));
    if (__builtin_expect(__atomic_load_n(&gate->epoch, __ATOMIC_ACQUIRE) !=
                             __atomic_load_n(counter->epoch, __ATOMIC_RELAXED),
                         0)) {
        return 0;
    }
    cell = gate->cells[counter->id];
    if (__builtin_expect(!cell, 0)) {
        return 0;
    }
    __asm__ __volatile__("add {%1, %0|%0, %1}" : "+m"(*cell) : "r"(amount));
    return 1;
#else
    (void)counter;
    (void)amount;
    return 0;
#endif
}

PERFSHIM_INLINE_ void perfshim_counter_add(struct perfshim_counter *counter, int64_t amount)
{
    if (PERFSHIM_IS_ACTIVE_ && !perfshim_added_in_place_(counter, amount)) {
        PERFSHIM_DO_(counter_add(counter, amount));
    }
}

PERFSHIM_INLINE_ void perfshim_counter_subtract(struct perfshim_counter *counter, int64_t amount)
{
    perfshim_counter_add(counter, amount < -__INT64_MAX__ ? amount : -amount);
}

PERFSHIM_INLINE_ void perfshim_counter_set(struct perfshim_counter *counter, int64_t value)
{
    PERFSHIM_DO_(counter_set(counter, value));
}

/* Keeps the greater of the counter and `value`. */
PERFSHIM_INLINE_ void perfshim_counter_max(struct perfshim_counter *counter, int64_t value)
{
    PERFSHIM_DO_(counter_max(counter, value));
}

/* Latency tables. A path is any number of steps joined by ";", such as "core0;chip1;bank7". */

PERFSHIM_INLINE_ void perfshim_latency(const char *metric, const char *path, uint64_t value)
{
    PERFSHIM_DO_(latency(metric, path, value));
}

/* Gives a metric a unit other than "ns", and its windows of time a length (0 for the default). */
PERFSHIM_INLINE_ void perfshim_metric(const char *metric, const char *unit, uint64_t window_length)
{
    PERFSHIM_DO_(metric(metric, unit, window_length));
}

/* A handle that keeps strings off the hot path. A key that never gets a value counts as idle. */
PERFSHIM_INLINE_ perfshim_key perfshim_latency_key(const char *metric, const char *path)
{
    PERFSHIM_RETURN_(latency_key(metric, path));
}

PERFSHIM_INLINE_ void perfshim_latency_add(perfshim_key key, uint64_t value)
{
    PERFSHIM_DO_(latency_add(key, value));
}

/* The same, with the window chosen by the program's own clock, such as simulated cycles. */
PERFSHIM_INLINE_ void perfshim_latency_add_at(perfshim_key key, uint64_t value, uint64_t when)
{
    PERFSHIM_DO_(latency_add_at(key, value, when));
}

/* Compiles. These two are found by name, so a library that is older than them ignores only them. */

#ifdef PERFSHIM_DISABLE
#define PERFSHIM_FIND_(address, name) ((void)0)
#else
static __attribute__((__cold__, __noinline__, __unused__)) uintptr_t
perfshim_name_(const char *name)
{
    int saved_errno = errno;
    union perfshim_link_ found = {0};
    found.symbol = dlsym(found.symbol, name);
    if (!found.symbol) {
        dlerror();
    }
    errno = saved_errno;
    return found.state;
}

#define PERFSHIM_FIND_(address, name)                                   \
    do {                                                                \
        static uintptr_t known = 1;                                     \
        (address) = __atomic_load_n(&known, __ATOMIC_RELAXED);          \
        if ((address) == 1) {                                           \
            (address) = PERFSHIM_IS_ACTIVE_ ? perfshim_name_(name) : 0; \
            __atomic_store_n(&known, address, __ATOMIC_RELAXED);        \
        }                                                               \
    } while (0)
#endif

union perfshim_compile_link_ {
    uintptr_t address;
    int (*begin)(const char *, const char *, const char *);
    void (*end)(int, enum perfshim_outcome);
};

/* Begins a row of `compiles`, and returns its compile_id, or 0 if it is not recorded. `options` is
 * what this compile of `unit` is specialised for, joined by ", ", and then any remark after "; ".
 * A compile that this thread begins before the end of this one is its child. */
PERFSHIM_INLINE_ int perfshim_compile_begin(const char *compiler, const char *unit,
                                            const char *options)
{
    union perfshim_compile_link_ found = {0};
    PERFSHIM_FIND_(found.address, "perfshim_compile_begin");
    return found.address ? found.begin(compiler, unit, options) : 0;
}

/* Call it on the thread that began the compile. PERFSHIM_SKIPPED says that a cache had the code. */
PERFSHIM_INLINE_ void perfshim_compile_end(int compile, enum perfshim_outcome outcome)
{
    union perfshim_compile_link_ found = {0};
    PERFSHIM_FIND_(found.address, "perfshim_compile_end");
    if (found.address) {
        found.end(compile, outcome);
    }
}

/* Ratios and the list of counters. These are found by name too. */

union perfshim_metrics_link_ {
    uintptr_t address;
    void (*ratio)(const char *, const char *, const char *);
    size_t (*list)(struct perfshim_counter_entry *, size_t);
};

/* Defines rows of `ratios`, which the command works out after merging, at each level of a path.
 * An operand is the name of counters, whose categories are the paths, or of a latency metric, for
 * the sum of its values. "count(METRIC)" is their number. One call serves the whole run. */
PERFSHIM_INLINE_ void perfshim_ratio(const char *name, const char *numerator,
                                     const char *denominator)
{
    union perfshim_metrics_link_ found = {0};
    PERFSHIM_FIND_(found.address, "perfshim_ratio");
    if (found.address) {
        found.ratio(name, numerator, denominator);
    }
}

/* Returns how many counters the process has used, and fills in the first `capacity` of them, in
 * the order of first use, with their values over all threads. `entries` may be NULL. */
PERFSHIM_INLINE_ size_t perfshim_list_counters(struct perfshim_counter_entry *entries,
                                               size_t capacity)
{
    union perfshim_metrics_link_ found = {0};
    PERFSHIM_FIND_(found.address, "perfshim_list_counters");
    return found.address ? found.list(entries, capacity) : 0;
}

/* Reading back and control. Without the library, every result is 0. */

/* A counter's value, over all threads. */
PERFSHIM_INLINE_ int64_t perfshim_count_value(const char *category, const char *name)
{
    PERFSHIM_RETURN_(count_value(category, name));
}

PERFSHIM_INLINE_ int64_t perfshim_counter_value(struct perfshim_counter *counter)
{
    PERFSHIM_RETURN_(counter_value(counter));
}

/* Fills `stats` for a path such as "compile;parse". Returns 1, or 0 with `stats` all zeros if no
 * hit of it has ended. */
PERFSHIM_INLINE_ int perfshim_region_stats(const char *path, struct perfshim_stats *stats)
{
    if (stats) {
        __builtin_memset(stats, 0, sizeof *stats);
    }
    {
        PERFSHIM_RETURN_(region_stats(path, stats));
    }
}

union perfshim_resource_link_ {
    uintptr_t address;
    int (*read)(const char *, const char *, struct perfshim_resource_stats *, size_t);
};

/* The same for a resource such as "cpu_percent" or "rss_delta_bytes", which needs the counter
 * `resources`. `size` is sizeof *stats; members that the library does not know are 0. It is found
 * by name, so an older library gives 0 too. */
PERFSHIM_INLINE_ int perfshim_region_resource(const char *path, const char *resource,
                                              struct perfshim_resource_stats *stats, size_t size)
{
    union perfshim_resource_link_ found = {0};
    PERFSHIM_FIND_(found.address, "perfshim_region_resource");
    if (stats) {
        __builtin_memset(stats, 0, size);
    }
    return found.address ? found.read(path, resource, stats, size) : 0;
}

/* Forgets what every collector has counted so far, to leave out a warm-up. */
PERFSHIM_INLINE_ void perfshim_reset(void)
{
    PERFSHIM_DO_(reset());
}

/* For the whole process. `names` is a list such as "heap,regions", or NULL for all. */
PERFSHIM_INLINE_ void perfshim_pause(const char *names)
{
    PERFSHIM_DO_(pause(names));
}

PERFSHIM_INLINE_ void perfshim_resume(const char *names)
{
    PERFSHIM_DO_(resume(names));
}

/* Writes this process's CSV files now, as they stand. Returns 1 if all were written. */
PERFSHIM_INLINE_ int perfshim_write(void)
{
    PERFSHIM_RETURN_(write_tables());
}

#endif
#endif
