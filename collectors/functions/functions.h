/* Times any function that is called across modules. functions.c chooses them, timed_call.c is the
 * fast path of a call, and call_details.c has all that needs a library or a lock. */
#pragma once

#include "collectors/functions/function_rows.h"
#include "collectors/regions/regions.h"
#include "shim/hooks/hook_return.h"

#define CALLS_MAX_DEPTH 1024
#define CALLS_PARKED 256

/* The `state` of a binding. */
struct timed_function {
    name_id library;
    name_id label;
    name_id set;
    uint64_t hash;
    bool is_chosen;
    bool is_outermost_only;
    atomic_bool has_warned;
    /* Of its own module, once calls from there may come through the thunk; else 0. */
    _Atomic uintptr_t module_start;
    _Atomic uintptr_t module_bytes;
    _Atomic cell calls_without_row; /* those that interrupted perfshim's own code */
    struct timed_function *older;
};

/* A call that has not returned, as far as is known: an exception or a longjmp gives no notice. */
struct open_call {
    uintptr_t place;  /* the caller's stack pointer */
    uintptr_t caller; /* the return address */
    const struct timed_function *function;
    struct function_row *row;
    uint64_t start_cycles;
    int64_t inner_ns;
    bool is_inside_set; /* it, or a call around it, is_outermost_only */
    bool is_tail;       /* the call before it jumped to it, so they return together */
};

/* None of this is needed to get back to the caller, so a wrong guess costs only a call's time. */
struct call_thread {
    struct lookup rows; /* by call_row_key */
    size_t depth;
    bool reads_clock;                            /* in place of the cycle counter */
    struct open_call calls[CALLS_MAX_DEPTH + 1]; /* the first is never left */
    /* Calls that seemed to be over, by call_parking. One on another stack does return. */
    struct open_call parked[CALLS_PARKED];
};

extern INTERNAL struct collector function_collector;
extern INTERNAL struct thread_slot call_slot;

/* The handlers of shim/hooks/hook_return.h. */
struct hook_passage timed_call_enter(struct hook_binding *binding, uintptr_t place,
                                     uintptr_t caller);
void timed_call_leave(uintptr_t place, uintptr_t caller);

/* The path of the thread's innermost region, or NAME_NONE. */
static inline cell call_region_path(const struct thread *thread)
{
    const struct region_thread *regions = thread_peek(thread, &region_slot);
    if (LIKELY(!regions) || regions->serial != thread->serial || !regions->innermost ||
        !regions->innermost->node->row) {
        return NAME_NONE;
    }
    return regions->innermost->node->row->timer.path;
}

static inline uint64_t call_row_key(const struct timed_function *function, cell path)
{
    return function->hash + (uint64_t)path * 0x9e3779b97f4a7c15ULL;
}

/* These go through hook_keeping_vectors, and keep errno. */

struct call_preparation {
    struct hook_binding *binding;
    void *target;              /* set for a binding that had no function yet */
    struct call_thread *state; /* both are set if the call can be timed */
    struct function_row *row;
};
void call_prepare(void *preparation);

struct call_ending {
    const struct open_call *call;
    int64_t duration_ns;
};
void call_finish(void *ending);
void call_trace(void *ending);

void call_read_clock(void *ns);

/* `reason` is a text. */
void call_count_untimed(void *reason);
