/* A command's work is what it does: a kernel in one shape, or a transfer in one direction. Every
 * function needs the device's lock, and returns NULL only when memory or the recording has run out.
 */
#pragma once

#include "collectors/gpu/gpu_device.h"

/* The cells that the rows of kernels and of transfers have in common. */
struct gpu_work_stats {
    cell commands;
    cell failed;
    /* Of the timed commands whose enqueue was seen: */
    cell linked;
    cell call_ns;
    cell queue_ns;
    cell max_queue_ns;
    struct distribution time;
};

/* For a row with a `struct gpu_work_stats stats`, whose count of commands is the column `count`. */
// clang-format off
#define GPU_WORK_COLUMNS(row, count) \
    {"time", "ns", "Device time.", DISTRIBUTION_OF(row, stats.time)}, \
    {"total_ns", "ns", "Device time, summed.", \
     INTEGER_FORMULA("if(time.count,time.sum,unknown)")}, \
    {"mean_ns", "ns", "Its mean.", INTEGER_FORMULA("time.mean")}, \
    TIME_SPREAD(time), \
    {"percent", "percent", "Its share of the table's device time.", \
     REAL_FORMULA("100*total_ns/total(total_ns)")}, \
    {"linked", "", "Timed commands whose call was seen.", SUM_OF(row, stats.linked), \
     .hidden = true}, \
    {"call_ns", "ns", "Their calls' time.", SUM_OF(row, stats.call_ns), .hidden = true}, \
    {"queue_ns", "ns", "Their time in the queue.", SUM_OF(row, stats.queue_ns), .hidden = true}, \
    {"mean_call_ns", "ns", "Mean host time in the call that enqueued it.", \
     INTEGER_FORMULA("call_ns/linked")}, \
    {"mean_queue_ns", "ns", "Mean time from that call's return to its start; 0 if it came first.", \
     INTEGER_FORMULA("queue_ns/linked")}, \
    {"max_queue_ns", "ns", "The longest such time.", MAX_OF(row, stats.max_queue_ns)}, \
    {"failed", "", "How many ended in an error.", SUM_OF(row, stats.failed)}, \
    {"untimed", "", "How many others have no time: still pending, or reported without one.", \
     INTEGER_FORMULA("max(0," count "-failed-time.count)")}
// clang-format on

struct gpu_kernel {
    struct gpu_idle_rows idle_rows;
    struct gpu_work *other_shapes; /* those past the cap */
};

struct gpu_work {
    struct gpu_shape shape;    /* of a transfer, only `kernel` is set: the name of its direction */
    struct gpu_kernel *kernel; /* NULL for a transfer */
    struct gpu_work_stats *stats;
    void *row;
    name_id grid;
    struct gpu_cached_row launch_stack;
};

/* These count `count` equal commands. */
struct gpu_work *gpu_kernels_count(struct gpu_queue *queue, const struct gpu_shape *shape,
                                   int64_t count, bool *is_first);
struct gpu_work *gpu_transfers_count(struct gpu_device *device, enum gpu_direction direction,
                                     int64_t bytes, int64_t count);

/* Rates come only from transfers that have both a size and a time. */
void gpu_transfers_time(const struct gpu_work *work, int64_t bytes, int64_t ns);

/* For a command that has been counted, and whose stack was taken. */
void gpu_launch_stacks_count(const struct gpu_command *command, int64_t count);
void gpu_launch_stacks_time(const struct gpu_command *command, int64_t ns);
