/* The calling thread's call stack, as a name for a KEY_NAME cell:
 *
 *     static void start(void) { stack_start(); }
 *
 *     struct thread *thread = thread_enter();
 *     cell stack = stack_capture(thread);
 *
 * A pool thread, whose frames are all libraries', works for another. Its stack is put under that
 * thread's current one and FRAME_POOL_THREAD; failing that, under the stack that started it and
 * FRAME_STARTED_THREAD. */
#pragma once

#include "shim/record/thread.h"
#include "shim/stacks/peek.h"
#include "shim/stacks/unwind.h"

/* A deeper stack keeps its innermost frames, under the root "(truncated)". */
#define STACK_MAX_DEPTH UNWIND_MAX_DEPTH
#define STACK_MAX_INSERTS 256

/* Prepares the unwinder, if no other collector has. Call it from `start` or a hook, never inside
 * malloc. Keeps errno. */
void stack_start(void);
bool stack_is_started(void);

/* The stack from its root to the host's call, without perfshim's own frames. It is "(no stack)"
 * before stack_start, and NAME_OVERFLOW, with a warning, past PERFSHIM_MAX_STACKS.
 *
 * `thread` comes from thread_enter. It is safe inside malloc, keeps errno, and takes under 3 KiB of
 * stack. A stack that has been seen before costs no lock, and no system call but on a fiber or a
 * pool thread. */
name_id stack_capture(struct thread *thread);

/* The same in two steps, for a hot caller. The first walks from unwind_registers_here, which saves
 * the steps through the caller's callees, and gives a hash that stands for the stack. The second
 * names the thread's last walk. The last sixteenth of the cap is closed to a stack that `is_minor`,
 * so that a flood of small blocks cannot crowd out a large one. */
uint64_t stack_walk(struct thread *thread, const struct unwind_registers *from);
name_id stack_name_walk(struct thread *thread, uint64_t hash, bool is_minor);

/* False once a new stack would be NAME_OVERFLOW. */
bool stack_has_room(bool is_minor);

/* The same walk for a wait. An idle pool works for nobody, so its stack stays as it is. */
uint64_t stack_walk_alone(struct thread *thread, const struct unwind_registers *from);

/* The first is for a thread that starts another, and the second for the new one. */
struct thread_origin stack_origin_here(void);
void stack_begin_thread(struct thread_origin origin, uintptr_t routine);

/* The stack at which a signal with this context arrived, for its handler. It counts as minor. A
 * signal that interrupted perfshim's own code gets FRAME_PERFSHIM. */
name_id stack_capture_interrupted(struct thread *thread, const ucontext_t *context);

/* `stack` with one more frame inside it. */
name_id stack_with_leaf(name_id stack, const char *leaf);

/* After a longjmp out of a signal handler has abandoned a walk on this thread. */
void stack_forget_walk(struct thread *thread);

/* A frame of an interpreted language. */
struct stack_insert {
    /* The native frame that runs it, as a position in `frames`. The insert stands just inside that
     * frame, nearer to the leaf; a position past the last frame puts it at the root. */
    uint32_t position;
    name_id text;
};

/* Sees the native frames, innermost first, and returns how many inserts it has filled in, innermost
 * first too. It runs in each stack_capture, so perhaps inside malloc or a signal handler, and must
 * keep errno. Stacks with different inserts are different stacks. If the thread
 * `was_interrupted`, the interpreter may be half way through changing its frames. */
typedef size_t stack_splicer(const struct unwind_frame *frames, size_t count, bool was_interrupted,
                             struct stack_insert inserts[STACK_MAX_INSERTS]);

/* Fills in the interpreted frames that another thread is in now, innermost first, and returns how
 * many. It runs where a splicer does. `peek` has been begun. */
typedef size_t stack_peeker(const struct thread *other, struct peek *peek,
                            name_id labels[STACK_MAX_INSERTS]);

/* Sets the process's one interpreter, at any time. */
void stack_set_interpreter(stack_splicer *splicer, stack_peeker *peeker);
