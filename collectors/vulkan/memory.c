#include "collectors/vulkan/memory.h"

#include "shim/base/clock.h"

#define COPY_USAGE (VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT)

struct allocation {
    struct vulkan_object object;
    enum gpu_memory_kind kind;
    struct gpu_block block;
};

static enum gpu_memory_kind kind_of_type(const struct vulkan_device *device, uint32_t type)
{
    VkMemoryPropertyFlags flags =
        type < device->memory.memoryTypeCount ? device->memory.memoryTypes[type].propertyFlags : 0;
    if (!(flags & VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT)) {
        return GPU_MEMORY_DEVICE;
    }
    return flags & VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT ? GPU_MEMORY_HOST_SHARED : GPU_MEMORY_PINNED;
}

void vulkan_on_allocate(struct vulkan_call *call)
{
    struct allocation *allocation =
        vulkan_call_forward(call)
            ? vulkan_child_add(call, VULKAN_MEMORY, vulkan_created(call, 3), sizeof *allocation)
            : NULL;
    if (!allocation) {
        return;
    }
    const VkMemoryAllocateInfo *info = vulkan_pointer(call, 1);
    const struct vulkan_device *device = allocation->object.device;
    allocation->kind = kind_of_type(device, info->memoryTypeIndex);
    if (call->counts) {
        allocation->block =
            gpu_memory_allocate(device->gpu, allocation->kind, (int64_t)info->allocationSize,
                                gpu_memory_origin_here(), call->record.end);
    }
}

void vulkan_on_free(struct vulkan_call *call)
{
    struct allocation *allocation = vulkan_child_find(call, VULKAN_MEMORY, vulkan_word(call, 1));
    if (allocation) {
        gpu_memory_release(&allocation->block, gpu_memory_region_here(), clock_now());
        vulkan_object_remove(allocation);
    }
    vulkan_call_forward(call);
}

void vulkan_on_create_buffer(struct vulkan_call *call)
{
    struct vulkan_buffer *buffer =
        vulkan_call_forward(call)
            ? vulkan_child_add(call, VULKAN_BUFFER, vulkan_created(call, 3), sizeof *buffer)
            : NULL;
    if (buffer) {
        const VkBufferCreateInfo *info = vulkan_pointer(call, 1);
        buffer->bytes = info->size;
        buffer->is_only_copied = info->usage != 0 && (info->usage & ~COPY_USAGE) == 0;
    }
}

void vulkan_on_destroy_buffer(struct vulkan_call *call)
{
    vulkan_object_remove(vulkan_child_find(call, VULKAN_BUFFER, vulkan_word(call, 1)));
    vulkan_call_forward(call);
}

static void note_binding(const struct vulkan_call *call, uint64_t buffer_handle, uint64_t memory)
{
    struct vulkan_buffer *buffer = vulkan_child_find(call, VULKAN_BUFFER, buffer_handle);
    const struct allocation *allocation = vulkan_child_find(call, VULKAN_MEMORY, memory);
    if (buffer && allocation) {
        bool stages = allocation->kind == GPU_MEMORY_HOST_SHARED && buffer->is_only_copied;
        buffer->side = allocation->kind == GPU_MEMORY_PINNED ? VULKAN_SIDE_HOST
                       : stages                              ? VULKAN_SIDE_STAGING
                                                             : VULKAN_SIDE_DEVICE;
    }
}

void vulkan_on_bind_buffer(struct vulkan_call *call)
{
    if (vulkan_call_forward(call)) {
        note_binding(call, vulkan_word(call, 1), vulkan_word(call, 2));
    }
}

void vulkan_on_bind_buffers(struct vulkan_call *call)
{
    const VkBindBufferMemoryInfo *infos = vulkan_pointer(call, 2);
    uint32_t count = vulkan_call_forward(call) ? vulkan_uint(call, 1) : 0;
    for (uint32_t i = 0; i < count; i++) {
        note_binding(call, (uintptr_t)infos[i].buffer, (uintptr_t)infos[i].memory);
    }
}

void vulkan_on_create_image(struct vulkan_call *call)
{
    struct vulkan_image *image =
        vulkan_call_forward(call)
            ? vulkan_child_add(call, VULKAN_IMAGE, vulkan_created(call, 3), sizeof *image)
            : NULL;
    if (image) {
        const VkImageCreateInfo *info = vulkan_pointer(call, 1);
        image->format = info->format;
        image->layers = info->arrayLayers;
    }
}

void vulkan_on_destroy_image(struct vulkan_call *call)
{
    vulkan_object_remove(vulkan_child_find(call, VULKAN_IMAGE, vulkan_word(call, 1)));
    vulkan_call_forward(call);
}
