#include "collectors/opencl/memory.h"

#include "collectors/opencl/devices.h"
#include "report/core/base/assertion.h"
#include "shim/base/address_tree.h"
#include "shim/base/clock.h"
#include "shim/base/lock.h"
#include "shim/record/warnings.h"

#define MAX_BLOCKS (1 << 20)
#define MAX_MAPPINGS (1 << 16)

/* A memory object by its handle, or a block by its first byte. */
struct block {
    struct address_node node;
    int64_t bytes;
    int64_t references;
    bool is_pointer;
    const void *viewed; /* the object whose storage a sub-buffer or an image uses */
    struct gpu_block counted;
};

struct mapping {
    struct address_node node;
    int64_t bytes;
};

// clang-format off
#define NO_BLOCKS {.record_bytes = sizeof(struct block), .max_records = MAX_BLOCKS}
#define NO_MAPPINGS {.record_bytes = sizeof(struct mapping), .max_records = MAX_MAPPINGS}
// clang-format on

static struct lock lock;
static struct address_tree blocks = NO_BLOCKS;
static struct address_tree mappings = NO_MAPPINGS;

void opencl_memory_forget_all(void)
{
    blocks = (struct address_tree)NO_BLOCKS;
    mappings = (struct address_tree)NO_MAPPINGS;
}

/* Zeros if there is none. */
static struct block block_holding(const void *pointer)
{
    struct block found = {0};
    if (lock_take_interruptible(&lock, LOCK_API_MEMORY)) {
        const struct block *block = address_tree_floor(&blocks, (uintptr_t)pointer);
        if (block && (uintptr_t)pointer - block->node.address <
                         (block->is_pointer ? (uint64_t)block->bytes : 1)) {
            found = *block;
        }
        lock_release(&lock);
    }
    return found;
}

int64_t opencl_memory_bytes(const void *handle)
{
    struct block block = block_holding(handle);
    return block.references > 0 ? block.bytes : CELL_UNKNOWN;
}

bool opencl_memory_is_on_device(const void *pointer)
{
    struct block block = block_holding(pointer);
    return block.is_pointer && block.counted.kind != GPU_MEMORY_PINNED;
}

void opencl_memory_add_mapping(const void *pointer, int64_t bytes)
{
    if (lock_take_interruptible(&lock, LOCK_API_MEMORY)) {
        struct mapping *mapping = address_tree_add(&mappings, (uintptr_t)pointer);
        if (mapping) {
            mapping->bytes = bytes;
        } else {
            warning_add_loss("opencl", "gpu_transfers",
                             "past %d open mappings, the size of an unmap is not known",
                             MAX_MAPPINGS);
        }
        lock_release(&lock);
    }
}

int64_t opencl_memory_end_mapping(const void *pointer)
{
    int64_t bytes = CELL_UNKNOWN;
    if (lock_take_interruptible(&lock, LOCK_API_MEMORY)) {
        const struct mapping *mapping = address_tree_find(&mappings, (uintptr_t)pointer);
        bytes = mapping ? mapping->bytes : CELL_UNKNOWN;
        address_tree_remove(&mappings, (uintptr_t)pointer);
        lock_release(&lock);
    }
    return bytes;
}

static void change_references(const void *handle, int64_t change)
{
    ASSERT(lock_is_held(&lock));
    struct block *block = address_tree_find(&blocks, (uintptr_t)handle);
    while (block && (block->references += change) <= 0) {
        const void *viewed = block->viewed;
        /* A block whose release was not seen is no region's to count. */
        region_ticket region = change == INT32_MIN ? 0 : gpu_memory_region_here();
        gpu_memory_release(&block->counted, region, clock_now());
        address_tree_remove(&blocks, block->node.address);
        block = address_tree_find(&blocks, (uintptr_t)viewed);
        change = -1;
    }
}

/* A context with several devices does not say which holds the memory, so it goes to the first. */
static struct gpu_device *device_for(const struct opencl_call *call)
{
    cl_device_id handles[OPENCL_MAX_CONTEXT_DEVICES];
    handles[0] = call->function->device ? opencl_pointer(call, call->function->device) : NULL;
    if (!handles[0]) {
        opencl_devices_in(call->driver, opencl_pointer(call, 0), handles);
    }
    const struct opencl_device *device = opencl_device_of(call->driver, handles[0]);
    return device ? device->gpu : NULL;
}

static void add_block(const struct opencl_call *call, struct block fresh, enum gpu_memory_kind kind)
{
    const void *handle = opencl_returned(call);
    struct gpu_device *device = call->recording && !fresh.viewed ? device_for(call) : NULL;
    struct gpu_memory_origin origin =
        device ? gpu_memory_origin_here() : (struct gpu_memory_origin){0};
    if (!lock_take_interruptible(&lock, LOCK_API_MEMORY)) {
        return;
    }
    /* A block with this address is gone, whether or not its release was seen. */
    change_references(handle, INT32_MIN);
    struct block *block = address_tree_add(&blocks, (uintptr_t)handle);
    if (block) {
        fresh.node = block->node;
        fresh.references = 1;
        if (device) {
            fresh.counted =
                gpu_memory_allocate(device, kind, fresh.bytes, origin, call->record.end);
        }
        *block = fresh;
        change_references(fresh.viewed, 1);
    } else {
        warning_add_loss("opencl", "gpu_memory*",
                         "more than %d live memory objects: the rest are left out", MAX_BLOCKS);
    }
    lock_release(&lock);
}

void opencl_memory_create(struct opencl_call *call)
{
    if (!opencl_call_forward(call)) {
        return;
    }
    cl_mem object = opencl_returned(call);
    size_t bytes = 0;
    cl_mem_flags flags = 0;
    cl_mem viewed = NULL;
    const struct opencl_driver *driver = call->driver;
    driver->clGetMemObjectInfo(object, CL_MEM_SIZE, sizeof bytes, &bytes, NULL);
    driver->clGetMemObjectInfo(object, CL_MEM_FLAGS, sizeof flags, &flags, NULL);
    driver->clGetMemObjectInfo(object, CL_MEM_ASSOCIATED_MEMOBJECT, sizeof(cl_mem), (void *)&viewed,
                               NULL);
    bool shared = flags & (CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR);
    add_block(call, (struct block){.bytes = (int64_t)bytes, .viewed = viewed},
              shared ? GPU_MEMORY_HOST_SHARED : GPU_MEMORY_DEVICE);
}

void opencl_memory_allocate(struct opencl_call *call)
{
    if (opencl_call_forward(call)) {
        int64_t bytes = (int64_t)opencl_size(call, call->function->size);
        add_block(call, (struct block){.bytes = bytes, .is_pointer = true}, call->function->memory);
    }
}

static void lock_and_change_references(const void *handle, int64_t change)
{
    if (lock_take_interruptible(&lock, LOCK_API_MEMORY)) {
        change_references(handle, change);
        lock_release(&lock);
    }
}

void opencl_memory_retain(struct opencl_call *call)
{
    if (opencl_call_forward(call)) {
        lock_and_change_references(opencl_pointer(call, 0), 1);
    }
}

/* Releases are counted before the driver is called: then another thread may reuse the address. */
void opencl_memory_release(struct opencl_call *call)
{
    lock_and_change_references(opencl_pointer(call, 0), -1);
    opencl_call_forward(call);
}

/* (context, pointer) */
void opencl_memory_free(struct opencl_call *call)
{
    lock_and_change_references(opencl_pointer(call, 1), -1);
    opencl_call_forward(call);
}

/* (queue, number, pointers, callback, ...). With a callback, the host does the freeing itself. */
void opencl_memory_free_in_queue(struct opencl_call *call)
{
    void *const *pointers = opencl_pointer(call, 2);
    for (cl_uint i = 0; pointers && !opencl_pointer(call, 3) && i < opencl_uint(call, 1); i++) {
        lock_and_change_references(pointers[i], -1);
    }
    opencl_call_forward(call);
}
