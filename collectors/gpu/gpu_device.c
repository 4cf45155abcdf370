/* The `gpu_devices` and `gpu_queues` tables. */
#include "collectors/gpu/gpu_device.h"

#include "shim/base/memory.h"
#include "shim/record/names.h"
#include "shim/record/rows.h"
#include "shim/record/thread.h"

#include <inttypes.h>
#include <stdio.h>

#define MAX_DEVICES 64
#define MAX_QUEUES_PER_DEVICE 128
#define DEVICE_NAME_BYTES 256

#define SUM(member) SUM_OF(struct gpu_queue_row, member)
#define TIME(member) SUM(member), .optional = true /* unknown until a command has been timed */

// clang-format off
#define COUNT_COLUMNS \
    {"launches", "", "Kernels launched.", SUM(launches)}, \
    {"reads", "", "Transfers from the device to the host.", SUM(reads)}, \
    {"writes", "", "Transfers from the host to the device.", SUM(writes)}, \
    {"other_transfers", "", "Copies, fills, maps and migrations.", SUM(other_transfers)}, \
    {"bytes", "bytes", "The size of all of those transfers.", SUM(bytes)}
#define SHARE_COLUMNS \
    {"busy_percent", "percent", "busy_ns as a share of span_ns.", \
     REAL_FORMULA("100*busy_ns/span_ns")}, \
    {"skew", "", "busy_ns over the mean of all rows: 1 in every row when work is spread evenly.", \
     REAL_FORMULA("busy_ns*total(1)/total(busy_ns)")}
// clang-format on

static const struct column device_columns[] = {
    GPU_DEVICE_KEYS(struct gpu_queue_row),
    COUNT_COLUMNS,
    {"span_ns", "ns", "From the start of its first command to the end of its last.",
     TIME(device_span_ns)},
    {"busy_ns", "ns", "Time with any command running. Overlaps count once.", TIME(device_busy_ns)},
    {"kernel_ns", "ns", "Time with a kernel running. Overlaps count once.", TIME(device_kernel_ns)},
    {"idle_ns", "ns", "Time with no kernel running, which gpu_idle explains.",
     INTEGER_FORMULA("span_ns-kernel_ns")},
    SHARE_COLUMNS,
    {"late_commands", "",
     "Commands reported too late to be placed in time. Part of their time counts as idle.",
     SUM(late_commands)},
};

static const struct column queue_columns[] = {
    GPU_DEVICE_KEYS(struct gpu_queue_row),
    {"queue", "", "A queue's number in order of creation, or a CUDA stream's id.",
     KEY_NAME(struct gpu_queue_row, queue)},
    COUNT_COLUMNS,
    {"span_ns", "ns", "From the start of its first command to the end of its last.", TIME(span_ns)},
    {"busy_ns", "ns", "Time with any of its commands running. Overlaps count once.", TIME(busy_ns)},
    SHARE_COLUMNS,
};

static const struct table_declaration tables[] = {
    {"gpu_queues", "A row for each queue or CUDA stream that was given work.",
     COLUMNS(queue_columns), .order = "-busy_ns", .hints = GPU_HINTS "; diff-if-asked busy_ns"},
    {"gpu_devices", "A row for each device that was given work.", COLUMNS(device_columns),
     .order = "-busy_ns", .hints = GPU_HINTS},
};

static struct row_store queue_store = {
    "gpu",
    ROWS_OF(struct gpu_queue_row, tables),
    .key_cells = 3,
    .max_rows = MAX_DEVICES * (MAX_QUEUES_PER_DEVICE + 1),
};
REGISTER(row_store, queue_store);

static struct lock devices_lock;
static struct gpu_device *devices[MAX_DEVICES];
static _Atomic unsigned device_count;

name_id gpu_api_name(enum gpu_api api)
{
    static const char *const texts[GPU_APIS] = {
        [GPU_OPENCL] = "opencl", [GPU_CUDA] = "cuda", [GPU_VULKAN] = "vulkan"};
    static _Atomic name_id names[GPU_APIS];
    if (UNLIKELY(names[api] == NAME_NONE)) {
        names[api] = names_string(NULL, texts[api]);
    }
    return names[api];
}

static name_id distinct_name(enum gpu_api api, name_id given_name)
{
    unsigned same_named = 0;
    for (unsigned i = 0; i < device_count; i++) {
        same_named += devices[i]->api == api && devices[i]->given_name == given_name;
    }
    if (same_named == 0) {
        return given_name;
    }
    char name[DEVICE_NAME_BYTES];
    snprintf(name, sizeof name, "%.200s #%u", names_text_of(given_name), same_named + 1);
    return names_string(NULL, name);
}

struct gpu_device *gpu_device_open(enum gpu_api api, const char *name)
{
    if (!thread_current() || !lock_take_interruptible(&devices_lock, LOCK_GPU_DEVICE_LIST)) {
        return NULL;
    }
    struct gpu_device *device = device_count < MAX_DEVICES ? memory_take(sizeof *device) : NULL;
    if (device) {
        device->api = api;
        device->api_name = gpu_api_name(api);
        device->given_name = names_string(NULL, name);
        device->name = distinct_name(api, device->given_name);
        devices[device_count] = device;
        device_count++;
    } else {
        warning_add_loss("gpu", "gpu_*", "past the cap of %d devices, the rest are left out",
                         MAX_DEVICES);
    }
    lock_release(&devices_lock);
    return device;
}

struct gpu_device *gpu_device_at(unsigned index)
{
    return index < device_count ? devices[index] : NULL;
}

void gpu_device_warn_not_locked(void)
{
    warning_add_loss("gpu", "gpu_*",
                     "a record was lost because a signal handler interrupted another");
}

static struct gpu_queue *add_queue(struct gpu_device *device, int64_t number)
{
    struct gpu_queue *queue = memory_take(sizeof *queue);
    if (!queue) {
        return NULL;
    }
    char name[sizeof "-9223372036854775808"];
    device->queue_count++;
    snprintf(name, sizeof name, "%" PRId64,
             number == GPU_QUEUE_NEXT ? device->queue_count : number);
    queue->name =
        device->queue_count > MAX_QUEUES_PER_DEVICE ? NAME_OVERFLOW : names_string(NULL, name);
    queue->path = names_node(NULL, names_node(NULL, NAME_NONE, device->name, 0), queue->name, 0);
    queue->device = device;
    queue->older = device->newest_queue;
    device->newest_queue = queue;
    return queue;
}

struct gpu_queue *gpu_queue_open(struct gpu_device *device, int64_t number)
{
    if (!gpu_device_lock(device)) {
        return NULL;
    }
    if (device->queue_count >= MAX_QUEUES_PER_DEVICE) {
        static struct warning warning;
        warning_repeat(&warning, 1, "gpu",
                       "past the cap of %d queues on a device, the rest share one row",
                       MAX_QUEUES_PER_DEVICE);
    }
    struct gpu_queue *queue = device->queue_count > MAX_QUEUES_PER_DEVICE
                                  ? device->newest_queue
                                  : add_queue(device, number);
    gpu_device_unlock(device);
    return queue;
}

struct gpu_queue_row *gpu_queue_find_row(struct gpu_queue *queue)
{
    cell key[] = {queue->device->api_name, queue->device->name, queue->name};
    queue->state.row = rows_find_shared(&queue_store, key);
    return queue->state.row;
}
