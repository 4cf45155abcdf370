/* The `heap` collector's callbacks, which serve `heap-sampled` too. They must run before those of
 * heap_latency.c, heap_stacks.c and the timeline, as the order of the paths ensures. */
#include "collectors/heap/heap_estimates.h"
#include "collectors/heap/heap_total.h"
#include "collectors/heap/malloc_hooks.h"
#include "collectors/heap/unseen_allocators.h"
#include "collectors/shared/stack_memory/rise.h"
#include "shim/record/thread_name.h"

#include <pthread.h>

/* Block counts are only in the recording, which the parent goes on changing after the fork. */
static void before_fork(void)
{
    static _Atomic uint32_t forks;
    struct heap_thread *state = heap_thread_current();
    if (state) {
        state->blocks_at_fork = heap_total_blocks(thread_newest());
        state->fork_number = ++forks;
    } else if (heap_is_sampled()) {
        heap_sampler.fork_number = ++forks;
    }
}

static void after_fork_in_parent(void)
{
    struct heap_thread *state = heap_thread_current();
    if (state) {
        state->blocks_at_fork = CELL_UNKNOWN;
        state->fork_number = 0;
    }
    heap_sampler.fork_number = 0;
}

static void start(void)
{
    heap_total_start(0, 0);
    const char *reason = allocator_hooks_start();
    if (reason) {
        warning_add_loss("heap", "heap* threads", "the heap is not counted, because %s; %s", reason,
                         HEAP_LIMIT_ADVICE);
        collector_give_up(&heap_collector);
        collector_give_up(&heap_sampled_collector);
        rows_each(&heap_store, heap_row_erase, NULL);
        return;
    }
    if (heap_is_sampled()) {
        heap_sampled_start();
    } else {
        heap_thread_current();
    }
    pthread_atfork(before_fork, after_fork_in_parent, NULL);
}

static void after_fork(struct thread *inherited, struct thread *inherited_newest)
{
    const struct heap_thread *forker = inherited ? thread_peek(inherited, &heap_slot) : NULL;
    if (heap_is_sampled()) {
        heap_sampled_after_fork();
    } else {
        heap_total_start_in_child(heap_total_bytes(inherited_newest),
                                  forker ? forker->blocks_at_fork : CELL_UNKNOWN);
    }
    unseen_allocators_after_fork();
}

/* Under `heap-sampled`, a state is left over from before the options were read. */
static struct heap_thread *state_in_use(const struct thread *thread)
{
    struct heap_thread *state = thread_peek(thread, &heap_slot);
    return state && state->serial == thread->serial && !heap_is_sampled() ? state : NULL;
}

static void thread_end(struct thread *thread)
{
    struct heap_thread *state = state_in_use(thread);
    if (state) {
        heap_total_end_thread(state);
    }
    if (state && thread == thread_locals.self) {
        thread_name_refresh(thread);
    }
}

static void before_write(const struct write_occasion *occasion)
{
    (void)occasion;
    for (struct thread *thread = thread_newest(); thread; thread = thread->older) {
        struct heap_thread *state = state_in_use(thread);
        if (state && !thread->ended) {
            thread_name_refresh(thread);
        }
    }
    heap_total_update_kept();
    /* Neither a thread nor the timeline gains a row here if the heap was never used. */
    struct heap_thread *own = thread_locals.self ? state_in_use(thread_locals.self) : NULL;
    if (own && heap_process_peak_bytes() > 0) {
        heap_total_update_timeline(own);
    }
    if (heap_is_sampled()) {
        heap_estimates_update_timeline();
    }
    unseen_allocators_check();
}

static void switched(void)
{
    rise_note_pause();
    if (heap_is_sampled()) {
        heap_estimates_note_resume();
    }
    for (struct thread *thread = thread_newest(); thread; thread = thread->older) {
        struct heap_thread *state = state_in_use(thread);
        if (state) {
            heap_thread_select_counts(state);
        }
    }
    struct heap_thread *own = heap_thread_current();
    if (own) {
        heap_total_flush_pending(own);
    }
}

static void work_ended(bool is_late)
{
    if (heap_is_sampled()) {
        heap_estimates_keep();
    } else {
        heap_total_keep(is_late);
    }
}

static void reset(void)
{
    if (heap_is_sampled()) {
        heap_estimates_reset_peak();
        return;
    }
    rows_each(&heap_store, heap_row_reset, NULL);
    heap_total_reset_peak();
}

struct collector heap_collector = {
    .name = "heap",
    .description = "Exact counts of malloc and its family, by size and thread, and the peak.",
    .on = true,
    .start = start,
    .after_fork = after_fork,
    .thread_end = thread_end,
    .work_ended = work_ended,
    .before_write = before_write,
    .reset = reset,
    .switched = switched,
};
REGISTER(collector, heap_collector);
