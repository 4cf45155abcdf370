/* Records a compilation in the `compiles` table, from any collector:
 *
 *     struct compile compile;
 *     compile_begin(&compile, &(struct compile_request){.compiler = "opencl", .entry = ...});
 *     result = real(...);
 *     compile_end(&compile, result == 0 ? COMPILE_OK : COMPILE_FAILED, result);
 *
 * Every function keeps errno, and does nothing while `compile` is off. Call them outside
 * thread_enter. Texts are copied at once, and NULL leaves a cell empty. */
#pragma once

#include "collectors/compilers/source_hash.h"
#include "report/core/format.h"

#include <stdbool.h>

enum compile_status {
    COMPILE_OK,
    COMPILE_FAILED,
    COMPILE_ABANDONED,  /* left by an exception, a cancellation or a longjmp */
    COMPILE_UNREPORTED, /* it ended, and the compiler does not say how */
};

struct compile_request {
    const char *compiler; /* a few lower-case words in all: "opencl", "nvrtc" */
    const char *entry;    /* the function that was called */
    const char *unit;
    const char *stage; /* of a shader */
    const char *options;
    struct source_hash source; /* without one, a compile is never taken for a repeat */
    /* Whatever else tells two compiles of one source apart, such as a hash of the target. */
    uint64_t variant;
    /* What counts of `options` when looking for repeats, if not all of it. */
    const char *deciding_options;
};

/* A local variable of the function that calls the compiler: its address tells a later compile
 * whether this one was left by a longjmp. */
struct compile {
    cell id; /* CELL_UNKNOWN if it is not being recorded */
};

bool compile_is_on(void);

/* The row exists from here on, with the status "unfinished". A compile that begins on this thread
 * before this one ends is its child. */
void compile_begin(struct compile *compile, const struct compile_request *request);

/* `result` is the compiler's own code, or CELL_UNKNOWN. */
void compile_end(struct compile *compile, enum compile_status status, cell result);

/* Ends this thread's innermost compile, for a hook table's `unwound`. */
void compile_abandon(void);

/* A compile that is learned of afterwards, with times on clock_now's clock. It has no stack, CPU
 * time or heap. Returns its id, or CELL_UNKNOWN. */
cell compile_record(const struct compile_request *request, enum compile_status status,
                    int64_t start_ns, int64_t end_ns);

/* For how much of this stretch of clock_now's time some thread was compiling. It remembers the
 * last 1024 spells of compiling, and takes two loads if none has ended since `from_ns`. */
int64_t compile_overlap_ns(int64_t from_ns, int64_t to_ns);
