/* The least that a CUPTI tracer can cost: it asks for kernels and calls, and reads no record. */
#include <cupti.h>
#include <stdio.h>
#include <stdlib.h>

#define BUFFER_BYTES (4 << 20)

static void CUPTIAPI lend(uint8_t **buffer, size_t *bytes, size_t *max_records)
{
    *buffer = malloc(BUFFER_BYTES);
    *bytes = BUFFER_BYTES;
    *max_records = 0;
}

static void CUPTIAPI discard(CUcontext context, uint32_t stream, uint8_t *buffer, size_t bytes,
                             size_t valid_bytes)
{
    (void)context;
    (void)stream;
    (void)bytes;
    (void)valid_bytes;
    free(buffer);
}

int InitializeInjection(void)
{
    if (cuptiActivityRegisterCallbacks(lend, discard) == CUPTI_SUCCESS &&
        cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) == CUPTI_SUCCESS &&
        cuptiActivityEnable(CUPTI_ACTIVITY_KIND_RUNTIME) == CUPTI_SUCCESS &&
        cuptiActivityEnable(CUPTI_ACTIVITY_KIND_DRIVER) == CUPTI_SUCCESS) {
        fputs("tracing\n", stderr);
    }
    return 1;
}
