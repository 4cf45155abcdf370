/* The `functions` collector: which functions are timed, and what is said of those that cannot be.
 */
#include "collectors/functions/functions.h"

#include "collectors/functions/cycle_clock.h"
#include "collectors/functions/patterns.h"
#include "report/core/base/hash.h"
#include "report/core/symbols/demangle.h"
#include "shim/base/loader.h"
#include "shim/base/memory.h"
#include "shim/hooks/hook_matching.h"
#include "shim/options/identity.h"
#include "shim/output/private_stack.h"
#include "shim/record/state.h"
#include "shim/stacks/stack.h"

#include <string.h>

#define INCOMPLETE "functions region_functions"
#define BUCKETS 4096
/* Each gets a warning of its own, and a process keeps only 256 of those. */
#define MAX_NAMED_IN_WARNINGS 20

/* Every function that a pattern took, by its hash. Entries are pushed, and never removed. */
static _Atomic(struct timed_function *) *known;
static bool has_patterns;
static _Atomic bool has_chosen_any;

struct candidate {
    const char *symbol;
    const char *library;
    struct timed_function *function;
};

static void warn_of(const struct timed_function *function, bool is_loss, const char *verdict,
                    const char *reason)
{
    static _Atomic int named;
    const char *name =
        named++ < MAX_NAMED_IN_WARNINGS ? names_text_of(function->label) : "another function";
    warning_add_loss("functions", is_loss ? INCOMPLETE : "", "%.200s %s: %s", name, verdict,
                     reason);
}

/* It runs on the library's own stack, which demangling needs. */
static void examine(void *context)
{
    struct candidate *candidate = context;
    char text[DEMANGLE_LABEL_BYTES];
    const char *symbol = candidate->symbol;
    const char *readable = demangle(symbol, text, sizeof text) ? text : symbol;
    struct pattern_match match = patterns_match(candidate->library, symbol, readable);
    struct timed_function *function = match.is_found ? memory_take(sizeof *function) : NULL;
    if (!function) {
        return;
    }
    const char *refusal = function_refusal(symbol);
    *function = (struct timed_function){
        .library = names_string(NULL, candidate->library),
        .label = names_string(NULL, readable),
        .set = match.set ? names_string(NULL, match.set->name + strlen("@")) : NAME_NONE,
        .is_chosen = !refusal,
        .is_outermost_only = match.set && match.set->is_outermost_only,
    };
    if (refusal) {
        warn_of(function, false, "cannot be timed", refusal);
    }
    candidate->function = function;
}

static struct timed_function *find_known(struct timed_function *first, uint64_t hash)
{
    while (first && first->hash != hash) {
        first = first->older;
    }
    return first;
}

/* Equal hashes are taken for the same function. */
static void *choose(const char *symbol, const struct link_map *definer)
{
    const char *slash = strrchr(definer->l_name, '/');
    const char *library = slash ? slash + 1 : definer->l_name;
    library = *library ? library : identity_get()->program;
    uint64_t hash = hash_bytes(hash_bytes(0, library, strlen(library)), symbol, strlen(symbol));
    _Atomic(struct timed_function *) *bucket = &known[hash % BUCKETS];
    struct timed_function *function = find_known(*bucket, hash);
    struct candidate candidate = {symbol, library, NULL};
    if (!function && state_is_recording() && run_on_private_stack(examine, &candidate) &&
        candidate.function) {
        struct timed_function *fresh = candidate.function;
        fresh->hash = hash;
        do {
            fresh->older = *bucket;
            function = find_known(fresh->older, hash);
        } while (!function && !atomic_compare_exchange_strong(bucket, &fresh->older, fresh));
        function = function ? function : fresh;
    }
    if (!function || !function->is_chosen) {
        return NULL;
    }
    has_chosen_any = true;
    return function;
}

static void obstructed(void *state, enum hook_obstacle obstacle)
{
    struct timed_function *function = state;
    if (atomic_exchange(&function->has_warned, true)) {
        return;
    }
    if (obstacle == HOOK_NO_THUNK_LEFT) {
        warn_of(function, true, "is not timed", "more than 8192 functions match");
    } else if (obstacle == HOOK_OWN_CONVENTION) {
        warn_of(function, false, "cannot be timed", "it has a calling convention of its own");
    } else {
        warn_of(function, true, "is not timed where it is called through its address",
                "the program defines it, and may compare that address");
    }
}

static void address_taken(void *state, const struct link_map *definer)
{
    struct timed_function *function = state;
    struct loaded_module module;
    if (loader_find((uintptr_t)definer->l_ld, &module)) {
        function->module_start = module.start;
        function->module_bytes = module.end - module.start;
    }
}

static void read_patterns(void)
{
    has_patterns = patterns_read();
}

static void start(void)
{
    static const struct hook_matcher matcher = {patterns_may_match, choose, obstructed,
                                                address_taken};
    known = has_patterns ? memory_take(BUCKETS * sizeof *known) : NULL;
    if (!known) {
        return;
    }
    patterns_record();
    cycle_clock_start();
    stack_start();
    hook_matching_start(&matcher,
                        (struct hook_passage_handlers){timed_call_enter, timed_call_leave});
}

static void each_function(void (*visit)(struct timed_function *function))
{
    for (size_t i = 0; has_chosen_any && i < BUCKETS; i++) {
        for (struct timed_function *function = known[i]; function; function = function->older) {
            visit(function);
        }
    }
}

static void forget_calls(struct timed_function *function)
{
    if (function->calls_without_row != 0) {
        function->calls_without_row = 0;
    }
}

static void record_calls(struct timed_function *function)
{
    cell calls = function->calls_without_row ? atomic_exchange(&function->calls_without_row, 0) : 0;
    cell key[] = {function->library, function->label, NAME_NONE};
    struct function_row *row = calls > 0 ? rows_find_shared(&function_store, key) : NULL;
    if (row) {
        row->calls += calls;
        row->set = names_recorded(function->set);
    }
}

static void after_fork(struct thread *inherited, struct thread *inherited_newest)
{
    (void)inherited;
    (void)inherited_newest;
    each_function(forget_calls);
    if (known) {
        patterns_record();
    }
}

/* The buffer's next thread has another stack. */
static void thread_end(struct thread *thread)
{
    struct call_thread *state = thread_peek(thread, &call_slot);
    if (state) {
        state->depth = 0;
    }
}

static void before_write(const struct write_occasion *occasion)
{
    (void)occasion;
    each_function(record_calls);
}

static void reset(void)
{
    each_function(forget_calls);
}

struct collector function_collector = {
    .name = "functions",
    .description = "Calls and times of the library functions that PERFSHIM_FUNCTIONS names.",
    .on = true,
    .before_file = read_patterns,
    .start = start,
    .after_fork = after_fork,
    .thread_end = thread_end,
    .before_write = before_write,
    .reset = reset,
};
REGISTER(collector, function_collector);
