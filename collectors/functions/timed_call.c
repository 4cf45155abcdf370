/* The fast path of a timed call. It is compiled for general registers only, and calls no library.
 *
 * It does not mark the thread busy, since a signal handler may leave it by a longjmp. A handler's
 * own timed calls can come between any two of its instructions, and at worst cost a call its time.
 */
#include "collectors/functions/cycle_clock.h"
#include "collectors/functions/functions.h"
#include "collectors/shared/trace/trace.h"
#include "shim/base/signal_safe.h"
#include "shim/hooks/hook.h"

#define TEXT_OF(number) #number
#define NUMBER_TEXT(number) TEXT_OF(number)

static inline struct call_thread *state_if_ready(void)
{
    struct thread *thread = thread_locals.self;
    return LIKELY(thread && thread->ready_in == generation_now()) ? thread_peek(thread, &call_slot)
                                                                  : NULL;
}

static inline uint64_t read_time(const struct call_thread *state)
{
    if (LIKELY(!state->reads_clock)) {
        return cycle_clock_read();
    }
    uint64_t ns;
    hook_keeping_vectors(call_read_clock, &ns);
    return ns;
}

static struct open_call *parking_of(struct call_thread *state, uintptr_t place)
{
    return &state->parked[(place * 0x9e3779b97f4a7c15ULL >> 32) % CALLS_PARKED];
}

/* An assignment of the struct could become a call of memcpy. */
static void copy_call(struct open_call *to, const struct open_call *from)
{
    for (size_t i = 0; i < sizeof *to / sizeof(uint64_t); i++) {
        uint64_t word;
        __builtin_memcpy(&word, (const char *)from + i * sizeof word, sizeof word);
        __asm__("" : "+r"(word));
        __builtin_memcpy((char *)to + i * sizeof word, &word, sizeof word);
    }
}

/* Takes the calls above `depth` off. They were left without a return, or wait on another stack. */
COLD static void park_down_to(struct call_thread *state, size_t depth)
{
    for (size_t at = state->depth; at > depth; at--) {
        const struct open_call *call = &state->calls[at];
        state->calls[at - 1].inner_ns += call->inner_ns;
        copy_call(parking_of(state, call->place), call);
    }
    state->depth = depth;
}

/* A stack grows down, so a new call is not inside one that was made from as deep or deeper. */
COLD static void park_finished(struct call_thread *state, uintptr_t place, bool is_tail)
{
    size_t depth = state->depth;
    while (depth > 0 && state->calls[depth].place < place + !is_tail) {
        depth--;
    }
    park_down_to(state, depth);
}

/* A call instruction that names its target, as opposed to one through a pointer. */
static bool follows_direct_call(uintptr_t caller)
{
#if defined(__x86_64__)
    const unsigned char *next = (const unsigned char *)caller;
    return next[-5] == 0xe8 || (next[-6] == 0xff && next[-5] == 0x15);
#else
    return ((const uint32_t *)caller)[-1] >> 26 == 0x25;
#endif
}

/* A library's callback may end with a jump to the function, and that call is from outside. */
static inline bool is_from_own_module(const struct timed_function *function, uintptr_t caller,
                                      const struct open_call *outer)
{
    uintptr_t bytes = atomic_load_explicit(&function->module_bytes, memory_order_relaxed);
    if (LIKELY(bytes == 0)) {
        return false;
    }
    if (hook_return_is_stub(caller)) {
        return outer->function && outer->function->library == function->library;
    }
    return caller - function->module_start < bytes && follows_direct_call(caller);
}

COLD static struct hook_passage leave_untimed(void *target, const char *reason)
{
    hook_keeping_vectors(call_count_untimed, (void *)reason);
    return (struct hook_passage){target, NULL};
}

static inline struct hook_passage begin_call(struct hook_binding *binding, uintptr_t place,
                                             uintptr_t caller, struct call_thread *state,
                                             struct function_row *row)
{
    const struct timed_function *function =
        atomic_load_explicit(&binding->state, memory_order_relaxed);
    bool is_tail = hook_return_is_stub(caller);
    if (UNLIKELY(state->calls[state->depth].place <= place)) {
        park_finished(state, place, is_tail);
    }
    size_t depth = state->depth;
    struct open_call *call = &state->calls[depth] + 1;
    bool is_inside_set = call[-1].is_inside_set;
    if (UNLIKELY((is_inside_set && function->is_outermost_only) ||
                 is_from_own_module(function, caller, call - 1))) {
        return (struct hook_passage){binding->real, NULL};
    }
    signal_safe_add(&row->calls, 1);
    void *stub = UNLIKELY(is_tail) ? NULL : hook_return_stub_for(caller);
    if (UNLIKELY(depth == CALLS_MAX_DEPTH)) {
        return leave_untimed(binding->real,
                             "were nested more than " NUMBER_TEXT(CALLS_MAX_DEPTH) " deep");
    }
    if (UNLIKELY(!stub && !is_tail)) {
        return leave_untimed(binding->real, "came from more places than can be told apart");
    }
    call->place = place;
    atomic_signal_fence(memory_order_seq_cst);
    state->depth = depth + 1;
    atomic_signal_fence(memory_order_seq_cst);
    call->place = place;
    call->function = function;
    call->row = row;
    call->inner_ns = 0;
    call->is_inside_set = is_inside_set | function->is_outermost_only;
    call->is_tail = is_tail;
    /* A return is matched by this, so one that a longjmp left half filled has a row. */
    atomic_signal_fence(memory_order_seq_cst);
    call->caller = hook_return_caller(caller);
    call->start_cycles = read_time(state);
    return (struct hook_passage){binding->real, stub};
}

COLD static struct hook_passage enter_slowly(struct hook_binding *binding, uintptr_t place,
                                             uintptr_t caller)
{
    if (!binding->unbound_slot &&
        (!collector_is_on(&function_collector) || thread_locals.own_allocations > 0)) {
        return (struct hook_passage){binding->real, NULL};
    }
    /* An initializer could become a call of memset. */
    struct call_preparation preparation;
    preparation.binding = binding;
    preparation.target = NULL;
    preparation.state = NULL;
    preparation.row = NULL;
    hook_keeping_vectors(call_prepare, &preparation);
    if (!preparation.row) {
        return (struct hook_passage){preparation.target ? preparation.target : binding->real, NULL};
    }
    return begin_call(binding, place, caller, preparation.state, preparation.row);
}

struct hook_passage timed_call_enter(struct hook_binding *binding, uintptr_t place,
                                     uintptr_t caller)
{
    const struct timed_function *function =
        atomic_load_explicit(&binding->state, memory_order_relaxed);
    struct call_thread *state = state_if_ready();
    if (UNLIKELY(!state || !function || !collector_is_on(&function_collector) ||
                 thread_locals.own_allocations > 0)) {
        return enter_slowly(binding, place, caller);
    }
    uint64_t key = call_row_key(function, call_region_path(thread_locals.self));
    struct function_row *row = lookup_find(&state->rows, key, lookup_hash_suffices, NULL);
    if (UNLIKELY(!row)) {
        return enter_slowly(binding, place, caller);
    }
    return begin_call(binding, place, caller, state, row);
}

static inline int64_t end_call(const struct open_call *call, uint64_t now)
{
    struct function_row *row = call->row;
    int64_t ns = cycle_clock_ns_between(call->start_cycles, now);
    signal_safe_add(&row->self_ns, ns > call->inner_ns ? ns - call->inner_ns : 0);
    if (UNLIKELY(trace_is_on())) {
        hook_keeping_vectors(call_trace, &(struct call_ending){call, ns});
    }
    uint64_t *bucket = distribution_ready_bucket(&row->time, (uint64_t)ns);
    if (LIKELY(bucket && ns <= row->slow_from_ns)) {
        distribution_add_ready(&row->time, bucket, (uint64_t)ns);
    } else {
        hook_keeping_vectors(call_finish, &(struct call_ending){call, ns});
    }
    return ns;
}

static inline bool is_call_from(const struct open_call *call, uintptr_t place, uintptr_t caller)
{
    return call->place == place && call->caller == caller;
}

/* Makes the returning call the innermost. False if it is not among the open ones. */
COLD static bool find_open_call(struct call_thread *state, uintptr_t place, uintptr_t caller,
                                uint64_t now)
{
    for (size_t depth = state->depth; depth > 0; depth--) {
        if (is_call_from(&state->calls[depth], place, caller)) {
            park_down_to(state, depth);
            return true;
        }
    }
    struct open_call *parked = parking_of(state, place);
    if (is_call_from(parked, place, caller)) {
        struct open_call call;
        copy_call(&call, parked);
        parked->place = 0;
        end_call(&call, now);
    }
    return false;
}

void timed_call_leave(uintptr_t place, uintptr_t caller)
{
    struct call_thread *state = state_if_ready();
    if (UNLIKELY(!state)) {
        return;
    }
    uint64_t now = read_time(state);
    if (UNLIKELY(!is_call_from(&state->calls[state->depth], place, caller)) &&
        !find_open_call(state, place, caller, now)) {
        return;
    }
    for (size_t depth = state->depth; depth > 0;) {
        struct open_call *call = &state->calls[depth];
        int64_t ns = end_call(call, now);
        bool was_tail = call->is_tail;
        call[-1].inner_ns += ns;
        atomic_signal_fence(memory_order_seq_cst);
        state->depth = --depth;
        if (LIKELY(!was_tail) || !is_call_from(call - 1, place, caller)) {
            break;
        }
    }
}
