/* Devices and queues, as the files of this folder see them. A device's lock guards everything that
 * is reached through it, rows included. A gap is a time in which it runs no kernel. */
#pragma once

#include "collectors/gpu/gpu_order.h"
#include "collectors/shared/metrics/latency.h"
#include "report/core/base/assertion.h"
#include "shim/base/lock.h"
#include "shim/base/lookup.h"

/* The two key columns that most GPU tables start with. */
// clang-format off
#define GPU_DEVICE_KEYS(row) \
    {"api", "", "opencl, cuda or vulkan.", KEY_NAME(row, api)}, \
    {"device", "", "The device's name.", KEY_NAME(row, device)}
// clang-format on

#define GPU_CAUSE_HINT "words cause host_code launch_overhead synchronisation copy compile unknown"

/* The figures of a device are sums over its queues, so each command adds to `device_` cells only
 * the time that no earlier command has covered. */
struct gpu_queue_row {
    cell api;
    cell device;
    cell queue;
    cell launches;
    cell reads;
    cell writes;
    cell other_transfers;
    cell bytes;
    cell busy_ns;
    cell span_ns;
    cell device_busy_ns;
    cell device_kernel_ns;
    cell device_span_ns;
    cell late_commands;
};

/* The idle time before one kernel, by cause. All zeros is a kernel with no rows yet. */
struct gpu_idle_rows {
    name_id next_kernel;
    struct gpu_idle_row *by_cause[GPU_CAUSES];
};

/* The row that a stack last led to, since a loop's calls come from one stack. */
struct gpu_cached_row {
    name_id stack;
    void *row; /* NULL at first */
};

/* All zeros is a device that has run nothing. */
struct gpu_idle_state {
    bool has_run;
    int64_t last_start;
    int64_t busy_until;
    int64_t explained_until; /* earlier time is all kernel time, or has been given a cause */
    /* The gap since the last kernel. Until the next ends it, `open_rows` show it. */
    struct gpu_gap {
        unsigned causes; /* a bit for each that has time */
        int64_t ns[GPU_CAUSES];
        int64_t transfer_ns;
    } gap;
    bool gap_is_shown;
    struct gpu_idle_rows open_rows;
    struct gpu_source busy_source; /* of the command that runs until busy_until */
    /* Time in host code that has no stack yet, and where it goes if no sample takes it. */
    int64_t waiting_host_ns;
    name_id last_launch_stack;
    /* Busy time not yet added to `timeline`, all within the timeline step that starts here. */
    int64_t step_start;
    int64_t step_busy_ns;
};

/* The metrics of `latency` that each command adds to. */
enum gpu_stage {
    GPU_STAGE_CALL,
    GPU_STAGE_QUEUED,
    GPU_STAGE_SUBMITTED,
    GPU_STAGE_CALL_TO_START,
    GPU_STAGE_EXECUTION,
    GPU_STAGE_WHOLE,
    GPU_STAGE_DEPTH,
    GPU_STAGES,
};

/* One for each queue. All zeros is a queue that has run nothing. */
struct gpu_stages {
    latency_key keys[GPU_STAGES];
    struct gpu_stage_storage *storage;
    size_t first_end;
    size_t end_count;
    size_t batched;
    bool is_listed;
    struct gpu_queue *next_listed;
};

struct gpu_queue {
    struct gpu_device *device;
    struct gpu_queue *older;
    name_id name;
    name_id path; /* its device, then itself */
    /* The rest starts afresh in a forked child. */
    struct gpu_queue_state {
        struct gpu_queue_row *row;
        struct gpu_work *last_launch;
        bool has_run;
        int64_t busy_until;
        struct gpu_stages stages;
    } state;
};

struct gpu_device {
    struct lock lock;
    enum gpu_api api;
    name_id api_name;
    name_id name;
    name_id given_name;
    unsigned queue_count;
    struct gpu_queue *newest_queue;
    struct gpu_order order;
    /* The rest starts afresh in a forked child. */
    struct gpu_device_state {
        struct lookup shapes;
        struct lookup kernels;
        struct gpu_work *transfers[GPU_DIRECTIONS];
        struct gpu_idle_state idle;
        struct gpu_queue *batched_queues; /* whose stages `latency` may not have yet */
        struct gpu_cached_row idle_stack_rows[GPU_CAUSES];
        _Atomic bool has_batch;         /* `order` holds enough to be worth processing */
        _Atomic int64_t lazy_watermark; /* the latest from gpu_device_advance_watermark_lazily */
    } state;
};

name_id gpu_api_name(enum gpu_api api);

/* In order of opening. NULL past the last. */
struct gpu_device *gpu_device_at(unsigned index);

/* For gpu_device_lock only. */
COLD void gpu_device_warn_not_locked(void);

/* False for NULL, when nothing is being recorded, or with a warning if the lock cannot be had. */
static inline bool gpu_device_lock(struct gpu_device *device)
{
    if (UNLIKELY(!device || !thread_current())) {
        return false;
    }
    if (UNLIKELY(!lock_take_interruptible(&device->lock, LOCK_GPU_DEVICE))) {
        gpu_device_warn_not_locked();
        return false;
    }
    return true;
}

static inline void gpu_device_unlock(struct gpu_device *device)
{
    lock_release(&device->lock);
}

/* The rest need the device's lock. */

/* NULL if the recording is full. */
struct gpu_queue_row *gpu_queue_find_row(struct gpu_queue *queue);

static inline struct gpu_queue_row *gpu_queue_row(struct gpu_queue *queue)
{
    ASSERT(lock_is_held(&queue->device->lock));
    return queue->state.row ? queue->state.row : gpu_queue_find_row(queue);
}

/* gpu_idle.c and gpu_stages.c. Commands come in order of their start. */
void gpu_idle_add(struct gpu_device *device, const struct gpu_timed_command *timed);
void gpu_stages_add(const struct gpu_timed_command *timed);

/* Stages reach `latency` in batches. These pass on, or forget, those that have not yet. */
void gpu_stages_flush(struct gpu_device *device);
void gpu_stages_discard(struct gpu_device *device);

/* Brings `gpu_idle` and `timeline` up to date, once all commands before `watermark` are added. */
void gpu_idle_flush(struct gpu_device *device, int64_t watermark);

name_id gpu_cause_name(enum gpu_cause cause);

/* gpu_idle_stacks.c. A `stack` of NAME_NONE is "(not sampled)". */
void gpu_idle_stacks_add(struct gpu_device *device, enum gpu_cause cause, name_id stack,
                         int64_t ns);

static inline void gpu_idle_stacks_add_source(struct gpu_device *device, enum gpu_cause cause,
                                              struct gpu_source source, int64_t ns)
{
    if (UNLIKELY(source.weight != 0)) {
        gpu_idle_stacks_add(device, cause, source.stack, ns * source.weight);
    }
}

/* `ns` of the time from `from` to `to` went to the own code of the thread behind `origin`. */
void gpu_idle_stacks_add_host(struct gpu_device *device, const struct gpu_origin *origin,
                              int64_t from, int64_t to, int64_t ns);
void gpu_idle_stacks_flush(struct gpu_device *device);
