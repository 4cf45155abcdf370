/* A reorder buffer: holds a device's finished commands until they can be taken in order of their
 * start. Those that arrive in order, as most do, pass through a ring in constant time; the rest
 * through a heap. */
#pragma once

#include "collectors/gpu/gpu.h"
#include "shim/base/compiler.h"

#define GPU_ORDER_CAPACITY 32768

/* A command and when it ran. */
struct gpu_timed_command {
    struct gpu_times times;
    struct gpu_command command;
};

/* All zeros is empty. */
struct gpu_order {
    struct gpu_order_storage *storage;
    struct gpu_timed_command *ring; /* in `storage` */
    size_t ring_first;
    size_t ring_count;
    size_t heap_count;
    size_t heap_slots_used;
};

static inline size_t gpu_order_count(const struct gpu_order *order)
{
    return order->ring_count + order->heap_count;
}

/* For the inline functions only. */
struct gpu_timed_command *gpu_order_add_slowly(struct gpu_order *order, int64_t start);
const struct gpu_timed_command *gpu_order_take_slowly(struct gpu_order *order,
                                                      int64_t latest_start);

static inline struct gpu_timed_command *gpu_order_ring_at(const struct gpu_order *order,
                                                          size_t position)
{
    return &order->ring[(order->ring_first + position) % GPU_ORDER_CAPACITY];
}

/* The place for a command with this start, which the caller fills. `order` must not be full. NULL
 * without memory. */
static inline struct gpu_timed_command *gpu_order_add(struct gpu_order *order, int64_t start)
{
    if (LIKELY(order->ring_count > 0 &&
               start >= gpu_order_ring_at(order, order->ring_count - 1)->times.start)) {
        return gpu_order_ring_at(order, order->ring_count++);
    }
    return gpu_order_add_slowly(order, start);
}

/* Takes out the earliest command, unless there is none that starts by `latest_start`. It stays
 * where it is until the next is added. */
static inline const struct gpu_timed_command *gpu_order_take(struct gpu_order *order,
                                                             int64_t latest_start)
{
    if (UNLIKELY(order->heap_count > 0 || order->ring_count == 0)) {
        return gpu_order_take_slowly(order, latest_start);
    }
    const struct gpu_timed_command *timed = gpu_order_ring_at(order, 0);
    if (timed->times.start > latest_start) {
        return NULL;
    }
    order->ring_first++;
    order->ring_count--;
    return timed;
}

void gpu_order_clear(struct gpu_order *order);
