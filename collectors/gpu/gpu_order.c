#include "collectors/gpu/gpu_order.h"

#include "report/core/base/assertion.h"
#include "shim/base/memory.h"

/* Commands are large, so the heap moves only these. */
struct heap_entry {
    int64_t start;
    struct gpu_timed_command *timed;
};

struct gpu_order_storage {
    struct gpu_timed_command ring[GPU_ORDER_CAPACITY];
    /* From `heap_count` up to `heap_slots_used`, its entries point at the slots that are free. */
    struct heap_entry heap[GPU_ORDER_CAPACITY];
    struct gpu_timed_command heap_slots[GPU_ORDER_CAPACITY];
};

static struct gpu_timed_command *heap_add(struct gpu_order *order, int64_t start)
{
    struct heap_entry *heap = order->storage->heap;
    size_t hole = order->heap_count++;
    struct gpu_timed_command *timed = hole < order->heap_slots_used
                                          ? heap[hole].timed
                                          : &order->storage->heap_slots[order->heap_slots_used++];
    while (hole > 0 && heap[(hole - 1) / 2].start > start) {
        heap[hole] = heap[(hole - 1) / 2];
        hole = (hole - 1) / 2;
    }
    heap[hole] = (struct heap_entry){start, timed};
    return timed;
}

static void heap_remove_first(struct gpu_order *order)
{
    struct heap_entry *heap = order->storage->heap;
    struct gpu_timed_command *freed = heap[0].timed;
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
    heap[last].timed = freed;
}

struct gpu_timed_command *gpu_order_add_slowly(struct gpu_order *order, int64_t start)
{
    ASSERT(gpu_order_count(order) < GPU_ORDER_CAPACITY);
    if (!order->storage) {
        order->storage = memory_map(sizeof *order->storage);
        if (!order->storage) {
            return NULL;
        }
        order->ring = order->storage->ring;
    }
    if (order->ring_count == 0) {
        /* Starting over keeps a program that waits often within a few pages. */
        order->ring_first = 0;
    } else if (start < gpu_order_ring_at(order, order->ring_count - 1)->times.start) {
        return heap_add(order, start);
    }
    return gpu_order_ring_at(order, order->ring_count++);
}

const struct gpu_timed_command *gpu_order_take_slowly(struct gpu_order *order, int64_t latest_start)
{
    if (gpu_order_count(order) == 0) {
        return NULL;
    }
    const struct heap_entry *top = &order->storage->heap[0];
    bool heap_wins =
        order->ring_count == 0 ||
        (order->heap_count > 0 && top->start < gpu_order_ring_at(order, 0)->times.start);
    const struct gpu_timed_command *timed = heap_wins ? top->timed : gpu_order_ring_at(order, 0);
    if (timed->times.start > latest_start) {
        return NULL;
    }
    if (heap_wins) {
        heap_remove_first(order);
    } else {
        order->ring_first++;
        order->ring_count--;
    }
    return timed;
}

void gpu_order_clear(struct gpu_order *order)
{
    *order = (struct gpu_order){.storage = order->storage, .ring = order->ring};
}
