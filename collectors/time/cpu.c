/* The `cpu` collector. Each sample stands for its thread's CPU time since the one before, so
 * signals that come late or not at all change no total. */
#include "collectors/mmap/mappings.h"
#include "collectors/shared/threads/thread_history.h"
#include "collectors/time/cpu_timer.h"
#include "collectors/time/rss_rise.h"
#include "collectors/time/waits.h"
#include "report/core/base/hash.h"
#include "shim/options/options.h"
#include "shim/record/names.h"
#include "shim/record/rows.h"
#include "shim/stacks/stack.h"

#include <errno.h>

/* A thread's first samples come at every tick of the kernel's. */
#define QUICK_SAMPLES 4

/* An ending thread's time since its last sample goes to that sample, if it is within so many of the
 * usual gaps. More means that its signal was blocked. */
#define MAX_GAPS_IN_TAIL 3

#define ROUTINE_SLOTS 64
#define NS_PER_US 1000

struct cpu_row {
    cell tid;
    cell stack;
    cell samples;
    cell cpu_ns;
    cell variance; /* in square microseconds */
    cell rss_rise_bytes;
};

// clang-format off
#define CPU_COLUMNS \
    {"stack", "", "The calls that were running, from the root; or (not sampled).", \
     KEY_NAME(struct cpu_row, stack)}, \
    {"samples", "", "The samples that found it.", SUM_OF(struct cpu_row, samples)}, \
    {"error_percent", "percent", "The standard error of cpu_ns.", \
     REAL_FORMULA("if(cpu_ns, 100000 * sqrt(variance) / cpu_ns, 0)")}, \
    {"cpu_ns", "ns", "CPU time, in the program and in the kernel on its behalf.", \
     SUM_OF(struct cpu_row, cpu_ns)}, \
    {"rss_rise_bytes", "bytes", "How far the process's greatest RSS rose while it ran.", \
     SUM_OF(struct cpu_row, rss_rise_bytes)}, \
    {"variance", "", "", SUM_OF(struct cpu_row, variance), .hidden = true}
// clang-format on

static const struct column stack_columns[] = {CPU_COLUMNS};
static const struct column thread_columns[] = {TIME_THREAD_KEY(struct cpu_row), CPU_COLUMNS};

static const struct table_declaration tables[] = {
    {"cpu_stacks", "A row for each call stack that was found on a CPU.", COLUMNS(stack_columns),
     .order = "-cpu_ns", .keep = "cpu_ns + rss_rise_bytes",
     .hints = "counters cpu; varies samples rss_rise_bytes; exact rss_rise_bytes; rank 12; "
              "diff cpu_ns; diff-callers; measure cpu_ns cpu cpu CPU time; rank 90; "
              "measure rss_rise_bytes rss-rise rss_rise_space Rise of the peak RSS; "
              "lines cpu_ns; lines rss_rise_bytes"},
    {"cpu_thread_stacks", "The same for each thread. It is made only when named with --table.",
     COLUMNS(thread_columns), .order = "-cpu_ns", .keep = "cpu_ns + rss_rise_bytes",
     .per_process = true, .on_request = true,
     .hints = "counters cpu; varies samples rss_rise_bytes; exact rss_rise_bytes; "
              "diff-if-asked cpu_ns; diff-keys stack; diff-callers"},
};

static struct row_store cpu_store = {
    "cpu",
    ROWS_OF(struct cpu_row, tables),
    .key_cells = 2,
    .max_rows = TIME_MAX_STACK_ROWS,
};
REGISTER(row_store, cpu_store);

static struct option_entry rate = {
    "PERFSHIM_CPU_HZ",
    "Samples for each second of a thread's CPU time. The kernel gives at most one in each tick.",
    OPTION_COUNT,
    "100",
    .least = 1,
    .most = 1000,
};
REGISTER(option_entry, rate);

struct cpu_thread {
    uint32_t serial;
    uint32_t samples;
    int64_t charged_until; /* a reading of its CPU clock */
    int64_t in_hook_until; /* the same, from the latest signal that found a hook at work */
    int64_t faults_seen;
    name_id last_stack;
    /* The latest early sample of any thread with the same routine. It stands for those threads that
     * end before a tick has found them running. */
    _Atomic name_id *routine_stack;
};

static struct thread_slot slot = {.bytes = sizeof(struct cpu_thread)};
static struct collector cpu_collector;
static _Atomic name_id routine_stacks[ROUTINE_SLOTS];
static int64_t usual_gap_ns;

/* The reading of the process's CPU clock that the samples, and the pauses, account for. */
static _Atomic int64_t explained_ns;

static void charge_until(struct thread *thread, struct cpu_thread *state, int64_t cpu_ns,
                         name_id stack, cell samples, int64_t rise)
{
    struct time_thread *times = time_thread_of(thread);
    int64_t ns = cpu_ns - state->charged_until;
    state->charged_until = cpu_ns;
    explained_ns += ns;
    int64_t now = clock_now();
    time_thread_update(times, now, cpu_ns);
    struct cpu_row *row =
        stack != NAME_NONE ? rows_find(thread, &cpu_store, (cell[]){times->key, stack}) : NULL;
    if (row) {
        row->samples += samples;
        row->cpu_ns += ns;
        row->variance += ns / NS_PER_US * (usual_gap_ns / NS_PER_US);
        row->rss_rise_bytes += rise;
        times->row->sampled_ns += ns;
        thread_history_add(thread, &(struct history_entry){now, now, ns, stack, false});
    }
}

static void charge(struct thread *thread, struct cpu_thread *state, name_id stack, cell samples)
{
    if (state->in_hook_until > state->charged_until) {
        name_id own = stack != NAME_NONE ? stack_with_leaf(NAME_NONE, FRAME_PERFSHIM) : NAME_NONE;
        charge_until(thread, state, state->in_hook_until, own, 1, 0);
    }
    int64_t rise = rss_rise_claim(&state->faults_seen);
    charge_until(thread, state, clock_read(CLOCK_THREAD_CPUTIME_ID), stack, samples, rise);
}

static struct cpu_thread *state_of(const struct thread *thread)
{
    struct cpu_thread *state = thread ? thread_peek(thread, &slot) : NULL;
    return state && state->serial == thread->serial ? state : NULL;
}

static void record_sample(struct thread *thread, struct cpu_thread *state, const void *context)
{
    if (cpu_timer_take_gap(thread)) {
        state->charged_until = clock_read(CLOCK_THREAD_CPUTIME_ID);
        state->faults_seen = rss_rise_faults();
    }
    bool is_on = collector_is_on(&cpu_collector);
    state->last_stack = is_on ? stack_capture_interrupted(thread, context) : NAME_NONE;
    charge(thread, state, state->last_stack, 1);
    if (state->samples == 0 && state->routine_stack) {
        *state->routine_stack = state->last_stack;
    }
    if (state->samples < QUICK_SAMPLES && ++state->samples == QUICK_SAMPLES) {
        cpu_timer_slow_down(thread);
    }
}

/* A signal that finds a hook at work can touch no row or stack, so the next one records its time.
 * The locks that the interrupted code holds are none of those that are taken here. */
static void take_sample(void *context)
{
    int saved_errno = errno;
    uint32_t ranks_held = lock_ranks_exchange(0);
    waits_notice_longjmp(unwind_registers_of(context).stack);
    struct thread *thread = thread_current();
    struct cpu_thread *state = state_of(thread);
    if (state && thread->busy) {
        state->in_hook_until = clock_read(CLOCK_THREAD_CPUTIME_ID);
    } else if (state && !thread->ended) {
        thread_mark_busy(thread);
        record_sample(thread, state, context);
        mappings_look_at_rss(0);
        thread_leave(thread);
    }
    lock_ranks_exchange(ranks_held);
    errno = saved_errno;
}

static void on_tick(void *context)
{
    if (time_stack) {
        time_thread_run_on_stack(take_sample, context);
    }
}

static void thread_start(void *(*routine)(void *))
{
    struct thread *thread = thread_current();
    struct time_thread *times = thread ? time_thread_of(thread) : NULL;
    struct cpu_thread *state = times ? thread_state(thread, &slot) : NULL;
    if (!state) {
        return;
    }
    *state = (struct cpu_thread){
        .serial = thread->serial,
        .charged_until = times->cpu_origin + times->row->cpu_ns,
        .faults_seen = routine ? 0 : rss_rise_faults(),
        .routine_stack =
            routine ? &routine_stacks[hash_word(0, (uintptr_t)routine) % ROUTINE_SLOTS] : NULL,
    };
    cell_add(&times->row->sampled_ns, 0);
    cpu_timer_begin(thread);
}

static void charge_tail(void *context)
{
    struct thread *thread = context;
    struct cpu_thread *state = state_of(thread);
    name_id stack = state->last_stack;
    if (state->samples == 0 && state->routine_stack) {
        stack = *state->routine_stack;
    }
    int64_t tail_ns = clock_read(CLOCK_THREAD_CPUTIME_ID) - state->charged_until;
    if (stack != NAME_NONE && tail_ns <= MAX_GAPS_IN_TAIL * usual_gap_ns) {
        charge(thread, state, collector_is_on(&cpu_collector) ? stack : NAME_NONE, 0);
    }
}

static void thread_end(struct thread *thread)
{
    cpu_timer_end(thread);
    if (thread == thread_locals.self && state_of(thread) && time_stack && !thread->busy) {
        struct signal_hold hold = signals_hold();
        time_thread_run_on_stack(charge_tail, thread);
        signals_release(hold);
    }
}

static void begin_process(void)
{
    explained_ns = clock_read(CLOCK_PROCESS_CPUTIME_ID);
    rss_rise_begin();
    thread_start(NULL);
}

static void start(void)
{
    struct timespec tick = {0};
    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    int64_t period_ns = NS_PER_SECOND / option_number(&rate);
    usual_gap_ns = larger(period_ns, tick.tv_nsec);
    stack_start();
    waits_watch_syscall();
    cpu_timers_start(period_ns, on_tick);
    begin_process();
}

static void after_fork(struct thread *inherited, struct thread *inherited_newest)
{
    (void)inherited;
    (void)inherited_newest;
    cpu_timers_after_fork();
    begin_process();
}

/* The process's own clock is the check: it also counts threads that perfshim never saw. */
static void before_write(const struct write_occasion *occasion)
{
    (void)occasion;
    name_id stack = stack_with_leaf(NAME_NONE, FRAME_NOT_SAMPLED);
    struct cpu_row *row = rows_find_shared(&cpu_store, (cell[]){CELL_UNKNOWN, stack});
    if (row) {
        row->cpu_ns = larger(clock_read(CLOCK_PROCESS_CPUTIME_ID) - explained_ns, 0);
        row->rss_rise_bytes = rss_rise_unclaimed();
    }
}

static void reset(void)
{
    explained_ns = clock_read(CLOCK_PROCESS_CPUTIME_ID);
}

static void stop(void)
{
    cpu_timers_stop(NULL);
}

static struct collector cpu_collector = {
    .name = "cpu",
    .description = "CPU time and the rise of RSS, by call stack. It uses a timer and a signal.",
    .is_in_time_set = true,
    .start = start,
    .after_fork = after_fork,
    .thread_start = thread_start,
    .thread_end = thread_end,
    .before_write = before_write,
    .reset = reset,
    .stop = stop,
};
REGISTER(collector, cpu_collector);
