/* Counts and times commands, passes them on in order of start, and handles forks and resets. */
#include "collectors/gpu/gpu_pauses.h"
#include "collectors/gpu/gpu_work.h"
#include "collectors/shared/trace/trace.h"
#include "report/core/base/numbers.h"
#include "shim/base/clock.h"
#include "shim/record/collector.h"
#include "shim/record/distribution.h"
#include "shim/record/rows.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Processing commands one at a time, with cold caches, costs several times more than a batch. */
#define BATCH_NS 1000000

static inline bool begin(struct gpu_command *command, struct gpu_queue *queue, int64_t bytes)
{
    command->queue = queue;
    command->work = NULL;
    command->bytes = bytes;
    command->is_first = false;
    return queue && gpu_device_lock(queue->device);
}

static inline void count_by_stack(const struct gpu_command *command, int64_t count)
{
    if (UNLIKELY(command->origin.source.weight != 0)) {
        gpu_launch_stacks_count(command, count);
    }
}

void gpu_command_launch_many(struct gpu_command *command, struct gpu_queue *queue,
                             const struct gpu_shape *shape, int64_t count)
{
    if (!begin(command, queue, 0)) {
        return;
    }
    command->work = gpu_kernels_count(queue, shape, count, &command->is_first);
    count_by_stack(command, count);
    struct gpu_queue_row *row = gpu_queue_row(queue);
    if (LIKELY(row)) {
        row->launches += count;
    }
    gpu_device_unlock(queue->device);
    if (command->origin.region != 0) {
        attribute_gpu_usage(command->origin.region, &(struct gpu_usage){.launches = count});
    }
}

void gpu_command_transfer_many(struct gpu_command *command, struct gpu_queue *queue,
                               enum gpu_direction direction, int64_t bytes, int64_t count)
{
    if (!begin(command, queue, bytes)) {
        return;
    }
    command->work = gpu_transfers_count(queue->device, direction, bytes, count);
    count_by_stack(command, count);
    int64_t known_bytes = bytes == CELL_UNKNOWN ? 0 : bytes * count;
    struct gpu_queue_row *row = gpu_queue_row(queue);
    if (LIKELY(row)) {
        cell *transfers = direction == GPU_DEVICE_TO_HOST   ? &row->reads
                          : direction == GPU_HOST_TO_DEVICE ? &row->writes
                                                            : &row->other_transfers;
        *transfers += count;
        cell_add(&row->bytes, known_bytes);
    }
    gpu_device_unlock(queue->device);
    if (command->origin.region != 0) {
        attribute_gpu_usage(command->origin.region,
                            &(struct gpu_usage){.transfers = count, .transfer_bytes = known_bytes});
    }
}

/* Takes the device's lock, unless the command was never counted or a reset has forgotten it. */
static inline bool lock_for(const struct gpu_command *command)
{
    int64_t enqueued = command->origin.call_start;
    if (!command->work || !gpu_device_lock(command->queue->device)) {
        return false;
    }
    if (UNLIKELY(enqueued < gpu_reset_at && enqueued != CELL_UNKNOWN)) {
        gpu_device_unlock(command->queue->device);
        return false;
    }
    return true;
}

static void add_times(const struct gpu_command *command, const struct gpu_times *times)
{
    struct gpu_work_stats *stats = command->work->stats;
    const struct gpu_origin *origin = &command->origin;
    distribution_add(&stats->time, (uint64_t)(times->end - times->start));
    if (origin->call_start != CELL_UNKNOWN) {
        int64_t queue_ns = larger(0, times->start - origin->call_end);
        stats->linked++;
        stats->call_ns += origin->call_end - origin->call_start;
        stats->queue_ns += queue_ns;
        cell_raise(&stats->max_queue_ns, queue_ns);
    }
    if (!command->work->kernel) {
        gpu_transfers_time(command->work, command->bytes, times->end - times->start);
    }
}

static void add_to_trace(const struct gpu_command *command, const struct gpu_times *times)
{
    const struct gpu_work *work = command->work;
    trace_add(&(struct trace_event){
        .kind = work->kernel ? TRACE_KERNEL : TRACE_TRANSFER,
        .name = work->shape.kernel,
        .start_ns = times->start,
        .end_ns = times->end,
        .track = command->queue->path,
        .detail = work->grid,
        .link = command->origin.link,
    });
}

static void add_in_order(struct gpu_device *device, const struct gpu_timed_command *earliest)
{
    gpu_idle_add(device, earliest);
    gpu_stages_add(earliest);
}

static void hold_until_watermark(struct gpu_device *device, const struct gpu_command *command,
                                 const struct gpu_times *times)
{
    if (UNLIKELY(gpu_order_count(&device->order) == GPU_ORDER_CAPACITY)) {
        add_in_order(device, gpu_order_take(&device->order, INT64_MAX));
    }
    struct gpu_timed_command *timed = gpu_order_add(&device->order, times->start);
    if (UNLIKELY(!timed)) {
        warning_add_loss("gpu", "gpu_idle gpu_devices gpu_queues",
                         "there is no memory to work out busy and idle time");
        return;
    }
    gpu_prefetch(timed + 1, sizeof *timed);
    timed->times = *times;
    timed->command = *command;
    if (times->end - device->state.idle.busy_until >= BATCH_NS) {
        atomic_store_explicit(&device->state.has_batch, true, memory_order_relaxed);
    }
}

void gpu_command_finish(const struct gpu_command *command, const struct gpu_times *times)
{
    if (times->start == CELL_UNKNOWN || times->end < times->start || !lock_for(command)) {
        return;
    }
    struct gpu_device *device = command->queue->device;
    add_times(command, times);
    if (UNLIKELY(command->origin.source.weight != 0)) {
        gpu_launch_stacks_time(command, times->end - times->start);
    }
    if (UNLIKELY(trace_is_on())) {
        add_to_trace(command, times);
    }
    hold_until_watermark(device, command, times);
    gpu_device_unlock(device);
    if (command->origin.region != 0) {
        attribute_gpu_usage(command->origin.region,
                            &(struct gpu_usage){.busy_ns = times->end - times->start});
    }
}

void gpu_command_drop(const struct gpu_command *command)
{
    if (lock_for(command)) {
        command->work->stats->failed++;
        gpu_device_unlock(command->queue->device);
    }
}

void gpu_device_advance_watermark(struct gpu_device *device, int64_t time)
{
    if (!gpu_device_lock(device)) {
        return;
    }
    const struct gpu_timed_command *earliest;
    while ((earliest = gpu_order_take(&device->order, time))) {
        add_in_order(device, earliest);
    }
    if (gpu_order_count(&device->order) == 0) {
        atomic_store_explicit(&device->state.has_batch, false, memory_order_relaxed);
    }
    gpu_idle_flush(device, time);
    gpu_stages_flush(device);
    gpu_device_unlock(device);
}

void gpu_device_advance_watermark_lazily(struct gpu_device *device, int64_t time)
{
    if (!device) {
        return;
    }
    atomic_store_explicit(&device->state.lazy_watermark, time, memory_order_relaxed);
    if (atomic_load_explicit(&device->state.has_batch, memory_order_relaxed)) {
        gpu_device_advance_watermark(device, time);
    }
}

void gpu_sleep_1ms(void)
{
    int saved_errno = errno;
    syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = NS_PER_SECOND / 1000}, NULL);
    errno = saved_errno;
}

static void after_fork(struct thread *inherited, struct thread *inherited_newest)
{
    (void)inherited;
    (void)inherited_newest;
    gpu_pauses_after_fork();
    struct gpu_device *device;
    for (unsigned i = 0; (device = gpu_device_at(i)); i++) {
        gpu_order_clear(&device->order);
        device->state = (struct gpu_device_state){.lazy_watermark = 0};
        for (struct gpu_queue *queue = device->newest_queue; queue; queue = queue->older) {
            queue->state = (struct gpu_queue_state){0};
        }
    }
}

/* Adds to `latency` and `timeline`, so it must precede their before_write. It does: collectors run
 * in order of their source paths. */
static void before_write(const struct write_occasion *occasion)
{
    bool goes_on = occasion->state == RECORDING_RUNNING;
    struct gpu_device *device;
    for (unsigned i = 0; (device = gpu_device_at(i)); i++) {
        gpu_device_advance_watermark(device, goes_on ? device->state.lazy_watermark : INT64_MAX);
        if (gpu_device_lock(device)) {
            gpu_idle_stacks_flush(device);
            gpu_device_unlock(device);
        }
    }
}

static void reset(void)
{
    gpu_reset_at = clock_now();
    struct gpu_device *device;
    for (unsigned i = 0; (device = gpu_device_at(i)); i++) {
        if (!gpu_device_lock(device)) {
            continue;
        }
        gpu_order_clear(&device->order);
        gpu_stages_discard(device);
        device->state.idle = (struct gpu_idle_state){0};
        for (struct gpu_queue *queue = device->newest_queue; queue; queue = queue->older) {
            queue->state.has_run = false;
        }
        gpu_device_unlock(device);
    }
}

static struct collector gpu_collector = {
    .after_fork = after_fork,
    .before_write = before_write,
    .reset = reset,
};
REGISTER(collector, gpu_collector);
