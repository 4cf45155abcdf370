/* One ring for the whole process, so that its bound does not depend on the number of threads. It is
 * made of rows of the recording, taken as it first fills, and so outlives a crash. */
#include "collectors/shared/trace/trace.h"

#include "report/core/column_words.h"
#include "shim/base/lock.h"
#include "shim/base/memory.h"
#include "shim/options/options.h"
#include "shim/record/names.h"
#include "shim/record/rows.h"

#define EVENTS_PER_BLOCK 64
#define MAX_EVENTS 2000000
#define MAX_BLOCKS (MAX_EVENTS / EVENTS_PER_BLOCK)

#define BEING_WRITTEN (-1)

struct stored_event {
    _Atomic cell number; /* 0 if unused, and BEING_WRITTEN while the rest changes */
    cell kind;
    cell name;
    cell tid;
    cell track;
    cell start_ns;
    cell duration_ns;
    cell link;
    cell detail;
};

struct trace_block {
    struct stored_event events[EVENTS_PER_BLOCK];
};

#define EACH(rule, member) \
    rule(struct trace_block, events[0].member), ARRAY(EVENTS_PER_BLOCK, struct stored_event)

static const struct column columns[] = {
    {"event", "", "Its number, from 1, in the order of recording.", EACH(KEY_INTEGER, number)},
    {"kind", "", "region, range, compile, phase, call, kernel, transfer or function.",
     EACH(LAST_NAME, kind)},
    {"name", "", "What ran.", EACH(LAST_NAME, name)},
    {"tid", "", "The thread that it ran on; empty for a device's command.", EACH(LAST_OF, tid)},
    {"track", "", "The device and queue that ran a command.", EACH(LAST_NAME, track)},
    {"start_ns", "ns", "When it began, from the start of the process.",
     EACH(KEY_INTEGER, start_ns)},
    {"duration_ns", "ns", "How long it took.", EACH(LAST_OF, duration_ns)},
    {"link", "", "Equal in a call and in the commands that it launched.", EACH(LAST_OF, link)},
    {"detail", "", "More about it, such as a compile's unit.", EACH(LAST_NAME, detail)},
};

static const struct table_declaration tables[] = {
    {"trace", "A row for each of the latest events. A warning counts those that were overwritten.",
     COLUMNS(columns), .order = "start_ns,-duration_ns,-event", .keep = "event > 0",
     .per_process = true, .repeat = EVENTS_PER_BLOCK,
     .hints = "counters trace; words kind " WORDS_TRACE_KIND},
};

static struct row_store block_store = {
    "trace",
    ROWS_OF(struct trace_block, tables),
    .max_rows = MAX_BLOCKS,
};
REGISTER(row_store, block_store);

static struct option_entry size_option = {
    .name = "PERFSHIM_TRACE_EVENTS",
    .description = "How many of the latest events `trace` keeps, at 72 bytes each.",
    .kind = OPTION_COUNT,
    .fallback = "100k",
    .least = 1,
    .most = MAX_EVENTS,
};
REGISTER(option_entry, size_option);

static const char *const kind_texts[] = {
    [TRACE_REGION] = "region",     [TRACE_RANGE] = "range",       [TRACE_COMPILE] = "compile",
    [TRACE_PHASE] = "phase",       [TRACE_CALL] = "call",         [TRACE_KERNEL] = "kernel",
    [TRACE_TRANSFER] = "transfer", [TRACE_FUNCTION] = "function",
};

static name_id kind_names[COUNT_OF(kind_texts)];
static uint64_t capacity;
static _Atomic(struct trace_block *) *blocks;
static struct lock lock;
static _Alignas(64) _Atomic uint64_t events_added;
static _Atomic uint64_t links_made;

uint64_t trace_new_link(void)
{
    return (1ULL << 32) + atomic_fetch_add_explicit(&links_made, 1, memory_order_relaxed);
}

COLD static struct trace_block *open_block(size_t index)
{
    if (lock_take(&lock, LOCK_COLLECTOR)) {
        if (!blocks[index]) {
            blocks[index] = rows_append(&block_store, NULL);
        }
        lock_release(&lock);
    }
    return blocks[index];
}

static struct stored_event *slot_of(uint64_t position)
{
    static struct warning overwritten;
    if (position >= capacity) {
        warning_repeat_loss(&overwritten, 1, "trace", "trace",
                            "older events were overwritten; PERFSHIM_TRACE_EVENTS keeps more");
        position %= capacity;
    }
    size_t index = position / EVENTS_PER_BLOCK;
    struct trace_block *block = blocks[index] ? blocks[index] : open_block(index);
    return block ? &block->events[position % EVENTS_PER_BLOCK] : NULL;
}

/* The ring can wrap while a writer is preempted. One of the two events is then dropped, and the
 * count of overwritten events stays right. */
static bool claim(struct stored_event *stored, cell number)
{
    cell present = atomic_load_explicit(&stored->number, memory_order_relaxed);
    return present != BEING_WRITTEN && present < number &&
           atomic_compare_exchange_strong(&stored->number, &present, BEING_WRITTEN);
}

void trace_add(const struct trace_event *event)
{
    if (!trace_is_on() || !thread_current() || !blocks) {
        return;
    }
    uint64_t position = atomic_fetch_add_explicit(&events_added, 1, memory_order_relaxed);
    struct stored_event *stored = slot_of(position);
    if (!stored || !claim(stored, (cell)position + 1)) {
        return;
    }
    stored->kind = names_recorded(kind_names[event->kind]);
    stored->name = names_recorded(event->name);
    stored->tid = event->tid ? event->tid : CELL_UNKNOWN;
    stored->track = names_recorded(event->track);
    stored->start_ns = event->start_ns;
    stored->duration_ns = event->end_ns - event->start_ns;
    stored->link = event->link ? (cell)event->link : CELL_UNKNOWN;
    stored->detail = names_recorded(event->detail);
    atomic_store_explicit(&stored->number, (cell)position + 1, memory_order_release);
}

static void reset(void)
{
    events_added = 0;
}

static void begin_ring(void)
{
    reset();
    blocks = memory_take((capacity / EVENTS_PER_BLOCK + 1) * sizeof *blocks);
    if (!blocks) {
        warning_add_loss("trace", "trace", "there is no memory for the ring, so nothing is traced");
        collector_give_up(&trace_collector);
    }
}

static void start(void)
{
    for (size_t i = 0; i < COUNT_OF(kind_texts); i++) {
        kind_names[i] = names_string(NULL, kind_texts[i]);
    }
    capacity = (uint64_t)option_number(&size_option);
    begin_ring();
}

static void after_fork(struct thread *inherited, struct thread *inherited_newest)
{
    (void)inherited;
    (void)inherited_newest;
    begin_ring();
}

struct collector trace_collector = {
    .name = "trace",
    .description =
        "A bounded ring of regions, compiles, timed functions, GPU calls and device commands.",
    .start = start,
    .after_fork = after_fork,
    .reset = reset,
};
REGISTER(collector, trace_collector);
