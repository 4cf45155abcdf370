#include "collectors/vulkan/formats.h"

#include "report/core/base/numbers.h"

/* Formats with consecutive numbers, whose texel blocks are alike. */
struct format_range {
    VkFormat first;
    VkFormat last;
    uint8_t bytes;
    uint8_t width;
    uint8_t height;
};

#define BLOCKS(first, last, ...)                         \
    {                                                    \
        VK_FORMAT_##first, VK_FORMAT_##last, __VA_ARGS__ \
    }
#define TEXELS(first, last, bytes) BLOCKS(first, last, bytes, 1, 1)
#define ASTC(width, height)                                                                        \
    BLOCKS(ASTC_##width##x##height##_UNORM_BLOCK, ASTC_##width##x##height##_SRGB_BLOCK, 16, width, \
           height)

static const struct format_range ranges[] = {
    TEXELS(R4G4_UNORM_PACK8, R4G4_UNORM_PACK8, 1),
    TEXELS(R4G4B4A4_UNORM_PACK16, A1R5G5B5_UNORM_PACK16, 2),
    TEXELS(R8_UNORM, R8_SRGB, 1),
    TEXELS(R8G8_UNORM, R8G8_SRGB, 2),
    TEXELS(R8G8B8_UNORM, B8G8R8_SRGB, 3),
    TEXELS(R8G8B8A8_UNORM, A2B10G10R10_SINT_PACK32, 4),
    TEXELS(R16_UNORM, R16_SFLOAT, 2),
    TEXELS(R16G16_UNORM, R16G16_SFLOAT, 4),
    TEXELS(R16G16B16_UNORM, R16G16B16_SFLOAT, 6),
    TEXELS(R16G16B16A16_UNORM, R16G16B16A16_SFLOAT, 8),
    TEXELS(R32_UINT, R32_SFLOAT, 4),
    TEXELS(R32G32_UINT, R32G32_SFLOAT, 8),
    TEXELS(R32G32B32_UINT, R32G32B32_SFLOAT, 12),
    TEXELS(R32G32B32A32_UINT, R32G32B32A32_SFLOAT, 16),
    TEXELS(R64_UINT, R64_SFLOAT, 8),
    TEXELS(R64G64_UINT, R64G64_SFLOAT, 16),
    TEXELS(R64G64B64_UINT, R64G64B64_SFLOAT, 24),
    TEXELS(R64G64B64A64_UINT, R64G64B64A64_SFLOAT, 32),
    TEXELS(B10G11R11_UFLOAT_PACK32, E5B9G9R9_UFLOAT_PACK32, 4),
    /* The depth alone. A stencil is always one byte. */
    TEXELS(D16_UNORM, D16_UNORM, 2),
    TEXELS(X8_D24_UNORM_PACK32, D32_SFLOAT, 4),
    TEXELS(S8_UINT, S8_UINT, 0),
    TEXELS(D16_UNORM_S8_UINT, D16_UNORM_S8_UINT, 2),
    TEXELS(D24_UNORM_S8_UINT, D32_SFLOAT_S8_UINT, 4),
    BLOCKS(BC1_RGB_UNORM_BLOCK, BC1_RGBA_SRGB_BLOCK, 8, 4, 4),
    BLOCKS(BC2_UNORM_BLOCK, BC3_SRGB_BLOCK, 16, 4, 4),
    BLOCKS(BC4_UNORM_BLOCK, BC4_SNORM_BLOCK, 8, 4, 4),
    BLOCKS(BC5_UNORM_BLOCK, BC7_SRGB_BLOCK, 16, 4, 4),
    BLOCKS(ETC2_R8G8B8_UNORM_BLOCK, ETC2_R8G8B8A1_SRGB_BLOCK, 8, 4, 4),
    BLOCKS(ETC2_R8G8B8A8_UNORM_BLOCK, ETC2_R8G8B8A8_SRGB_BLOCK, 16, 4, 4),
    BLOCKS(EAC_R11_UNORM_BLOCK, EAC_R11_SNORM_BLOCK, 8, 4, 4),
    BLOCKS(EAC_R11G11_UNORM_BLOCK, EAC_R11G11_SNORM_BLOCK, 16, 4, 4),
    ASTC(4, 4),
    ASTC(5, 4),
    ASTC(5, 5),
    ASTC(6, 5),
    ASTC(6, 6),
    ASTC(8, 5),
    ASTC(8, 6),
    ASTC(8, 8),
    ASTC(10, 5),
    ASTC(10, 6),
    ASTC(10, 8),
    ASTC(10, 10),
    ASTC(12, 10),
    ASTC(12, 12),
    /* One component of a format with planes. */
    TEXELS(G8_B8_R8_3PLANE_420_UNORM, G8_B8_R8_3PLANE_444_UNORM, 1),
    TEXELS(G10X6_B10X6_R10X6_3PLANE_420_UNORM_3PACK16, G10X6_B10X6_R10X6_3PLANE_444_UNORM_3PACK16,
           2),
    TEXELS(G12X4_B12X4_R12X4_3PLANE_420_UNORM_3PACK16, G12X4_B12X4_R12X4_3PLANE_444_UNORM_3PACK16,
           2),
    TEXELS(G16_B16_R16_3PLANE_420_UNORM, G16_B16_R16_3PLANE_444_UNORM, 2),
};

static int64_t block_bytes(const struct format_range *range, VkFormat format,
                           VkImageAspectFlags aspects)
{
    /* In each range with planes, every second format has two, and two components in the last. */
    if (aspects & VK_IMAGE_ASPECT_PLANE_1_BIT) {
        return (int64_t)range->bytes << (format - range->first) % 2;
    }
    return (aspects & VK_IMAGE_ASPECT_STENCIL_BIT ? 1 : 0) +
           (aspects & ~VK_IMAGE_ASPECT_STENCIL_BIT ? range->bytes : 0);
}

int64_t vulkan_region_bytes(VkFormat format, VkImageAspectFlags aspects, VkExtent3D extent)
{
    for (const struct format_range *range = ranges; range < ranges + COUNT_OF(ranges); range++) {
        if (format >= range->first && format <= range->last) {
            uint64_t across = ((uint64_t)extent.width + range->width - 1) / range->width;
            uint64_t down = ((uint64_t)extent.height + range->height - 1) / range->height;
            uint64_t blocks = across * down * extent.depth;
            return (int64_t)(blocks * (uint64_t)block_bytes(range, format, aspects));
        }
    }
    return CELL_UNKNOWN;
}
