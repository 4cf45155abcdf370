/* A record for each live Vulkan object that matters here, and private memory that is reused.
 *
 * Finding a record takes no lock. Vulkan's own rules say who may use an object at one time, and
 * they guard its record too. Remove a record before its object is destroyed, since another thread
 * may be given the same handle at once. A forked child starts with no records. */
#pragma once

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

struct vulkan_device;

enum vulkan_kind {
    VULKAN_INSTANCE,
    VULKAN_HARDWARE,
    VULKAN_HARDWARE_QUEUE,
    VULKAN_DEVICE,
    VULKAN_QUEUE,
    VULKAN_COMMAND_POOL,
    VULKAN_COMMAND_BUFFER,
    VULKAN_SHADER,
    VULKAN_PIPELINE,
    VULKAN_RENDER_PASS,
    VULKAN_MEMORY,
    VULKAN_BUFFER,
    VULKAN_IMAGE,
};

/* The first member of every record. Only `device` is for others to read. */
struct vulkan_object {
    void *next_free;
    _Atomic(struct vulkan_object *) next;
    _Atomic uint64_t handle;
    struct vulkan_device *device;
    enum vulkan_kind kind;
    uint32_t bytes;
};

/* A zeroed record, which hides any other with that handle. NULL if the loss has been counted. */
void *vulkan_object_add(enum vulkan_kind kind, struct vulkan_device *device, uint64_t handle,
                        size_t bytes);

/* NULL if there is none. A `device` of NULL matches any, for handles that are unique. */
void *vulkan_object_find(enum vulkan_kind kind, const struct vulkan_device *device,
                         uint64_t handle);

/* The first makes a record impossible to find, and the second also frees it. NULL is ignored. */
void vulkan_object_unlink(void *record);
void vulkan_object_remove(void *record);

/* Unlinks all of a device's records, and then passes each to `remove`. */
void vulkan_objects_remove_all(const struct vulkan_device *device,
                               void (*remove)(struct vulkan_object *object));

void vulkan_objects_after_fork(void);

/* Memory that is not zeroed, or NULL. It goes back with the same size. */
void *vulkan_space_take(size_t bytes);
void vulkan_space_give_back(void *space, size_t bytes);
