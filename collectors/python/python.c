/* The `python` collector: every stack that is taken gains the interpreter's frames. */
#include "collectors/python/python.h"

#include "collectors/python/file_names.h"
#include "collectors/python/frames.h"
#include "collectors/python/other_threads.h"
#include "collectors/python/starting_thread.h"
#include "shim/base/memory.h"
#include "shim/hooks/hook.h"
#include "shim/record/collector.h"

#include <errno.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* CPython's DATA_STACK_CHUNK_SIZE, since 3.11. Its arenas of objects are far larger. */
#define FRAME_STACK_CHUNK_BYTES 16384

#define WAIT_STEP_NS 200000
#define WAIT_MAX_STEPS 5000

static struct collector python_collector;

/* Replaced whole, and never freed, since other threads may be reading the old one. */
static _Atomic(const struct interpreter *) current;
static _Atomic(int (*)(void *, size_t)) next_munmap;
static _Atomic int walks_in_progress;
static _Atomic bool has_seen_interpreter; /* and no search has come up empty since */

static bool runs_interpreter(const struct interpreter *python, const struct unwind_frame *native,
                             size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (interpreter_holds(python, native[i].address)) {
            return true;
        }
    }
    return false;
}

/* dlclose gives no notice, so a dlopened interpreter is called only while it is on the stack. */
static size_t splice(const struct unwind_frame *native, size_t count, bool was_interrupted,
                     struct stack_insert inserts[STACK_MAX_INSERTS])
{
    const struct interpreter *python = current;
    if (!python || python->minor == 0 || !collector_is_on(&python_collector) ||
        (python->can_unload && !runs_interpreter(python, native, count))) {
        return 0;
    }
    walks_in_progress++;
    size_t found = python_frames(python, native, count, was_interrupted, inserts);
    walks_in_progress--;
    return found;
}

/* A dlopened interpreter is not on a pool thread's stack, so it could go at any time. */
static size_t peek_at(const struct thread *other, struct peek *peek,
                      name_id labels[STACK_MAX_INSERTS])
{
    const struct interpreter *python = current;
    if (!python || python->minor == 0 || !collector_is_on(&python_collector) ||
        python->can_unload) {
        return 0;
    }
    return other_threads_frames(python, other, peek, labels);
}

static bool name_thread(uintptr_t routine, char name[THREAD_NAME_BYTES])
{
    const struct interpreter *python = current;
    return python && python->minor != 0 && interpreter_holds(python, routine) &&
           starting_thread_name(python, name);
}

bool python_is_gil(const void *object)
{
    const struct interpreter *python = current;
    return python && (uintptr_t)object - python->runtime_start < python->runtime_bytes;
}

bool python_maps_frame_stack(const void *caller, size_t bytes)
{
    const struct interpreter *python = current;
    return bytes == FRAME_STACK_CHUNK_BYTES && python && python->minor >= 11 &&
           interpreter_holds(python, (uintptr_t)caller);
}

/* The interpreter's own calls of munmap come here. At shutdown it unmaps the frames of daemon
 * threads that may still be allocating. No new walk starts by then, so those in progress are waited
 * for, within a bound in case a signal handler has left one by longjmp. */
static int unmap_after_walks(void *address, size_t bytes)
{
    const struct interpreter *python = current;
    atomic_thread_fence(memory_order_seq_cst);
    if (walks_in_progress > 0 && python && python->minor != 0 && python->is_finalizing()) {
        int saved_errno = errno;
        for (int step = 0; walks_in_progress > 0 && step < WAIT_MAX_STEPS; step++) {
            syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = WAIT_STEP_NS}, NULL);
        }
        walks_in_progress = 0;
        errno = saved_errno;
    }
    return next_munmap(address, bytes);
}

/* This replaces the `mmap` collector's hook in the import slot, so it forwards to that hook. */
static void guard_unmapping(const struct interpreter *python)
{
    const void *module = (const void *)python->start;
    void *next = hook_wrap("munmap", hook_visible(module, "munmap"), module);
    if (next) {
        next_munmap = (int (*)(void *, size_t))next;
        hook_redirect(module, "munmap", (void *)unmap_after_walks);
    }
}

static bool is_still_loaded(const struct interpreter *python)
{
    return !python->can_unload ||
           (python->own_thread_state &&
            hook_sibling((const void *)python->start, "PyGILState_GetThisThreadState") ==
                (void *)python->own_thread_state);
}

static void module_found(const struct hook_module *module, const struct hook_elf *elf)
{
    (void)module;
    if (interpreter_is_in(elf)) {
        has_seen_interpreter = true;
    }
}

static void modules_changed(bool unloaded)
{
    const struct interpreter *known = current;
    if (known && (!unloaded || is_still_loaded(known))) {
        if (unloaded && known->minor != 0) {
            guard_unmapping(known); /* it may have come back at its old address */
        }
        return;
    }
    if (!has_seen_interpreter) {
        return;
    }
    struct interpreter found;
    struct interpreter *kept = interpreter_find(&found) ? memory_take(sizeof found) : NULL;
    if (kept) {
        *kept = found;
    }
    if (kept && kept->minor != 0) {
        guard_unmapping(kept);
        python_files_note_folder();
        stack_set_interpreter(splice, peek_at);
        thread_name_namer = name_thread;
    }
    has_seen_interpreter = kept != NULL;
    current = kept;
}

static void start(void)
{
    static const struct hook_table table = {.module_found = module_found,
                                            .modules_changed = modules_changed};
    hook_register(&table);
}

static void after_fork(struct thread *inherited, struct thread *inherited_newest)
{
    (void)inherited;
    (void)inherited_newest;
    walks_in_progress = 0;
}

static struct collector python_collector = {
    .name = "python",
    .description = "Python functions, files and lines in call stacks, for CPython 3.10 to 3.14.",
    .on = true,
    .start = start,
    .after_fork = after_fork,
};
REGISTER(collector, python_collector);
