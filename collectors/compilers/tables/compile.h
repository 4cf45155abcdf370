/* The `compile` collector. It records a compilation in the `compiles` table, for any collector:
 *
 *     struct compile compile;
 *     compile_begin(&compile, &(struct compile_request){.compiler = "opencl", .entry = ...});
 *     result = real(...);
 *     compile_end(&compile, result == 0 ? COMPILE_OK : COMPILE_FAILED, result);
 *
 * Every function keeps errno, and does nothing while `compile` is off. Call them outside
 * thread_enter. Texts are copied at once, and NULL leaves a cell empty. */
#pragma once

#include "collectors/compilers/tables/source_hash.h"
#include "report/core/format.h"

#include <stdbool.h>

struct compile_row;

enum compile_status {
    COMPILE_OK,
    COMPILE_FAILED,
    COMPILE_CACHED,     /* a cache had the code */
    COMPILE_ABANDONED,  /* left by an exception, a cancellation or a longjmp */
    COMPILE_UNREPORTED, /* it ended, and the compiler does not say how */
    COMPILE_UNFINISHED, /* the process ended first */
};

/* Which compiler does the work. A call into a family from within a compile of that family is part
 * of that compile, not a child. */
enum compile_family {
    COMPILE_ANY,    /* unknown; its children may report phases */
    COMPILE_OPAQUE, /* it reports no phases, and `passes` warns of that */
    COMPILE_LLVM,
    COMPILE_GCC,
    COMPILE_GL,
    COMPILE_VULKAN,
};

/* What a command is run for. */
enum compile_purpose {
    COMPILE_BUILDS,
    COMPILE_PREPROCESSES, /* and does no more */
    COMPILE_PROBES,       /* a build system finds out what the compiler can do */
};

struct compile_request {
    const char *compiler; /* a few lower-case words in all: "opencl", "nvrtc" */
    const char *entry;    /* the function that was called */
    const char *unit;
    const char *stage; /* of a shader; or the codegen unit of a crate */
    const char *options;
    struct source_hash source; /* without one, a compile is never taken for a repeat */
    /* A hash of anything else that distinguishes two compiles of one source, such as the target. */
    uint64_t variant;
    /* The part of `options` that is compared when looking for repeats; NULL for all. */
    const char *significant_options;
    bool never_repeats;       /* its output depends on more than is seen here */
    bool is_command;          /* the whole process is this compile, so no stack is taken */
    bool is_on_other_threads; /* so the calling thread's CPU time and heap are left empty */
    enum compile_family family;
    enum compile_purpose purpose;
};

/* A local variable of the function that calls the compiler: its address tells a later compile
 * whether this one was left by a longjmp. */
struct compile {
    cell id; /* CELL_UNKNOWN if it is not being recorded */
    /* Set by compile_end, for the variant of a later link; CELL_UNKNOWN if it has none. */
    cell fingerprint;
};

bool compile_is_on(void);

/* The row exists from here on, with the status "unfinished". A compile that begins on this thread
 * before this one ends is its child. */
void compile_begin(struct compile *compile, const struct compile_request *request);

/* Names a compile in progress on this thread, if the name is known only from its result. */
void compile_name_unit(const struct compile *compile, const char *unit);

/* `result` is the compiler's own code, or CELL_UNKNOWN. */
void compile_end(struct compile *compile, enum compile_status status, cell result);

/* Ends this thread's innermost compile, for a hook table's `unwound`. */
void compile_abandon(void);

/* For a compile that the program declares, whose two ends need not be in one function. The first
 * returns its id, or CELL_UNKNOWN. If it began `earlier_ns` ago, it has no CPU time or heap. The
 * second is false if no such compile is open on this thread. */
cell compile_begin_declared(const struct compile_request *request, int64_t earlier_ns);
bool compile_end_declared(cell id, enum compile_status status);

/* Records a compile that has already ended, with times on clock_now's clock. It has no stack, CPU
 * time or heap. Returns its id, or CELL_UNKNOWN. */
cell compile_record(const struct compile_request *request, enum compile_status status,
                    int64_t start_ns, int64_t end_ns);

/* How much of this interval of clock_now's time some thread spent compiling. It knows the last 1024
 * compile intervals, and costs two loads if none has ended since `from_ns`. */
int64_t compile_overlap_ns(int64_t from_ns, int64_t to_ns);

/* The rest is for this collector's own hooks. */

/* In place of compile_begin, if this thread's innermost compile is of `family`; otherwise false. */
bool compile_join(struct compile *compile, enum compile_family family);

/* The row of this thread's innermost compile, or NULL. */
struct compile_row *compile_innermost_row(void);

/* Has `cleanup` called if the innermost call is left by an exception, a cancellation or a longjmp,
 * and so cannot clean up after itself. */
void compile_on_abandon(void (*cleanup)(void));

/* For a compiler that does its work on another thread, while the calling one waits. The new thread
 * continues the row until its compile_end, and adds its CPU time, heap and phases to it. */
bool compile_can_hand_over(void);
struct compile_row *compile_hand_over(void);
void compile_continue(struct compile *compile, struct compile_row *row);

/* For a compiler that is a program: this process is one compile, and the parent of all in it.
 * Ending it gives its row, or NULL if this process did not begin one. */
void compile_begin_process(const struct compile_request *request);
struct compile_row *compile_end_process(int exit_code);
