#include "collectors/vulkan/objects.h"

#include "report/core/base/hash.h"
#include "shim/base/lock.h"
#include "shim/base/memory.h"

#define BUCKETS 32768
#define SMALLEST_BYTES 64
#define SIZE_CLASSES 64

typedef _Atomic(struct vulkan_object *) object_link;

static struct lock lock;
static _Atomic(object_link *) buckets;

/* By power of two. A search may still be passing through a freed record, so a record's memory is
 * only ever reused for another record. */
static struct free_lists {
    void *records[SIZE_CLASSES];
    void *spaces[SIZE_CLASSES];
} free_lists;

static unsigned class_of(size_t bytes)
{
    return 64 - (unsigned)__builtin_clzll((bytes - 1) | (SMALLEST_BYTES - 1));
}

static void *take(void **lists, size_t bytes)
{
    ASSERT(lock_is_held(&lock) && bytes > 0);
    unsigned size_class = class_of(bytes);
    void **first = lists[size_class];
    if (UNLIKELY(!first)) {
        return memory_take((size_t)1 << size_class);
    }
    lists[size_class] = *first;
    return first;
}

static void give_back(void **lists, void *memory, size_t bytes)
{
    if (memory && lock_take_interruptible(&lock, LOCK_COLLECTOR)) {
        *(void **)memory = lists[class_of(bytes)];
        lists[class_of(bytes)] = memory;
        lock_release(&lock);
    }
}

void *vulkan_space_take(size_t bytes)
{
    if (!lock_take_interruptible(&lock, LOCK_COLLECTOR)) {
        return NULL;
    }
    void *space = take(free_lists.spaces, bytes);
    lock_release(&lock);
    return space;
}

void vulkan_space_give_back(void *space, size_t bytes)
{
    give_back(free_lists.spaces, space, bytes);
}

static object_link *bucket_of(enum vulkan_kind kind, uint64_t handle)
{
    return &buckets[hash_word(kind, handle) % BUCKETS];
}

void *vulkan_object_add(enum vulkan_kind kind, struct vulkan_device *device, uint64_t handle,
                        size_t bytes)
{
    if (handle == 0 || !lock_take_interruptible(&lock, LOCK_COLLECTOR)) {
        return NULL;
    }
    if (!buckets) {
        buckets = memory_map(BUCKETS * sizeof(object_link));
    }
    struct vulkan_object *object = buckets ? take(free_lists.records, bytes) : NULL;
    if (object) {
        object_link *bucket = bucket_of(kind, handle);
        memset(object + 1, 0, bytes - sizeof *object);
        object->device = device;
        object->kind = kind;
        object->bytes = (uint32_t)bytes;
        atomic_store_explicit(&object->next, *bucket, memory_order_release);
        atomic_store_explicit(&object->handle, handle, memory_order_release);
        atomic_store_explicit(bucket, object, memory_order_release);
    }
    lock_release(&lock);
    return object;
}

static inline void *search(enum vulkan_kind kind, const struct vulkan_device *device,
                           uint64_t handle)
{
    struct vulkan_object *object = *bucket_of(kind, handle);
    while (object && !(object->handle == handle && object->kind == kind &&
                       (!device || object->device == device))) {
        object = object->next;
    }
    return object;
}

/* A search can be led into another bucket by a record that is reused, so a miss is checked. */
void *vulkan_object_find(enum vulkan_kind kind, const struct vulkan_device *device, uint64_t handle)
{
    if (UNLIKELY(!buckets || handle == 0)) {
        return NULL;
    }
    void *record = search(kind, device, handle);
    if (UNLIKELY(!record) && lock_take_interruptible(&lock, LOCK_COLLECTOR)) {
        record = search(kind, device, handle);
        lock_release(&lock);
    }
    return record;
}

static void unlink_at(object_link *link)
{
    struct vulkan_object *object = *link;
    atomic_store_explicit(link, object->next, memory_order_release);
    atomic_store_explicit(&object->handle, 0, memory_order_release);
}

void vulkan_object_unlink(void *record)
{
    struct vulkan_object *object = record;
    if (!object || object->handle == 0 || !lock_take_interruptible(&lock, LOCK_COLLECTOR)) {
        return;
    }
    object_link *link = bucket_of(object->kind, object->handle);
    while (*link && *link != object) {
        link = &(*link)->next;
    }
    if (*link) {
        unlink_at(link);
    }
    lock_release(&lock);
}

void vulkan_object_remove(void *record)
{
    struct vulkan_object *object = record;
    vulkan_object_unlink(object);
    if (object && object->handle == 0) {
        give_back(free_lists.records, object, object->bytes);
    }
}

void vulkan_objects_remove_all(const struct vulkan_device *device,
                               void (*remove)(struct vulkan_object *object))
{
    if (!lock_take_interruptible(&lock, LOCK_COLLECTOR)) {
        return;
    }
    struct vulkan_object *unlinked = NULL;
    for (size_t i = 0; i < BUCKETS; i++) {
        object_link *link = &buckets[i];
        for (struct vulkan_object *object; (object = *link);) {
            if (object->device == device) {
                unlink_at(link);
                object->next_free = unlinked;
                unlinked = object;
            } else {
                link = &object->next;
            }
        }
    }
    lock_release(&lock);
    while (unlinked) {
        struct vulkan_object *object = unlinked;
        unlinked = object->next_free;
        remove(object);
    }
}

void vulkan_objects_after_fork(void)
{
    if (buckets) {
        buckets = NULL;
        free_lists = (struct free_lists){0};
    }
}
