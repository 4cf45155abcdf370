#include "shim/stacks/unwind.h"

#include "report/core/base/assertion.h"
#include "report/core/base/hash.h"
#include "shim/hooks/hook_return.h"
#include "shim/stacks/own_calls.h"
#include "shim/stacks/unwind_entries.h"
#include "shim/stacks/unwind_leaf.h"

#define WORD_BYTES sizeof(uintptr_t)

/* A frame pointer that is further above the stack pointer is taken for some other value. */
#define MAX_FRAME_BYTES (64 * READABLE_PAGE_BYTES)

#if defined(__aarch64__)
#define HAS_LINK_REGISTER true
#else
#define HAS_LINK_REGISTER false
#endif

void unwind_start(void)
{
    modules_start();
    unwind_memory_start();
}

static inline bool step_plain(struct unwind_memory *memory, const struct unwind_rule *rule,
                              struct unwind_registers *at)
{
    uintptr_t base = rule->stack_pointer.base == UNWIND_STACK_POINTER ? at->stack : at->frame;
    uintptr_t stack = base + (uintptr_t)rule->stack_pointer.offset;
    uintptr_t returns_to;
    if (!unwind_memory_read(memory, stack + (uintptr_t)rule->return_address.offset, &returns_to) ||
        (rule->frame_pointer.loaded &&
         !unwind_memory_read(memory, stack + (uintptr_t)rule->frame_pointer.offset, &at->frame))) {
        return false;
    }
    at->stack = stack;
    at->address = unwind_inside_call(returns_to);
    return true;
}

static bool evaluate(struct unwind_memory *memory, const uintptr_t *bases,
                     const struct unwind_value *value, uintptr_t *result)
{
    *result = bases[value->base] + (uintptr_t)value->offset;
    return !value->loaded || unwind_memory_read(memory, *result, result);
}

/* Few frames need it, so it is not carried along, but found where the nearest callee saved it.
 * `needing` is the latest step. 0 if it is unknown. */
static uintptr_t spare_register_at(struct unwind_state *state, const struct unwind_step *needing)
{
    for (const struct unwind_step *caller = needing; caller > state->steps; caller--) {
        const struct unwind_rule *rule = &caller[-1].entry->rule;
        uintptr_t value;
        if (rule->kind == UNWIND_UNKNOWN || rule->spare_offset == UNWIND_SPARE_LOST) {
            return 0;
        }
        if (rule->spare_offset != 0) {
            uintptr_t slot = caller->at.stack + (uintptr_t)rule->spare_offset;
            return unwind_memory_read(&state->memory, slot, &value) ? value : 0;
        }
    }
    return state->steps[0].at.address == state->interrupted_address ? state->spare_register : 0;
}

static bool step_general(struct unwind_memory *memory, const struct unwind_rule *rule,
                         uintptr_t spare, struct unwind_registers *at)
{
    uintptr_t bases[UNWIND_BASES] = {at->stack, at->frame, 0, spare};
    if (!evaluate(memory, bases, &rule->stack_pointer, &at->stack)) {
        return false;
    }
    bases[UNWIND_CALLER_STACK_POINTER] = at->stack;
    if (!evaluate(memory, bases, &rule->return_address, &at->address) ||
        !evaluate(memory, bases, &rule->frame_pointer, &at->frame)) {
        return false;
    }
    /* A signal saves the stack pointer, and the address of an instruction that has not yet run. */
    if (!rule->stack_pointer.loaded || rule->stack_pointer.base != UNWIND_STACK_POINTER) {
        at->address = unwind_inside_call(at->address);
    }
    return true;
}

static bool step_by_frame_pointer(struct unwind_memory *memory, struct unwind_registers *at)
{
    uintptr_t record = at->frame;
    uintptr_t returns_to;
    if (record - at->stack > MAX_FRAME_BYTES || record % WORD_BYTES != 0 ||
        !unwind_memory_read(memory, record, &at->frame) ||
        !unwind_memory_read(memory, record + WORD_BYTES, &returns_to)) {
        return false;
    }
    at->stack = record + 2 * WORD_BYTES;
    at->address = unwind_inside_call(returns_to);
    return true;
}

/* From the innermost frame of an interrupted walk, the only one whose link register is known, and
 * which may not have set its frame pointer. */
static bool step_from_signal(struct unwind_state *state, const struct unwind_rule *rule,
                             struct unwind_registers *at)
{
    state->interrupted_address = 0;
    if (rule->kind == UNWIND_LINKED) {
        uintptr_t bases[UNWIND_BASES] = {at->stack, at->frame, 0};
        at->address = unwind_inside_call(state->link_register);
        return evaluate(&state->memory, bases, &rule->stack_pointer, &at->stack);
    }
    int words = unwind_leaf_words_pushed(at->address);
    if (words == UNWIND_LEAF_UNKNOWN) {
        return step_by_frame_pointer(&state->memory, at);
    }
    uintptr_t returns_to = state->link_register;
    if (!HAS_LINK_REGISTER) {
        at->stack += ((uintptr_t)words + 1) * WORD_BYTES;
        if (!unwind_memory_read(&state->memory, at->stack - WORD_BYTES, &returns_to)) {
            return false;
        }
    }
    at->address = unwind_inside_call(returns_to);
    return true;
}

/* By value, so that the caller's copy can stay in registers. An address of 0 ends the walk. */
__attribute__((noinline)) static struct unwind_registers
step_unusual(struct unwind_state *state, const struct unwind_rule *rule,
             const struct unwind_step *end, struct unwind_registers at)
{
    if (rule->kind == UNWIND_STUB) {
        at.address = unwind_inside_call(hook_return_caller(at.address));
        return at;
    }
    bool needs_spare = rule->stack_pointer.base == UNWIND_SPARE_REGISTER;
    uintptr_t spare = needs_spare && end > state->steps ? spare_register_at(state, end - 1) : 0;
    bool stepped = false;
    if (rule->kind == UNWIND_GENERAL && (!needs_spare || spare != 0)) {
        stepped = step_general(&state->memory, rule, spare, &at);
    } else if (rule->kind != UNWIND_OUTERMOST) {
        stepped = at.address == state->interrupted_address
                      ? step_from_signal(state, rule, &at)
                      : step_by_frame_pointer(&state->memory, &at);
    }
    return stepped ? at : (struct unwind_registers){0};
}

/* `end` follows the steps that the walk has noted so far. */
static inline bool step(struct unwind_state *state, const struct unwind_rule *rule,
                        const struct unwind_step *end, struct unwind_registers *at)
{
    if (LIKELY(rule->kind == UNWIND_PLAIN)) {
        return step_plain(&state->memory, rule, at) && at->address + 1 > READABLE_PAGE_BYTES;
    }
    *at = step_unusual(state, rule, end, *at);
    return at->address + 1 > READABLE_PAGE_BYTES;
}

/* What the frame pointer will be on reaching `record`, from `first` where it is `frame`. */
static uintptr_t frame_pointer_at(const struct unwind_record *record,
                                  const struct unwind_record *first, uintptr_t frame)
{
    for (const struct unwind_record *inner = record + 1; inner <= first; inner++) {
        const struct unwind_value *saved = &inner->entry->rule.frame_pointer;
        if (saved->loaded) {
            uintptr_t slot = inner[-1].at.stack + (uintptr_t)saved->offset;
            return *(const uintptr_t *)(slot & ~(WORD_BYTES - 1));
        }
    }
    return frame;
}

/* Follows the last walk outwards from `first`, reading only what a new walk would read. Returns
 * the record at which the two part, or NULL if they agree down to the root. */
static const struct unwind_record *first_difference(const struct unwind_record *root,
                                                    const struct unwind_record *first,
                                                    uintptr_t frame)
{
    const struct module *loaded = first->entry->module;
    for (const struct unwind_record *record = first;; record--) {
        if (UNLIKELY(record->needs_full_check)) {
            const struct unwind_entry *entry = record->entry;
            if (entry->module && !entry->module->permanent && entry->module != loaded) {
                loaded = modules_find(entry->address);
                if (loaded != entry->module) {
                    return record;
                }
            }
            if (record == root || entry->rule.kind != UNWIND_PLAIN) {
                return entry->rule.kind == UNWIND_OUTERMOST ? NULL : record;
            }
            if (entry->rule.stack_pointer.base == UNWIND_FRAME_POINTER &&
                frame_pointer_at(record, first, frame) != record->at.frame) {
                return record;
            }
        }
        if (unwind_inside_call(*record->return_slot) != record[-1].at.address) {
            return record;
        }
    }
}

/* Puts the `fresh` steps, which are innermost first, on top of the `kept` outer records. */
static void finish(struct unwind_state *state, size_t kept, size_t fresh)
{
    struct unwind_record *record = &state->records[kept];
    uint64_t hash = kept > 0 ? record[-1].hash : 0;
    size_t shown = kept > 0 ? record[-1].frames_shown : 0;
    state->record_count = kept + fresh;
    ASSERT(state->record_count <= UNWIND_MAX_DEPTH);
    for (; fresh-- > 0; record++) {
        const struct unwind_entry *entry = state->steps[fresh].entry;
        const struct module *module = entry->module;
        record->at = state->steps[fresh].at;
        record->entry = entry;
        record->needs_full_check = record == state->records || !entry->is_simple;
        if (record != state->records) {
            uintptr_t slot = record[-1].at.stack + (uintptr_t)entry->rule.return_address.offset;
            record->return_slot = (const uintptr_t *)(slot & ~(WORD_BYTES - 1));
        }
        if (!entry->is_own) {
            hash = hash_word(hash, (uintptr_t)entry);
            state->shown[UNWIND_MAX_DEPTH - ++shown] =
                (struct unwind_frame){record->at.address, record->at.stack, module};
        }
        record->hash = hash;
        record->frames_shown = (uint32_t)shown;
    }
    state->frames = &state->shown[UNWIND_MAX_DEPTH - shown];
    state->frame_count = shown;
    state->hash = hash;
}

/* Only simple entries go in the thread's cache: their modules are never unloaded. */
static inline const struct unwind_entry *entry_at(struct unwind_state *state, uintptr_t address,
                                                  const struct module **loaded)
{
    const struct unwind_entry **recent = &state->recent_entries[address % UNWIND_RECENT_ENTRIES];
    if (LIKELY(*recent && (*recent)->address == address)) {
        return *recent;
    }
    const struct unwind_entry *entry = unwind_entry_at(address, *loaded);
    if (entry->is_simple) {
        *recent = entry;
    } else if (entry->module && !entry->module->permanent) {
        *loaded = entry->module;
    } else if (!entry->module) {
        state->has_generated_code = true;
    }
    return entry;
}

void unwind_walk(struct unwind_state *state, const struct unwind_registers *from)
{
    struct unwind_registers at = *from;
    if (!unwind_memory_begin(&state->memory, at.stack)) {
        state->record_count = 0;
    }
    const struct module *loaded = NULL;
    /* The last walk's records below this one may still be shared. */
    const struct unwind_record *candidates_end = state->records + state->record_count;
    struct unwind_step *next = state->steps;
    state->truncated = false;
    state->has_generated_code = false;
    for (;;) {
        const struct unwind_entry *entry = entry_at(state, at.address, &loaded);
        while (candidates_end > state->records && candidates_end[-1].at.stack < at.stack) {
            candidates_end--;
        }
        if (candidates_end > state->records && candidates_end[-1].entry == entry &&
            candidates_end[-1].at.stack == at.stack) {
            size_t kept = (size_t)(candidates_end - state->records);
            size_t fresh = (size_t)(next - state->steps);
            if (kept + fresh <= UNWIND_MAX_DEPTH) {
                candidates_end = first_difference(state->records, candidates_end - 1, at.frame);
            }
            if (!candidates_end) {
                finish(state, kept, fresh);
                return;
            }
        }

        if (UNLIKELY(next == state->steps + UNWIND_MAX_DEPTH)) {
            state->truncated = true;
            break;
        }
        if (LIKELY(!entry->is_own) || next > state->steps) {
            *next++ = (struct unwind_step){at, entry};
        }
        if (!step(state, &entry->rule, next, &at)) {
            break;
        }
    }
    finish(state, 0, (size_t)(next - state->steps));
}

/* Nobody changes a line of such a module, and each of its hot instructions would be a stack. */
static void round_to_function(struct unwind_state *state)
{
    const struct unwind_record *leaf = &state->records[state->record_count - 1];
    const struct module *module = leaf->entry->module;
    if (module && module->installed && !module->own && leaf->entry->rule.kind != UNWIND_UNKNOWN) {
        uintptr_t start = unwind_function_start(module, leaf->at.address);
        state->shown[UNWIND_MAX_DEPTH - state->frame_count].address = start;
        state->hash = hash_word(leaf > state->records ? leaf[-1].hash : 0, start + module->name);
    }
}

static uintptr_t function_of(const struct unwind_record *record)
{
    const struct module *module = record->entry->module;
    return module ? unwind_function_start(module, record->at.address) : 0;
}

/* If the innermost frames are those of a call that perfshim made for itself, leaves them out. */
static bool hide_own_call(struct unwind_state *state)
{
    for (size_t callee = state->record_count; callee-- > 1;) {
        const struct unwind_record *caller = &state->records[callee - 1];
        if (!caller->entry->is_own) {
            continue;
        }
        if (caller->entry->rule.kind == UNWIND_STUB ||
            !own_calls_include(function_of(caller), function_of(caller + 1))) {
            return false;
        }
        state->frame_count = caller->frames_shown;
        state->frames = &state->shown[UNWIND_MAX_DEPTH - state->frame_count];
        state->hash = caller->hash;
        return true;
    }
    return false;
}

bool unwind_walk_interrupted(struct unwind_state *state, const ucontext_t *context)
{
    struct unwind_registers from = unwind_registers_of(context);
#if defined(__aarch64__)
    state->link_register = context->uc_mcontext.regs[30];
#else
    state->spare_register = (uintptr_t)context->uc_mcontext.gregs[REG_RBX];
#endif
    state->interrupted_address = from.address;
    unwind_walk(state, &from);
    state->interrupted_address = 0;
    state->spare_register = 0;
    bool is_own = unwind_entry_at(from.address, NULL)->is_own || hide_own_call(state);
    if (!is_own && state->record_count > 0) {
        round_to_function(state);
    }
    return is_own;
}
