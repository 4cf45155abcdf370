/* Each thread's compiles that are under way. */
#include "collectors/compilers/compile.h"

#include "collectors/compilers/compile_rows.h"
#include "collectors/compilers/repeats.h"
#include "collectors/compilers/spells.h"
#include "collectors/heap/heap_reading.h"
#include "shim/clock.h"
#include "shim/collector.h"
#include "shim/life.h"
#include "shim/rows.h"

#include <errno.h>

#define MAX_DEPTH 8

struct open_compile {
    const struct compile *handle;
    struct compile_row *row;
    struct compile_row spare_row;
    int64_t start_ns;
    int64_t start_cpu_ns;
    struct heap_reading *reading;
    struct heap_span span;
};

struct open_compiles {
    _Atomic size_t depth;
    struct open_compile stack[MAX_DEPTH];
};

static struct thread_slot slot = {.bytes = sizeof(struct open_compiles)};

static struct open_compiles *open_compiles_here(void)
{
    struct thread *thread = thread_current();
    return thread ? thread_peek(thread, &slot) : NULL;
}

static void record_heap(struct compile_row *row, struct heap_usage usage)
{
    row->allocations = usage.allocations;
    row->requested_bytes = usage.requested_bytes;
    row->heap_rise_bytes = usage.rise_bytes;
    row->heap_delta_bytes = usage.delta_bytes;
}

/* `ends_now` is false for a compile that was left at some unknown moment. */
static void close_innermost(struct open_compiles *open, enum compile_status status, bool ends_now)
{
    struct open_compile *compile = &open->stack[open->depth - 1];
    struct compile_row *row = compile->row;
    int64_t end_ns = ends_now ? clock_now() : compile->start_ns;
    if (ends_now) {
        row->wall_ns = end_ns - compile->start_ns;
        row->cpu_ns = clock_read(CLOCK_THREAD_CPUTIME_ID) - compile->start_cpu_ns;
    }
    if (compile->reading) {
        struct heap_usage usage = heap_span_end(compile->reading, &compile->span);
        if (ends_now) {
            record_heap(row, usage);
        }
    }
    if (--open->depth > 0) {
        cell_add(&open->stack[open->depth - 1].row->children_ns, end_ns - compile->start_ns);
    } else {
        spells_end(end_ns);
    }
    compile_rows_close(row, status);
}

/* Stacks grow down, so a compile whose handle is not above this one no longer has a frame. */
static void close_jumped_over(struct open_compiles *open, const struct compile *handle)
{
    while (open->depth > 0 && (uintptr_t)open->stack[open->depth - 1].handle <= (uintptr_t)handle) {
        close_innermost(open, COMPILE_ABANDONED, false);
    }
}

static void open_inside(struct thread *thread, struct open_compiles *open, struct compile *handle,
                        const struct compile_request *request)
{
    struct open_compile *compile = &open->stack[open->depth];
    struct compile_row *row = compile_rows_open(request, &compile->spare_row);
    handle->id = row->compile_id;
    row->tid = thread->tid;
    compile->handle = handle;
    compile->row = row;
    compile->reading = NULL;
    if (compile->reading) {
        heap_span_begin(compile->reading, &compile->span);
    }
    compile->start_ns = row->start_ns = clock_now();
    compile->start_cpu_ns = clock_read(CLOCK_THREAD_CPUTIME_ID);
    if (open->depth > 0) {
        row->parent_id = open->stack[open->depth - 1].row->compile_id;
    } else {
        spells_begin(compile->start_ns);
    }
    open->depth++;
}

void compile_begin(struct compile *compile, const struct compile_request *request)
{
    compile->id = CELL_UNKNOWN;
    struct thread *thread = compile_is_on() ? thread_current() : NULL;
    struct open_compiles *open = thread ? thread_state(thread, &slot) : NULL;
    if (!open) {
        return;
    }
    int saved_errno = errno;
    /* A compile is work enough for a forked child to keep its recording. */
    life_settle();
    close_jumped_over(open, compile);
    if (open->depth < MAX_DEPTH) {
        open_inside(thread, open, compile, request);
    } else {
        warning_add("compile", "a compile inside %d others counts as part of them", MAX_DEPTH);
    }
    errno = saved_errno;
}

void compile_end(struct compile *compile, enum compile_status status, cell result)
{
    struct open_compiles *open = open_compiles_here();
    for (size_t i = open ? open->depth : 0; i-- > 0;) {
        if (open->stack[i].row->compile_id == compile->id) {
            while (open->depth > i + 1) {
                close_innermost(open, COMPILE_ABANDONED, false);
            }
            open->stack[i].row->result = result;
            close_innermost(open, status, true);
            return;
        }
    }
}

void compile_abandon(void)
{
    struct open_compiles *open = open_compiles_here();
    if (open && open->depth > 0) {
        close_innermost(open, COMPILE_ABANDONED, true);
    }
}

cell compile_record(const struct compile_request *request, enum compile_status status,
                    int64_t start_ns, int64_t end_ns)
{
    if (!compile_is_on() || !life_is_recording() || end_ns < start_ns) {
        return CELL_UNKNOWN;
    }
    struct compile_row spare;
    struct compile_row *row = compile_rows_open(request, &spare);
    row->start_ns = start_ns;
    row->wall_ns = end_ns - start_ns;
    compile_rows_close(row, status);
    spells_add(start_ns, end_ns);
    return row->compile_id;
}

/* Gives each unfinished compile its time so far. */
static void before_write(const struct write_occasion *occasion)
{
    (void)occasion;
    int64_t now_ns = clock_now();
    for (struct thread *thread = thread_newest(); thread; thread = thread->older) {
        struct open_compiles *open = thread_peek(thread, &slot);
        for (size_t i = open ? open->depth : 0; i-- > 0;) {
            open->stack[i].row->wall_ns = now_ns - open->stack[i].start_ns;
        }
    }
}

static void thread_end(struct thread *thread)
{
    struct open_compiles *open = thread_peek(thread, &slot);
    while (open && open->depth > 0) {
        close_innermost(open, COMPILE_ABANDONED, false);
    }
}

static void after_fork(struct thread *inherited, struct thread *inherited_newest)
{
    (void)inherited;
    (void)inherited_newest;
    repeats_forget();
    spells_after_fork();
}

static struct collector collector = {
    .name = "compile",
    .description = "Time and heap of each compilation, and the code of each GPU kernel.",
    .on = true,
    .after_fork = after_fork,
    .thread_end = thread_end,
    .before_write = before_write,
    .reset = repeats_forget,
};
REGISTER(collector, collector);

bool compile_is_on(void)
{
    return collector_is_on(&collector);
}
