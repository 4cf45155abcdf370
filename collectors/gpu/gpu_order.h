/* Holds a device's finished commands until they can be taken in order of their start. Those that
 * arrive in order, as most do, pass through a ring in constant time; the rest through a heap. */
#pragma once

#include "collectors/gpu/gpu.h"

#define GPU_ORDER_CAPACITY 32768

/* A command and when it ran. */
struct gpu_span {
    int64_t start;
    int64_t end;
    int64_t submitted;
    struct gpu_command command;
};

/* All zeros is empty. */
struct gpu_order {
    struct gpu_span *ring;
    struct gpu_span *heap;
    size_t ring_first;
    size_t ring_count;
    size_t heap_count;
};

static inline bool gpu_order_is_full(const struct gpu_order *order)
{
    return order->ring_count + order->heap_count == GPU_ORDER_CAPACITY;
}

/* The place for a span with this start, which the caller fills. The order must not be full. NULL
 * without memory. */
struct gpu_span *gpu_order_add(struct gpu_order *order, int64_t start);

/* NULL if there is none. */
const struct gpu_span *gpu_order_earliest(const struct gpu_order *order);
void gpu_order_remove(struct gpu_order *order, const struct gpu_span *earliest);

void gpu_order_clear(struct gpu_order *order);
