#include "collectors/time/time_thread.h"

#include "collectors/shared/threads/thread_table.h"
#include "shim/base/memory.h"
#include "shim/base/proc_file.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Reading the run queue takes a file, which a short thread is spared. */
#define MIN_RUN_QUEUE_LIFE_NS 100000000
#define SCHEDSTAT_BYTES 80

#define NOT_HERE(member) THREAD_ABSENT(struct time_row)
#define TIMED(member) SUM_OF(struct time_row, member), .optional = true

static const struct column columns[] = {
    THREAD_COLUMNS(struct time_row, NOT_HERE, NOT_HERE, TIMED, waiting_since_unix_ns),
};

static const struct table_declaration tables[] = {THREAD_TABLE(columns)};

static struct row_store time_store = {
    "time",
    ROWS_OF(struct time_row, tables),
    .key_cells = 2,
    .max_rows = THREAD_MAX_ROWS,
    .survives_reset = true,
};
REGISTER(row_store, time_store);

struct thread_slot time_slot = {.bytes = sizeof(struct time_thread)};
_Thread_local char *time_stack;

/* In time_stack.S. */
INTERNAL void time_stack_call(void *context, void (*work)(void *context), char *top);

/* A buffer's threads past the cap share a row, so each goes on from the last one's figures. */
static struct time_thread *prepare(struct thread *thread)
{
    struct time_thread *state = thread_state(thread, &time_slot);
    if (!state || state->serial == thread->serial) {
        return state;
    }
    struct time_row *row = rows_find(thread, &time_store, (cell[]){thread->tid, thread->serial});
    if (!row) {
        return NULL;
    }
    cell_add(&row->wall_ns, 0);
    cell_add(&row->cpu_ns, 0);
    if (collector_is_selected("heap") && !collector_is_selected("heap-sampled")) {
        /* A thread that never calls malloc has no heap row, and its counts are 0, not unknown. */
        cell_add(&row->absent, 0);
    }
    state->row = row;
    state->key = thread->serial <= TIME_THREADS_WITH_OWN_ROWS ? thread->tid : CELL_UNKNOWN;
    if (pthread_getcpuclockid(pthread_self(), &state->cpu_clock) != 0) {
        state->cpu_clock = CLOCK_THREAD_CPUTIME_ID;
    }
    state->wall_origin = clock_now() - row->wall_ns;
    state->cpu_origin = clock_read(CLOCK_THREAD_CPUTIME_ID) - row->cpu_ns;
    unwind_memory_prepare(&state->own_stack);
    thread_name_keep_in(thread, row->tid, &row->name);
    state->serial = thread->serial;
    return state;
}

struct time_thread *time_thread_prepare(struct thread *thread)
{
    int saved_errno = errno;
    struct signal_hold hold = signals_hold();
    struct time_thread *state = prepare(thread);
    signals_release(hold);
    errno = saved_errno;
    return state;
}

/* The guard page stops a handler of the host's that needs more than there is. */
static char *map_stack(void)
{
    size_t guard_bytes = (size_t)getpagesize();
    char *pages = memory_map(guard_bytes + TIME_STACK_BYTES);
    if (!pages) {
        return NULL;
    }
    int saved_errno = errno;
    syscall(SYS_mprotect, pages, guard_bytes, (long)PROT_NONE);
    errno = saved_errno;
    return pages + guard_bytes;
}

/* A forked child's thread still has its stack; a new thread takes over the buffer's. */
char *time_thread_stack(struct time_thread *state)
{
    if (!time_stack) {
        time_stack = state->stack ? state->stack : map_stack();
    }
    state->stack = time_stack;
    return time_stack;
}

void time_thread_run_on_stack(void (*work)(void *context), void *context)
{
    if ((uintptr_t)__builtin_frame_address(0) - (uintptr_t)time_stack < TIME_STACK_BYTES) {
        work(context);
    } else {
        time_stack_call(context, work, time_stack + TIME_STACK_BYTES);
    }
}

/* The kernel's figure goes on across exec, so it is bounded by this image's time off the CPU. */
static void note_run_queue(struct time_row *row)
{
    char text[SCHEDSTAT_BYTES];
    char path[SCHEDSTAT_BYTES];
    if (row->wall_ns < MIN_RUN_QUEUE_LIFE_NS || row->tid == CELL_UNKNOWN) {
        return;
    }
    int saved_errno = errno;
    snprintf(path, sizeof path, "/proc/self/task/%d/schedstat", (int)row->tid);
    const char *second = proc_file_read(path, text, sizeof text) ? strchr(text, ' ') : NULL;
    if (second) {
        row->run_queue_ns =
            smaller(strtoll(second, NULL, 10), larger(row->wall_ns - row->cpu_ns, 0));
    }
    errno = saved_errno;
}

/* Another thread's clock reads 0 once that thread is gone. */
static void update_row(struct thread *thread)
{
    const struct time_thread *state = thread_peek(thread, &time_slot);
    if (!state || state->serial != thread->serial || thread->ended) {
        return;
    }
    int64_t cpu_ns =
        clock_read(thread == thread_locals.self ? CLOCK_THREAD_CPUTIME_ID : state->cpu_clock);
    if (cpu_ns - state->cpu_origin >= state->row->cpu_ns) {
        time_thread_update(state, clock_now(), cpu_ns);
        note_run_queue(state->row);
        thread_name_refresh(thread);
    }
}

static void before_write(const struct write_occasion *occasion)
{
    (void)occasion;
    for (struct thread *thread = thread_newest(); thread; thread = thread->older) {
        update_row(thread);
    }
}

static struct collector thread_times = {.thread_end = update_row, .before_write = before_write};
REGISTER(collector, thread_times);
