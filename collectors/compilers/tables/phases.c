#include "collectors/compilers/tables/phases.h"

#include "collectors/compilers/tables/compile_rows.h"
#include "collectors/compilers/tables/phase_rows.h"
#include "collectors/heap/heap_thread.h"
#include "collectors/shared/trace/trace.h"
#include "report/core/base/assertion.h"
#include "report/core/base/hash.h"
#include "shim/base/memory.h"
#include "shim/record/collector.h"
#include "shim/record/warnings.h"

#include <string.h>

#define MAX_TREE_DEPTH 16
#define MAX_PASS_DEPTH 32
#define MAX_NAMES 8192
#define MIN_TRACED_NS 500000
/* The rest of the rows are kept for the sum of later compiles. */
#define ROWS_FOR_SINGLE_COMPILES (PHASE_ROWS_MAX / 4 * 3)

struct open_phase {
    name_id label;
    bool is_pass;
    cell collected_bytes;
};

struct open_pass {
    struct pass_row *row;
    bool is_in_tree;
    struct heap_interval heap;
};

struct phases {
    struct thread *thread;
    cell compile_id;
    struct lookup labels;
    struct phase_label overflow_label;
    struct timer_tree tree; /* its heap is `heap_then`, or NULL */
    struct open_phase open[MAX_TREE_DEPTH];
    size_t pass_depth;
    struct open_pass passes[MAX_PASS_DEPTH];

    /* As of the last advance. */
    int64_t now_ns;
    cell collected_bytes;
    struct heap_meter heap_then;

    struct heap_meter *heap_now;
    struct heap_interval since_advance;
    int64_t first_live_bytes;
    int64_t allocations_classed; /* when a phase last began or ended */
    struct items items;
};

static struct thread_slot slot = {.bytes = sizeof(struct phases)};
static struct name_quota labels = {"passes", "names of phases and passes", .max_names = MAX_NAMES};
static struct name_quota paths = {"passes", "paths of phases", .max_names = MAX_NAMES};
static _Atomic uint32_t rows_made;

static struct collector passes_collector = {
    .name = "passes",
    .description = "Time and heap of each phase, pass, header and template in LLVM and GCC.",
    .needs = "compile",
};
REGISTER(collector, passes_collector);

bool phases_are_on(void)
{
    return collector_is_on(&passes_collector);
}

static void add_to_innermost_pass(struct phases *phases, int64_t now_ns, cell collected_bytes)
{
    struct pass_row *row = phases->passes[phases->pass_depth - 1].row;
    const struct heap_meter *heap = phases->heap_now;
    row->self_ns += now_ns - phases->now_ns;
    if (heap) {
        cell_add(&row->allocations,
                 heap->totals.allocations - phases->heap_then.totals.allocations);
        cell_add(&row->requested_bytes,
                 heap->totals.requested_bytes - phases->heap_then.totals.requested_bytes);
    }
    if (collected_bytes != CELL_UNKNOWN && phases->collected_bytes != CELL_UNKNOWN) {
        cell_add(&row->collected_bytes, collected_bytes - phases->collected_bytes);
    }
}

/* Copies `heap_now` to `heap_then`. The copy's high-water marks belong to the spans that are open
 * on it, so they are never lowered here. */
static void catch_up_with_heap(struct phases *phases)
{
    struct heap_meter *now = phases->heap_now;
    struct heap_meter *then = &phases->heap_then;
    if (now->totals.allocations == then->totals.allocations &&
        now->totals.frees == then->totals.frees) {
        return;
    }
    struct heap_high high = then->high;
    *then = *now;
    heap_high_raise(&then->high, high);
    heap_interval_end(&phases->since_advance, &now->totals, &now->high);
    heap_interval_begin(&phases->since_advance, &now->totals, &now->high);
}

void phases_advance(struct phases *phases, int64_t now_ns, cell collected_bytes)
{
    if (phases->pass_depth > 0) {
        add_to_innermost_pass(phases, now_ns, collected_bytes);
    }
    if (phases->heap_now) {
        catch_up_with_heap(phases);
    }
    if (phases->collected_bytes == CELL_UNKNOWN) {
        phases->open[0].collected_bytes = collected_bytes;
    }
    if (collected_bytes != CELL_UNKNOWN) {
        phases->collected_bytes = collected_bytes;
    }
    phases->now_ns = now_ns;
    items_advance(&phases->items, now_ns);
    const struct timer_row *row = timer_tree_note_time(&phases->tree, now_ns);
    /* If the innermost phase ends now, LLVM shows that at its next clock reading, which gives the
     * bucket time to reach the cache. A null pointer is harmless here. */
    if (row) {
        __builtin_prefetch(distribution_ready_bucket(&row->time, (uint64_t)row->open_ns));
    }
}

static COLD struct phase_label *add_label(struct phases *phases, struct text_span name,
                                          uint64_t hash)
{
    name_id id = names_text(&labels, name.start, name.length);
    if (id == NAME_OVERFLOW) {
        phases->overflow_label = (struct phase_label){.id = id};
        return &phases->overflow_label;
    }
    struct phase_label *label = memory_take(sizeof *label);
    if (label) {
        label->id = id;
        lookup_add(&phases->labels, hash, label);
    }
    return label;
}

struct phase_label *phases_label(struct phases *phases, struct text_span name)
{
    uint64_t hash = hash_bytes(0, name.start, name.length);
    struct phase_label *label = lookup_find(&phases->labels, hash, lookup_hash_suffices, NULL);
    label = label ? label : add_label(phases, name, hash);
    if (label && label->compile_id != phases->compile_id) {
        *label = (struct phase_label){label->role, label->id, .compile_id = phases->compile_id};
    }
    if (label) {
        __builtin_prefetch(label->pass);
        __builtin_prefetch(label->phase);
    }
    return label;
}

static struct phase_row *find_phase_row(struct phases *phases, struct phase_label *label,
                                        bool is_pass)
{
    const struct timer_tree *tree = &phases->tree;
    const struct timer_row *parent = tree->depth > 0 ? tree->frames[tree->depth - 1].row : NULL;
    if (label->phase && label->parent == parent) {
        return label->phase;
    }
    name_id path = parent ? (name_id)parent->path : NAME_NONE;
    if (path == NAME_OVERFLOW) {
        return NULL;
    }
    struct phase_row *row = (void *)timer_row_find(phases->thread, tree, path, label->id);
    if (row && row->is_pass == CELL_UNKNOWN) {
        row->is_pass = is_pass;
        rows_made++;
    }
    label->parent = parent;
    label->phase = row;
    return row;
}

/* The tree attributes new allocations to size classes at each push and pop. Most of those are of
 * passes, which show no size classes, so for a pass the tree is told that nothing is new. */
static void offer_size_classes(struct phases *phases, bool is_pass)
{
    int64_t allocations = phases->heap_then.totals.allocations;
    phases->tree.allocations_seen = is_pass ? allocations : phases->allocations_classed;
    phases->allocations_classed = is_pass ? phases->allocations_classed : allocations;
}

/* The compiler has pushed the row out of the cache since its last hit. Fetched now, it arrives
 * while the phase runs. */
static void prefetch_row(const struct phase_row *row)
{
    __builtin_prefetch(&row->timer.time.moments.squares);
    __builtin_prefetch(&row->heap_end_bytes);
}

static bool push_in_tree(struct phases *phases, struct phase_label *label, bool is_pass)
{
    struct timer_tree *tree = &phases->tree;
    for (unsigned i = 0; i < tree->depth; i++) {
        if (phases->open[i].label == label->id) {
            return false;
        }
    }
    if (tree->depth == MAX_TREE_DEPTH) {
        static struct warning too_deep;
        warning_repeat_loss(&too_deep, 1, "passes", "compile_phase*",
                            "phases more than %d deep count as part of the one around them",
                            MAX_TREE_DEPTH);
        return false;
    }
    struct phase_row *row = find_phase_row(phases, label, is_pass);
    if (row) {
        prefetch_row(row);
        phases->open[tree->depth] =
            (struct open_phase){label->id, is_pass, phases->collected_bytes};
        offer_size_classes(phases, is_pass);
        timer_tree_enter(tree, &row->timer, phases->now_ns);
    }
    return row != NULL;
}

bool phases_push(struct phases *phases, struct phase_label *label)
{
    return label && push_in_tree(phases, label, false);
}

void phases_pop(struct phases *phases)
{
    struct timer_tree *tree = &phases->tree;
    if (tree->depth == 0) {
        return;
    }
    const struct open_phase *phase = &phases->open[tree->depth - 1];
    offer_size_classes(phases, phase->is_pass);
    struct timer_hit hit = timer_tree_leave(tree, phases->now_ns);
    struct phase_row *row = (struct phase_row *)hit.row;
    if (tree->heap) {
        row->heap_end_bytes = tree->heap->totals.live_bytes - phases->first_live_bytes;
        cell_raise(&row->heap_peak_bytes,
                   row->heap_end_bytes - hit.heap.delta_bytes + hit.heap.rise_bytes);
    }
    if (phase->collected_bytes != CELL_UNKNOWN) {
        cell_add(&row->collected_bytes, phases->collected_bytes - phase->collected_bytes);
    }
    if (hit.wall_ns >= MIN_TRACED_NS && tree->depth > 0 && trace_is_on()) {
        trace_add(&(struct trace_event){TRACE_PHASE, phase->label, phases->thread->tid,
                                        hit.start_ns, .end_ns = phases->now_ns});
    }
}

bool phases_push_pass(struct phases *phases, struct phase_label *label)
{
    if (label && !label->pass) {
        cell key[] = {phases->tree.scope[1], label->id};
        label->pass = rows_find(phases->thread, &pass_store, key);
    }
    if (!label || !label->pass) {
        return false;
    }
    if (phases->pass_depth == MAX_PASS_DEPTH) {
        static struct warning too_deep;
        warning_repeat_loss(&too_deep, 1, "passes", "compile_passes",
                            "passes more than %d deep count as part of the one around them",
                            MAX_PASS_DEPTH);
        return false;
    }
    struct open_pass *pass = &phases->passes[phases->pass_depth];
    pass->row = label->pass;
    pass->row->hits++;
    heap_interval_begin(&pass->heap, &phases->heap_then.totals, &phases->heap_then.high);
    pass->is_in_tree = phases->pass_depth == 0 && push_in_tree(phases, label, true);
    phases->pass_depth++;
    return true;
}

void phases_pop_pass(struct phases *phases)
{
    if (phases->pass_depth == 0) {
        return;
    }
    const struct open_pass *pass = &phases->passes[--phases->pass_depth];
    if (pass->is_in_tree) {
        phases_pop(phases);
    }
    struct heap_usage usage =
        heap_interval_end(&pass->heap, &phases->heap_then.totals, &phases->heap_then.high);
    if (phases->heap_now) {
        cell_raise(&pass->row->heap_rise_bytes, usage.rise_bytes);
    }
}

struct items *phases_items(struct phases *phases)
{
    return &phases->items;
}

static void start_metering_heap(struct phases *phases, struct heap_meter *heap)
{
    struct timer_tree *tree = &phases->tree;
    phases->heap_now = heap;
    tree->heap = heap ? &phases->heap_then : NULL;
    if (heap) {
        heap_interval_begin(&phases->since_advance, &heap->totals, &heap->high);
        phases->heap_then = *heap;
        phases->first_live_bytes = heap->totals.live_bytes;
        phases->allocations_classed = heap->totals.allocations;
        memcpy(tree->size_classes_seen, heap->size_classes, sizeof heap->size_classes);
    }
}

static cell scope_of(const struct compile_row *compile)
{
    if (rows_made < ROWS_FOR_SINGLE_COMPILES) {
        return compile->compile_id;
    }
    static struct warning warning;
    warning_repeat_loss(
        &warning, 1, "passes", "compile_phases",
        "past %d rows in compile_phases, later compiles are summed with no compile_id",
        ROWS_FOR_SINGLE_COMPILES);
    return CELL_UNKNOWN;
}

bool phases_begin(const struct compile_row *compile, int64_t now_ns)
{
    struct thread *thread = phases_are_on() ? thread_enter() : NULL;
    if (!thread) {
        return false;
    }
    struct phases *phases = thread_state(thread, &slot);
    bool begun = false;
    if (phases && phases->tree.depth == 0) {
        phases->thread = thread;
        phases->compile_id = compile->compile_id;
        phases->tree.store = &phase_store;
        phases->tree.paths = &paths;
        phases->tree.scope[0] = scope_of(compile);
        phases->tree.scope[1] = compile->compiler;
        phases->now_ns = now_ns;
        phases->collected_bytes = CELL_UNKNOWN;
        start_metering_heap(phases, heap_thread_meter(thread));
        begun = phases_push(phases, &(struct phase_label){.id = (name_id)compile->compiler});
        if (!begun && phases->heap_now) {
            heap_interval_end(&phases->since_advance, &phases->heap_now->totals,
                              &phases->heap_now->high);
        }
    }
    thread_leave(thread);
    return begun;
}

void phases_end(struct thread *thread, cell now_ns)
{
    struct phases *phases = thread_peek(thread, &slot);
    if (now_ns != CELL_UNKNOWN) {
        phases_advance(phases, now_ns, CELL_UNKNOWN);
    }
    while (phases->pass_depth > 0) {
        phases_pop_pass(phases);
    }
    while (phases->tree.depth > 0) {
        phases_pop(phases);
    }
    if (phases->heap_now) {
        heap_interval_end(&phases->since_advance, &phases->heap_now->totals,
                          &phases->heap_now->high);
    }
    items_record(&phases->items, (name_id)phases->tree.scope[1]);
}

void phases_cancel(struct thread *thread)
{
    struct phases *phases = thread_peek(thread, &slot);
    ASSERT(phases->tree.depth > 0);
    struct timer_row *root = phases->tree.frames[0].row;
    root->open--;
    root->open_ns = 0;
    phases->tree.depth = 0;
    phases_end(thread, CELL_UNKNOWN);
}

void phases_warn_totals_only(const char *compiler, const char *reason)
{
    if (phases_are_on()) {
        warning_add_loss("passes", "compile_p* compile_items", "%s gets only totals: %s", compiler,
                         reason);
    }
}

struct phases *phases_enter(void)
{
    struct thread *thread = thread_enter();
    struct phases *phases = thread ? thread_peek(thread, &slot) : NULL;
    if (phases && phases->tree.depth > 0) {
        return phases;
    }
    if (thread) {
        thread_leave(thread);
    }
    return NULL;
}

void phases_leave(struct phases *phases)
{
    ASSERT(phases->thread->busy);
    thread_leave(phases->thread);
}
