#include "shim/stack.h"

#include "report/core/hash.h"
#include "shim/lock.h"
#include "shim/names.h"
#include "shim/options.h"

/* Stacks share their outer frames, so on average each adds only a few. */
#define FRAMES_PER_STACK 32

static struct option_entry max_stacks = {
    "PERFSHIM_MAX_STACKS",
    "Distinct call stacks kept by each process. The rest count as (overflow).",
    OPTION_COUNT,
    "65536",
    .least = 1,
    .most = 4000000,
};
REGISTER(option_entry, max_stacks);

/* In the thread's buffer, since the host's stack may be small. */
struct capture {
    struct unwind_memory memory;
    uint32_t serial; /* of the thread whose stack `memory` describes */
    size_t frame_count;
    size_t insert_count;
    bool truncated;
    struct unwind_frame frames[STACK_MAX_DEPTH + 1];
    struct stack_insert inserts[STACK_MAX_INSERTS];
};

static struct thread_slot slot = {.bytes = sizeof(struct capture)};

static _Atomic bool can_unwind;
static _Atomic(stack_splicer *) current_splicer;

/* From a hash of the frames to the stack's name. The 64 bits are taken as proof. */
static struct lock lock;
static struct lookup known;

static struct name_quota frame_quota = {.collector = "stacks", .what = "stack frames"};

bool stack_start(void)
{
    static bool tried;
    if (!tried) {
        tried = true;
        uint64_t frames = (uint64_t)stack_limit() * FRAMES_PER_STACK + 2ULL * STACK_MAX_DEPTH;
        frame_quota.max_names = (uint32_t)(frames < NAME_MAX_ID / 2 ? frames : NAME_MAX_ID / 2);
        can_unwind = unwind_start();
    }
    return can_unwind;
}

uint32_t stack_limit(void)
{
    return (uint32_t)option_number(&max_stacks);
}

void stack_set_splicer(stack_splicer *splicer)
{
    current_splicer = splicer;
}

static name_id extend(name_id stack, name_id label, uint64_t address)
{
    return stack == NAME_OVERFLOW ? stack : names_node(&frame_quota, stack, label, address);
}

/* Generated code has no names, so a run of such frames is shown as one. */
static name_id extend_by_frame(name_id stack, const struct capture *capture, size_t position)
{
    const struct unwind_frame *frame = &capture->frames[position];
    if (frame->module) {
        return extend(stack, frame->module->name, frame->address - frame->module->bias);
    }
    bool repeats = position + 1 < capture->frame_count && !frame[1].module;
    return repeats ? stack : extend(stack, names_string(NULL, "(generated code)"), 0);
}

static name_id name_frames(const struct capture *capture)
{
    name_id stack = NAME_NONE;
    if (capture->truncated) {
        stack = extend(stack, names_string(NULL, "(truncated)"), 0);
    }
    size_t inserts_left = capture->insert_count;
    for (size_t position = capture->frame_count + 1; position-- > 0;) {
        if (position < capture->frame_count) {
            stack = extend_by_frame(stack, capture, position);
        }
        while (inserts_left > 0 && capture->inserts[inserts_left - 1].position >= position) {
            stack = extend(stack, capture->inserts[--inserts_left].text, 0);
        }
    }
    return stack == NAME_NONE ? names_string(NULL, "(no stack)") : stack;
}

static bool any_item(const void *item, const void *key)
{
    (void)item;
    (void)key;
    return true;
}

static name_id find_stack(uint64_t hash)
{
    return (name_id)(uintptr_t)lookup_find(&known, hash, any_item, NULL);
}

COLD static name_id add_stack(const struct capture *capture, uint64_t hash)
{
    static struct warning too_many;
    if (known.count >= stack_limit()) {
        warning_repeat(&too_many, 1, "stacks",
                       "past the cap of %u stacks (PERFSHIM_MAX_STACKS), new ones count as "
                       "(overflow)",
                       stack_limit());
        return NAME_OVERFLOW;
    }
    name_id stack = name_frames(capture);
    if (stack != NAME_OVERFLOW && lock_take(&lock)) {
        if (find_stack(hash) == NAME_NONE) {
            lookup_add(&known, hash, (void *)(uintptr_t)stack);
        }
        lock_release(&lock);
    }
    return stack;
}

static uint64_t splice(struct thread *thread, struct capture *capture, uint64_t hash)
{
    stack_splicer *splicer = atomic_load_explicit(&current_splicer, memory_order_acquire);
    capture->insert_count =
        splicer ? splicer(thread, capture->frames, capture->frame_count, capture->inserts) : 0;
    for (size_t i = 0; i < capture->insert_count; i++) {
        hash = hash_word(hash,
                         (uint64_t)capture->inserts[i].position << 32 | capture->inserts[i].text);
    }
    return hash;
}

name_id stack_capture(struct thread *thread)
{
    struct capture *capture = can_unwind ? thread_state(thread, &slot) : NULL;
    if (!capture) {
        return names_string(NULL, "(no stack)");
    }
    if (capture->serial != thread->serial) {
        capture->serial = thread->serial;
        capture->memory = (struct unwind_memory){0};
    }
    uint64_t hash;
    size_t count = unwind_walk(&capture->memory, capture->frames, STACK_MAX_DEPTH + 1, &hash);
    capture->truncated = count > STACK_MAX_DEPTH;
    capture->frame_count = count - capture->truncated;
    hash = splice(thread, capture, hash);
    name_id stack = find_stack(hash);
    return stack != NAME_NONE ? stack : add_stack(capture, hash);
}
