#include "collectors/regions/region_thread.h"

#include "collectors/regions/constant_text.h"
#include "collectors/trace/trace.h"
#include "shim/clock.h"

#include <string.h>

struct thread_slot region_slot = {.bytes = sizeof(struct region_thread)};

/* It changes whenever threads must look again at what they have cached. A new state has 0. */
static _Atomic uint32_t region_epoch = 1;
static _Atomic int64_t reset_ns;
static void (*_Atomic listener)(region_ticket current);
static _Atomic int64_t gpu_levels[2];

void region_note_gpu_levels(int64_t utilization_percent, int64_t device_bytes)
{
    gpu_levels[0] = utilization_percent;
    gpu_levels[1] = device_bytes;
}

void region_listen(void (*changed)(region_ticket current))
{
    listener = changed;
}

COLD static struct region_thread *prepare(struct thread *thread)
{
    struct region_thread *state = thread_state(thread, &region_slot);
    if (!state) {
        return NULL;
    }
    if (!state->open_count) {
        state->open_count = warning_gauge(thread, "regions", "regions were still open at the end");
    }
    if (!state->open_count) {
        return NULL;
    }
    state->epoch = region_epoch;
    state->frames[0].node = &state->root;
    state->tree.store = &region_store;
    state->tree.paths = &region_path_quota;
    if (state->tree.depth == 0) {
        state->tree.heap = heap_reading_of(thread);
    }
    timer_tree_restart(&state->tree, reset_ns);
    return state;
}

struct region_thread *region_thread_of(struct thread *thread)
{
    struct region_thread *state = thread_peek(thread, &region_slot);
    uint32_t epoch = atomic_load_explicit(&region_epoch, memory_order_relaxed);
    return LIKELY(state && state->epoch == epoch) ? state : prepare(thread);
}

struct collector region_collector = {
    .name = "regions",
    .description = "The program's own regions, NVTX ranges, snapshots, counters and latencies.",
    .on = true,
};
REGISTER(collector, region_collector);
