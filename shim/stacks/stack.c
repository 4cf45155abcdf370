#include "shim/stacks/stack.h"

#include "report/core/base/hash.h"
#include "report/core/base/numbers.h"
#include "shim/base/clock.h"
#include "shim/base/lock.h"
#include "shim/options/options.h"
#include "shim/record/names.h"
#include "shim/record/state.h"
#include "shim/stacks/generated_code.h"
#include "shim/stacks/lead.h"
#include "shim/stacks/stack_path.h"
#include "shim/stacks/unwind_other.h"

/* Stacks share their outer frames, so on average each adds only a few. */
#define FRAMES_PER_STACK 32

#define RESERVED_PART 16
#define NO_WALK UINT64_MAX

/* Pool threads' stacks multiply by their leads'. Once they have the first of these shares of the
 * cap, new ones lose their own frames, and at the second, their lead's. */
#define WHOLE_JOINED_PERCENT 50
#define JOINED_PERCENT 75

/* After a burst, reading the lead takes at most one part in so many of a pool thread's time. A
 * reading that seems to take longer than the last figure was preempted. */
#define READING_PART 20
#define READING_BURST_NS 40000000
#define LONGEST_READING_NS 100000

/* A choice of lead is kept for this many times as long as it took, while the lead stays put.
 * Choices cost more with each thread, so they have a part of the time of their own, like readings.
 */
#define CHOICE_LIFE_IN_COSTS 50

static struct option_entry max_stacks = {
    "PERFSHIM_MAX_STACKS",
    "Distinct call stacks kept by each process. The last sixteenth is saved for large blocks.",
    OPTION_COUNT,
    "65536",
    .least = 1,
    .most = 4000000,
};
REGISTER(option_entry, max_stacks);

/* In the thread's buffer, since the host's stack may be small. */
struct capture {
    uint32_t serial;   /* of the thread whose stack `walk` describes */
    name_id perf_map;  /* for that walk's generated code, or NAME_NONE */
    name_id joined_to; /* another thread's stack and a marker, or NAME_NONE */
    bool omits_frames; /* `joined_to` is the whole stack */
    size_t insert_count;
    struct stack_insert inserts[STACK_MAX_INSERTS];
    struct unwind_state walk;
    struct stack_path path;
};

/* A pool thread's. */
struct lead_reading {
    uint32_t serial; /* of the pool thread */
    struct thread *lead;
    uint32_t lead_serial; /* since a later thread may be given the same record */
    name_id stack;
    int64_t chosen_until_ns;
    int64_t paid_until_ns; /* when the readings so far will be within their part of the time */
    int64_t choices_paid_until_ns;
    struct peek peek;
    name_id labels[STACK_MAX_INSERTS];
    struct unwind_frame frames[UNWIND_MAX_DEPTH];
};

static struct thread_slot slot = {.bytes = sizeof(struct capture)};
static struct thread_slot lead_slot = {.bytes = sizeof(struct lead_reading)};

static _Atomic bool can_unwind;
static _Atomic(stack_splicer *) current_splicer;
static _Atomic(stack_peeker *) current_peeker;
static _Atomic uint32_t joined_stacks;

/* From a hash of the frames to the stack's name. Equal hashes are treated as equal stacks; frames
 * are not compared. */
static struct lock lock;
static struct lookup known;

static uint32_t stack_limit(void)
{
    return (uint32_t)option_number(&max_stacks);
}

void stack_start(void)
{
    static _Atomic bool tried;
    if (!tried && !atomic_exchange(&tried, true)) {
        uint64_t frames = (uint64_t)stack_limit() * FRAMES_PER_STACK + 2ULL * STACK_MAX_DEPTH;
        stack_frame_quota.max_names =
            (uint32_t)(frames < NAME_MAX_ID / 2 ? frames : NAME_MAX_ID / 2);
        unwind_start();
        can_unwind = true;
    }
}

bool stack_is_started(void)
{
    return can_unwind;
}

void stack_set_interpreter(stack_splicer *splicer, stack_peeker *peeker)
{
    current_peeker = peeker;
    current_splicer = splicer;
}

/* Without a perf map, generated code has no names, so a run of such frames is shown as one. */
static void extend_by_frame(struct capture *capture, size_t position)
{
    struct stack_path *path = &capture->path;
    const struct unwind_state *walk = &capture->walk;
    const struct unwind_frame *frame = &walk->frames[position];
    if (frame->module) {
        stack_path_add(path, frame->module->name, frame->address - frame->module->bias);
    } else if (capture->perf_map != NAME_NONE) {
        stack_path_add(path, capture->perf_map, frame->address);
    } else if (position + 1 == walk->frame_count || frame[1].module) {
        stack_path_add(path, names_string(NULL, FRAME_GENERATED_CODE), 0);
    }
}

static name_id name_frames(struct capture *capture)
{
    struct stack_path *path = &capture->path;
    if (capture->omits_frames) {
        return capture->joined_to;
    }
    stack_path_begin(path, capture->joined_to);
    if (capture->walk.truncated) {
        stack_path_add(path, names_string(NULL, "(truncated)"), 0);
    }
    size_t inserts_left = capture->insert_count;
    for (size_t position = capture->walk.frame_count + 1; position-- > 0;) {
        if (position < capture->walk.frame_count) {
            extend_by_frame(capture, position);
        }
        while (inserts_left > 0 && capture->inserts[inserts_left - 1].position >= position) {
            stack_path_add(path, capture->inserts[--inserts_left].text, 0);
        }
    }
    name_id stack = stack_path_finish(path);
    return stack == NAME_NONE ? names_string(NULL, "(no stack)") : stack;
}

static name_id find_stack(uint64_t hash)
{
    return (name_id)(uintptr_t)lookup_find(&known, hash, lookup_hash_suffices, NULL);
}

bool stack_has_room(bool is_minor)
{
    return known.count < stack_limit() - (is_minor ? stack_limit() / RESERVED_PART : 0);
}

COLD static name_id add_stack(struct capture *capture, uint64_t hash, bool is_minor)
{
    static struct warning too_many;
    if (!stack_has_room(is_minor)) {
        warning_repeat(&too_many, 1, "stacks",
                       "past the cap of %u stacks (PERFSHIM_MAX_STACKS), new ones count as "
                       "(overflow)",
                       stack_limit());
        return NAME_OVERFLOW;
    }
    /* Signals are blocked once here, and not by the lock of each new frame. */
    struct signal_hold hold = signals_hold();
    name_id stack = name_frames(capture);
    if (stack != NAME_OVERFLOW && lock_take(&lock, LOCK_LEAF)) {
        if (find_stack(hash) == NAME_NONE) {
            lookup_add_to_cache(&known, hash, (void *)(uintptr_t)stack);
            joined_stacks += capture->joined_to != NAME_NONE;
        }
        lock_release(&lock);
    }
    signals_release(hold);
    return stack;
}

__attribute__((noinline)) static uint64_t hash_generated_code(struct capture *capture,
                                                              uint64_t hash)
{
    capture->perf_map = generated_code_module();
    for (size_t i = 0; capture->perf_map != NAME_NONE && i < capture->walk.frame_count; i++) {
        if (!capture->walk.frames[i].module) {
            hash = hash_word(hash + capture->perf_map, capture->walk.frames[i].address);
        }
    }
    return hash;
}

static inline uint64_t splice(struct capture *capture, bool was_interrupted)
{
    uint64_t hash = capture->walk.hash + capture->walk.truncated;
    capture->joined_to = NAME_NONE;
    capture->omits_frames = false;
    if (UNLIKELY(capture->walk.has_generated_code)) {
        hash = hash_generated_code(capture, hash);
    }
    stack_splicer *splicer = atomic_load_explicit(&current_splicer, memory_order_acquire);
    capture->insert_count = splicer ? splicer(capture->walk.frames, capture->walk.frame_count,
                                              was_interrupted, capture->inserts)
                                    : 0;
    ASSERT(capture->insert_count <= STACK_MAX_INSERTS);
    for (size_t i = 0; i < capture->insert_count; i++) {
        hash = hash_word(hash,
                         (uint64_t)capture->inserts[i].position << 32 | capture->inserts[i].text);
    }
    return hash;
}

static bool has_lead(const struct lead_reading *reading)
{
    return reading->lead && !reading->lead->ended && reading->lead->serial == reading->lead_serial;
}

/* Its Python frames if it has any, and otherwise its native ones; or NAME_NONE. */
static name_id read_lead(struct lead_reading *reading)
{
    const struct thread *lead = reading->lead;
    if (!has_lead(reading)) {
        return NAME_NONE;
    }
    stack_peeker *peeker = current_peeker;
    name_id stack = NAME_NONE;
    for (size_t i = peeker ? peeker(lead, &reading->peek, reading->labels) : 0; i-- > 0;) {
        stack = stack_with_step(stack, reading->labels[i], 0);
    }
    const struct capture *other = stack == NAME_NONE ? thread_peek(lead, &slot) : NULL;
    size_t count = other && other->serial == reading->lead_serial
                       ? unwind_other(&other->walk, &reading->peek, reading->frames)
                       : 0;
    for (size_t i = 0; i < count; i++) {
        const struct unwind_frame *frame = &reading->frames[i];
        stack = stack_with_step(stack, frame->module->name, frame->address - frame->module->bias);
    }
    return stack == NAME_OVERFLOW ? NAME_NONE : stack;
}

static void pay(int64_t *paid_until_ns, int64_t now, int64_t cost_ns)
{
    *paid_until_ns = larger(*paid_until_ns, now - READING_BURST_NS) + READING_PART * cost_ns;
}

static void refresh(struct lead_reading *reading, const struct thread *thread,
                    const struct unwind_state *walk, int64_t now)
{
    peek_begin(&reading->peek);
    /* A walk that ends in generated code does not show which library the pool is. */
    bool shows_library = walk->frames[walk->frame_count - 1].module != NULL;
    if (has_lead(reading) && (now < reading->choices_paid_until_ns || !shows_library)) {
        reading->stack = read_lead(reading);
        return;
    }
    if (now < reading->chosen_until_ns && read_lead(reading) == reading->stack) {
        return;
    }
    /* The CPU's clock, since being preempted here must not prolong the choice. */
    int64_t cpu_ns = clock_read(CLOCK_THREAD_CPUTIME_ID);
    reading->lead = lead_choose(thread, walk, &reading->peek);
    reading->lead_serial = reading->lead ? reading->lead->serial : 0;
    cpu_ns = clock_read(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
    reading->chosen_until_ns = now + CHOICE_LIFE_IN_COSTS * cpu_ns;
    pay(&reading->choices_paid_until_ns, now, cpu_ns);
    reading->stack = read_lead(reading);
}

static name_id stack_of_lead(struct thread *thread, const struct unwind_state *walk)
{
    struct lead_reading *reading = thread_state(thread, &lead_slot);
    if (!reading) {
        return NAME_NONE;
    }
    int64_t now = clock_now();
    if (reading->serial != thread->serial) {
        reading->serial = thread->serial;
        reading->lead = NULL;
        reading->chosen_until_ns = now;
        reading->paid_until_ns = now - READING_BURST_NS;
        reading->choices_paid_until_ns = now - READING_BURST_NS;
    }
    if (now >= reading->paid_until_ns) {
        refresh(reading, thread, walk, now);
        pay(&reading->paid_until_ns, now, smaller(clock_now() - now, LONGEST_READING_NS));
    }
    return reading->stack;
}

static bool has_room_to_join(uint64_t hash, uint64_t percent)
{
    return joined_stacks < stack_limit() * percent / 100 || find_stack(hash) != NAME_NONE;
}

/* Puts a pool thread's walk under another stack, and returns the hash of the whole. */
__attribute__((noinline)) static uint64_t join(struct thread *thread, struct capture *capture,
                                               uint64_t hash)
{
    name_id lead = stack_of_lead(thread, &capture->walk);
    name_id outer = lead != NAME_NONE ? lead : thread->origin.stack;
    const char *marker = lead != NAME_NONE ? FRAME_POOL_THREAD : FRAME_STARTED_THREAD;
    name_id joined_to = outer != NAME_NONE ? stack_with_leaf(outer, marker) : NAME_NONE;
    if (joined_to == NAME_NONE || joined_to == NAME_OVERFLOW) {
        return hash;
    }
    uint64_t joined = hash_word(hash, joined_to);
    if (!has_room_to_join(joined, WHOLE_JOINED_PERCENT)) {
        static struct warning crowded;
        warning_repeat(&crowded, 1, "stacks",
                       "pool threads have half of the %u stacks (PERFSHIM_MAX_STACKS), so their "
                       "new ones lack their own frames, and later the line that they work for",
                       stack_limit());
        joined = hash_word(NO_WALK, joined_to);
        if (!has_room_to_join(joined, JOINED_PERCENT)) {
            return hash;
        }
        capture->omits_frames = true;
    }
    capture->joined_to = joined_to;
    return joined;
}

static inline bool is_library(const struct module *module)
{
    return module && module->role >= MODULE_LIBRARY;
}

/* Libraries such as oneDNN generate their kernels. A stack in one says nothing of its thread, so
 * the thread's routine or an earlier stack must have shown it to be a pool's. */
__attribute__((noinline)) static bool is_in_generated_kernel(const struct thread *thread,
                                                             const struct capture *capture)
{
    for (size_t i = 0; i < capture->walk.frame_count; i++) {
        const struct module *module = capture->walk.frames[i].module;
        if (module && !is_library(module)) {
            return false;
        }
    }
    return capture->insert_count == 0 && !thread->runs_program && thread->last_in_library != 0 &&
           thread->tid != state_pid();
}

/* Also tells other threads what this one is doing. */
static inline bool is_pool_thread(struct thread *thread, const struct capture *capture)
{
    const struct unwind_state *walk = &capture->walk;
    uintptr_t in_library = 0;
    size_t inner = 0;
    for (; inner < walk->frame_count && is_library(walk->frames[inner].module); inner++) {
        const struct unwind_frame *frame = &walk->frames[inner];
        in_library =
            in_library || frame->module->role == MODULE_RUNTIME ? in_library : frame->address;
    }
    if (inner < walk->frame_count && UNLIKELY(!walk->frames[inner].module) &&
        is_in_generated_kernel(thread, capture)) {
        return true;
    }
    bool is_pool = inner == walk->frame_count && capture->insert_count == 0;
    if (!is_pool || in_library != 0) {
        atomic_store_explicit(&thread->last_in_library, in_library, memory_order_relaxed);
    }
    /* The C library's frames alone, as when a thread ends, show neither. Nor does a walk that ends
     * early, as in a kernel without unwind tables. */
    if (!is_pool || (in_library != 0 && lead_walk_is_whole(walk))) {
        atomic_store_explicit(&thread->runs_program, !is_pool, memory_order_relaxed);
    }
    return is_pool && in_library != 0 && !thread->runs_program && thread->tid != state_pid();
}

static inline struct capture *capture_of(struct thread *thread)
{
    struct capture *capture = can_unwind ? thread_state(thread, &slot) : NULL;
    if (capture && capture->serial != thread->serial) {
        capture->serial = thread->serial;
        unwind_memory_prepare(&capture->walk.memory);
    }
    return capture;
}

uint64_t stack_walk(struct thread *thread, const struct unwind_registers *from)
{
    struct capture *capture = capture_of(thread);
    if (!capture) {
        return NO_WALK;
    }
    unwind_walk(&capture->walk, from);
    uint64_t hash = splice(capture, false);
    return is_pool_thread(thread, capture) ? join(thread, capture, hash) : hash;
}

uint64_t stack_walk_alone(struct thread *thread, const struct unwind_registers *from)
{
    struct capture *capture = capture_of(thread);
    if (!capture) {
        return NO_WALK;
    }
    unwind_walk(&capture->walk, from);
    return splice(capture, false);
}

/* A pool thread that starts another passes its own origin on. */
struct thread_origin stack_origin_here(void)
{
    struct thread *thread = can_unwind && !thread_locals.own_allocations ? thread_enter() : NULL;
    if (!thread) {
        return (struct thread_origin){0};
    }
    struct unwind_registers here = unwind_registers_here();
    uint64_t hash = stack_walk_alone(thread, &here);
    struct thread_origin origin = thread->origin;
    if (hash != NO_WALK && !is_pool_thread(thread, thread_peek(thread, &slot))) {
        name_id stack = thread->runs_program ? stack_name_walk(thread, hash, true) : NAME_NONE;
        origin = (struct thread_origin){thread->serial, stack == NAME_OVERFLOW ? NAME_NONE : stack};
    }
    thread_leave(thread);
    return origin;
}

void stack_begin_thread(struct thread_origin origin, uintptr_t routine)
{
    struct thread *thread = origin.starter != 0 ? thread_enter() : NULL;
    if (thread) {
        thread->origin = origin;
        const struct module *module = modules_find(routine);
        thread->runs_program = !is_library(module);
        thread->last_in_library =
            is_library(module) && module->role != MODULE_RUNTIME ? routine : 0;
        thread_leave(thread);
    }
}

void stack_forget_walk(struct thread *thread)
{
    struct capture *capture = thread_peek(thread, &slot);
    if (capture) {
        capture->serial = 0;
    }
}

name_id stack_name_walk(struct thread *thread, uint64_t hash, bool is_minor)
{
    if (hash == NO_WALK) {
        return names_string(NULL, "(no stack)");
    }
    name_id stack = find_stack(hash);
    return names_recorded(
        stack != NAME_NONE ? stack : add_stack(thread_peek(thread, &slot), hash, is_minor));
}

name_id stack_capture(struct thread *thread)
{
    struct unwind_registers here = unwind_registers_here();
    return stack_name_walk(thread, stack_walk(thread, &here), false);
}

name_id stack_capture_interrupted(struct thread *thread, const ucontext_t *context)
{
    struct capture *capture = capture_of(thread);
    bool is_own = capture && unwind_walk_interrupted(&capture->walk, context);
    uint64_t hash = capture ? splice(capture, true) : NO_WALK;
    if (capture && is_pool_thread(thread, capture) && !lead_is_awaited(&capture->walk)) {
        hash = join(thread, capture, hash);
    }
    name_id stack = stack_name_walk(thread, hash, true);
    return is_own ? stack_with_leaf(stack, FRAME_PERFSHIM) : stack;
}

name_id stack_with_leaf(name_id stack, const char *leaf)
{
    return names_node(&stack_frame_quota, stack, names_string(NULL, leaf), 0);
}
