/* Stands in for libamdhip64 and libze_loader. A launch prints its arguments, two of which are on
 * the stack. */
#include "tests/hosts/gpu/other_apis.h"

#include <stdio.h>

int hipGetDeviceCount(int *count)
{
    *count = 1;
    return 0;
}

int hipLaunchKernel(const void *function, struct dim3 grid, struct dim3 block, void **arguments,
                    size_t shared_bytes, void *stream)
{
    printf("%s %u %u %s %zu %s\n", (const char *)function, grid.z, block.z, (char *)arguments[0],
           shared_bytes, (char *)stream);
    return 0;
}

int zeInit(uint32_t flags)
{
    return (int)flags;
}

int zeCommandQueueCreate(void *context, void *device, const void *description, void **queue)
{
    *queue = description ? device : context;
    return 0;
}
