#include "collectors/vulkan/pending.h"

#include "shim/base/clock.h"
#include "shim/record/warnings.h"

#include <errno.h>

#define NOT_WRITTEN UINT64_MAX
#define MAX_PENDING_BYTES ((size_t)32 << 20)
#define CALIBRATION_INTERVAL_NS 100000000
#define MAX_DEVIATION_NS 50000

static struct lock lock;
static struct vulkan_queue *first_queue; /* of those with submissions */
static size_t pending_bytes;

static bool take_lock(void)
{
    return lock_take_interruptible(&lock, LOCK_API_MEMORY);
}

void vulkan_note_untimed(int64_t count)
{
    static struct warning warning;
    if (count > 0) {
        warning_repeat_loss(&warning, count, "vulkan-times", INCOMPLETE_GPU_TIMES,
                            "a Vulkan command is counted but not timed: its queue has no usable "
                            "timestamps, its buffer was submitted again before it had run, or it "
                            "was still pending");
    }
}

/* Reading a block */

/* A device may store the two halves apart. */
static bool is_written(uint64_t result)
{
    return (uint32_t)result != UINT32_MAX && result >> 32 != UINT32_MAX;
}

static bool has_arrived(const struct vulkan_block *block)
{
    bool arrived = !block->is_contended;
    for (uint64_t left = block->claimed; arrived && left != 0; left &= left - 1) {
        arrived = is_written(block->results[__builtin_ctzll(left)]);
    }
    return arrived;
}

static void take_result(struct vulkan_mark *mark, bool reads, bool *has_ticks, uint64_t *ticks)
{
    *ticks = reads ? mark->block->results[mark->index] : NOT_WRITTEN;
    *has_ticks = *ticks != NOT_WRITTEN;
    mark->block = NULL;
}

/* Parts a block from its reader, which gets the results only if the execution has ended. */
static void release(struct vulkan_block *block, bool has_ended)
{
    ASSERT(lock_is_held(&lock));
    for (size_t i = block->first_item; block->reader && i <= block->last_item; i++) {
        struct vulkan_item *item = &block->reader->items[i];
        if (item->entry.start.block == block) {
            take_result(&item->entry.start, has_ended, &item->has_start, &item->start_ticks);
        }
        if (item->entry.end.block == block) {
            take_result(&item->entry.end, has_ended, &item->has_end, &item->end_ticks);
        }
    }
    block->reader = NULL;
    block->may_be_running = block->may_be_running && !has_ended;
}

/* What a lost device has finished is still good, but nothing else that it wrote. */
static bool try_block(struct vulkan_block *block, bool gives_up)
{
    if (!block) {
        return true;
    }
    const struct vulkan_submission *reader = block->reader;
    bool has_ended =
        (reader->has_ended && !reader->queue->object.device->is_lost) || has_arrived(block);
    if (has_ended || gives_up) {
        release(block, has_ended);
    }
    return has_ended || gives_up;
}

static bool try_to_read(struct vulkan_submission *submission, bool gives_up)
{
    for (; submission->first_unread < submission->count; submission->first_unread++) {
        const struct vulkan_entry *entry = &submission->items[submission->first_unread].entry;
        if (!try_block(entry->start.block, gives_up) || !try_block(entry->end.block, gives_up)) {
            return false;
        }
    }
    return true;
}

/* Reporting a submission */

static bool is_timed(const struct vulkan_clock *clock, const struct vulkan_item *item)
{
    return item->has_start && item->has_end &&
           vulkan_clock_between(clock, item->start_ticks, item->end_ticks) >= 0;
}

/* Where the first timed command starts: not before the call, and so that none ends after now. */
static int64_t place(const struct vulkan_submission *submission, uint64_t *first_ticks)
{
    struct vulkan_clock *clock = &submission->queue->clock;
    const struct vulkan_item *last = NULL;
    int64_t span = 0;
    for (size_t i = 0; i < submission->count; i++) {
        const struct vulkan_item *item = &submission->items[i];
        if (!is_timed(clock, item)) {
            continue;
        }
        if (last) {
            span += vulkan_clock_between(clock, last->start_ticks, item->start_ticks);
        } else {
            *first_ticks = item->start_ticks;
        }
        last = item;
    }
    if (!last) {
        return CELL_UNKNOWN;
    }
    span += vulkan_clock_between(clock, last->start_ticks, last->end_ticks);
    int64_t earliest = larger(submission->origin.call_start, submission->added_at);
    return vulkan_clock_place(clock, *first_ticks, earliest, clock_now() - span);
}

static void report(const struct vulkan_submission *submission)
{
    const struct vulkan_queue *queue = submission->queue;
    struct gpu_command command = {.origin = submission->origin, .queue = queue->gpu};
    struct gpu_times times = {.queued = CELL_UNKNOWN, .submitted = CELL_UNKNOWN};
    uint64_t ticks = 0;
    int64_t untimed = 0;
    times.start = place(submission, &ticks);
    for (size_t i = 0; i < submission->count; i++) {
        const struct vulkan_item *item = &submission->items[i];
        if (!item->work) {
            continue;
        }
        command.work = item->work;
        command.bytes = item->entry.bytes;
        command.is_first = item->is_first;
        command.origin.region = item->region;
        command.origin.source = item->source;
        command.origin.waits_on_events = item->follows_semaphore;
        if (is_timed(&queue->clock, item)) {
            times.start += vulkan_clock_between(&queue->clock, ticks, item->start_ticks);
            ticks = item->start_ticks;
            times.end = times.start + vulkan_clock_between(&queue->clock, ticks, item->end_ticks);
            gpu_command_finish(&command, &times);
            /* The call's own time goes to its first command alone. */
            if (command.origin.call_start != CELL_UNKNOWN) {
                command.origin.call_start = command.origin.call_end;
            }
        } else if (queue->object.device->is_lost && item->entry.count == 1) {
            gpu_command_drop(&command);
        } else {
            untimed += item->entry.count;
        }
    }
    vulkan_note_untimed(untimed);
}

/* Past the cap, the oldest are given up. */
static void poll_queue(struct vulkan_queue *queue, bool gives_up)
{
    struct vulkan_submission *oldest;
    while ((oldest = queue->oldest) && !oldest->is_being_submitted &&
           try_to_read(oldest, gives_up || (pending_bytes > MAX_PENDING_BYTES && oldest->newer))) {
        if (oldest->wants_times) {
            report(oldest);
        }
        queue->oldest = oldest->newer;
        pending_bytes -= oldest->bytes;
        vulkan_space_give_back(oldest, oldest->bytes);
    }
}

static void forget_empty_queues(void)
{
    struct vulkan_queue **link = &first_queue;
    for (struct vulkan_queue *queue; (queue = *link);) {
        if (queue->oldest) {
            link = &queue->next_pending;
        } else {
            queue->newest = NULL;
            *link = queue->next_pending;
        }
    }
}

/* Polls every queue of the hardware, since a queue that is behind holds back its watermark. */
static void poll_hardware(struct gpu_device *gpu)
{
    ASSERT(lock_is_held(&lock));
    int64_t watermark = clock_now();
    for (struct vulkan_queue *queue = first_queue; queue; queue = queue->next_pending) {
        if (queue->object.device->gpu == gpu) {
            poll_queue(queue, queue->object.device->is_lost);
            watermark = queue->oldest ? smaller(watermark, queue->oldest->added_at) : watermark;
        }
    }
    forget_empty_queues();
    gpu_device_advance_watermark_lazily(gpu, watermark);
}

/* Adding a submission */

/* A buffer that is not simultaneous cannot be submitted until its last execution has ended. */
static void prepare_block(struct vulkan_block *block, struct vulkan_submission *submission)
{
    bool has_ended = block->reader != submission &&
                     (!block->is_simultaneous || !block->may_be_running ||
                      (block->reader && (block->reader->has_ended || has_arrived(block))));
    release(block, has_ended);
    for (uint32_t i = 0; has_ended && i < block->used; i++) {
        block->results[i] = NOT_WRITTEN;
    }
    block->reader = submission;
    block->claimed = 0;
    block->is_contended = !has_ended;
    block->may_be_running = true;
}

static void claim(struct vulkan_submission *submission, size_t item, struct vulkan_mark mark)
{
    struct vulkan_block *block = mark.block;
    if (!block) {
        return;
    }
    if (block->reader != submission || (block->claimed >> mark.index & 1)) {
        prepare_block(block, submission);
        block->first_item = item;
    }
    block->last_item = item;
    block->claimed |= (uint64_t)1 << mark.index;
}

/* Both clocks at one instant, if it is time to read them again and the reading is close enough. */
static bool calibrate(struct vulkan_queue *queue, uint64_t readings[2])
{
    static const VkCalibratedTimestampInfoEXT clocks[] = {
        {VK_STRUCTURE_TYPE_CALIBRATED_TIMESTAMP_INFO_EXT, NULL, VK_TIME_DOMAIN_DEVICE_EXT},
        {VK_STRUCTURE_TYPE_CALIBRATED_TIMESTAMP_INFO_EXT, NULL, VK_TIME_DOMAIN_CLOCK_MONOTONIC_EXT},
    };
    const struct vulkan_device *device = queue->object.device;
    int64_t now = clock_now();
    if (!device->calibrate || device->is_lost ||
        (queue->calibrated_at != 0 && now - queue->calibrated_at < CALIBRATION_INTERVAL_NS)) {
        return false;
    }
    queue->calibrated_at = now;
    uint64_t deviation_ns = 0;
    thread_own_allocations_begin();
    VkResult result = device->calibrate(device->handle, 2, clocks, readings, &deviation_ns);
    thread_own_allocations_end();
    return result == VK_SUCCESS && deviation_ns <= MAX_DEVIATION_NS;
}

bool vulkan_pending_add(struct vulkan_submission *submission)
{
    struct vulkan_queue *queue = submission->queue;
    uint64_t readings[2];
    bool is_calibrated = calibrate(queue, readings);
    if (!take_lock()) {
        return false;
    }
    if (is_calibrated) {
        vulkan_clock_anchor(&queue->clock, readings[0], (int64_t)readings[1] - clock_origin);
    }
    for (size_t i = 0; i < submission->count; i++) {
        claim(submission, i, submission->items[i].entry.start);
        claim(submission, i, submission->items[i].entry.end);
    }
    submission->is_being_submitted = true;
    submission->has_ended = false;
    submission->added_at = clock_now();
    submission->first_unread = 0;
    submission->newer = NULL;
    pending_bytes += submission->bytes;
    if (queue->newest) {
        queue->newest->newer = submission;
    } else {
        queue->oldest = submission;
        queue->next_pending = first_queue;
        first_queue = queue;
    }
    queue->newest = submission;
    lock_release(&lock);
    return true;
}

void vulkan_pending_commit(struct vulkan_submission *submission, bool was_accepted)
{
    if (!take_lock()) {
        submission->is_being_submitted = false;
        return;
    }
    if (!was_accepted) {
        submission->signal_count = 0;
        try_to_read(submission, true);
    }
    submission->is_being_submitted = false;
    poll_hardware(submission->queue->object.device->gpu);
    lock_release(&lock);
}

/* What the program has seen */

/* A signal covers all that was submitted to its queue before it. */
static void end_through(const struct vulkan_queue *queue, const struct vulkan_submission *last)
{
    for (struct vulkan_submission *each = queue->oldest; each != last->newer; each = each->newer) {
        each->has_ended = true;
    }
}

/* A fence and a semaphore may have equal handles, but only the semaphore has a value. */
static struct vulkan_signal *find_signal(struct vulkan_submission *submission,
                                         struct vulkan_signal seen)
{
    for (size_t i = 0; i < submission->signal_count; i++) {
        struct vulkan_signal *signal = &submission->signals[i];
        if (signal->handle == seen.handle && (signal->value == 0) == (seen.value == 0)) {
            return signal;
        }
    }
    return NULL;
}

/* A fence may be in use again by now, so only its oldest use counts. A semaphore's values rise. */
static void note_signal(const struct vulkan_device *device, struct vulkan_signal seen, int64_t time)
{
    for (const struct vulkan_queue *queue = first_queue; queue; queue = queue->next_pending) {
        const struct vulkan_submission *last = NULL;
        for (struct vulkan_submission *each = queue->oldest;
             queue->object.device == device && each && each->added_at <= time; each = each->newer) {
            struct vulkan_signal *signal = find_signal(each, seen);
            if (signal && seen.value == 0) {
                signal->handle = 0;
                end_through(queue, each);
                return;
            }
            if (signal && signal->value > seen.value) {
                break;
            }
            last = signal ? each : last;
        }
        if (last) {
            end_through(queue, last);
        }
    }
}

void vulkan_pending_poll(const struct vulkan_device *device, const uint64_t *handles,
                         const uint64_t *values, size_t count, int64_t time)
{
    if (!take_lock()) {
        return;
    }
    for (size_t i = 0; i < count; i++) {
        if (!values || values[i] > 0) {
            note_signal(device, (struct vulkan_signal){handles[i], values ? values[i] : 0}, time);
        }
    }
    poll_hardware(device->gpu);
    lock_release(&lock);
}

bool vulkan_pending_finish(const struct vulkan_device *device, const struct vulkan_queue *queue)
{
    if (!take_lock()) {
        return false;
    }
    for (const struct vulkan_queue *each = first_queue; each; each = each->next_pending) {
        if (each->object.device == device && (!queue || each == queue)) {
            end_through(each, each->newest);
        }
    }
    poll_hardware(device->gpu);
    lock_release(&lock);
    return true;
}

bool vulkan_pending_read_ended(struct vulkan_block *blocks)
{
    if (!take_lock()) {
        return false;
    }
    for (struct vulkan_block *block = blocks; block; block = block->next) {
        if (block->reader) {
            release(block, !block->reader->queue->object.device->is_lost || has_arrived(block));
        }
    }
    lock_release(&lock);
    return true;
}

void vulkan_pending_flush(const struct write_occasion *occasion)
{
    if (!first_queue || !take_lock()) {
        return;
    }
    int saved_errno = errno;
    for (struct vulkan_queue *queue = first_queue; queue; queue = queue->next_pending) {
        if (vulkan_queries_are_readable(queue->object.device)) {
            poll_queue(queue, occasion->state != RECORDING_RUNNING);
        }
    }
    forget_empty_queues();
    errno = saved_errno;
    lock_release(&lock);
}

void vulkan_pending_after_fork(void)
{
    if (first_queue) {
        first_queue = NULL;
        pending_bytes = 0;
    }
}
