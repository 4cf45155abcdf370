#include "collectors/shared/timeline/timeline.h"

#include "collectors/shared/timeline/mapped_files.h"
#include "collectors/shared/timeline/windows.h"
#include "report/core/base/assertion.h"
#include "report/core/base/numbers.h"
#include "shim/base/clock.h"
#include "shim/base/lock.h"
#include "shim/base/proc_file.h"
#include "shim/record/collector.h"
#include "shim/record/state.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

/* RSS and rusage are read once in each window, and again when the heap and the mappings have
 * changed by this much and by an eighth. The minimum gap keeps the cost under 1% of the run. */
#define NOTABLE_MOVE_BYTES (1 << 20)

#define MIN_READING_GAP_NS 4000000

/* Readings before a release are held to this part of the run, at a modelled cost. */
#define RUN_PER_RELEASE_READINGS 200
#define FIRST_ALLOWANCE_NS 2000000
#define READING_COST_NS 20000

#define STATM_BYTES 128
/* Shared memory takes a second file to read, so it is read only when rss_file_bytes, of which it
 * is part, has moved by this much. */
#define NOTABLE_FILE_MOVE_BYTES (256 << 10)

struct timeline_window {
    struct window time; /* unknown in an emptied row */
    _Atomic cell heap_bytes;
    _Atomic cell heap_peak_bytes;
    cell rss_bytes;
    cell rss_file_bytes;
    cell mapped_bytes;
    cell user_ns;
    cell system_ns;
    cell minor_faults;
    cell major_faults;
    cell gpu_busy_ns;
    cell gpu_memory_bytes;
    cell gpu_driver_bytes;
    cell gpu_percent_sum;
    cell gpu_samples;
    cell rss_shared_bytes;
    cell mapped_touched_bytes;
};

#define LEVEL(member) MAX_OF(struct timeline_window, member)
#define AMOUNT(member) SUM_OF(struct timeline_window, member), .optional = true

static const struct column columns[] = {
    {"time_ns", "ns", "When the window starts, from the start of the process.",
     KEY_INTEGER(struct timeline_window, time.start)},
    {"heap_bytes", "bytes", "The live heap when last seen in the window.",
     LAST_OF(struct timeline_window, heap_bytes)},
    {"heap_peak_bytes", "bytes", "The most live heap in the window.", LEVEL(heap_peak_bytes)},
    {"rss_bytes", "bytes", "The greatest resident size seen in the window.", LEVEL(rss_bytes)},
    {"rss_file_bytes", "bytes", "The greatest part of it that was files or shared memory.",
     LEVEL(rss_file_bytes)},
    {"mapped_bytes", "bytes", "The most anonymous memory that the program had mapped by itself.",
     LEVEL(mapped_bytes)},
    {"window_ns", "ns", "The window's width.", LEVEL(time.length)},
    {"user_ns", "ns", "CPU time in the program's own code since the row before.", AMOUNT(user_ns)},
    {"system_ns", "ns", "CPU time in the kernel since the row before.", AMOUNT(system_ns)},
    {"minor_faults", "", "Page faults served from memory since the row before.",
     AMOUNT(minor_faults)},
    {"major_faults", "", "Page faults that waited for storage since the row before.",
     AMOUNT(major_faults)},
    {"gpu_busy_ns", "ns", "Time that devices spent on this process's work, summed over devices.",
     AMOUNT(gpu_busy_ns)},
    {"gpu_memory_bytes", "bytes", "The most device memory that the process had allocated.",
     LEVEL(gpu_memory_bytes)},
    {"gpu_driver_bytes", "bytes", "The most device memory that the driver charged to the process.",
     LEVEL(gpu_driver_bytes)},
    {"gpu_utilization_percent", "percent", "The mean of the driver's samples of utilisation.",
     REAL_FORMULA("gpu_percent_sum / gpu_samples")},
    {"rss_shared_bytes", "bytes", "The greatest part of rss_file_bytes that was shared memory.",
     LEVEL(rss_shared_bytes)},
    {"mapped_touched_bytes", "bytes", "The greatest part of mapped_bytes that was seen resident.",
     LEVEL(mapped_touched_bytes)},
    {"gpu_percent_sum", "", "", AMOUNT(gpu_percent_sum), .hidden = true},
    {"gpu_samples", "", "", AMOUNT(gpu_samples), .hidden = true},
};

static const struct table_declaration tables[] = {
    {"timeline", "A row for each window of time in which the heap, a mapping or a GPU was used.",
     COLUMNS(columns), .order = "time_ns", .keep = "window_ns", .per_process = true,
     .hints = "counters heap,heap-sampled,mmap,opencl,cuda,vulkan; "
              "at-exit gpu_*; varies rss_* mapped_touched_bytes; "
              "heap-level heap_bytes heap_peak_bytes"},
};

static struct row_store window_store = {
    NULL,
    ROWS_OF(struct timeline_window, tables),
    .key_cells = 1,
    .max_rows = WINDOWS_MAX,
    .survives_reset = true,
};
REGISTER(row_store, window_store);

static void empty(struct window *window)
{
    cell *cells = (cell *)window;
    for (size_t i = 0; i < sizeof(struct timeline_window) / sizeof(cell); i++) {
        cells[i] = CELL_UNKNOWN;
    }
}

static void merge(struct window *earlier, struct window *later)
{
    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        cell *into = (cell *)((char *)earlier + columns[i].offset);
        cell from = *(const cell *)((const char *)later + columns[i].offset);
        if (from == CELL_UNKNOWN) {
            continue;
        }
        if (columns[i].role == COLUMN_SUM) {
            cell_add(into, from);
        } else if (columns[i].role == COLUMN_MAX) {
            cell_raise(into, from);
        } else if (columns[i].role == COLUMN_LAST) {
            *into = from;
        }
    }
    empty(later);
}

static const struct window_kind kind = {&window_store, .merge = merge};
static struct windows windows;
static struct lock lock; /* guards `windows` and `last_reading` */
static bool started;

/* The window of the latest reading. Heap updates use it without the lock. */
static _Atomic(struct timeline_window *) current;
static _Atomic int64_t current_end_ns;

/* As the columns of the same names. */
struct resident_size {
    int64_t bytes;
    int64_t file_bytes;
    int64_t shared_bytes;
};

static struct {
    int64_t time_ns;
    int64_t held_bytes; /* the heap and the mappings together */
    struct resident_size rss;
    struct rusage usage;
} last_reading;

static struct {
    _Atomic int64_t spent_ns;
    _Atomic int64_t largest_bytes;
} releases;

static _Atomic int64_t heap_bytes = CELL_UNKNOWN;
static _Atomic int64_t mapped_bytes = CELL_UNKNOWN;
static _Atomic int64_t mapped_touched_bytes = CELL_UNKNOWN;

/* Widens by the time covered, not by the rows used, so that idle periods keep their place. */
static struct timeline_window *window_at(int64_t time_ns)
{
    ASSERT(lock_is_held(&lock));
    while (time_ns / windows.length >= WINDOWS_MAX) {
        windows_widen(&windows);
    }
    return (struct timeline_window *)windows_at(&windows, time_ns);
}

static int64_t held_bytes(void)
{
    int64_t heap = heap_bytes;
    int64_t mapped = mapped_touched_bytes;
    return (heap == CELL_UNKNOWN ? 0 : heap) + (mapped == CELL_UNKNOWN ? 0 : mapped);
}

static void read_resident_size(struct timeline_window *window)
{
    static int64_t file_bytes_at_shared;
    char statm[STATM_BYTES];
    if (proc_file_read("/proc/thread-self/statm", statm, sizeof statm) == 0) {
        return;
    }
    struct resident_size *rss = &last_reading.rss;
    char *rest;
    strtoll(statm, &rest, 10);
    rss->bytes = strtoll(rest, &rest, 10) * getpagesize();
    rss->file_bytes = strtoll(rest, &rest, 10) * getpagesize();
    if (llabs(rss->file_bytes - file_bytes_at_shared) >= NOTABLE_FILE_MOVE_BYTES) {
        file_bytes_at_shared = rss->file_bytes;
        rss->shared_bytes = proc_file_status_bytes("RssShmem");
    }
    cell_raise(&window->rss_bytes, rss->bytes);
    cell_raise(&window->rss_file_bytes, rss->file_bytes);
    cell_raise(&window->rss_shared_bytes, smaller(rss->shared_bytes, rss->file_bytes));
}

static void read_usage(struct timeline_window *window)
{
    struct rusage usage;
    if (getrusage(RUSAGE_SELF, &usage) != 0) {
        return;
    }
    const struct rusage *before = &last_reading.usage;
    cell_add(&window->user_ns, clock_ns_between(before->ru_utime, usage.ru_utime));
    cell_add(&window->system_ns, clock_ns_between(before->ru_stime, usage.ru_stime));
    cell_add(&window->minor_faults, usage.ru_minflt - before->ru_minflt);
    cell_add(&window->major_faults, usage.ru_majflt - before->ru_majflt);
    last_reading.usage = usage;
}

static void take_reading(int64_t now)
{
    struct timeline_window *window = window_at(now);
    if (!window) {
        return;
    }
    int saved_errno = errno;
    read_resident_size(window);
    read_usage(window);
    errno = saved_errno;
    /* The levels last reported have held until now. */
    window->heap_bytes = heap_bytes;
    cell_raise_shared(&window->heap_peak_bytes, heap_bytes);
    cell_raise(&window->mapped_bytes, mapped_bytes);
    cell_raise(&window->mapped_touched_bytes, mapped_touched_bytes);
    last_reading.time_ns = now;
    last_reading.held_bytes = held_bytes();
    current = window;
    current_end_ns = window->time.start + window->time.length;
}

/* Releases the lock first, since measuring can take milliseconds. */
static void release_and_measure_files(bool is_last_chance)
{
    struct resident_size rss = last_reading.rss;
    static int64_t most_held_bytes;
    most_held_bytes = larger(most_held_bytes, last_reading.held_bytes);
    int64_t unheld_bytes = larger(rss.file_bytes, rss.bytes - most_held_bytes);
    lock_release(&lock);
    mapped_files_measure(rss.bytes, unheld_bytes - larger(rss.shared_bytes, 0), is_last_chance);
}

static bool is_due(int64_t now, int64_t change)
{
    int64_t moved = llabs(held_bytes() + change - last_reading.held_bytes);
    return now >= current_end_ns ||
           (moved >= NOTABLE_MOVE_BYTES && moved >= last_reading.held_bytes / 8 &&
            now - last_reading.time_ns >= MIN_READING_GAP_NS);
}

/* A vfork child would read its own usage into its parent's figures. */
static struct timeline_window *window_now(int64_t change)
{
    if (!started) {
        return NULL;
    }
    int64_t now = clock_now();
    if (is_due(now, change) && !state_is_vfork_child() && lock_try(&lock, LOCK_TIMELINE)) {
        take_reading(now);
        last_reading.held_bytes += change;
        release_and_measure_files(false);
    }
    return current;
}

static int64_t change_from(int64_t level, int64_t new_level)
{
    return level == CELL_UNKNOWN ? new_level : new_level - level;
}

void timeline_note_heap(int64_t live_bytes, int64_t peak_bytes)
{
    struct timeline_window *window = window_now(change_from(heap_bytes, live_bytes));
    atomic_store_explicit(&heap_bytes, live_bytes, memory_order_relaxed);
    if (window) {
        atomic_store_explicit(&window->heap_bytes, live_bytes, memory_order_relaxed);
        cell_raise_shared(&window->heap_peak_bytes, peak_bytes);
    }
}

void timeline_note_mapped(int64_t bytes, int64_t touched_bytes)
{
    struct timeline_window *window = window_now(change_from(mapped_touched_bytes, touched_bytes));
    mapped_touched_bytes = touched_bytes;
    mapped_bytes = bytes;
    if (window) {
        cell_raise(&window->mapped_bytes, bytes);
        cell_raise(&window->mapped_touched_bytes, touched_bytes);
    }
}

/* A flood of releases may not use up the reading that a far larger one needs. */
static bool is_worth_a_reading(int64_t release_bytes)
{
    return release_bytes >= MAPPED_FILES_MIN_GROWTH_BYTES &&
           (release_bytes / 2 > releases.largest_bytes ||
            releases.spent_ns < FIRST_ALLOWANCE_NS + clock_now() / RUN_PER_RELEASE_READINGS);
}

void timeline_note_release(int64_t bytes)
{
    if (started && is_worth_a_reading(bytes) && !state_is_vfork_child() &&
        lock_try(&lock, LOCK_TIMELINE)) {
        releases.spent_ns += READING_COST_NS;
        releases.largest_bytes = larger(releases.largest_bytes, bytes);
        take_reading(clock_now());
        release_and_measure_files(true);
    }
}

/* Takes the lock to record an event in the past, and clamps its time. The windows are first
 * advanced to the present, so that the event cannot widen them. */
static bool lock_for_past_event(int64_t *time_ns)
{
    if (!state_is_recording() || !started || !lock_take_interruptible(&lock, LOCK_TIMELINE)) {
        return false;
    }
    if (*time_ns >= current_end_ns) {
        int64_t now = clock_now();
        *time_ns = smaller(*time_ns, now);
        if (now >= current_end_ns) {
            take_reading(now);
        }
    }
    *time_ns = larger(*time_ns, 0);
    return true;
}

void timeline_add_gpu_busy(int64_t start_ns, int64_t end_ns)
{
    int64_t reported_end_ns = end_ns;
    if (end_ns <= start_ns || !lock_for_past_event(&end_ns)) {
        return;
    }
    /* A device's clock may run a little ahead. The whole interval is then shifted back. */
    int64_t ahead_ns = larger(reported_end_ns - end_ns, 0);
    for (int64_t from = larger(start_ns - ahead_ns, 0); from < end_ns;) {
        struct timeline_window *window = window_at(from);
        if (!window) {
            break;
        }
        int64_t until = smaller(window->time.start + window->time.length, end_ns);
        cell_add(&window->gpu_busy_ns, until - from);
        from = until;
    }
    lock_release(&lock);
}

void timeline_note_gpu_memory(int64_t time_ns, int64_t bytes)
{
    if (!lock_for_past_event(&time_ns)) {
        return;
    }
    struct timeline_window *window = window_at(time_ns);
    if (window) {
        cell_raise(&window->gpu_memory_bytes, bytes);
    }
    lock_release(&lock);
}

void timeline_note_gpu_sample(int64_t time_ns, int64_t utilization_percent, int64_t driver_bytes)
{
    if (!lock_for_past_event(&time_ns)) {
        return;
    }
    struct timeline_window *window = window_at(time_ns);
    if (window) {
        cell_raise(&window->gpu_driver_bytes, driver_bytes);
    }
    if (window && utilization_percent != CELL_UNKNOWN) {
        cell_add(&window->gpu_percent_sum, utilization_percent);
        cell_add(&window->gpu_samples, 1);
    }
    lock_release(&lock);
}

static void begin_windows(void)
{
    static const cell no_time = CELL_UNKNOWN;
    windows = (struct windows){&kind, &no_time, .length = TIMELINE_FINEST_NS};
}

/* The kernel's totals include the images before an exec. */
static void start(void)
{
    getrusage(RUSAGE_SELF, &last_reading.usage);
    begin_windows();
    started = true;
}

static void forget_current(void)
{
    current = NULL;
    current_end_ns = 0;
}

static void after_fork(struct thread *inherited, struct thread *inherited_newest)
{
    (void)inherited;
    (void)inherited_newest;
    forget_current();
    begin_windows();
    mapped_bytes = CELL_UNKNOWN;
    mapped_touched_bytes = CELL_UNKNOWN;
    last_reading.time_ns = 0;
    last_reading.usage = (struct rusage){0};
    releases.spent_ns = 0;
    releases.largest_bytes = 0;
}

static void before_write(const struct write_occasion *occasion)
{
    (void)occasion;
    if (started && (current || heap_bytes != CELL_UNKNOWN) && lock_take(&lock, LOCK_TIMELINE)) {
        take_reading(clock_now());
        release_and_measure_files(true);
    }
}

static void reset(void)
{
    if (lock_take(&lock, LOCK_TIMELINE)) {
        forget_current();
        while (windows.used > 0) {
            empty(windows.rows[--windows.used]);
        }
        getrusage(RUSAGE_SELF, &last_reading.usage);
        lock_release(&lock);
    }
}

static struct collector timeline_collector = {
    .start = start,
    .after_fork = after_fork,
    .before_write = before_write,
    .reset = reset,
};
REGISTER(collector, timeline_collector);
