/* Submissions whose times have not been read yet. Nothing here waits for the device.
 *
 * A block's results are filled with a value that is no timestamp before each execution, and are
 * read once the device has replaced them all, or when the program shows that the execution ended.
 */
#pragma once

#include "collectors/vulkan/command_buffers.h"

/* An entry of a command buffer in one submission, with all that it needs of other records. */
struct vulkan_item {
    struct vulkan_entry entry; /* its marks are cleared as they are read, or given up */
    name_id kernel;
    uint32_t block[3];
    bool follows_semaphore;
    /* Set as it is counted: */
    bool is_first;
    struct gpu_work *work;
    region_ticket region;
    struct gpu_source source;
    /* Set as it is read: */
    bool has_start;
    bool has_end;
    uint64_t start_ticks;
    uint64_t end_ticks;
};

#define VULKAN_MAX_SIGNALS 4

/* A fence, with a value of 0, or a timeline semaphore. */
struct vulkan_signal {
    uint64_t handle;
    uint64_t value;
};

struct vulkan_submission {
    size_t bytes; /* from vulkan_space_take */
    struct vulkan_queue *queue;
    struct vulkan_signal signals[VULKAN_MAX_SIGNALS]; /* each shows that all its work has ended */
    size_t signal_count;
    struct gpu_origin origin;
    bool wants_times;
    /* These are pending.c's. */
    bool is_being_submitted;
    bool has_ended;
    int64_t added_at;
    size_t first_unread;
    struct vulkan_submission *newer;

    size_t count;
    struct vulkan_item items[];
};

/* Just before the real call, since another thread may see the work end and reset its buffers before
 * that returns. False if the submission cannot be timed, and is still the caller's. */
bool vulkan_pending_add(struct vulkan_submission *submission);

/* After the real call, and after the items have been counted. The submission is freed later. */
void vulkan_pending_commit(struct vulkan_submission *submission, bool was_accepted);

/* Reads the times that have arrived. By `time` the program has seen each semaphore reach its value,
 * or if `values` is NULL, each fence signalled. */
void vulkan_pending_poll(const struct vulkan_device *device, const uint64_t *handles,
                         const uint64_t *values, size_t count, int64_t time);

/* All work on the queue, or for NULL on the device, has ended or is lost. This and the next are
 * false if the lock could not be had. */
bool vulkan_pending_finish(const struct vulkan_device *device, const struct vulkan_queue *queue);

/* Reads a command buffer's blocks, whose executions have all ended. */
bool vulkan_pending_read_ended(struct vulkan_block *blocks);

/* For the life cycle. */
void vulkan_pending_flush(const struct write_occasion *occasion);
void vulkan_pending_after_fork(void);

/* Counts commands that have no time, although `vulkan-times` is on. */
void vulkan_note_untimed(int64_t count);
