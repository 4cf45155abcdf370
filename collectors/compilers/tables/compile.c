/* Each thread's stack of compiles in progress. */
#include "collectors/compilers/tables/compile.h"

#include "collectors/compilers/tables/compile_intervals.h"
#include "collectors/compilers/tables/compile_rows.h"
#include "collectors/compilers/tables/phases.h"
#include "collectors/compilers/tables/repeats.h"
#include "collectors/heap/heap_thread.h"
#include "collectors/shared/trace/trace.h"
#include "report/core/base/assertion.h"
#include "shim/base/clock.h"
#include "shim/record/collector.h"
#include "shim/record/rows.h"
#include "shim/record/state.h"
#include "shim/stacks/stack.h"

#include <errno.h>

/* numba compiles each function that another calls inside that one's compile. */
#define MAX_DEPTH 32

/* The handles of compiles that have no frame, and so cannot be jumped over. */
#define PROCESS_HANDLE UINTPTR_MAX
#define DECLARED_HANDLE (UINTPTR_MAX - 1)

enum role {
    OWNER,        /* the call that opened the row */
    NESTED_CALL,  /* part of the compile below it on the stack */
    CONTINUATION, /* of another thread's compile */
};

struct open_compile {
    uintptr_t handle; /* the address of its struct compile */
    enum role role;
    enum compile_family family;
    struct compile_row *row;
    struct compile_row *parent;
    struct compile_row spare_row;
    cell declared_id;
    bool has_only_wall_time;
    bool has_phases;
    void (*on_abandon)(void);
    clockid_t cpu_clock;
    int64_t start_ns;
    int64_t start_cpu_ns;
    struct heap_thread *heap_state; /* NULL if the heap is not counted */
    struct heap_interval heap;
};

struct open_compiles {
    struct thread *thread;
    _Atomic size_t depth;
    struct open_compile stack[MAX_DEPTH];
};

enum ending {
    RETURNS,     /* or is being unwound */
    EXITS,       /* the process ends, perhaps in a signal handler: call nothing of the compiler's */
    JUMPED_OVER, /* by a longjmp, at an unknown time */
    THREAD_ENDED, /* at an unknown time; another thread may be closing it */
};

static struct collector compile_collector;
static struct thread_slot slot = {.bytes = sizeof(struct open_compiles)};

/* In a compiler that is a program: the stack whose first compile is the whole process. */
static struct open_compiles *_Atomic process_compiles;

bool compile_is_on(void)
{
    return collector_is_on(&compile_collector);
}

static struct open_compiles *of_this_thread(void)
{
    struct thread *thread = thread_current();
    return thread ? thread_peek(thread, &slot) : NULL;
}

static struct open_compile *innermost(struct open_compiles *open)
{
    return open && open->depth > 0 ? &open->stack[open->depth - 1] : NULL;
}

static void add_atomically(cell *sum, int64_t amount)
{
    cell unknown = CELL_UNKNOWN;
    atomic_compare_exchange_strong((_Atomic cell *)sum, &unknown, 0);
    atomic_fetch_add((_Atomic cell *)sum, amount);
}

static void start_measuring(struct open_compile *compile)
{
    compile->heap_state = heap_thread_begin_interval(&compile->heap);
    compile->start_cpu_ns = clock_read(compile->cpu_clock);
    compile->start_ns = clock_now();
    if (compile->family == COMPILE_LLVM || compile->family == COMPILE_GCC) {
        compile->has_phases = phases_begin(compile->row, compile->start_ns);
    }
}

static void stop_measuring(struct open_compile *compile, bool is_timed)
{
    struct compile_row *row = compile->row;
    if (is_timed) {
        cell_add(&row->cpu_ns, clock_read(compile->cpu_clock) - compile->start_cpu_ns);
    }
    if (compile->heap_state) {
        struct heap_usage usage = heap_thread_end_interval(compile->heap_state, &compile->heap);
        if (is_timed) {
            cell_add(&row->allocations, usage.allocations);
            cell_add(&row->requested_bytes, usage.requested_bytes);
            cell_add(&row->heap_delta_bytes, usage.delta_bytes);
            cell_raise(&row->heap_rise_bytes, usage.rise_bytes);
        }
    }
}

static void add_to_trace(const struct compile_row *row, int64_t start_ns)
{
    if (trace_is_on()) {
        pid_t tid = row->tid == CELL_UNKNOWN ? state_pid() : (pid_t)row->tid;
        trace_add(&(struct trace_event){TRACE_COMPILE, (name_id)row->compiler, tid, start_ns,
                                        start_ns + row->wall_ns, .detail = (name_id)row->unit});
    }
}

static void close_owner(struct open_compile *compile, enum compile_status status, cell end_ns)
{
    ASSERT(compile->role == OWNER);
    struct compile_row *row = compile->row;
    if (end_ns != CELL_UNKNOWN) {
        row->wall_ns = end_ns - compile->start_ns;
        add_to_trace(row, compile->start_ns);
        if (compile->parent) {
            add_atomically(&compile->parent->children_ns, row->wall_ns);
        }
    }
    if (!compile->parent) {
        compile_intervals_end(end_ns == CELL_UNKNOWN ? compile->start_ns : end_ns);
    }
    compile_rows_close(row, status);
}

static void close_innermost(struct open_compiles *open, enum compile_status status,
                            enum ending ending)
{
    ASSERT(open->depth > 0 && open->depth <= MAX_DEPTH);
    struct open_compile *compile = innermost(open);
    bool is_timed = ending == RETURNS || ending == EXITS;
    if (compile->on_abandon && status == COMPILE_ABANDONED &&
        (ending == RETURNS || ending == JUMPED_OVER)) {
        compile->on_abandon();
    }
    cell end_ns = is_timed ? clock_now() : CELL_UNKNOWN;
    if (compile->has_phases) {
        phases_end(open->thread, end_ns);
    }
    if (compile->role != NESTED_CALL) {
        stop_measuring(compile, is_timed && !compile->has_only_wall_time);
    }
    open->depth--;
    if (compile->role == OWNER) {
        close_owner(compile, status, end_ns);
    }
}

/* Stacks grow down, so a compile whose handle is not above this one no longer has a frame. */
static void close_jumped_over(struct open_compiles *open, uintptr_t handle)
{
    while (innermost(open) && innermost(open)->handle <= handle) {
        close_innermost(open, COMPILE_ABANDONED, JUMPED_OVER);
    }
}

/* The next element of this thread's stack, filled in but not yet counted in `depth`; or NULL. */
static struct open_compile *prepare_push(struct open_compiles **open, uintptr_t handle,
                                         enum role role, enum compile_family family)
{
    struct thread *thread = compile_is_on() ? thread_current() : NULL;
    *open = thread ? thread_state(thread, &slot) : NULL;
    if (!*open) {
        return NULL;
    }
    (*open)->thread = thread;
    close_jumped_over(*open,
                      handle == DECLARED_HANDLE ? (uintptr_t)__builtin_frame_address(0) : handle);
    if ((*open)->depth == MAX_DEPTH) {
        warning_add_loss("compile", "compile*", "a compile inside %d others counts as part of them",
                         MAX_DEPTH);
        return NULL;
    }
    struct open_compile *compile = &(*open)->stack[(*open)->depth];
    *compile = (struct open_compile){handle, role, family, .cpu_clock = CLOCK_THREAD_CPUTIME_ID};
    return compile;
}

static name_id capture_stack(void)
{
    stack_start();
    struct thread *thread = thread_enter();
    if (!thread) {
        return NAME_NONE;
    }
    name_id stack = stack_capture(thread);
    thread_leave(thread);
    return stack;
}

static void open_owner(struct open_compiles *open, struct open_compile *compile,
                       const struct compile_request *request)
{
    /* A forked child that compiles keeps its tentative recording. */
    state_open_files();
    if (request->family == COMPILE_OPAQUE) {
        phases_warn_totals_only(request->compiler, "it does not tell its phases");
    }
    struct open_compiles *process = process_compiles;
    struct compile_row *row = compile->row = compile_rows_open(request, &compile->spare_row);
    compile->parent = innermost(open) ? innermost(open)->row : NULL;
    if (!compile->parent && process) {
        compile->parent = process->stack[0].row;
    }
    row->parent_id = compile->parent ? compile->parent->compile_id : CELL_UNKNOWN;
    row->tid = open->thread->tid;
    row->stack = request->is_command ? NAME_NONE : capture_stack();
    start_measuring(compile);
    row->start_ns = compile->start_ns;
    if (!compile->parent) {
        compile_intervals_begin(compile->start_ns);
    }
    open->depth++;
}

void compile_begin(struct compile *compile, const struct compile_request *request)
{
    int saved_errno = errno;
    struct open_compiles *open;
    struct open_compile *top = prepare_push(&open, (uintptr_t)compile, OWNER, request->family);
    if (top) {
        open_owner(open, top, request);
    }
    compile->id = top ? top->row->compile_id : CELL_UNKNOWN;
    errno = saved_errno;
}

bool compile_join(struct compile *compile, enum compile_family family)
{
    if (family == COMPILE_ANY || family == COMPILE_OPAQUE) {
        return false;
    }
    struct open_compiles *open;
    struct open_compile *top = prepare_push(&open, (uintptr_t)compile, NESTED_CALL, family);
    if (!top || !innermost(open) || innermost(open)->family != family) {
        return false;
    }
    top->row = innermost(open)->row;
    compile->id = top->row->compile_id;
    open->depth++;
    return true;
}

struct compile_row *compile_innermost_row(void)
{
    struct open_compile *compile = innermost(of_this_thread());
    return compile ? compile->row : NULL;
}

void compile_on_abandon(void (*on_abandon)(void))
{
    struct open_compile *compile = innermost(of_this_thread());
    if (compile) {
        compile->on_abandon = on_abandon;
    }
}

bool compile_can_hand_over(void)
{
    const struct open_compile *compile = innermost(of_this_thread());
    return compile && compile->role == OWNER && compile->row != &compile->spare_row;
}

struct compile_row *compile_hand_over(void)
{
    ASSERT(compile_can_hand_over());
    struct open_compiles *open = of_this_thread();
    struct open_compile *compile = innermost(open);
    if (compile->has_phases) {
        phases_cancel(open->thread);
    }
    compile->has_phases = false;
    compile->on_abandon = NULL;
    return compile->row;
}

void compile_continue(struct compile *compile, struct compile_row *row)
{
    struct open_compiles *open;
    struct open_compile *top = prepare_push(&open, (uintptr_t)compile, CONTINUATION, COMPILE_LLVM);
    compile->id = top ? row->compile_id : CELL_UNKNOWN;
    if (top) {
        top->row = row;
        start_measuring(top);
        open->depth++;
    }
}

void compile_name_unit(const struct compile *compile, const char *unit)
{
    struct open_compiles *open = of_this_thread();
    for (size_t i = 0; open && i < open->depth; i++) {
        if (open->stack[i].handle == (uintptr_t)compile) {
            compile_rows_name_unit(open->stack[i].row, unit);
        }
    }
}

static void close_at(struct open_compiles *open, size_t index, enum compile_status status)
{
    while (open->depth > index + 1) {
        close_innermost(open, COMPILE_ABANDONED, JUMPED_OVER);
    }
    close_innermost(open, status, RETURNS);
}

void compile_end(struct compile *compile, enum compile_status status, cell result)
{
    int saved_errno = errno;
    struct open_compiles *open = of_this_thread();
    compile->fingerprint = CELL_UNKNOWN;
    for (size_t i = open ? open->depth : 0; i-- > 0;) {
        if (open->stack[i].handle != (uintptr_t)compile) {
            continue;
        }
        if (open->stack[i].role == OWNER) {
            open->stack[i].row->result = result;
            compile->fingerprint = open->stack[i].row->inputs;
        }
        close_at(open, i, status);
        break;
    }
    errno = saved_errno;
}

void compile_abandon(void)
{
    int saved_errno = errno;
    struct open_compiles *open = of_this_thread();
    for (size_t i = open ? open->depth : 0; i-- > 0;) {
        if (open->stack[i].handle < DECLARED_HANDLE) {
            close_at(open, i, COMPILE_ABANDONED);
            break;
        }
    }
    errno = saved_errno;
}

cell compile_begin_declared(const struct compile_request *request, int64_t earlier_ns)
{
    int saved_errno = errno;
    struct open_compiles *open;
    struct open_compile *top = prepare_push(&open, DECLARED_HANDLE, OWNER, request->family);
    if (top) {
        open_owner(open, top, request);
        top->declared_id = top->row->compile_id;
        top->has_only_wall_time = earlier_ns > 0 || request->is_on_other_threads;
        top->start_ns -= earlier_ns < top->start_ns ? earlier_ns : top->start_ns;
        top->row->start_ns = top->start_ns;
    }
    errno = saved_errno;
    return top ? top->declared_id : CELL_UNKNOWN;
}

bool compile_end_declared(cell id, enum compile_status status)
{
    int saved_errno = errno;
    struct open_compiles *open = of_this_thread();
    for (size_t i = open ? open->depth : 0; i-- > 0;) {
        if (open->stack[i].handle == DECLARED_HANDLE && open->stack[i].declared_id == id) {
            close_at(open, i, status);
            errno = saved_errno;
            return true;
        }
    }
    return false;
}

void compile_begin_process(const struct compile_request *request)
{
    struct open_compiles *open;
    struct open_compile *top = prepare_push(&open, PROCESS_HANDLE, OWNER, request->family);
    if (top) {
        top->cpu_clock = CLOCK_PROCESS_CPUTIME_ID;
        open_owner(open, top, request);
        process_compiles = open;
    }
}

struct compile_row *compile_end_process(int exit_code)
{
    struct open_compiles *open = atomic_exchange(&process_compiles, NULL);
    if (!open || open->depth == 0) {
        return NULL;
    }
    enum compile_status status = exit_code == 0 ? COMPILE_OK : COMPILE_FAILED;
    if (open != of_this_thread()) {
        /* Its thread may still be running, so only the row is touched. */
        close_owner(&open->stack[0], status, clock_now());
    }
    while (open == of_this_thread() && open->depth > 0) {
        close_innermost(open, open->depth == 1 ? status : COMPILE_ABANDONED, EXITS);
    }
    open->stack[0].row->result = exit_code;
    return open->stack[0].row;
}

cell compile_record(const struct compile_request *request, enum compile_status status,
                    int64_t start_ns, int64_t end_ns)
{
    if (!compile_is_on() || !state_is_recording() || end_ns < start_ns) {
        return CELL_UNKNOWN;
    }
    struct compile_row spare;
    struct compile_row *row = compile_rows_open(request, &spare);
    row->start_ns = start_ns;
    row->wall_ns = end_ns - start_ns;
    compile_rows_close(row, status);
    add_to_trace(row, start_ns);
    compile_intervals_add(start_ns, end_ns);
    return row->compile_id;
}

/* Gives each compile in progress its time so far. */
static void before_write(const struct write_occasion *occasion)
{
    struct open_compiles *here = of_this_thread();
    while (occasion->state == RECORDING_EXITED && innermost(here)) {
        close_innermost(here, COMPILE_UNFINISHED, EXITS);
    }
    int64_t now_ns = clock_now();
    for (struct thread *thread = thread_newest(); thread; thread = thread->older) {
        struct open_compiles *open = thread_peek(thread, &slot);
        for (size_t i = open ? open->depth : 0; i-- > 0;) {
            if (open->stack[i].role == OWNER) {
                open->stack[i].row->wall_ns = now_ns - open->stack[i].start_ns;
            }
        }
    }
}

static void thread_end(struct thread *thread)
{
    struct open_compiles *open = thread_peek(thread, &slot);
    if (open && open == process_compiles) {
        process_compiles = NULL;
    }
    while (innermost(open)) {
        close_innermost(open, COMPILE_ABANDONED, THREAD_ENDED);
    }
}

static void after_fork(struct thread *inherited, struct thread *inherited_newest)
{
    (void)inherited;
    (void)inherited_newest;
    process_compiles = NULL;
    repeats_forget();
    compile_intervals_after_fork();
}

static struct collector compile_collector = {
    .name = "compile",
    .description = "Time and heap of each compilation, and the code of each GPU kernel.",
    .on = true,
    .after_fork = after_fork,
    .thread_end = thread_end,
    .before_write = before_write,
    .reset = repeats_forget,
};
REGISTER(collector, compile_collector);
