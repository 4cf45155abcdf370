#include "collectors/opencl/pending_commands.h"

#include "report/core/base/numbers.h"
#include "shim/base/lock.h"
#include "shim/base/memory.h"
#include "shim/record/warnings.h"

/* Polling an unfinished event contends with the driver's own threads, so a burst of enqueues polls
 * only this often. */
#define POLL_EVERY_NS 1000000

/* How many unfinished commands to look past in an out-of-order queue. The whole queue is looked at
 * whenever it has doubled. */
#define OUT_OF_ORDER_LOOKAHEAD 8

/* No driver function is ever called under `lists`. It guards the ends of each queue's list, the
 * list of active queues and the spare commands. Whoever holds `polling` may walk any of the lists
 * without it, since nobody else removes anything. */
static struct {
    struct lock lists;
    struct opencl_pending_command *spare;
    size_t made;
    _Atomic(struct opencl_queue_state *) active;

    struct lock polling;
    _Atomic bool poll_again;
    _Atomic int64_t polled_at;
} tracker;

/* For a counter that one thread at a time writes. */
static void count_one(_Atomic size_t *counter)
{
    atomic_store_explicit(counter, atomic_load_explicit(counter, memory_order_relaxed) + 1,
                          memory_order_relaxed);
}

static struct opencl_pending_command *new_command(void)
{
    struct opencl_pending_command *pending = tracker.spare;
    if (pending) {
        tracker.spare = atomic_load_explicit(&pending->next, memory_order_relaxed);
        gpu_prefetch(tracker.spare, sizeof *pending);
        return pending;
    }
    pending = tracker.made < OPENCL_MAX_PENDING ? memory_take(sizeof *pending) : NULL;
    tracker.made += pending != NULL;
    return pending;
}

static void append(struct opencl_queue_state *queue, struct opencl_pending_command *pending)
{
    ASSERT(lock_is_held(&tracker.lists));
    atomic_init(&pending->next, NULL);
    atomic_init(&pending->state, OPENCL_ENQUEUING);
    /* The time of the last poll is a lower bound on its start, and saves reading the clock. */
    pending->not_before = atomic_load_explicit(&tracker.polled_at, memory_order_relaxed);
    bool races = queue->last && (queue->raced || queue->last->state == OPENCL_ENQUEUING);
    atomic_store_explicit(&queue->raced, races, memory_order_relaxed);
    atomic_store_explicit(queue->last ? &queue->last->next : &queue->first, pending,
                          memory_order_release);
    queue->last = pending;
    count_one(&queue->added);
    if (!queue->active) {
        queue->active = true;
        atomic_store_explicit(&queue->next_active, tracker.active, memory_order_relaxed);
        atomic_store_explicit(&tracker.active, queue, memory_order_release);
    }
}

struct opencl_pending_command *opencl_pending_add(struct opencl_queue_state *queue)
{
    struct opencl_pending_command *pending = NULL;
    if (lock_take_interruptible(&tracker.lists, LOCK_COLLECTOR)) {
        pending = new_command();
        if (pending) {
            append(queue, pending);
        }
        lock_release(&tracker.lists);
    }
    if (!pending) {
        static struct warning warning;
        warning_repeat_loss(
            &warning, 1, "opencl", INCOMPLETE_GPU_TIMES,
            "more than %d commands were pending: the rest are counted but not timed, "
            "so their time shows as idle",
            OPENCL_MAX_PENDING);
    }
    return pending;
}

static int64_t read_timestamp(const struct opencl_driver *driver, cl_event event,
                              cl_profiling_info name)
{
    cl_ulong timestamp = 0;
    cl_int error = driver->clGetEventProfilingInfo(event, name, sizeof timestamp, &timestamp, NULL);
    /* Clocks may start anywhere, so this keeps differences of any two from overflowing. */
    return error == CL_SUCCESS ? (int64_t)(timestamp & (UINT64_MAX >> 2)) : CELL_UNKNOWN;
}

static void record_times(const struct opencl_driver *driver, struct opencl_queue_state *queue,
                         const struct opencl_pending_command *pending)
{
    struct gpu_times times = {
        .queued = read_timestamp(driver, pending->event, CL_PROFILING_COMMAND_QUEUED),
        .submitted = read_timestamp(driver, pending->event, CL_PROFILING_COMMAND_SUBMIT),
        .start = read_timestamp(driver, pending->event, CL_PROFILING_COMMAND_START),
        .end = read_timestamp(driver, pending->event, CL_PROFILING_COMMAND_END),
    };
    if (times.start <= 0 || times.end < times.start) {
        static struct warning warning;
        warning_repeat_loss(&warning, 1, "opencl", INCOMPLETE_GPU_TIMES,
                            "the driver gave no times for a finished command");
        return;
    }
    if (times.queued <= 0 || times.submitted < times.queued || times.start < times.submitted) {
        times.queued = CELL_UNKNOWN;
        times.submitted = CELL_UNKNOWN;
    }
    opencl_device_convert(pending->device, &pending->command.origin, &times);
    gpu_command_finish(&pending->command, &times);
    queue->last_end = times.end;
}

/* True if the command is over, and has been recorded. */
static bool try_complete(const struct opencl_driver *driver, struct opencl_queue_state *queue,
                         const struct opencl_pending_command *pending)
{
    cl_int status = CL_INVALID_EVENT;
    driver->clGetEventInfo(pending->event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status,
                           &status, NULL);
    if (status > CL_COMPLETE) {
        return false;
    }
    if (status == CL_COMPLETE) {
        record_times(driver, queue, pending);
    } else {
        gpu_command_drop(&pending->command);
    }
    driver->clReleaseEvent(pending->event);
    return true;
}

/* The commands that one poll has removed from a queue's list. */
struct completed {
    struct opencl_pending_command *first;
    struct opencl_pending_command *last;
};

static bool unlink_command(struct opencl_queue_state *queue, struct opencl_pending_command *before,
                           struct opencl_pending_command *pending, struct completed *completed)
{
    bool may_be_last = pending->next == NULL;
    if (may_be_last && !lock_take_interruptible(&tracker.lists, LOCK_COLLECTOR)) {
        pending->state = OPENCL_CANCELLED;
        return false;
    }
    atomic_store_explicit(before ? &before->next : &queue->first, pending->next,
                          memory_order_relaxed);
    if (may_be_last) {
        queue->last = queue->last == pending ? before : queue->last;
        lock_release(&tracker.lists);
    }
    ASSERT(queue->removed <= queue->added);
    count_one(&queue->removed);
    atomic_store_explicit(&pending->next, completed->first, memory_order_relaxed);
    completed->first = pending;
    completed->last = completed->last ? completed->last : pending;
    return true;
}

static size_t lookahead_of(const struct opencl_queue_state *queue, bool thorough)
{
    size_t waiting = opencl_pending_count(queue);
    if (thorough || (!queue->in_order && waiting > 2 * queue->left_by_full_poll)) {
        return SIZE_MAX;
    }
    return queue->in_order ? 0 : OUT_OF_ORDER_LOOKAHEAD;
}

/* Commands that other threads add meanwhile are left for the next time. */
static struct completed poll_queue(struct opencl_queue_state *queue, bool thorough)
{
    const struct opencl_driver *driver = queue->binding->state;
    const size_t lookahead = lookahead_of(queue, thorough);
    size_t unfinished = 0;
    struct completed completed = {0};
    struct opencl_pending_command *before = NULL;
    for (size_t left = opencl_pending_count(queue); left > 0 && unfinished <= lookahead; left--) {
        struct opencl_pending_command *pending = before ? before->next : queue->first;
        if (!pending) {
            break;
        }
        gpu_prefetch(atomic_load_explicit(&pending->next, memory_order_relaxed), sizeof *pending);
        enum opencl_pending_state state = pending->state;
        bool over = state == OPENCL_CANCELLED ||
                    (state == OPENCL_ENQUEUED && try_complete(driver, queue, pending));
        if (!over || !unlink_command(queue, before, pending, &completed)) {
            unfinished += state == OPENCL_ENQUEUED;
            before = pending;
        }
    }
    size_t waiting = opencl_pending_count(queue);
    if (lookahead == SIZE_MAX || waiting < queue->left_by_full_poll) {
        queue->left_by_full_poll = waiting;
    }
    return completed;
}

/* The earliest time at which a command that is still pending on this device can start. */
static int64_t watermark(const struct opencl_device *device)
{
    int64_t earliest = INT64_MAX;
    for (const struct opencl_queue_state *queue = tracker.active; queue;
         queue = queue->next_active) {
        const struct opencl_pending_command *pending = queue->first;
        if (pending && queue->device == device) {
            bool follows =
                queue->in_order && !queue->raced && queue->last_end > pending->not_before;
            int64_t start = follows ? queue->last_end : pending->not_before;
            earliest = smaller(earliest, start);
        }
    }
    return earliest;
}

static void recycle(struct opencl_queue_state *queue, struct completed completed)
{
    if (!lock_take_interruptible(&tracker.lists, LOCK_COLLECTOR)) {
        return;
    }
    atomic_store_explicit(&completed.last->next, tracker.spare, memory_order_relaxed);
    tracker.spare = completed.first;
    if (!queue->first) {
        _Atomic(struct opencl_queue_state *) *place = &tracker.active;
        while (*place != queue) {
            ASSERT(*place);
            place = &(*place)->next_active;
        }
        atomic_store_explicit(place, queue->next_active, memory_order_relaxed);
        queue->active = false;
    }
    lock_release(&tracker.lists);
}

/* With a NULL driver, every queue is searched to its end. */
static void poll_queues(const struct opencl_driver *driver)
{
    ASSERT(lock_is_held(&tracker.polling));
    struct opencl_device *changed = NULL;
    for (struct opencl_queue_state *queue = tracker.active, *next; queue; queue = next) {
        next = queue->next_active;
        if (driver ? queue->binding->state != driver
                   : !opencl_driver_is_loaded(queue->binding->state)) {
            continue;
        }
        struct hook_binding *outer = opencl_swap_binding(queue->binding);
        struct completed completed = poll_queue(queue, !driver);
        opencl_swap_binding(outer);
        if (completed.first) {
            recycle(queue, completed);
            if (changed && changed != queue->device) {
                gpu_device_advance_watermark_lazily(changed->gpu, watermark(changed));
            }
            changed = queue->device;
        }
    }
    if (changed) {
        gpu_device_advance_watermark_lazily(changed->gpu, watermark(changed));
    }
}

/* A thread that finds another polling does not wait, but has it poll once more. */
void opencl_poll(const struct opencl_driver *driver)
{
    for (int round = 0; round < 2 && tracker.active; round++) {
        if (!lock_try_interruptible(&tracker.polling, LOCK_OPENCL_POLLING)) {
            tracker.poll_again = true;
            return;
        }
        atomic_store_explicit(&tracker.poll_again, false, memory_order_relaxed);
        poll_queues(driver);
        lock_release(&tracker.polling);
        if (!tracker.poll_again) {
            return;
        }
    }
}

void opencl_poll_if_due(const struct opencl_driver *driver, int64_t now)
{
    int64_t latest = atomic_load_explicit(&tracker.polled_at, memory_order_relaxed);
    if (now - latest >= POLL_EVERY_NS) {
        atomic_store_explicit(&tracker.polled_at, now, memory_order_relaxed);
        opencl_poll(driver);
    }
}

/* A new reference to the event three quarters of the way through the queue, or NULL. */
static cl_event event_to_wait_for(const struct opencl_queue_state *queue, int64_t enqueued_by)
{
    if (!lock_try_interruptible(&tracker.polling, LOCK_OPENCL_POLLING)) {
        return NULL;
    }
    cl_event event = NULL;
    const struct opencl_pending_command *pending = queue->first;
    for (size_t left = opencl_pending_count(queue) / 4 * 3; pending && left > 0; left--) {
        if (pending->state == OPENCL_ENQUEUED && pending->command.origin.call_end <= enqueued_by) {
            event = pending->event;
        }
        pending = pending->next;
    }
    const struct opencl_driver *driver = queue->binding->state;
    event = event && driver->clRetainEvent(event) == CL_SUCCESS ? event : NULL;
    lock_release(&tracker.polling);
    return event;
}

void opencl_poll_while_waiting(struct opencl_queue_state *queue, int64_t now)
{
    const struct opencl_driver *driver = queue->binding->state;
    for (size_t before = SIZE_MAX;;) {
        opencl_poll(driver);
        size_t length = opencl_pending_count(queue);
        bool worthwhile = length >= OPENCL_COMMANDS_WORTH_A_WAIT && length < before;
        cl_event event = worthwhile ? event_to_wait_for(queue, now) : NULL;
        if (!event) {
            return;
        }
        before = length;
        driver->clWaitForEvents(1, &event);
        driver->clReleaseEvent(event);
    }
}

static void visit_enqueued(opencl_pending_visitor *visit, void *context)
{
    for (const struct opencl_queue_state *queue = tracker.active; queue;
         queue = queue->next_active) {
        const struct opencl_driver *driver = queue->binding->state;
        if (!opencl_driver_is_loaded(driver)) {
            continue;
        }
        struct hook_binding *outer = opencl_swap_binding(queue->binding);
        bool behind = false;
        for (const struct opencl_pending_command *pending = queue->first; pending;
             pending = pending->next) {
            if (pending->state == OPENCL_ENQUEUED) {
                visit(pending, driver, behind, context);
                behind = queue->in_order;
            }
        }
        opencl_swap_binding(outer);
    }
}

void opencl_poll_all(opencl_pending_visitor *visit, void *context)
{
    if (tracker.active && lock_take_interruptible(&tracker.polling, LOCK_OPENCL_POLLING)) {
        poll_queues(NULL);
        visit_enqueued(visit, context);
        lock_release(&tracker.polling);
    }
}

static void look_for_event(const struct opencl_pending_command *pending,
                           const struct opencl_driver *driver, bool behind, void *context)
{
    (void)driver;
    (void)behind;
    cl_event *wanted = context;
    *wanted = pending->event == *wanted ? NULL : *wanted;
}

bool opencl_pending_holds(cl_event event)
{
    opencl_poll_all(look_for_event, (void *)&event);
    return event == NULL;
}

void opencl_pending_forget_all(void)
{
    tracker = (__typeof__(tracker)){0};
}
