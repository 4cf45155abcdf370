/* A ticket is hit * NAME_MAX_ID + path. `hit` is 0 without `resources`.
 *
 * With `resources`, single hits get GPU figures, for their deviation, extremes and history. Those
 * arrive late and in pieces, so the latest hits are kept in a ring, and `region_resources` is
 * revised with each piece. */
#include "collectors/regions/gpu_attribution.h"

#include "collectors/regions/backward_thread.h"
#include "collectors/regions/ranges.h"
#include "collectors/regions/regions.h"
#include "report/core/base/assertion.h"
#include "shim/base/lock.h"
#include "shim/base/memory.h"

#include <string.h>

#define KEPT_HITS 65536
#define FIGURES (RESOURCE_COUNT - RESOURCE_gpu_busy_ns)

struct gpu_hit {
    uint64_t number;
    uint64_t parent;
    name_id path;
    bool is_open;
    bool has_usage;
    cell figures[FIGURES];
    struct history_entry *entry;
    cell entry_hit; /* entry->hit, until the history reuses the entry */
};

static struct lock lock;
static struct gpu_hit *ring;
static uint64_t newest;

static uint64_t hit_of(region_ticket ticket)
{
    return ticket / NAME_MAX_ID;
}

static struct resource_row *row_of(const struct gpu_hit *hit, size_t figure)
{
    return resources_shared_row(hit->path, RESOURCE_gpu_busy_ns + figure);
}

static struct gpu_hit *find(uint64_t number)
{
    ASSERT(lock_is_held(&lock));
    struct gpu_hit *hit = ring && number != 0 ? &ring[number % KEPT_HITS] : NULL;
    return hit && hit->number == number ? hit : NULL;
}

static void finalize(const struct gpu_hit *hit)
{
    for (size_t i = 0; hit->has_usage && i < FIGURES; i++) {
        struct resource_row *row = row_of(hit, i);
        if (row) {
            cell_lower(&row->min, hit->figures[i]);
            cell_raise(&row->settled_max, hit->figures[i]);
            if (--row->provisional == 0) {
                row->max = row->settled_max;
            }
        }
    }
}

/* `parent` is the hit around it, or 0. Returns 0 if it cannot be kept. */
static uint64_t open_hit(name_id path, uint64_t parent)
{
    if (!lock_take_interruptible(&lock, LOCK_COLLECTOR)) {
        return 0;
    }
    ring = ring ? ring : memory_map(KEPT_HITS * sizeof *ring);
    uint64_t number = 0;
    for (size_t tries = 0; ring && number == 0 && tries < KEPT_HITS; tries++) {
        struct gpu_hit *hit = &ring[++newest % KEPT_HITS];
        if (!hit->is_open) {
            finalize(hit);
            number = newest;
            *hit = (struct gpu_hit){number, parent, path, .is_open = true};
        }
    }
    lock_release(&lock);
    return number;
}

static void show_in_history(const struct gpu_hit *hit)
{
    if (hit->has_usage && hit->entry && hit->entry->hit == hit->entry_hit) {
        memcpy(&hit->entry->resources[RESOURCE_gpu_busy_ns], hit->figures, sizeof hit->figures);
    }
}

void gpu_attribution_end_hit(region_ticket ticket, struct history_entry *entry)
{
    uint64_t number = hit_of(ticket);
    if (number == 0 || !lock_take_interruptible(&lock, LOCK_COLLECTOR)) {
        return;
    }
    struct gpu_hit *hit = find(number);
    if (hit) {
        hit->is_open = false;
        hit->entry = entry;
        hit->entry_hit = entry ? entry->hit : 0;
        show_in_history(hit);
    }
    lock_release(&lock);
}

static void add_figures(struct gpu_hit *hit, const cell *amounts)
{
    for (size_t i = 0; i < FIGURES; i++) {
        struct resource_row *row = amounts[i] != 0 || !hit->has_usage ? row_of(hit, i) : NULL;
        if (row) {
            resources_revise(row, hit->figures[i], hit->figures[i] + amounts[i]);
            row->hits += !hit->has_usage;
            row->provisional += !hit->has_usage;
            row->provisional_min = CELL_UNKNOWN;
            if (RESOURCE_gpu_busy_ns + i >= RESOURCE_gpu_device_delta_bytes) {
                row->max = CELL_UNKNOWN;
            }
        }
        hit->figures[i] += amounts[i];
    }
    hit->has_usage = true;
    show_in_history(hit);
}

/* Adds to the hit and to those around it. */
static void add_to_hits(uint64_t number, const struct gpu_usage *usage)
{
    if (number == 0 || !lock_take_interruptible(&lock, LOCK_COLLECTOR)) {
        return;
    }
    const cell amounts[FIGURES] = {usage->busy_ns, usage->device_bytes, usage->shared_bytes,
                                   usage->device_bytes - usage->released_device_bytes,
                                   usage->shared_bytes - usage->released_shared_bytes};
    for (struct gpu_hit *hit; (hit = find(number)); number = hit->parent) {
        add_figures(hit, amounts);
    }
    lock_release(&lock);
    if (number != 0) {
        static struct warning late;
        warning_repeat_loss(
            &late, 1, "resources", "region_resources",
            "GPU work reported over %d hits late is in regions, not in region_resources",
            KEPT_HITS);
    }
}

/* A minimum cannot be revised upwards, nor a maximum downwards, so they are worked out only when
 * they are to be shown. */
static void find_extremes(void)
{
    ASSERT(lock_is_held(&lock));
    for (size_t position = 0; position < KEPT_HITS && position <= newest; position++) {
        for (size_t i = 0; ring[position].has_usage && i < FIGURES; i++) {
            struct resource_row *row = row_of(&ring[position], i);
            if (row) {
                cell_lower(&row->provisional_min, ring[position].figures[i]);
                cell_raise(&row->max, row->settled_max);
                cell_raise(&row->max, ring[position].figures[i]);
            }
        }
    }
}

void gpu_attribution_each_row(enum region_resource resource,
                              void (*visit)(const struct resource_row *row, void *context),
                              void *context)
{
    if (ring && lock_take_interruptible(&lock, LOCK_COLLECTOR)) {
        find_extremes();
        resources_each_row(resource, visit, context);
        lock_release(&lock);
    }
}

static void before_write(const struct write_occasion *occasion)
{
    (void)occasion;
    if (ring && lock_take_interruptible(&lock, LOCK_COLLECTOR)) {
        find_extremes();
        lock_release(&lock);
    }
}

static void reset(void)
{
    if (!ring || !lock_take_interruptible(&lock, LOCK_COLLECTOR)) {
        return;
    }
    for (size_t position = 0; position < KEPT_HITS && position <= newest; position++) {
        ring[position].has_usage = false;
        ring[position].entry = NULL;
        memset(ring[position].figures, 0, sizeof ring[position].figures);
    }
    lock_release(&lock);
}

static void after_fork(struct thread *inherited, struct thread *inherited_newest)
{
    (void)inherited;
    (void)inherited_newest;
    ring = NULL;
    backward_thread_after_fork();
}

static struct collector gpu_hits_collector = {
    .after_fork = after_fork,
    .before_write = before_write,
    .reset = reset,
};
REGISTER(collector, gpu_hits_collector);

COLD static void assign_tickets(struct region_thread *state)
{
    uint64_t parent = 0;
    for (struct region_frame *frame = &state->frames[1]; frame <= state->innermost; frame++) {
        if (!(frame->flags & (REGION_HAS_TICKET | REGION_PAUSED))) {
            name_id path = (name_id)frame->node->row->timer.path;
            uint64_t hit = frame->flags & REGION_SAMPLED ? open_hit(path, parent) : 0;
            frame->ticket = hit * NAME_MAX_ID + path;
            frame->flags |= REGION_HAS_TICKET;
        }
        if (frame->flags & REGION_HAS_TICKET) {
            parent = hit_of(frame->ticket);
        }
    }
}

region_ticket region_current(struct thread *thread)
{
    struct region_thread *state = thread_peek(thread, &region_slot);
    if (!collector_is_on(&region_collector)) {
        return 0;
    }
    if (!state || state->serial != thread->serial) {
        return backward_thread_ticket();
    }
    const struct region_frame *frame = state->innermost;
    if (frame == state->frames) {
        name_id range = ranges_path_of(state->latest_range);
        return range != NAME_NONE ? range : backward_thread_ticket();
    }
    backward_thread_note_user(state);
    if (!(frame->flags & (REGION_HAS_TICKET | REGION_PAUSED))) {
        assign_tickets(state);
    }
    return frame->flags & REGION_HAS_TICKET ? frame->ticket : 0;
}

static name_id path_of(region_ticket ticket)
{
    return (name_id)(ticket % NAME_MAX_ID);
}

region_ticket region_of_device_label(region_ticket ticket, name_id label)
{
    if (!collector_is_on(&region_collector)) {
        return 0;
    }
    name_id path = names_node(&region_path_quota, path_of(ticket), label, 0);
    bool has_row = path != NAME_OVERFLOW && region_shared_row(path);
    return has_row ? hit_of(ticket) * NAME_MAX_ID + path : ticket;
}

static void add_shared(cell *sum, int64_t amount)
{
    if (amount != 0) {
        __atomic_fetch_add(sum, amount, __ATOMIC_RELAXED);
    }
}

void attribute_gpu_usage(region_ticket ticket, const struct gpu_usage *usage)
{
    struct region_row *row = ticket != 0 ? region_shared_row(path_of(ticket)) : NULL;
    if (!row) {
        return;
    }
    __atomic_store_n(&row->has_gpu_usage, 1, __ATOMIC_RELAXED);
    add_shared(&row->gpu_launches, usage->launches);
    add_shared(&row->gpu_transfers, usage->transfers);
    add_shared(&row->gpu_transfer_bytes, usage->transfer_bytes);
    add_shared(&row->gpu_busy_ns, usage->busy_ns);
    add_shared(&row->gpu_device_bytes, usage->device_bytes);
    add_shared(&row->gpu_shared_bytes, usage->shared_bytes);
    add_to_hits(hit_of(ticket), usage);
}
