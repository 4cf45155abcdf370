#include "collectors/regions/resources.h"

#include "collectors/regions/gpu_attribution.h"
#include "report/core/base/typed_text.h"
#include "report/core/column_words.h"
#include "shim/base/clock.h"
#include "shim/base/proc_file.h"
#include "shim/record/names.h"
#include "shim/record/rows.h"

#include <errno.h>
#include <string.h>
#include <sys/resource.h>

#define MAX_RESOURCE_ROWS 262144
#define STATUS_BYTES 16384
#define CACHED_PATHS 16

/* A reading of /proc is reused if the program has had no time for an mmap call since. Its age is
 * bounded, so that other threads' changes are seen. */
#define SHORTEST_MAPPING_CALL_NS 250
#define OLDEST_READING_NS 100000

#define SQUARES(part) SUM_OF(struct resource_row, squares[part]), .hidden = true

static const struct column columns[] = {
    {"path", "", "The region.", KEY_NAME(struct resource_row, path)},
    {"resource", "", "What was used, named as in region_history.",
     KEY_NAME(struct resource_row, resource)},
    {"hits", "", "Hits that have this figure.", SUM_OF(struct resource_row, hits)},
    {"total", "", "Its sum over them, which means nothing for a percentage.",
     SUM_OF(struct resource_row, total)},
    {"squares0", "", "The low part of the sum of squares.", SQUARES(0)},
    {"squares1", "", "The middle part.", SQUARES(1)},
    {"squares2", "", "The high part.", SQUARES(2)},
    {"mean", "", "Its mean.", REAL_FORMULA("total / hits")},
    {"stdev", "", "Its standard deviation.",
     REAL_FORMULA("sqrt(max(0, hits * (squares0 + pow2(32) * (squares1 + pow2(32) * squares2))"
                  " - total * total)) / hits")},
    {"settled_min", "", "The least final one.", MIN_OF(struct resource_row, min), .hidden = true},
    {"unsettled", "", "Hits that may still grow.", SUM_OF(struct resource_row, provisional),
     .hidden = true},
    {"unsettled_min", "", "Their least.", MIN_OF(struct resource_row, provisional_min),
     .hidden = true},
    {"min", "", "The least.",
     INTEGER_FORMULA("if(unsettled, min(unsettled_min, either(settled_min, max)), settled_min)")},
    {"max", "", "The greatest.", MAX_OF(struct resource_row, max)},
    {"settled_max", "", "The greatest final one.", MAX_OF(struct resource_row, settled_max),
     .hidden = true},
};

static const struct table_declaration tables[] = {
    {"region_resources", "A row for each region and resource, with `resources`.", COLUMNS(columns),
     .order = "path,resource", .keep = "hits",
     .hints = "counters resources; at-exit *; row-unit total mean stdev min max; "
              "words resource " WORDS_RESOURCE},
};

static struct row_store resource_store = {
    "resources",
    ROWS_OF(struct resource_row, tables),
    .key_cells = 2,
    .max_rows = MAX_RESOURCE_ROWS,
};
REGISTER(row_store, resource_store);

static name_id resource_names[RESOURCE_COUNT];
static _Atomic cell gpu_utilization = CELL_UNKNOWN;
static _Atomic cell gpu_memory = CELL_UNKNOWN;

struct faults {
    cell minor;
    cell major;
};

/* A thread's latest reading of /proc, which takes most of a sample's time. */
struct memory_reading {
    int64_t read_ns;
    int64_t returned_ns; /* when the program last got control back from a sample */
    cell minor_faults;
    cell rss;
    cell rss_peak;
    cell committed;
    cell committed_peak;
    /* The latest reading of faults, and whose it is: a new thread can take over the buffer. */
    uint32_t serial;
    struct faults process_faults;
    struct faults thread_faults;
    char status[STATUS_BYTES]; /* the host's stack may be small */
};

static struct thread_slot memory_slot = {.bytes = sizeof(struct memory_reading)};

/* A thread's rows for a path that it used lately, which saves a look-up for each resource. */
struct cached_rows {
    name_id path;
    struct resource_row *rows[RESOURCE_COUNT];
};

static struct thread_slot cache_slot = {.bytes = CACHED_PATHS * sizeof(struct cached_rows)};

void region_note_gpu_levels(int64_t utilization_percent, int64_t device_bytes)
{
    gpu_utilization = utilization_percent;
    gpu_memory = device_bytes;
}

/* `field` includes the line end before it, and the colon. */
static cell status_bytes(const char *status, const char *field)
{
    const char *next = strstr(status, field);
    if (!next) {
        return CELL_UNKNOWN;
    }
    next += strlen(field);
    int64_t kibibytes = 0;
    for (next += strspn(next, " \t"); *next >= '0' && *next <= '9'; next++) {
        kibibytes = kibibytes * 10 + (*next - '0');
    }
    return kibibytes * 1024;
}

static void read_status(struct memory_reading *reading)
{
    if (proc_file_read_status(reading->status, STATUS_BYTES) == 0) {
        static struct warning unreadable;
        warning_repeat(&unreadable, 1, "resources", "/proc cannot be read, so memory is unknown");
    }
    cell data = status_bytes(reading->status, "\nVmData:");
    cell stack = status_bytes(reading->status, "\nVmStk:");
    reading->rss = status_bytes(reading->status, "\nVmRSS:");
    reading->rss_peak = status_bytes(reading->status, "\nVmHWM:");
    reading->committed =
        data != CELL_UNKNOWN && stack != CELL_UNKNOWN ? data + stack : CELL_UNKNOWN;
    reading->committed_peak = status_bytes(reading->status, "\nVmPeak:");
}

static struct faults faults_of(int who)
{
    int saved_errno = errno;
    struct rusage usage;
    bool is_known = getrusage(who, &usage) == 0;
    errno = saved_errno;
    return is_known ? (struct faults){usage.ru_minflt, usage.ru_majflt}
                    : (struct faults){CELL_UNKNOWN, CELL_UNKNOWN};
}

/* If the process has had no fault since the thread's latest reading, neither has the thread, which
 * saves a system call. */
static void read_faults(struct thread *thread, cell *levels)
{
    struct memory_reading *reading = thread_peek(thread, &memory_slot);
    struct faults all = faults_of(RUSAGE_SELF);
    bool is_same = reading && reading->serial == thread->serial &&
                   reading->process_faults.minor == all.minor &&
                   reading->process_faults.major == all.major;
    struct faults own = is_same ? reading->thread_faults : faults_of(RUSAGE_THREAD);
    if (reading) {
        reading->serial = thread->serial;
        reading->process_faults = all;
        reading->thread_faults = own;
    }
    levels[RESOURCE_minor_faults] = own.minor;
    levels[RESOURCE_major_faults] = own.major;
    levels[RESOURCE_process_minor_faults] = all.minor;
    levels[RESOURCE_process_major_faults] = all.major;
}

/* `levels` has the faults already. Where one region begins or ends just as another does, the two
 * share a reading. */
static void read_memory(struct thread *thread, cell *levels, int64_t called_ns)
{
    struct memory_reading *reading = thread_state(thread, &memory_slot);
    bool is_stale = reading && (called_ns - reading->returned_ns >= SHORTEST_MAPPING_CALL_NS ||
                                called_ns - reading->read_ns >= OLDEST_READING_NS ||
                                levels[RESOURCE_minor_faults] != reading->minor_faults);
    if (is_stale) {
        read_status(reading);
        reading->read_ns = called_ns;
        reading->minor_faults = levels[RESOURCE_minor_faults];
    }
    levels[RESOURCE_rss_delta_bytes] = reading ? reading->rss : CELL_UNKNOWN;
    levels[RESOURCE_rss_peak_delta_bytes] = reading ? reading->rss_peak : CELL_UNKNOWN;
    levels[RESOURCE_committed_delta_bytes] = reading ? reading->committed : CELL_UNKNOWN;
    levels[RESOURCE_committed_peak_delta_bytes] = reading ? reading->committed_peak : CELL_UNKNOWN;
    levels[RESOURCE_gpu_memory_delta_bytes] = gpu_memory;
}

static void note_return(struct thread *thread)
{
    struct memory_reading *reading = thread_peek(thread, &memory_slot);
    if (reading) {
        reading->returned_ns = clock_now();
    }
}

/* The two ends read in opposite orders, so that each figure leaves out the costlier readings. */
void resources_begin(struct thread *thread, struct resource_sample *sample)
{
    int64_t called_ns = clock_now();
    bool is_first = !thread_peek(thread, &memory_slot);
    *sample = (struct resource_sample){0};
    read_faults(thread, sample->levels);
    read_memory(thread, sample->levels, called_ns);
    if (is_first) {
        /* Allocating the buffer caused page faults of its own. */
        read_faults(thread, sample->levels);
    }
    sample->time_ns = clock_now();
    sample->process_cpu_ns = clock_read(CLOCK_PROCESS_CPUTIME_ID);
    sample->levels[RESOURCE_cpu_ns] = clock_read(CLOCK_THREAD_CPUTIME_ID);
    note_return(thread);
}

static cell percent_of(int64_t part, int64_t whole)
{
    return whole > 0 ? (cell)(100.0 * (double)part / (double)whole + 0.5) : CELL_UNKNOWN;
}

void resources_end(struct thread *thread, const struct resource_sample *sample, int64_t called_ns,
                   cell *used)
{
    for (size_t i = 0; i < RESOURCE_COUNT; i++) {
        used[i] = CELL_UNKNOWN;
    }
    used[RESOURCE_cpu_ns] = clock_read(CLOCK_THREAD_CPUTIME_ID);
    int64_t process_cpu_ns = clock_read(CLOCK_PROCESS_CPUTIME_ID) - sample->process_cpu_ns;
    int64_t wall_ns = clock_now() - sample->time_ns;
    read_faults(thread, used);
    read_memory(thread, used, called_ns);
    for (size_t i = 0; i < COUNT_OF(sample->levels); i++) {
        bool is_known = used[i] != CELL_UNKNOWN && sample->levels[i] != CELL_UNKNOWN;
        used[i] = is_known ? used[i] - sample->levels[i] : CELL_UNKNOWN;
    }
    used[RESOURCE_cpu_percent] = percent_of(used[RESOURCE_cpu_ns], wall_ns);
    used[RESOURCE_process_cpu_percent] = percent_of(process_cpu_ns, wall_ns);
    used[RESOURCE_gpu_utilization_percent] = gpu_utilization;
}

static void add_square(struct resource_row *row, int64_t value, int sign)
{
    uint64_t size = value < 0 ? -(uint64_t)value : (uint64_t)value;
    wide_sum square = (wide_sum)size * size;
    cell_add(&row->squares[0], sign * (int64_t)(uint32_t)square);
    cell_add(&row->squares[1], sign * (int64_t)(uint32_t)(square >> 32));
    cell_add(&row->squares[2], sign * (int64_t)(square >> 64));
}

void resources_revise(struct resource_row *row, int64_t before, int64_t after)
{
    add_square(row, before, -1);
    add_square(row, after, 1);
    cell_add(&row->total, after - before);
    cell_raise(&row->max, after);
}

static struct cached_rows *cached_rows_of(struct thread *thread, name_id path)
{
    struct cached_rows *cache = thread_state(thread, &cache_slot);
    struct cached_rows *cached = cache ? &cache[path % CACHED_PATHS] : NULL;
    if (cached && cached->path != path) {
        *cached = (struct cached_rows){.path = path};
    }
    return cached;
}

void resources_record(struct thread *thread, name_id path, const cell *used)
{
    struct cached_rows *cached = cached_rows_of(thread, path);
    for (size_t i = 0; cached && i < RESOURCE_COUNT; i++) {
        if (used[i] == CELL_UNKNOWN) {
            continue;
        }
        if (!cached->rows[i]) {
            cached->rows[i] = rows_find(thread, &resource_store, (cell[]){path, resource_names[i]});
        }
        struct resource_row *row = cached->rows[i];
        if (row) {
            resources_revise(row, 0, used[i]);
            cell_lower(&row->min, used[i]);
            row->hits++;
        }
    }
    note_return(thread);
}

struct resource_row *resources_shared_row(name_id path, enum region_resource resource)
{
    return rows_find_shared(&resource_store, (cell[]){path, resource_names[resource]});
}

#define RESOURCE_TEXT(name, unit, description) #name,
static const char *const texts[] = {REGION_RESOURCES(RESOURCE_TEXT)};

enum region_resource resources_named(const char *name)
{
    size_t i = 0;
    while (i < RESOURCE_COUNT &&
           !typed_text_equals(typed_text_trim(typed_text_of(name)), texts[i])) {
        i++;
    }
    return (enum region_resource)i;
}

struct row_visit {
    cell resource;
    void (*visit)(const struct resource_row *row, void *context);
    void *context;
};

static void visit_if_wanted(void *item, void *context)
{
    const struct resource_row *row = item;
    const struct row_visit *wanted = context;
    if (row->resource == wanted->resource) {
        wanted->visit(row, wanted->context);
    }
}

void resources_each_row(enum region_resource resource,
                        void (*visit)(const struct resource_row *row, void *context), void *context)
{
    rows_each(&resource_store, visit_if_wanted,
              &(struct row_visit){resource_names[resource], visit, context});
}

static void start(void)
{
    for (size_t i = 0; i < RESOURCE_COUNT; i++) {
        resource_names[i] = names_string(NULL, texts[i]);
    }
}

struct collector resource_collector = {
    .name = "resources",
    .description = "CPU use, page faults and memory for each region; microseconds a hit.",
    .needs = "regions",
    .start = start,
};
REGISTER(collector, resource_collector);
