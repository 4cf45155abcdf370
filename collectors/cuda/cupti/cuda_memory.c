/* Allocations and releases. Threads' buffers arrive in any order, and an address is used again as
 * soon as it is free, so the records wait here until they can be applied in order of time. */
#include "collectors/cuda/cupti/cuda_call_cache.h"
#include "collectors/cuda/cupti/cuda_devices.h"
#include "collectors/cuda/cupti/cuda_records.h"
#include "report/core/base/assertion.h"
#include "shim/base/address_tree.h"
#include "shim/base/lock.h"
#include "shim/base/memory.h"
#include "shim/record/warnings.h"

#include <stdlib.h>
#include <string.h>

#define MAX_WAITING 32768
#define MAX_LIVE_BLOCKS (1U << 20)

enum action {
    ALLOCATE,
    RELEASE,
    RESIZE_POOL,
};

struct change {
    int64_t time;
    uint64_t arrival;
    uint64_t address;
    int64_t bytes;
    struct gpu_device *device;
    struct gpu_memory_origin origin;
    enum gpu_memory_kind kind;
    enum action action;
};

struct live_block {
    struct address_node node;
    struct gpu_block block;
};

static struct lock lock;
static struct change *waiting;
static size_t waiting_count;
static uint64_t arrivals;
static struct address_tree blocks = {sizeof(struct live_block), .max_records = MAX_LIVE_BLOCKS};
static struct address_tree pools = {sizeof(struct live_block), .max_records = MAX_LIVE_BLOCKS};

static void keep(struct address_tree *tree, const struct change *change)
{
    struct live_block *live = address_tree_add(tree, change->address);
    if (!live) {
        static struct warning warning;
        warning_repeat_loss(&warning, 1, "cuda", "gpu_memory*",
                            "past the cap of %u live blocks, allocations are left out",
                            MAX_LIVE_BLOCKS);
        return;
    }
    live->block = gpu_memory_allocate(change->device, change->kind, change->bytes, change->origin,
                                      change->time);
}

static void apply(const struct change *change)
{
    struct address_tree *tree = change->action == RESIZE_POOL ? &pools : &blocks;
    struct live_block *old = address_tree_find(tree, change->address);
    if (old && change->action == RESIZE_POOL && old->block.bytes == change->bytes) {
        return;
    }
    /* An address that is allocated again was released unseen, as when its context ended. */
    if (old) {
        gpu_memory_release(&old->block, change->action == RELEASE ? change->origin.region : 0,
                           change->time);
        address_tree_remove(tree, change->address);
    } else if (change->action == RELEASE) {
        static struct warning warning;
        warning_repeat_loss(&warning, 1, "cuda", "gpu_memory*",
                            "memory was released whose allocation was not seen");
    }
    if (change->action == ALLOCATE || (change->action == RESIZE_POOL && change->bytes > 0)) {
        keep(tree, change);
    }
}

static int compare_changes(const void *first, const void *second)
{
    const struct change *a = first;
    const struct change *b = second;
    if (a->time != b->time) {
        return a->time < b->time ? -1 : 1;
    }
    return (a->arrival > b->arrival) - (a->arrival < b->arrival);
}

static void apply_waiting(int64_t until, size_t at_most)
{
    ASSERT(lock_is_held(&lock) && at_most <= waiting_count);
    qsort(waiting, waiting_count, sizeof *waiting, compare_changes);
    size_t applied = 0;
    while (applied < at_most && waiting[applied].time <= until) {
        apply(&waiting[applied++]);
    }
    waiting_count -= applied;
    memmove(waiting, waiting + applied, waiting_count * sizeof *waiting);
}

static void add_change(struct change change, uint64_t timestamp)
{
    if (!lock_take_interruptible(&lock, LOCK_API_MEMORY)) {
        return;
    }
    waiting = waiting ? waiting : memory_map(MAX_WAITING * sizeof *waiting);
    change.time = timestamp != 0 ? cuda_time(timestamp) : clock_now();
    change.arrival = arrivals++;
    if (waiting_count == MAX_WAITING) {
        apply_waiting(INT64_MAX, MAX_WAITING / 2);
    }
    if (waiting) {
        waiting[waiting_count++] = change;
    } else {
        apply(&change);
    }
    lock_release(&lock);
}

static void resize_pool(uint32_t device, uint64_t address, uint64_t bytes, uint64_t timestamp)
{
    add_change((struct change){.address = address,
                               .bytes = (int64_t)bytes,
                               .device = cuda_device(device),
                               .kind = GPU_MEMORY_POOL,
                               .action = RESIZE_POOL},
               timestamp);
}

static enum gpu_memory_kind kind_of(CUpti_ActivityMemoryKind kind)
{
    switch (kind) {
    case CUPTI_ACTIVITY_MEMORY_KIND_PINNED:
        return GPU_MEMORY_PINNED;
    case CUPTI_ACTIVITY_MEMORY_KIND_MANAGED:
    case CUPTI_ACTIVITY_MEMORY_KIND_MANAGED_STATIC:
        return GPU_MEMORY_MANAGED;
    case CUPTI_ACTIVITY_MEMORY_KIND_DEVICE_STATIC:
        return GPU_MEMORY_STATIC;
    default:
        return GPU_MEMORY_DEVICE;
    }
}

/* Memory is followed through pauses too, or live figures would be wrong ever after. */
void cuda_memory_add(const CUpti_ActivityMemory3 *record)
{
    bool allocates = record->memoryOperationType == CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_ALLOCATION;
    bool releases = record->memoryOperationType == CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_RELEASE;
    if (!(allocates || releases) || record->address == 0 ||
        record->memoryKind == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE) {
        return;
    }
    struct cuda_cached_call cached;
    cuda_call_cache_find(record->correlationId, &cached);
    struct change change = {
        .address = record->address,
        .bytes = (int64_t)record->bytes,
        .device = allocates ? cuda_device(record->deviceId) : NULL,
        .origin = {cached.stack, cached.origin.region},
        .kind = kind_of(record->memoryKind),
        .action = allocates ? ALLOCATE : RELEASE,
    };
    if (change.kind == GPU_MEMORY_STATIC) {
        /* The call that happened to load the module did not ask for it. */
        change.origin = (struct gpu_memory_origin){0};
    }
    add_change(change, record->timestamp);
    if (change.kind == GPU_MEMORY_MANAGED) {
        cuda_paging_warn_if_off();
    }
    if (record->memoryPoolConfig.memoryPoolType == CUPTI_ACTIVITY_MEMORY_POOL_TYPE_LOCAL) {
        resize_pool(record->deviceId, record->memoryPoolConfig.address,
                    record->memoryPoolConfig.pool.size, record->timestamp);
    }
}

/* An imported pool is another process's memory. */
void cuda_memory_add_pool(const CUpti_ActivityMemoryPool2 *record)
{
    if (record->memoryPoolType == CUPTI_ACTIVITY_MEMORY_POOL_TYPE_LOCAL) {
        bool destroyed =
            record->memoryPoolOperationType == CUPTI_ACTIVITY_MEMORY_POOL_OPERATION_TYPE_DESTROYED;
        resize_pool(record->deviceId, record->address, destroyed ? 0 : record->size,
                    record->timestamp);
    }
}

void cuda_memory_advance_watermark(int64_t time)
{
    if (lock_take_interruptible(&lock, LOCK_API_MEMORY)) {
        if (waiting_count > 0) {
            apply_waiting(time, waiting_count);
        }
        lock_release(&lock);
    }
}
