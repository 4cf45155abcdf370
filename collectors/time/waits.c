/* The `waits` collector.
 *
 * A wait is the part of a call that its thread spent off the CPU. Telling that takes system calls,
 * so short calls are sampled, about one in 4 ms, and long ones all count. The stack and
 * the start go into the row before the call, since a wait that never returns has no "after". */
#include "collectors/time/waits.h"

#include "collectors/shared/threads/thread_history.h"
#include "collectors/time/time_thread.h"
#include "shim/life/reserved_signal.h"
#include "shim/record/names.h"
#include "shim/record/rows.h"
#include "shim/stacks/stack.h"

#include <errno.h>
#include <sys/resource.h>
#include <sys/stat.h>

#define SAMPLE_GAP_NS 4000000
#define MAX_CALLS_PER_SAMPLE 64
#define LONG_CALL_NS 100000

/* Less is the noise of two clocks; no thread sleeps and wakes in that time. */
#define SHORTEST_WAIT_NS 1000
#define EXACT_FILE_WAITS 64
#define FILE_SAMPLE_GAP_NS 10000000

/* What a first walk and a new row need of the caller's stack. */
#define WALK_BYTES 8192

#define CACHED_ROWS 64
#define NOTED_DESCRIPTORS 1024
#define WORD_BITS 64
#define NS_PER_US 1000

#define KIND_WORDS "sleep lock condition gil join futex poll read write connection child signal"

static const char *const kind_names[] = {"sleep", "lock",       "condition", "gil",
                                         "join",  "futex",      "poll",      "read",
                                         "write", "connection", "child",     "signal"};

struct wait_row {
    cell tid;
    cell kind;
    cell stack;
    cell samples;
    cell returned_ns;
    cell variance; /* in square microseconds */
    /* Of a call in progress. */
    cell waiting;
    cell waiter;
    cell since_unix_ns;
};

#define STACK_KEY                                                      \
    {                                                                  \
        "stack", "", "The calls that led to the wait, from the root.", \
            KEY_NAME(struct wait_row, stack)                           \
    }
#define KIND_KEY                                                                   \
    {                                                                              \
        "kind", "", "What it waited on; gil is Python's global interpreter lock.", \
            KEY_NAME(struct wait_row, kind)                                        \
    }
#define WAITING SUM_OF(struct wait_row, waiting), .level = true

// clang-format off
#define WAIT_COLUMNS \
    STACK_KEY, \
    {"samples", "", "The waits that were measured: all long ones, and some of the short.", \
     SUM_OF(struct wait_row, samples)}, \
    {"error_percent", "percent", "The standard error of wait_ns; 0 where it is exact.", \
     REAL_FORMULA("if(wait_ns, 100000 * sqrt(variance) / wait_ns, 0)")}, \
    {"wait_ns", "ns", "Time off the CPU in its calls, those in progress included.", \
     INTEGER_FORMULA("returned_ns + either(waiting_ns, 0)")}, \
    KIND_KEY, \
    {"waiting", "", "The threads that are in it now, or were when the process ended.", WAITING}, \
    {"returned_ns", "ns", "", SUM_OF(struct wait_row, returned_ns), .hidden = true}, \
    {"waiting_ns", "ns", "", ELAPSED_SINCE(struct wait_row, since_unix_ns), .hidden = true}, \
    {"variance", "", "", SUM_OF(struct wait_row, variance), .hidden = true}
// clang-format on

static const struct column stack_columns[] = {WAIT_COLUMNS};
static const struct column thread_columns[] = {TIME_THREAD_KEY(struct wait_row), WAIT_COLUMNS};

static const struct column open_columns[] = {
    {"tid", "", "The thread's id.", KEY_INTEGER(struct wait_row, waiter), .level = true},
    KIND_KEY,
    STACK_KEY,
    {"wait_ns", "ns", "How long it has waited; empty if nobody saw when the process died.",
     ELAPSED_SINCE(struct wait_row, since_unix_ns)},
    {"waiting", "", "", WAITING, .hidden = true},
};

#define HINTS "counters waits; words kind " KIND_WORDS

static const struct table_declaration tables[] = {
    {"wait_stacks", "A row for each call stack that blocked.", COLUMNS(stack_columns),
     .order = "-wait_ns", .keep = "samples + waiting",
     .hints = HINTS "; varies samples waiting; rank 13; diff wait_ns; diff-waits; "
                    "measure wait_ns wait wait Time spent waiting; lines wait_ns"},
    {"wait_thread_stacks", "The same for each thread. It is made only when named with --table.",
     COLUMNS(thread_columns), .order = "-wait_ns", .keep = "samples + waiting", .per_process = true,
     .on_request = true,
     .hints = HINTS "; varies samples waiting; diff-if-asked wait_ns; diff-keys stack kind; "
                    "diff-waits"},
    {"open_waits", "A row for each thread that is in a wait, or was when its process ended.",
     COLUMNS(open_columns), .order = "tid", .keep = "waiting", .per_process = true,
     .hints = HINTS "; diff-if-asked wait_ns; diff-keys stack kind"},
};

static struct row_store wait_store = {
    "waits",
    ROWS_OF(struct wait_row, tables),
    .key_cells = 3,
    .max_rows = TIME_MAX_STACK_ROWS,
};
REGISTER(row_store, wait_store);

struct wait_thread {
    uint32_t serial;
    struct time_thread *times;
    /* The call in progress. Its `struct wait` may be gone, so `open` is only compared. */
    const struct wait *open;
    struct wait_row *open_row;
    int64_t open_since_ns;      /* with none open, the time up to which calls are accounted for */
    const struct wait *busy_in; /* set while a hook of this collector has entered the thread */

    int64_t last_start_ns;
    int64_t mean_gap_ns;
    uint64_t random;
    /* The latest readings of both clocks, and of the count of times that it blocked on a file. */
    int64_t wall_ns;
    int64_t cpu_ns;
    long blockings;
    int64_t file_waits;
    struct cached_row {
        uint64_t hash;
        struct wait_row *row;
    } cache[CACHED_ROWS];
};

static struct thread_slot slot = {.bytes = sizeof(struct wait_thread)};
static int64_t origin_unix_ns;

/* The descriptors that were files when last measured. Files seldom hang, and are read too often to
 * take a stack each time, so theirs is taken afterwards, if there was a wait. */
static _Atomic uint64_t file_descriptors[NOTED_DESCRIPTORS / WORD_BITS];

COLD static struct wait_thread *prepare(struct thread *thread)
{
    struct time_thread *times = time_thread_of(thread);
    struct wait_thread *state = times ? thread_state(thread, &slot) : NULL;
    if (state) {
        *state = (struct wait_thread){
            .times = times,
            .mean_gap_ns = SAMPLE_GAP_NS,
            .random = (uint64_t)clock_read(CLOCK_MONOTONIC),
            .serial = thread->serial,
        };
        cell_add(&times->row->returned_ns, 0);
    }
    return state;
}

static inline struct wait_thread *state_of(const struct thread *thread)
{
    struct wait_thread *state = thread ? thread_peek(thread, &slot) : NULL;
    return state && state->serial == thread->serial ? state : NULL;
}

static bool is_file(const struct wait *wait)
{
    unsigned descriptor = (unsigned)wait->descriptor;
    if (wait->object != WAIT_ON_DESCRIPTOR || descriptor >= NOTED_DESCRIPTORS) {
        return wait->object == WAIT_ON_FILE;
    }
    _Atomic uint64_t *word = &file_descriptors[descriptor / WORD_BITS];
    uint64_t bit = 1ULL << descriptor % WORD_BITS;
    bool was_file = atomic_load_explicit(word, memory_order_relaxed) & bit;
    if (wait->stands_for == 0) {
        return was_file;
    }
    struct stat status;
    bool is_now = fstat(wait->descriptor, &status) == 0 && S_ISREG(status.st_mode);
    if (is_now != was_file) {
        atomic_fetch_xor(word, bit);
    }
    return is_now;
}

COLD static struct wait_row *add_row(const struct wait *wait, uint64_t hash)
{
    name_id callers = wait->needs_stack ? stack_with_leaf(NAME_NONE, "(on a file)")
                                        : stack_name_walk(wait->thread, hash, true);
    cell key[] = {wait->state->times->key, names_string(NULL, kind_names[wait->kind]),
                  stack_with_leaf(callers, wait->leaf)};
    return rows_find(wait->thread, &wait_store, key);
}

static void find_row_here(void *context)
{
    struct wait *wait = context;
    uint64_t walk = wait->needs_stack ? 0 : stack_walk_alone(wait->thread, &wait->from);
    uint64_t hash = (walk ^ (uintptr_t)wait->leaf) * 0x9e3779b97f4a7c15ULL;
    struct cached_row *cached = &wait->state->cache[(hash >> 32) % CACHED_ROWS];
    if (UNLIKELY(cached->hash != hash || !cached->row)) {
        *cached = (struct cached_row){hash, add_row(wait, walk)};
    }
    wait->row = cached->row;
}

static inline void enter_hook(const struct wait *wait)
{
    wait->state->busy_in = wait;
    thread_mark_busy(wait->thread);
}

static inline void leave_hook(const struct wait *wait)
{
    thread_leave(wait->thread);
    wait->state->busy_in = NULL;
}

/* A fiber's or a signal's stack may have no room for the walk. */
static void find_row(struct wait *wait)
{
    struct time_thread *times = wait->state->times;
    wait->row = NULL;
    if (wait->thread->busy) {
        return;
    }
    enter_hook(wait);
    if (LIKELY(unwind_memory_is_own_stack(&times->own_stack, (uintptr_t)wait - WALK_BYTES) &&
               unwind_memory_is_own_stack(&times->own_stack, (uintptr_t)wait))) {
        find_row_here(wait);
    } else {
        struct signal_hold hold = signals_hold();
        if (time_thread_stack(times)) {
            time_thread_run_on_stack(find_row_here, wait);
        }
        signals_release(hold);
    }
    leave_hook(wait);
}

static uint64_t next_random(struct wait_thread *state)
{
    state->random = state->random * 6364136223846793005ULL + 1442695040888963407ULL;
    return state->random >> 40;
}

/* The chance depends only on the times of calls so far, so the estimate has no bias. */
static uint32_t draw_sample(struct wait_thread *state, int64_t now)
{
    int64_t gap = smaller(now - state->last_start_ns, SAMPLE_GAP_NS);
    state->last_start_ns = now;
    state->mean_gap_ns += (gap - state->mean_gap_ns) / 16;
    uint64_t gaps = (uint64_t)larger(larger(gap, state->mean_gap_ns), 1);
    int shift = __builtin_clzll(gaps) - __builtin_clzll(SAMPLE_GAP_NS);
    uint32_t calls = (uint32_t)smaller(1LL << shift, MAX_CALLS_PER_SAMPLE);
    return (next_random(state) & (calls - 1)) == 0 ? calls : 0;
}

static void mark_open(struct wait_thread *state, const struct wait *wait)
{
    cell since = origin_unix_ns + wait->start_ns;
    state->open_since_ns = wait->start_ns;
    state->open_row = wait->row;
    atomic_signal_fence(memory_order_seq_cst);
    state->open = wait;
    atomic_signal_fence(memory_order_seq_cst);
    state->times->row->waiting_since_unix_ns = since;
    wait->row->waiter = wait->thread->tid;
    wait->row->since_unix_ns = since;
    wait->row->waiting = 1;
}

static void mark_closed(struct wait_thread *state)
{
    state->open_row->waiting = 0;
    state->open_row->since_unix_ns = CELL_UNKNOWN;
    state->times->row->waiting_since_unix_ns = CELL_UNKNOWN;
    atomic_signal_fence(memory_order_seq_cst);
    state->open = NULL;
}

/* How much of the time from `since` to `now` can have been off the CPU. That is exact if the clocks
 * were last read at `since`. */
static int64_t time_off_cpu(struct wait_thread *state, int64_t since, int64_t now)
{
    int64_t cpu_ns = clock_read(CLOCK_THREAD_CPUTIME_ID);
    int64_t off_ns = now - state->wall_ns - (cpu_ns - state->cpu_ns);
    state->wall_ns = now;
    state->cpu_ns = cpu_ns;
    time_thread_update(state->times, now, cpu_ns);
    return smaller(off_ns, now - since);
}

static void add_wait(struct wait_thread *state, struct wait_row *row, int64_t ns, int64_t calls)
{
    if (row && ns >= SHORTEST_WAIT_NS) {
        int64_t us = ns / NS_PER_US + 1;
        row->samples++;
        row->returned_ns += calls * ns;
        row->variance += calls * (calls - 1) * us * us;
        state->times->row->returned_ns += calls * ns;
    }
}

/* For a call that a signal handler has interrupted or left, or that was cancelled. */
COLD static void cut_short(struct wait_thread *state)
{
    struct wait_row *row = state->open_row;
    int64_t since = state->open_since_ns;
    mark_closed(state);
    add_wait(state, row, time_off_cpu(state, since, clock_now()), 1);
    state->open_since_ns = state->wall_ns;
}

static bool was_left(const struct wait_thread *state, const struct wait *wait, uintptr_t now_at)
{
    const struct unwind_memory *stack = &state->times->own_stack;
    return wait && (uintptr_t)wait < now_at && unwind_memory_is_own_stack(stack, (uintptr_t)wait) &&
           unwind_memory_is_own_stack(stack, now_at);
}

void waits_notice_longjmp(uintptr_t stack_pointer)
{
    struct thread *thread = thread_current();
    struct wait_thread *state = state_of(thread);
    if (state && was_left(state, state->busy_in, stack_pointer)) {
        state->busy_in = NULL;
        stack_forget_walk(thread);
        thread_leave(thread);
    }
    if (state && was_left(state, state->open, stack_pointer)) {
        cut_short(state);
    }
}

void waits_begin(struct wait *wait)
{
    int saved_errno = errno;
    struct thread *thread = thread_locals.own_allocations ? NULL : thread_current();
    struct wait_thread *state = state_of(thread);
    wait->thread = thread;
    wait->state = state = thread && !state ? prepare(thread) : state;
    if (!state) {
        errno = saved_errno;
        return;
    }
    if (UNLIKELY(state->busy_in)) {
        waits_notice_longjmp((uintptr_t)wait + 1);
    }
    if (UNLIKELY(state->open)) {
        cut_short(state);
    }
    wait->start_ns = clock_now();
    wait->stands_for = draw_sample(state, wait->start_ns);
    wait->needs_stack = is_file(wait);
    find_row(wait);
    if (wait->stands_for > 0) {
        reserved_signal_renew();
        state->cpu_ns = clock_read(CLOCK_THREAD_CPUTIME_ID);
        state->wall_ns = wait->start_ns = clock_now();
        time_thread_update(state->times, state->wall_ns, state->cpu_ns);
    }
    if (wait->row) {
        mark_open(state, wait);
    } else {
        wait->state = NULL;
    }
    errno = saved_errno;
}

/* A thread that was only preempted while it copied from the page cache has not waited. */
static bool has_blocked(struct wait_thread *state)
{
    struct rusage usage = {0};
    getrusage(RUSAGE_THREAD, &usage);
    bool is_new = usage.ru_nvcsw != state->blockings;
    state->blockings = usage.ru_nvcsw;
    return is_new;
}

/* Python's imports from a cold disk are thousands of short waits, each with a long stack of its
 * own. Returns how many such waits this one stands for, or 0. */
static int64_t draw_file_sample(struct wait_thread *state, int64_t ns)
{
    int64_t waits = state->file_waits++ < EXACT_FILE_WAITS ? 1 : larger(FILE_SAMPLE_GAP_NS / ns, 1);
    return next_random(state) % (uint64_t)waits == 0 ? waits : 0;
}

static void add_returned(const struct wait *wait, int64_t now, int64_t ns, int64_t calls)
{
    add_wait(wait->state, wait->row, ns, calls);
    if (wait->row && ns >= SHORTEST_WAIT_NS && thread_history_is_open(wait->thread) &&
        !wait->thread->busy) {
        struct history_entry entry = {now - ns, now, calls * ns, (name_id)wait->row->stack,
                                      .is_exact = calls == 1};
        enter_hook(wait);
        thread_history_add(wait->thread, &entry);
        leave_hook(wait);
    }
}

/* A long call of such a kind is all waiting, but for a few microseconds. */
static bool uses_little_cpu(const struct wait *wait)
{
    return wait->kind <= WAIT_FUTEX;
}

/* The call may have forked, or moved its fiber to another thread. */
void waits_end(struct wait *wait)
{
    struct wait_thread *state = wait->state;
    if (!state || thread_current() != wait->thread || state->serial != wait->thread->serial) {
        return;
    }
    int64_t now = clock_now();
    int64_t since = larger(wait->start_ns, state->open_since_ns);
    if (state->open) {
        mark_closed(state);
    }
    state->open_since_ns = now;
    int64_t calls = now - since >= LONG_CALL_NS ? 1 : wait->stands_for;
    if (calls == 0 || now - since < SHORTEST_WAIT_NS || !collector_is_on(&waits_collector)) {
        return;
    }
    if (wait->stands_for == 0 && uses_little_cpu(wait)) {
        state->wall_ns += now - since;
        state->times->row->wall_ns = now - state->times->wall_origin;
        add_returned(wait, now, now - since, 1);
        return;
    }
    int saved_errno = errno;
    int64_t ns = time_off_cpu(state, since, now);
    if (wait->needs_stack && ns >= SHORTEST_WAIT_NS) {
        wait->needs_stack = false;
        wait->row = NULL;
        calls *= has_blocked(state) ? draw_file_sample(state, calls * ns) : 0;
        if (calls > 0) {
            find_row(wait);
        }
    }
    add_returned(wait, now, ns, calls);
    errno = saved_errno;
}

static void thread_start(void *(*routine)(void *))
{
    (void)routine;
    struct thread *thread = thread_current();
    if (thread && !state_of(thread)) {
        prepare(thread);
    }
}

static void thread_end(struct thread *thread)
{
    struct wait_thread *state = state_of(thread);
    if (state && state->open && thread == thread_locals.self) {
        cut_short(state);
    } else if (state && state->open) {
        mark_closed(state);
    }
}

static void after_fork(struct thread *inherited, struct thread *inherited_newest)
{
    (void)inherited;
    (void)inherited_newest;
    origin_unix_ns = clock_origin_unix_ns();
    thread_start(NULL);
}

static void start(void)
{
    stack_start();
    waits_register_hooks();
    waits_watch_syscall();
    after_fork(NULL, NULL);
}

/* The thread that writes the tables is not waiting, whatever a longjmp has left behind. */
static void before_write(const struct write_occasion *occasion)
{
    (void)occasion;
    struct wait_thread *state = state_of(thread_locals.self);
    if (state && state->open) {
        cut_short(state);
    }
}

struct collector waits_collector = {
    .name = "waits",
    .description = "Time blocked in sleeps, locks, polls, reads and the like, by call stack.",
    .is_in_time_set = true,
    .start = start,
    .after_fork = after_fork,
    .thread_start = thread_start,
    .thread_end = thread_end,
    .before_write = before_write,
};
REGISTER(collector, waits_collector);
