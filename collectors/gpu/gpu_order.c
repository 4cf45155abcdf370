#include "collectors/gpu/gpu_order.h"

#include "shim/memory.h"

static struct gpu_span *ring_at(const struct gpu_order *order, size_t position)
{
    return &order->ring[(order->ring_first + position) % GPU_ORDER_CAPACITY];
}

static struct gpu_span *heap_add(struct gpu_order *order, int64_t start)
{
    size_t hole = order->heap_count++;
    while (hole > 0 && order->heap[(hole - 1) / 2].start > start) {
        order->heap[hole] = order->heap[(hole - 1) / 2];
        hole = (hole - 1) / 2;
    }
    return &order->heap[hole];
}

static void heap_remove_first(struct gpu_order *order)
{
    struct gpu_span *heap = order->heap;
    size_t last = --order->heap_count;
    size_t hole = 0;
    for (size_t child = 1; child < last; child = 2 * hole + 1) {
        child += child + 1 < last && heap[child + 1].start < heap[child].start;
        if (heap[last].start <= heap[child].start) {
            break;
        }
        heap[hole] = heap[child];
        hole = child;
    }
    heap[hole] = heap[last];
}

struct gpu_span *gpu_order_add(struct gpu_order *order, int64_t start)
{
    if (!order->ring) {
        order->ring = memory_map(sizeof(struct gpu_span) * GPU_ORDER_CAPACITY * 2);
        if (!order->ring) {
            return NULL;
        }
        order->heap = order->ring + GPU_ORDER_CAPACITY;
    }
    if (order->ring_count == 0) {
        /* Starting over keeps a program that waits often within a few pages. */
        order->ring_first = 0;
    } else if (start < ring_at(order, order->ring_count - 1)->start) {
        return heap_add(order, start);
    }
    return ring_at(order, order->ring_count++);
}

const struct gpu_span *gpu_order_earliest(const struct gpu_order *order)
{
    const struct gpu_span *in_ring = order->ring_count > 0 ? ring_at(order, 0) : NULL;
    bool heap_wins = order->heap_count > 0 && (!in_ring || order->heap->start < in_ring->start);
    return heap_wins ? order->heap : in_ring;
}

void gpu_order_remove(struct gpu_order *order, const struct gpu_span *earliest)
{
    if (earliest == order->heap) {
        heap_remove_first(order);
    } else {
        order->ring_first++;
        order->ring_count--;
    }
}

void gpu_order_clear(struct gpu_order *order)
{
    order->ring_count = 0;
    order->heap_count = 0;
}
