#include "collectors/gpu/host_activity.h"

#define BRIEF_CALL_NS 20000
/* A call joins the interval before it if it is this many times longer than the time between them.
 */
#define JOINING_RATIO 8

static void extend(struct call_interval *interval, int64_t start, int64_t end)
{
    if (interval->inside == 0) {
        interval->start = start;
    }
    interval->end = end;
    interval->inside += end - start;
}

static void merge(struct call_interval *interval, const struct call_interval *other)
{
    if (interval->inside == 0) {
        *interval = *other;
    } else if (other->inside > 0) {
        interval->start = smaller(interval->start, other->start);
        interval->end = larger(interval->end, other->end);
        interval->inside += other->inside;
    }
}

__attribute__((noinline)) static void
add_long_call(struct host_activity *activity, enum gpu_cause cause, int64_t start, int64_t end)
{
    struct call_interval *newest = &activity->long_calls[0];
    bool joins = newest->inside > 0 && activity->long_causes[0] == cause &&
                 start - newest->end < (end - start) / JOINING_RATIO;
    if (!joins) {
        /* A much longer call was probably waiting for the device, as cudaFree does. */
        const struct call_interval *oldest = &activity->long_calls[HOST_LONG_CALLS - 1];
        if (activity->long_causes[HOST_LONG_CALLS - 1] == GPU_CAUSE_LAUNCH &&
            oldest->inside / JOINING_RATIO < end - start) {
            merge(&activity->other_calls, oldest);
        }
        for (int i = HOST_LONG_CALLS - 1; i > 0; i--) {
            activity->long_calls[i] = activity->long_calls[i - 1];
            activity->long_causes[i] = activity->long_causes[i - 1];
        }
        newest->inside = 0;
        activity->long_causes[0] = (uint8_t)cause;
    }
    extend(newest, start, end);
}

void host_activity_add(struct host_activity *activity, enum gpu_cause cause, int64_t start,
                       int64_t end)
{
    if (cause == GPU_CAUSE_COMPILE) {
        extend(&activity->compiles, start, end);
    } else if (cause == GPU_CAUSE_LAUNCH && end - start < BRIEF_CALL_NS) {
        extend(&activity->other_calls, start, end);
    } else {
        add_long_call(activity, cause, start, end);
    }
}

bool host_activity_repeats_wait(const struct host_activity *activity, int64_t ns)
{
    return ns < BRIEF_CALL_NS && activity->long_calls[0].inside > 0 &&
           activity->long_causes[0] == GPU_CAUSE_SYNC;
}

/* Assumes that the calls are spread evenly over the interval, which is exact for a single call. */
static int64_t time_within(const struct call_interval *interval, int64_t from, int64_t to)
{
    int64_t overlap = smaller(interval->end, to) - larger(interval->start, from);
    if (interval->inside <= 0 || overlap <= 0) {
        return 0;
    }
    return (int64_t)((wide_sum)interval->inside * (wide_sum)overlap /
                     (wide_sum)(interval->end - interval->start));
}

void host_activity_explain(const struct host_activity *activity, int64_t from, int64_t to,
                           int64_t ns[GPU_CAUSES])
{
    int64_t left = to - from;
    ns[GPU_CAUSE_COMPILE] += gpu_take_ns(&left, time_within(&activity->compiles, from, to));
    for (int i = 0; i < HOST_LONG_CALLS; i++) {
        ns[activity->long_causes[i]] +=
            gpu_take_ns(&left, time_within(&activity->long_calls[i], from, to));
    }
    ns[GPU_CAUSE_LAUNCH] += gpu_take_ns(&left, time_within(&activity->other_calls, from, to));
    ns[GPU_CAUSE_HOST] += left;
}

enum gpu_cause host_activity_blocked_after(const struct host_activity *activity, int64_t time)
{
    for (int i = 0; i < HOST_LONG_CALLS; i++) {
        const struct call_interval *call = &activity->long_calls[i];
        if (call->inside > 0 && call->end >= time && activity->long_causes[i] != GPU_CAUSE_LAUNCH) {
            return activity->long_causes[i];
        }
    }
    return GPU_CAUSE_LAUNCH;
}
