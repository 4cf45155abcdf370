/* The stages of a command and its queue's depth, as metrics of `latency`. */
#include "collectors/gpu/gpu_device.h"
#include "report/core/base/numbers.h"
#include "shim/base/memory.h"
#include "shim/record/names.h"
#include "shim/record/warnings.h"

/* Deeper queues count as this deep. */
#define GPU_MAX_DEPTH 16384

#define BATCH_COMMANDS 128

struct gpu_stage_storage {
    /* Of the commands that `latency` does not have yet. */
    int64_t values[GPU_STAGES][BATCH_COMMANDS];
    int64_t called[BATCH_COMMANDS];
    int64_t ended[BATCH_COMMANDS];
    int64_t ends[GPU_MAX_DEPTH]; /* a ring of when the latest commands ended */
};

static const char *const metrics[GPU_STAGES] = {
    [GPU_STAGE_CALL] = "gpu_call",
    [GPU_STAGE_QUEUED] = "gpu_queued_to_submitted",
    [GPU_STAGE_SUBMITTED] = "gpu_submitted_to_start",
    [GPU_STAGE_CALL_TO_START] = "gpu_call_to_start",
    [GPU_STAGE_EXECUTION] = "gpu_execution",
    [GPU_STAGE_WHOLE] = "gpu_whole",
    [GPU_STAGE_DEPTH] = "gpu_queue_depth",
};

COLD static latency_key find_key(const struct gpu_queue *queue, enum gpu_stage stage)
{
    if (stage == GPU_STAGE_DEPTH) {
        latency_declare(metrics[stage], "commands", 0);
    }
    return latency_key_of(names_string(NULL, metrics[stage]), queue->path);
}

static void forget_oldest_end(struct gpu_stages *stages)
{
    stages->end_count--;
    stages->first_end = stages->end_count == 0 ? 0 : (stages->first_end + 1) % GPU_MAX_DEPTH;
}

/* Returns how many earlier commands of the queue had not ended when this one was enqueued, or
 * CELL_UNKNOWN. It comes from their times, so it does not depend on when they were reported. */
static int64_t add_to_depth(struct gpu_stages *stages, int64_t enqueued, int64_t end)
{
    int64_t *ends = stages->storage->ends;
    while (stages->end_count > 0 && ends[stages->first_end] <= enqueued) {
        forget_oldest_end(stages);
    }
    int64_t depth = enqueued == CELL_UNKNOWN ? CELL_UNKNOWN : (int64_t)stages->end_count;
    if (UNLIKELY(stages->end_count == GPU_MAX_DEPTH)) {
        static struct warning too_deep;
        warning_repeat_loss(&too_deep, 1, "gpu", "latency*",
                            "in gpu_queue_depth, queues deeper than %d count as that deep",
                            GPU_MAX_DEPTH);
        forget_oldest_end(stages);
    }
    ends[(stages->first_end + stages->end_count++) % GPU_MAX_DEPTH] = end;
    return depth;
}

static int64_t between(int64_t from, int64_t to)
{
    return from == CELL_UNKNOWN ? CELL_UNKNOWN : larger(0, to - from);
}

static bool has_known_value(const int64_t *values, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (values[i] != CELL_UNKNOWN) {
            return true;
        }
    }
    return false;
}

__attribute__((noinline)) static void flush_queue(struct gpu_queue *queue)
{
    struct gpu_stages *stages = &queue->state.stages;
    const struct gpu_stage_storage *storage = stages->storage;
    size_t count = stages->batched;
    stages->batched = 0;
    struct thread *thread = thread_enter();
    if (UNLIKELY(!thread)) {
        return;
    }
    for (enum gpu_stage stage = 0; stage < GPU_STAGES; stage++) {
        if (stages->keys[stage] == 0 && has_known_value(storage->values[stage], count)) {
            stages->keys[stage] = find_key(queue, stage);
        }
        if (stages->keys[stage] != 0) {
            latency_add_batch(thread, stages->keys[stage], storage->values[stage],
                              stage == GPU_STAGE_DEPTH ? storage->called : storage->ended, count);
        }
    }
    thread_leave(thread);
}

/* False without memory. */
__attribute__((noinline)) static bool begin_batch(struct gpu_queue *queue)
{
    struct gpu_stages *stages = &queue->state.stages;
    if (!stages->storage) {
        stages->storage = memory_map(sizeof *stages->storage);
    }
    if (!stages->storage) {
        warning_add_loss("gpu", "latency*", "there is no memory for the stages of commands");
        return false;
    }
    stages->is_listed = true;
    stages->next_listed = queue->device->state.batched_queues;
    queue->device->state.batched_queues = queue;
    return true;
}

void gpu_stages_add(const struct gpu_timed_command *timed)
{
    struct gpu_queue *queue = timed->command.queue;
    struct gpu_stages *stages = &queue->state.stages;
    if (UNLIKELY(!stages->is_listed) && !begin_batch(queue)) {
        return;
    }
    const struct gpu_times times = timed->times;
    const int64_t called = timed->command.origin.call_start;
    const int64_t returned = timed->command.origin.call_end;
    const bool is_split = times.queued != CELL_UNKNOWN && times.submitted != CELL_UNKNOWN;
    const int64_t began = times.queued != CELL_UNKNOWN ? times.queued : called;
    struct gpu_stage_storage *storage = stages->storage;
    int64_t(*values)[BATCH_COMMANDS] = storage->values;
    const size_t i = stages->batched++;
    storage->called[i] = called;
    storage->ended[i] = times.end;
    /* A graph's later nodes have no call of their own. */
    values[GPU_STAGE_CALL][i] = called == returned ? CELL_UNKNOWN : between(called, returned);
    if (is_split) {
        values[GPU_STAGE_QUEUED][i] = between(times.queued, times.submitted);
        values[GPU_STAGE_SUBMITTED][i] = between(times.submitted, times.start);
        values[GPU_STAGE_CALL_TO_START][i] = CELL_UNKNOWN;
    } else {
        values[GPU_STAGE_QUEUED][i] = values[GPU_STAGE_SUBMITTED][i] = CELL_UNKNOWN;
        values[GPU_STAGE_CALL_TO_START][i] =
            called == CELL_UNKNOWN ? CELL_UNKNOWN : between(returned, times.start);
    }
    values[GPU_STAGE_EXECUTION][i] = times.end - times.start;
    values[GPU_STAGE_WHOLE][i] = between(smaller(began, times.start), times.end);
    values[GPU_STAGE_DEPTH][i] = add_to_depth(stages, called, times.end);
    if (UNLIKELY(i == BATCH_COMMANDS - 1)) {
        flush_queue(queue);
    }
}

void gpu_stages_flush(struct gpu_device *device)
{
    for (struct gpu_queue *queue = device->state.batched_queues; queue;
         queue = queue->state.stages.next_listed) {
        flush_queue(queue);
    }
    gpu_stages_discard(device);
}

void gpu_stages_discard(struct gpu_device *device)
{
    ASSERT(lock_is_held(&device->lock));
    for (struct gpu_queue *queue = device->state.batched_queues; queue;
         queue = queue->state.stages.next_listed) {
        queue->state.stages.batched = 0;
        queue->state.stages.is_listed = false;
    }
    device->state.batched_queues = NULL;
}
