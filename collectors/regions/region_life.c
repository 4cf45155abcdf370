/* The `regions` collector: what starts, forks, resets, pauses and ends do to open regions. */
#include "collectors/heap/heap_thread.h"
#include "collectors/regions/nvtx.h"
#include "collectors/regions/ranges.h"
#include "collectors/regions/regions.h"
#include "collectors/shared/trace/trace.h"
#include "shim/base/clock.h"

/* The root frame's domain, which matches no begin or end. */
#define ROOT_DOMAIN (REGION_NVTX_DOMAIN + 1)

struct thread_slot region_slot = {.bytes = sizeof(struct region_thread)};

static _Atomic int64_t reset_ns;

int64_t region_reset_time(void)
{
    return reset_ns;
}

static void count_interruptions(int64_t times)
{
    static struct warning interrupted;
    warning_repeat_loss(&interrupted, times, "regions", INCOMPLETE_REGIONS,
                        "calls from a signal handler that had interrupted perfshim were dropped");
}

void region_count_interruption(void)
{
    if (thread_current()) {
        count_interruptions(1);
    }
}

static bool set_up(struct thread *thread, struct region_thread *state)
{
    /* A handler could not make the warning's row while the interrupted code holds a lock. */
    count_interruptions(0);
    state->frames[0].node = &state->root;
    state->frames[0].domain = ROOT_DOMAIN;
    state->innermost = state->frames;
    state->newest_node = &state->overflow;
    state->tree.store = &region_store;
    state->tree.paths = &region_path_quota;
    state->open_count = warning_gauge(thread, "regions", REGION_OPEN_WARNING);
    return state->open_count;
}

static void pass_to_new_thread(struct thread *thread, struct region_thread *state)
{
    region_cut_short(thread, state);
    state->tree.heap = NULL;
    state->snapshot.has_begun = false;
    state->latest_range = 0;
    state->latest_benchmark = NULL;
    state->serial = thread->serial;
}

/* A reset clears only rows; each thread resets its own state at its next call. */
static void follow_reset(struct thread *thread, struct region_thread *state)
{
    state->reset_ns = reset_ns;
    for (struct region_node *node = state->newest_node; node; node = node->older) {
        node->history.hits = 0;
    }
    for (struct region_frame *frame = &state->frames[1]; frame <= state->innermost; frame++) {
        if (frame->flags & REGION_SAMPLED) {
            resources_begin(thread, &frame->sample);
        }
    }
    state->latest_benchmark = NULL;
    state->snapshot.has_begun = false;
    timer_tree_restart(&state->tree, state->reset_ns);
}

struct region_thread *region_thread_prepare(struct thread *thread)
{
    struct region_thread *state = thread_state(thread, &region_slot);
    if (!state || (!state->open_count && !set_up(thread, state))) {
        return NULL;
    }
    state->epoch = api_epoch();
    atomic_thread_fence(memory_order_acquire);
    if (state->serial != thread->serial) {
        pass_to_new_thread(thread, state);
    }
    if (!state->tree.heap && state->tree.depth == 0) {
        state->tree.heap = heap_thread_meter(thread);
    }
    if (state->reset_ns != reset_ns) {
        follow_reset(thread, state);
    }
    /* A paused heap gives no meter, so each begin must ask for one again. */
    state->needs_slow_path = !collector_is_on(&region_collector) || resource_collector.selected ||
                             trace_collector.selected ||
                             (!state->tree.heap && heap_collector.selected && !heap_is_sampled());
    return state;
}

static void start(void)
{
    api_epoch_advance();
    nvtx_start();
}

static struct region_thread *state_with_open_regions(const struct thread *thread)
{
    struct region_thread *state = thread ? thread_peek(thread, &region_slot) : NULL;
    return state && state->open_count && state->innermost > state->frames ? state : NULL;
}

/* If the calling thread has a state, brings it up to date and passes it to `work`. */
static void with_own_state(void (*work)(struct thread *thread, struct region_thread *state))
{
    const struct thread *self = thread_locals.self;
    struct thread *thread = self && thread_peek(self, &region_slot) ? thread_enter() : NULL;
    if (thread) {
        struct region_thread *state = region_thread_of(thread);
        if (state) {
            work(thread, state);
        }
        thread_leave(thread);
    }
}

static void begin_snapshot_interval(struct thread *thread, struct region_thread *state)
{
    snapshots_begin_interval(&state->snapshot, heap_thread_meter(thread));
}

static void reset(void)
{
    reset_ns = clock_now();
    api_epoch_advance();
    with_own_state(begin_snapshot_interval);
}

static void after_fork(struct thread *inherited, struct thread *inherited_newest)
{
    (void)inherited_newest;
    reset_ns = 0;
    api_epoch_advance();
    ranges_after_fork();
    const struct region_thread *parent = state_with_open_regions(inherited);
    struct thread *thread = parent ? thread_enter() : NULL;
    if (thread) {
        struct region_thread *state = region_thread_of(thread);
        if (state) {
            region_inherit(thread, state, parent);
        }
        thread_leave(thread);
    }
}

static void thread_end(struct thread *thread)
{
    struct region_thread *state = state_with_open_regions(thread);
    if (state && thread == thread_locals.self) {
        with_own_state(region_cut_short);
    } else if (state) {
        region_cut_short(thread, state);
    }
}

static void before_write(const struct write_occasion *occasion)
{
    if (occasion->state == RECORDING_EXITED) {
        with_own_state(region_cut_short);
    }
    int64_t now = clock_now();
    for (struct thread *thread = thread_newest(); thread; thread = thread->older) {
        struct region_thread *state = state_with_open_regions(thread);
        struct timer_row *row = state ? timer_tree_note_time(&state->tree, now) : NULL;
        /* A thread that has made no call since a reset still has its earlier start. */
        if (row) {
            cell_lower(&row->open_ns, now - reset_ns);
        }
    }
    ranges_note_time(now);
}

struct collector region_collector = {
    .name = "regions",
    .description = "The program's own regions, NVTX ranges, snapshots, counters and latencies.",
    .on = true,
    .start = start,
    .after_fork = after_fork,
    .thread_end = thread_end,
    .before_write = before_write,
    .reset = reset,
    .switched = api_epoch_advance,
};
REGISTER(collector, region_collector);
