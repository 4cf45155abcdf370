/* The `trace` ring: the process's latest events, all on the clock of shim/base/clock.h.
 *
 *     if (trace_is_on()) {
 *         trace_add(&(struct trace_event){TRACE_CALL, name, thread->tid, start_ns, end_ns});
 *     }
 */
#pragma once

#include "shim/record/collector.h"

enum trace_kind {
    TRACE_REGION,
    TRACE_RANGE, /* a region that need not nest, and may end on another thread */
    TRACE_COMPILE,
    TRACE_PHASE, /* of a compile */
    TRACE_CALL,  /* into a GPU API */
    TRACE_KERNEL,
    TRACE_TRANSFER,
    TRACE_FUNCTION,
};

struct trace_event {
    enum trace_kind kind;
    name_id name;
    pid_t tid; /* 0 for a device's command */
    int64_t start_ns;
    int64_t end_ns;
    name_id track;  /* for a device's command, its device and queue: a text or a path */
    name_id detail; /* such as a compile's unit or a launch's shape; optional */
    uint64_t link;  /* a call and the commands that it launched share one; 0 for none */
};

extern INTERNAL struct collector trace_collector;

static inline bool trace_is_on(void)
{
    return collector_is_on(&trace_collector);
}

/* A link that no other call of this function returns. It is never under 2^32, so an API's own
 * 32-bit correlation ids can serve as links beside it. */
uint64_t trace_new_link(void);

/* From any thread, in any order of time, with or without thread_enter. Keeps errno. */
void trace_add(const struct trace_event *event);
