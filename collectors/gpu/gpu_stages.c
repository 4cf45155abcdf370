#include "collectors/gpu/gpu_stages.h"

#include "collectors/gpu/gpu_device.h"
#include "collectors/gpu/gpu_math.h"
#include "collectors/gpu/gpu_work.h"
#include "collectors/trace/trace.h"
#include "shim/memory.h"
#include "shim/names.h"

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

static inline __attribute__((always_inline)) void add_value(struct thread *thread,
                                                            struct gpu_queue *queue,
                                                            enum gpu_stage stage, int64_t value,
                                                            int64_t time)
{
    latency_key *key = &queue->state.stages.keys[stage];
    if (UNLIKELY(*key == 0)) {
        *key = find_key(queue, stage);
    }
    latency_add_at(thread, *key, (uint64_t)gpu_max(0, value), time);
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

void gpu_stages_add(const struct gpu_command *command, const struct gpu_times *times)
{
    if (trace_is_on()) {
        add_to_trace(command, times);
    }
    struct thread *thread = thread_enter();
    if (UNLIKELY(!thread)) {
        return;
    }
    struct gpu_queue *queue = command->queue;
    const struct gpu_origin *origin = &command->origin;
    int64_t end = times->end;
    if (origin->call_start != CELL_UNKNOWN) {
        add_value(thread, queue, GPU_STAGE_CALL, origin->call_end - origin->call_start, end);
    }
    if (times->queued != CELL_UNKNOWN && times->submitted != CELL_UNKNOWN) {
        add_value(thread, queue, GPU_STAGE_QUEUED, times->submitted - times->queued, end);
        add_value(thread, queue, GPU_STAGE_SUBMITTED, times->start - times->submitted, end);
    } else if (origin->call_start != CELL_UNKNOWN) {
        add_value(thread, queue, GPU_STAGE_CALL_TO_START, times->start - origin->call_end, end);
    }
    add_value(thread, queue, GPU_STAGE_EXECUTION, end - times->start, end);
    int64_t began = times->queued != CELL_UNKNOWN ? times->queued : origin->call_start;
    if (began != CELL_UNKNOWN) {
        add_value(thread, queue, GPU_STAGE_WHOLE, end - gpu_min(began, times->start), end);
    }
    thread_leave(thread);
}

static void forget_oldest_end(struct gpu_stages *stages)
{
    stages->end_count--;
    stages->first_end = stages->end_count == 0 ? 0 : (stages->first_end + 1) % GPU_MAX_DEPTH;
}

void gpu_stages_count_depth(const struct gpu_span *span)
{
    struct gpu_queue *queue = span->command.queue;
    struct gpu_stages *stages = &queue->state.stages;
    if (UNLIKELY(!stages->ends)) {
        stages->ends = memory_map(GPU_MAX_DEPTH * sizeof *stages->ends);
        if (!stages->ends) {
            return;
        }
    }
    int64_t enqueued = span->command.origin.call_start;
    struct thread *thread = enqueued != CELL_UNKNOWN ? thread_enter() : NULL;
    if (thread) {
        while (stages->end_count > 0 && stages->ends[stages->first_end] <= enqueued) {
            forget_oldest_end(stages);
        }
        add_value(thread, queue, GPU_STAGE_DEPTH, (int64_t)stages->end_count, enqueued);
        thread_leave(thread);
    }
    if (UNLIKELY(stages->end_count == GPU_MAX_DEPTH)) {
        forget_oldest_end(stages);
    }
    stages->ends[(stages->first_end + stages->end_count++) % GPU_MAX_DEPTH] = span->end;
}
