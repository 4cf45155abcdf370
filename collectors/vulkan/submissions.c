/* Counts the work in a submission. Its entries are copied before the real call, since another
 * thread may see the work end and free its buffers and pipelines before that returns. */
#include "collectors/vulkan/submissions.h"

#include "collectors/vulkan/commands.h"
#include "collectors/vulkan/kernels.h"
#include "collectors/vulkan/pending.h"
#include "shim/record/warnings.h"

#include <string.h>

/* One VkSubmitInfo or VkSubmitInfo2. */
struct batch {
    bool waits;
    uint32_t count;
    const VkSubmitInfo *first_form; /* one of these two is NULL */
    const VkSubmitInfo2 *second_form;
};

typedef struct batch batch_reader(const void *batches, uint32_t index);

static struct batch read_batch(const void *batches, uint32_t index)
{
    const VkSubmitInfo *info = (const VkSubmitInfo *)batches + index;
    return (struct batch){info->waitSemaphoreCount > 0, info->commandBufferCount, info, NULL};
}

static struct batch read_batch2(const void *batches, uint32_t index)
{
    const VkSubmitInfo2 *info = (const VkSubmitInfo2 *)batches + index;
    return (struct batch){info->waitSemaphoreInfoCount > 0, info->commandBufferInfoCount, NULL,
                          info};
}

static const struct vulkan_command_buffer *buffer_in(const struct batch *batch, uint32_t index)
{
    VkCommandBuffer handle = batch->second_form
                                 ? batch->second_form->pCommandBufferInfos[index].commandBuffer
                                 : batch->first_form->pCommandBuffers[index];
    return vulkan_object_find(VULKAN_COMMAND_BUFFER, NULL, (uintptr_t)handle);
}

static size_t count_entries(const struct vulkan_call *call, batch_reader *read)
{
    size_t count = 0;
    for (uint32_t i = 0; i < vulkan_uint(call, 1); i++) {
        struct batch batch = read(vulkan_pointer(call, 2), i);
        for (uint32_t j = 0; j < batch.count; j++) {
            const struct vulkan_command_buffer *buffer = buffer_in(&batch, j);
            if (UNLIKELY(!buffer)) {
                warning_add_loss(
                    "vulkan", "gpu_*",
                    "a Vulkan command buffer is left out: its allocation was not seen");
            }
            count += buffer ? buffer->count : 0;
        }
    }
    return count;
}

struct gathering {
    struct vulkan_submission *submission;
    struct vulkan_item *open_pass;
    bool follows_semaphore;
};

static void add_item(struct gathering *gathering, const struct vulkan_entry *entry)
{
    if (entry->kind == VULKAN_PASS_END && gathering->open_pass) {
        gathering->open_pass->entry.end = entry->end;
        gathering->open_pass = NULL;
        return;
    }
    struct vulkan_item *item = &gathering->submission->items[gathering->submission->count++];
    *item = (struct vulkan_item){.entry = *entry};
    if (entry->kind <= VULKAN_PASS) {
        item->follows_semaphore = gathering->follows_semaphore;
        gathering->follows_semaphore = false;
        gathering->open_pass = entry->kind == VULKAN_PASS && entry->start.block ? item : NULL;
    }
    if (entry->kind == VULKAN_DISPATCH || entry->kind == VULKAN_PASS) {
        item->kernel = vulkan_kernel_name(entry->kernel, entry->kind == VULKAN_PASS);
    }
    if (entry->kernel) {
        memcpy(item->block, entry->kernel->block, sizeof item->block);
    }
}

static void add_signal(struct vulkan_submission *submission, uint64_t handle, uint64_t value)
{
    if (submission->signal_count < VULKAN_MAX_SIGNALS) {
        submission->signals[submission->signal_count++] = (struct vulkan_signal){handle, value};
    }
}

/* For the last batch. A signal that waits for only some stages does not show that it has ended. */
static void add_semaphores(struct vulkan_submission *submission, struct batch batch)
{
    if (batch.second_form) {
        const VkSubmitInfo2 *info = batch.second_form;
        for (uint32_t i = 0; i < info->signalSemaphoreInfoCount; i++) {
            const VkSemaphoreSubmitInfo *signal = &info->pSignalSemaphoreInfos[i];
            if (signal->value > 0 && (signal->stageMask & VK_PIPELINE_STAGE_2_ALL_COMMANDS_BIT)) {
                add_signal(submission, (uintptr_t)signal->semaphore, signal->value);
            }
        }
        return;
    }
    const VkSubmitInfo *info = batch.first_form;
    const VkTimelineSemaphoreSubmitInfo *timeline =
        vulkan_chained(info, VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO);
    uint32_t count =
        timeline && timeline->pSignalSemaphoreValues ? timeline->signalSemaphoreValueCount : 0;
    for (uint32_t i = 0; i < count && i < info->signalSemaphoreCount; i++) {
        if (timeline->pSignalSemaphoreValues[i] > 0) {
            add_signal(submission, (uintptr_t)info->pSignalSemaphores[i],
                       timeline->pSignalSemaphoreValues[i]);
        }
    }
}

static struct vulkan_submission *gather(const struct vulkan_call *call, batch_reader *read,
                                        struct vulkan_queue *queue)
{
    size_t capacity = count_entries(call, read);
    size_t bytes = sizeof(struct vulkan_submission) + capacity * sizeof(struct vulkan_item);
    struct vulkan_submission *submission = vulkan_space_take(bytes);
    if (!submission) {
        return NULL;
    }
    submission->bytes = bytes;
    submission->queue = queue;
    submission->count = 0;
    submission->signal_count = 0;
    if (vulkan_word(call, 3) != 0) {
        add_signal(submission, vulkan_word(call, 3), 0);
    }
    if (queue->object.device->queries && vulkan_uint(call, 1) > 0) {
        add_semaphores(submission, read(vulkan_pointer(call, 2), vulkan_uint(call, 1) - 1));
    }
    struct gathering gathering = {.submission = submission};
    for (uint32_t i = 0; i < vulkan_uint(call, 1); i++) {
        struct batch batch = read(vulkan_pointer(call, 2), i);
        gathering.follows_semaphore |= batch.waits;
        for (uint32_t j = 0; j < batch.count; j++) {
            const struct vulkan_command_buffer *buffer = buffer_in(&batch, j);
            for (size_t k = 0; buffer && k < buffer->count && submission->count < capacity; k++) {
                add_item(&gathering, &buffer->entries[k]);
            }
        }
    }
    return submission;
}

static void push_label(struct vulkan_labels *labels, name_id name)
{
    if (labels->depth < VULKAN_MAX_LABEL_DEPTH) {
        labels->names[labels->depth] = name;
    } else {
        static struct warning warning;
        warning_repeat_loss(&warning, 1, "vulkan", "region*",
                            "debug labels more than %d deep count as part of the one around them",
                            VULKAN_MAX_LABEL_DEPTH);
    }
    labels->depth++;
}

static void pop_label(struct vulkan_labels *labels)
{
    labels->depth -= labels->depth > 0;
}

static region_ticket region_within(region_ticket region, const struct vulkan_labels *labels)
{
    for (size_t i = 0; i < labels->depth && i < VULKAN_MAX_LABEL_DEPTH; i++) {
        region = region_of_device_label(region, labels->names[i]);
    }
    return region;
}

static void count_item(struct gpu_command *command, const struct vulkan_queue *queue,
                       struct vulkan_item *item)
{
    const struct vulkan_entry *entry = &item->entry;
    if (entry->kind == VULKAN_TRANSFER) {
        gpu_origin_sample_rare(&command->origin, UINT64_MAX - entry->direction);
        gpu_command_transfer_many(command, queue->gpu, entry->direction, entry->bytes,
                                  entry->count);
    } else {
        const struct gpu_shape shape = {
            .kernel = item->kernel,
            .grid = {entry->grid[0], entry->grid[1], entry->grid[2]},
            .block = {item->block[0], item->block[1], item->block[2]},
        };
        gpu_origin_sample_rare(&command->origin, shape.kernel);
        gpu_command_launch_many(command, queue->gpu, &shape, entry->count);
    }
    item->work = command->work;
    item->is_first = command->is_first;
    item->region = command->origin.region;
    item->source = command->origin.source;
}

/* Returns how many commands it counted. Without `command`, it only follows the labels. */
static int64_t count_items(struct vulkan_submission *submission, struct gpu_command *command)
{
    struct vulkan_queue *queue = submission->queue;
    region_ticket outer = command ? region_within(command->origin.region, &queue->own_labels) : 0;
    bool has_region = false;
    int64_t total = 0;
    for (size_t i = 0; i < submission->count; i++) {
        struct vulkan_item *item = &submission->items[i];
        if (item->entry.kind == VULKAN_LABEL) {
            push_label(&queue->buffer_labels, item->entry.label);
            has_region = false;
        } else if (item->entry.kind == VULKAN_LABEL_END) {
            pop_label(&queue->buffer_labels);
            has_region = false;
        } else if (command && item->entry.kind <= VULKAN_PASS) {
            if (!has_region) {
                command->origin.region = region_within(outer, &queue->buffer_labels);
                has_region = true;
            }
            count_item(command, queue, item);
            total += item->entry.count;
        }
    }
    return total;
}

static void submit(struct vulkan_call *call, batch_reader *read)
{
    struct vulkan_queue *queue = vulkan_queue_of(call);
    struct vulkan_submission *submission = queue ? gather(call, read, queue) : NULL;
    if (UNLIKELY(!submission)) {
        if (vulkan_call_forward(call) && call->counts) {
            warning_add_loss("vulkan", "gpu_*",
                             "a Vulkan submission is left out: its queue is not known");
        }
        return;
    }
    struct vulkan_device *device = queue->object.device;
    bool is_pending = device->queries && vulkan_pending_add(submission);
    bool is_accepted = vulkan_call_attempt(call);
    if (UNLIKELY(call->result == VK_ERROR_DEVICE_LOST)) {
        device->is_lost = true;
    }
    /* A submission without work must leave the thread's activity for the next one to explain. */
    bool counts = call->counts && is_accepted && submission->count > 0;
    struct gpu_command command;
    vulkan_call_count(call, counts ? &command.origin : NULL);
    int64_t total = is_accepted ? count_items(submission, counts ? &command : NULL) : 0;
    submission->wants_times = total > 0 && collector_is_on(&vulkan_times_collector);
    if (is_pending) {
        if (counts) {
            submission->origin = command.origin;
        }
        vulkan_pending_commit(submission, is_accepted);
    } else {
        vulkan_note_untimed(submission->wants_times ? total : 0);
        vulkan_space_give_back(submission, submission->bytes);
    }
}

void vulkan_on_submit(struct vulkan_call *call)
{
    submit(call, read_batch);
}

void vulkan_on_submit2(struct vulkan_call *call)
{
    submit(call, read_batch2);
}

void vulkan_on_begin_queue_label(struct vulkan_call *call)
{
    vulkan_call_forward(call);
    struct vulkan_queue *queue = vulkan_queue_of(call);
    if (queue) {
        push_label(&queue->own_labels, vulkan_label_of(call));
    }
}

void vulkan_on_end_queue_label(struct vulkan_call *call)
{
    vulkan_call_forward(call);
    struct vulkan_queue *queue = vulkan_queue_of(call);
    if (queue) {
        pop_label(&queue->own_labels);
    }
}
