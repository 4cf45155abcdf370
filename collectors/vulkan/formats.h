#pragma once

#include "collectors/vulkan/call.h"

/* The bytes of one layer of an image's region, packed as in a buffer. CELL_UNKNOWN for a format
 * that is not known. */
int64_t vulkan_region_bytes(VkFormat format, VkImageAspectFlags aspects, VkExtent3D extent);
