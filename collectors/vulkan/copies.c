/* Copies, fills and updates. Each command is one transfer, however many regions it has. */
#include "collectors/vulkan/command_buffers.h"
#include "collectors/vulkan/commands.h"
#include "collectors/vulkan/formats.h"
#include "collectors/vulkan/memory.h"

#include <stdlib.h>

struct transfer {
    struct vulkan_call *call;
    struct vulkan_command_buffer *commands; /* or NULL */
    int64_t bytes;
};

static struct transfer begin(struct vulkan_call *call)
{
    return (struct transfer){call, vulkan_command_buffer_of(call), 0};
}

static void end(const struct transfer *transfer, enum gpu_direction direction)
{
    struct vulkan_entry entry = {VULKAN_TRANSFER, direction, .bytes = transfer->bytes};
    vulkan_command_buffer_forward(transfer->commands, transfer->call, &entry);
}

static const void *find(const struct transfer *transfer, enum vulkan_kind kind, const void *handle)
{
    return transfer->commands
               ? vulkan_object_find(kind, transfer->commands->object.device, (uintptr_t)handle)
               : NULL;
}

static enum vulkan_side side_of(const struct transfer *transfer, VkBuffer handle)
{
    const struct vulkan_buffer *buffer = find(transfer, VULKAN_BUFFER, handle);
    return buffer ? buffer->side : VULKAN_SIDE_UNKNOWN;
}

/* A staging buffer stands for the host only where the other end is plainly the device's. */
static enum gpu_direction direction_of(enum vulkan_side from, enum vulkan_side to)
{
    if (from == VULKAN_SIDE_UNKNOWN || to == VULKAN_SIDE_UNKNOWN) {
        return GPU_UNKNOWN_DIRECTION;
    }
    if (from == to) {
        return from == VULKAN_SIDE_HOST ? GPU_HOST_TO_HOST : GPU_DEVICE_TO_DEVICE;
    }
    return from < to ? GPU_HOST_TO_DEVICE : GPU_DEVICE_TO_HOST;
}

static void add_bytes(struct transfer *transfer, uint64_t bytes)
{
    if (transfer->bytes != CELL_UNKNOWN) {
        transfer->bytes = (int64_t)((uint64_t)transfer->bytes + bytes);
    }
}

/* A swapchain's images have no record, and so no size. */
static void add_region(struct transfer *transfer, VkImage handle,
                       const VkImageSubresourceLayers *part, VkExtent3D extent)
{
    const struct vulkan_image *image = find(transfer, VULKAN_IMAGE, handle);
    int64_t bytes =
        image ? vulkan_region_bytes(image->format, part->aspectMask, extent) : CELL_UNKNOWN;
    if (bytes == CELL_UNKNOWN) {
        transfer->bytes = CELL_UNKNOWN;
        return;
    }
    uint32_t layers = part->layerCount == VK_REMAINING_ARRAY_LAYERS
                          ? image->layers - part->baseArrayLayer
                          : part->layerCount;
    /* From layers to the slices of a 3D image, the depth counts the layers already. */
    add_bytes(transfer, (uint64_t)bytes * (extent.depth > 1 ? 1 : layers));
}

void vulkan_on_copy_buffer(struct vulkan_call *call)
{
    struct transfer transfer = begin(call);
    const VkBufferCopy *regions = vulkan_pointer(call, 4);
    for (uint32_t i = 0; i < vulkan_uint(call, 3); i++) {
        add_bytes(&transfer, regions[i].size);
    }
    end(&transfer, direction_of(side_of(&transfer, vulkan_pointer(call, 1)),
                                side_of(&transfer, vulkan_pointer(call, 2))));
}

void vulkan_on_copy_buffer2(struct vulkan_call *call)
{
    struct transfer transfer = begin(call);
    const VkCopyBufferInfo2 *info = vulkan_pointer(call, 1);
    for (uint32_t i = 0; i < info->regionCount; i++) {
        add_bytes(&transfer, info->pRegions[i].size);
    }
    end(&transfer,
        direction_of(side_of(&transfer, info->srcBuffer), side_of(&transfer, info->dstBuffer)));
}

/* Both directions have their regions in the same two arguments. */
static struct transfer begin_with_image(struct vulkan_call *call, VkImage image)
{
    struct transfer transfer = begin(call);
    const VkBufferImageCopy *regions = vulkan_pointer(call, 5);
    for (uint32_t i = 0; i < vulkan_uint(call, 4); i++) {
        add_region(&transfer, image, &regions[i].imageSubresource, regions[i].imageExtent);
    }
    return transfer;
}

static struct transfer begin_with_image2(struct vulkan_call *call, VkImage image, uint32_t count,
                                         const VkBufferImageCopy2 *regions)
{
    struct transfer transfer = begin(call);
    for (uint32_t i = 0; i < count; i++) {
        add_region(&transfer, image, &regions[i].imageSubresource, regions[i].imageExtent);
    }
    return transfer;
}

void vulkan_on_copy_to_image(struct vulkan_call *call)
{
    struct transfer transfer = begin_with_image(call, vulkan_pointer(call, 2));
    end(&transfer, direction_of(side_of(&transfer, vulkan_pointer(call, 1)), VULKAN_SIDE_DEVICE));
}

void vulkan_on_copy_to_image2(struct vulkan_call *call)
{
    const VkCopyBufferToImageInfo2 *info = vulkan_pointer(call, 1);
    struct transfer transfer =
        begin_with_image2(call, info->dstImage, info->regionCount, info->pRegions);
    end(&transfer, direction_of(side_of(&transfer, info->srcBuffer), VULKAN_SIDE_DEVICE));
}

void vulkan_on_copy_from_image(struct vulkan_call *call)
{
    struct transfer transfer = begin_with_image(call, vulkan_pointer(call, 1));
    end(&transfer, direction_of(VULKAN_SIDE_DEVICE, side_of(&transfer, vulkan_pointer(call, 3))));
}

void vulkan_on_copy_from_image2(struct vulkan_call *call)
{
    const VkCopyImageToBufferInfo2 *info = vulkan_pointer(call, 1);
    struct transfer transfer =
        begin_with_image2(call, info->srcImage, info->regionCount, info->pRegions);
    end(&transfer, direction_of(VULKAN_SIDE_DEVICE, side_of(&transfer, info->dstBuffer)));
}

/* These two also serve for resolves, whose structures have the same layout. */
void vulkan_on_copy_image(struct vulkan_call *call)
{
    struct transfer transfer = begin(call);
    const VkImageCopy *regions = vulkan_pointer(call, 6);
    for (uint32_t i = 0; i < vulkan_uint(call, 5); i++) {
        add_region(&transfer, vulkan_pointer(call, 1), &regions[i].srcSubresource,
                   regions[i].extent);
    }
    end(&transfer, GPU_DEVICE_TO_DEVICE);
}

void vulkan_on_copy_image2(struct vulkan_call *call)
{
    struct transfer transfer = begin(call);
    const VkCopyImageInfo2 *info = vulkan_pointer(call, 1);
    for (uint32_t i = 0; i < info->regionCount; i++) {
        const VkImageCopy2 *region = &info->pRegions[i];
        add_region(&transfer, info->srcImage, &region->srcSubresource, region->extent);
    }
    end(&transfer, GPU_DEVICE_TO_DEVICE);
}

static VkExtent3D extent_between(const VkOffset3D corners[2])
{
    return (VkExtent3D){(uint32_t)labs((long)corners[1].x - corners[0].x),
                        (uint32_t)labs((long)corners[1].y - corners[0].y),
                        (uint32_t)labs((long)corners[1].z - corners[0].z)};
}

void vulkan_on_blit(struct vulkan_call *call)
{
    struct transfer transfer = begin(call);
    const VkImageBlit *regions = vulkan_pointer(call, 6);
    for (uint32_t i = 0; i < vulkan_uint(call, 5); i++) {
        add_region(&transfer, vulkan_pointer(call, 1), &regions[i].srcSubresource,
                   extent_between(regions[i].srcOffsets));
    }
    end(&transfer, GPU_DEVICE_TO_DEVICE);
}

void vulkan_on_blit2(struct vulkan_call *call)
{
    struct transfer transfer = begin(call);
    const VkBlitImageInfo2 *info = vulkan_pointer(call, 1);
    for (uint32_t i = 0; i < info->regionCount; i++) {
        const VkImageBlit2 *region = &info->pRegions[i];
        add_region(&transfer, info->srcImage, &region->srcSubresource,
                   extent_between(region->srcOffsets));
    }
    end(&transfer, GPU_DEVICE_TO_DEVICE);
}

void vulkan_on_fill(struct vulkan_call *call)
{
    struct transfer transfer = begin(call);
    transfer.bytes = (int64_t)vulkan_word(call, 3);
    if (vulkan_word(call, 3) == VK_WHOLE_SIZE) {
        const struct vulkan_buffer *buffer =
            find(&transfer, VULKAN_BUFFER, vulkan_pointer(call, 1));
        transfer.bytes =
            buffer ? (int64_t)((buffer->bytes - vulkan_word(call, 2)) / 4 * 4) : CELL_UNKNOWN;
    }
    end(&transfer, GPU_FILL);
}

void vulkan_on_update(struct vulkan_call *call)
{
    struct transfer transfer = begin(call);
    transfer.bytes = (int64_t)vulkan_word(call, 3);
    end(&transfer, direction_of(VULKAN_SIDE_HOST, side_of(&transfer, vulkan_pointer(call, 1))));
}

void vulkan_on_clear_image(struct vulkan_call *call)
{
    struct transfer transfer = begin(call);
    transfer.bytes = CELL_UNKNOWN;
    end(&transfer, GPU_FILL);
}
