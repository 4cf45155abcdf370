/* The GPU tables, which OpenCL, CUDA and Vulkan fill. A command passes through three steps:
 *
 *     gpu_call_record(&call, &command.origin);        on the thread that enqueued it
 *     gpu_command_launch(&command, queue, &shape);    counts it; or gpu_command_transfer
 *     gpu_command_finish(&command, &times);           later, in any order; or gpu_command_drop
 *
 * A command is a kernel launch or a transfer, and its origin is what was known at its enqueue.
 * Commands finish in any order, so busy and idle time wait for the device's watermark: a time
 * before which no pending command can start.
 *
 * Times are those of clock_now. Handles stay valid for the life of the process and in its forked
 * children, but a child must not finish its parent's commands. A NULL handle is ignored. Unless it
 * says otherwise, a function can be called from any thread; all of them keep errno. Do not call
 * them between thread_enter and thread_leave. */
#pragma once

#include "collectors/gpu/host_activity.h"
#include "collectors/regions/gpu_attribution.h"
#include "report/core/column_words.h"
#include "report/core/format.h"

#include <stdbool.h>
#include <sys/types.h>

/* The first hints of every table that the GPU APIs share. */
#define GPU_HINTS "counters opencl,cuda,vulkan; at-exit *; words api " WORDS_API

enum gpu_api {
    GPU_OPENCL,
    GPU_CUDA,
    GPU_VULKAN,
    GPU_APIS,
};

/* Devices and queues */

struct gpu_device;
struct gpu_queue;

/* A new device each time; a second one of the same name gets " #2". NULL past a cap. */
struct gpu_device *gpu_device_open(enum gpu_api api, const char *name);

/* A queue that is known to the user as `number`, or as the next from 1 for GPU_QUEUE_NEXT. Past a
 * cap, a device's further queues share one handle. There is nothing to close. */
#define GPU_QUEUE_NEXT (-1)
struct gpu_queue *gpu_queue_open(struct gpu_device *device, int64_t number);

/* Every command that started before `time` must have been finished or dropped. The start of the
 * oldest pending enqueue will do, or INT64_MAX if there is none. Busy time, idle time and latencies
 * are computed here, so call it after each batch. The end of the process advances it to the end. */
void gpu_device_advance_watermark(struct gpu_device *device, int64_t time);

/* The same, but up to a millisecond of commands may be left for a later call. */
void gpu_device_advance_watermark_lazily(struct gpu_device *device, int64_t time);

/* Sleeps for a millisecond, to poll for pending commands. It is not a cancellation point. */
void gpu_sleep_1ms(void);

/* Calls */

enum gpu_call_kind {
    GPU_CALL_OTHER,
    GPU_CALL_LAUNCH,
    GPU_CALL_TRANSFER, /* blocking or not */
    GPU_CALL_WAIT,
    GPU_CALL_COMPILE,
};

struct gpu_call {
    enum gpu_api api;
    enum gpu_call_kind kind;
    name_id function;
    bool failed;
    int64_t start;
    int64_t end;
};

/* What is known of a command at its enqueue. */
struct gpu_origin {
    int64_t call_start; /* CELL_UNKNOWN, with zeros elsewhere, if the enqueue was not seen */
    int64_t call_end;
    uint64_t link; /* joins the call to its command in the trace */
    region_ticket region;
    /* False at first. The collector sets it if the command also waits for events. */
    bool waits_on_events;
    uint16_t draw; /* the random bits that decided `source` */
    struct gpu_source source;
    struct thread_history *history; /* the thread's, or NULL without the time counters */
    struct host_activity activity;
};

/* Counts a call that this thread has just made. `origin` is NULL unless it enqueued a command. */
void gpu_call_record(const struct gpu_call *call, struct gpu_origin *origin);

/* The parts of that, for a collector that gets both callbacks and records. The first two run on the
 * calling thread, as an enqueue begins and as any call ends; the third runs anywhere. */
void gpu_origin_take(struct gpu_origin *origin, int64_t call_start, uint64_t link);
void gpu_call_add_activity(const struct gpu_call *call);
void gpu_call_count(const struct gpu_call *call, pid_t tid, uint64_t link);

/* Counts a call that is too brief to time, such as one that only records a command. */
void gpu_call_count_untimed(enum gpu_api api, name_id function);

/* Adds to `gpu_waits`. `kind` is one of that table's words, and `stream` may be CELL_UNKNOWN. */
void gpu_wait_count(enum gpu_api api, const char *kind, int64_t stream, int64_t ns);

/* On the thread that enqueues, before the command is counted: raises its stack's chance if few
 * commands have had that key, which is any number that stands for a kernel or a kind of transfer.
 */
void gpu_origin_sample_rare(struct gpu_origin *origin, uint64_t key);

/* Commands */

/* Dimensions that were not given are 1. A block of zeros is the driver's choice. */
struct gpu_shape {
    name_id kernel; /* from gpu_kernel_name */
    bool in_graph;
    uint64_t grid[3];
    uint64_t block[3];
};

/* What a launch uses, each CELL_UNKNOWN if it is not known. */
struct gpu_resources {
    int64_t registers;
    int64_t shared_bytes;
    int64_t local_bytes;
};

enum gpu_direction {
    GPU_HOST_TO_DEVICE,
    GPU_DEVICE_TO_HOST,
    GPU_DEVICE_TO_DEVICE,
    GPU_HOST_TO_HOST,
    GPU_PEER_TO_PEER,
    GPU_FILL,
    GPU_MAP,
    GPU_UNMAP,
    GPU_MIGRATE,
    GPU_UNKNOWN_DIRECTION,
    GPU_DIRECTIONS,
};

/* The collector keeps it from enqueue to completion, and may copy it. */
struct gpu_command {
    struct gpu_origin origin;
    /* The rest is set by gpu_command_launch or gpu_command_transfer. */
    struct gpu_queue *queue;
    struct gpu_work *work;
    int64_t bytes;
    bool is_first; /* of its kernel and shape */
};

/* `queued` and `submitted` may be CELL_UNKNOWN. */
struct gpu_times {
    int64_t queued;
    int64_t submitted;
    int64_t start;
    int64_t end;
};

/* For the next record of a list or ring of commands. A long one does not stay in the cache, and
 * each record would be waited for in turn. Any address is harmless. */
static inline void gpu_prefetch(const void *record, size_t bytes)
{
    const size_t cache_line_bytes = 64;
#pragma GCC unroll 8
    for (size_t offset = 0; offset < bytes; offset += cache_line_bytes) {
        __builtin_prefetch((const void *)((uintptr_t)record + offset));
    }
}

/* Hashes the text, so keep the result. */
name_id gpu_kernel_name(const char *name);

/* The `_many` forms count several equal commands at once. At most one of them can be finished. */
void gpu_command_launch_many(struct gpu_command *command, struct gpu_queue *queue,
                             const struct gpu_shape *shape, int64_t count);

static inline void gpu_command_launch(struct gpu_command *command, struct gpu_queue *queue,
                                      const struct gpu_shape *shape)
{
    gpu_command_launch_many(command, queue, shape, 1);
}

/* Optional, after gpu_command_launch. */
void gpu_command_set_resources(const struct gpu_command *command,
                               const struct gpu_resources *resources);

/* `bytes` is the size of each, and may be CELL_UNKNOWN. */
void gpu_command_transfer_many(struct gpu_command *command, struct gpu_queue *queue,
                               enum gpu_direction direction, int64_t bytes, int64_t count);

static inline void gpu_command_transfer(struct gpu_command *command, struct gpu_queue *queue,
                                        enum gpu_direction direction, int64_t bytes)
{
    gpu_command_transfer_many(command, queue, direction, bytes, 1);
}

/* A command that ends before it starts stays untimed. */
void gpu_command_finish(const struct gpu_command *command, const struct gpu_times *times);

/* For a command that failed. One that is neither finished nor dropped shows as untimed. */
void gpu_command_drop(const struct gpu_command *command);

/* Memory */

enum gpu_memory_kind {
    GPU_MEMORY_DEVICE,
    GPU_MEMORY_HOST_SHARED,
    GPU_MEMORY_PINNED,
    GPU_MEMORY_MANAGED,
    GPU_MEMORY_STATIC, /* the variables of modules, which the program does not release */
    GPU_MEMORY_POOL,   /* what pools hold; blocks handed out from them are device memory */
    GPU_MEMORY_KINDS,
};

/* The stack and region of an allocation. All zeros is unknown. */
struct gpu_memory_origin {
    name_id stack;
    region_ticket region;
};

/* The collector keeps it until the memory is released. All zeros is ignored. */
struct gpu_block {
    struct gpu_device *device;
    int64_t bytes;
    struct gpu_memory_origin origin;
    enum gpu_memory_kind kind;
    uint32_t generation;
};

/* This thread's stack and region. */
struct gpu_memory_origin gpu_memory_origin_here(void);
region_ticket gpu_memory_region_here(void);

/* Peaks follow the order of these calls. */
struct gpu_block gpu_memory_allocate(struct gpu_device *device, enum gpu_memory_kind kind,
                                     int64_t bytes, struct gpu_memory_origin origin, int64_t time);

/* `region` is the one that released it, or 0. */
void gpu_memory_release(const struct gpu_block *block, region_ticket region, int64_t time);
