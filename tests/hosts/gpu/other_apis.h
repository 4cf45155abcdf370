/* A little of HIP and Level Zero, which other_apis_plugin.c stands in for. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct dim3 {
    uint32_t x, y, z;
};

int hipGetDeviceCount(int *count);
int hipLaunchKernel(const void *function, struct dim3 grid, struct dim3 block, void **arguments,
                    size_t shared_bytes, void *stream);
int zeInit(uint32_t flags);
int zeCommandQueueCreate(void *context, void *device, const void *description, void **queue);
