#include "collectors/functions/patterns.h"

#include "collectors/functions/glob.h"
#include "collectors/functions/typed_names.h"
#include "shim/base/memory.h"
#include "shim/options/notice.h"
#include "shim/options/options.h"
#include "shim/record/names.h"
#include "shim/record/rows.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

#define MAX_PATTERN_BYTES 300
#define MAX_RULES (PATTERNS_MAX + 256)

/* One item of the variable. */
struct pattern {
    name_id text;
    bool is_silent; /* it excludes, or the user did not ask for it */
    _Atomic cell matches;
    struct pattern_row *row;
    cell *warning;
};

/* One glob: a pattern, or a part of its set. */
struct rule {
    struct text_span library; /* empty for any */
    struct text_span function;
    bool excludes;
    struct pattern *pattern;
    const struct function_set *set;
};

struct pattern_row {
    cell pattern;
    cell functions;
};

static const struct column columns[] = {
    {"pattern", "", "As it was given.", KEY_NAME(struct pattern_row, pattern)},
    {"functions", "", "The functions that it matched, in the process with the most.",
     MAX_OF(struct pattern_row, functions)},
};

static const struct table_declaration tables[] = {
    {"function_patterns", "A row for each pattern of PERFSHIM_FUNCTIONS.", COLUMNS(columns),
     .order = "pattern", .hints = "counters functions; diff-if-asked functions"},
};

static struct row_store store = {
    "functions",
    ROWS_OF(struct pattern_row, tables),
    .key_cells = 1,
    .max_rows = PATTERNS_MAX,
    .survives_reset = true,
};
REGISTER(row_store, store);

static struct option_entry option = {
    .name = "PERFSHIM_FUNCTIONS",
    .description =
        "Library functions to time, joined by commas: GLOB, LIBRARY-GLOB:GLOB, or the sets "
        "@mpi, @blas and @io. !GLOB leaves some out. Under perfshim run it is @mpi.",
};
REGISTER(option_entry, option);

static struct pattern *patterns;
static size_t pattern_count;
static struct rule *rules;
static size_t rule_count;
static bool can_start_with[UCHAR_MAX + 1];
static bool has_own_globs; /* which are also tried on demangled names */

/* The colons of a C++ name come in pairs. */
static const char *library_end(struct text_span text)
{
    const char *colon = memchr(text.start, ':', text.length);
    bool is_pair = colon && colon + 1 < text.start + text.length && colon[1] == ':';
    bool is_tag = colon && colon - text.start >= 4 && memcmp(colon - 4, "[abi", 4) == 0;
    return is_pair || is_tag ? NULL : colon;
}

static void add_rule(struct text_span text, struct pattern *pattern, const struct function_set *set)
{
    if (rule_count == MAX_RULES) {
        return;
    }
    struct rule *rule = &rules[rule_count++];
    *rule = (struct rule){.excludes = text.start[0] == '!', .pattern = pattern, .set = set};
    text = (struct text_span){text.start + rule->excludes, text.length - rule->excludes};
    const char *colon = library_end(text);
    size_t skipped = colon ? (size_t)(colon + 1 - text.start) : 0;
    rule->library = typed_text_trim((struct text_span){text.start, colon ? skipped - 1 : 0});
    rule->function =
        typed_text_trim((struct text_span){text.start + skipped, text.length - skipped});
    if (rule->function.length == 0 && colon) {
        rule->function = typed_text_of("*");
    } else if (rule->function.length > 2 &&
               memcmp(rule->function.start + rule->function.length - 2, "()", 2) == 0 &&
               !memmem(rule->function.start, rule->function.length, "operator()", 10)) {
        rule->function.length -= 2;
    }
    if (rule->excludes || rule->function.length == 0) {
        return;
    }
    has_own_globs |= !set;
    unsigned char first = (unsigned char)rule->function.start[0];
    can_start_with[first] = true;
    if (strchr("*?[", first)) {
        memset(can_start_with, true, sizeof can_start_with);
    }
}

static bool add_set(struct text_span name, struct pattern *pattern)
{
    for (const struct function_set *set = function_sets; set->name; set++) {
        if (typed_text_equals(name, set->name)) {
            struct text_span list = typed_text_of(set->patterns);
            for (struct text_span item; typed_text_next_item(&list, " ", &item);) {
                add_rule(item, pattern, set);
            }
            return true;
        }
    }
    notice_complain("%s: there is no set %.*s; the sets are @mpi, @blas and @io", option.name,
                    (int)name.length, name.start);
    return false;
}

static bool is_repeat(struct text_span item)
{
    for (size_t i = 0; i < pattern_count; i++) {
        const char *text = names_text_of(patterns[i].text);
        if (*text == '@'
                ? typed_text_equals(item, text)
                : strlen(text) == item.length && memcmp(text, item.start, item.length) == 0) {
            return true;
        }
    }
    return false;
}

static void add_pattern(struct text_span item, bool is_default)
{
    if (item.length > MAX_PATTERN_BYTES) {
        notice_complain("%s: %.60s... is left out, since it is longer than %d bytes", option.name,
                        item.start, MAX_PATTERN_BYTES);
        return;
    }
    if (item.start[0] == '!' && memchr(item.start, '@', item.length)) {
        notice_complain("%s: %.*s has no effect, since a set cannot be left out", option.name,
                        (int)item.length, item.start);
        return;
    }
    struct pattern *pattern = &patterns[pattern_count];
    if (is_repeat(item) || (item.start[0] == '@' && !add_set(item, pattern))) {
        return;
    }
    if (item.start[0] != '@') {
        add_rule(item, pattern, NULL);
    }
    pattern->text = names_text(NULL, item.start, item.length);
    pattern->is_silent = is_default || item.start[0] == '!';
    pattern_count++;
}

bool patterns_read(void)
{
    bool is_default = !*option_text(&option) && options_are_under_run();
    struct text_span list = typed_text_of(is_default ? "@mpi" : option_text(&option));
    if (list.length == 0 || typed_text_equals(list, "none") || typed_text_means_off(list)) {
        return false;
    }
    patterns = memory_take((is_default ? 1 : PATTERNS_MAX) * sizeof *patterns);
    rules = memory_take(MAX_RULES * sizeof *rules);
    if (!patterns || !rules) {
        return false;
    }
    for (struct text_span item; typed_names_next(&list, &item);) {
        if (pattern_count == PATTERNS_MAX) {
            notice_complain("%s has more than %d patterns; these are left out: %.300s", option.name,
                            PATTERNS_MAX, item.start);
            break;
        }
        add_pattern(item, is_default);
    }
    for (size_t i = 0; i < rule_count; i++) {
        if (!rules[i].excludes) {
            return true;
        }
    }
    if (rule_count > 0) {
        notice_complain("%s only leaves functions out, so none is timed; add a pattern such as *",
                        option.name);
    }
    return false;
}

bool patterns_may_match(const char *symbol)
{
    if (has_own_globs && symbol[0] == '_' && (symbol[1] == 'Z' || symbol[1] == 'R')) {
        return true;
    }
    for (size_t i = 0; can_start_with[(unsigned char)symbol[0]] && i < rule_count; i++) {
        if (!rules[i].excludes && glob_matches(rules[i].function, symbol)) {
            return true;
        }
    }
    return false;
}

/* libm, libm.so and /usr/lib/libm.so.6 all name libm.so.6. */
static bool is_library(struct text_span glob, const char *library)
{
    const char *slash = memrchr(glob.start, '/', glob.length);
    size_t skipped = slash ? (size_t)(slash + 1 - glob.start) : 0;
    glob = (struct text_span){glob.start + skipped, glob.length - skipped};
    char name[NAME_MAX + 1];
    *stpncpy(name, library, NAME_MAX) = '\0';
    while (!glob_matches(glob, name)) {
        char *dot = strrchr(name, '.');
        if (!dot) {
            return false;
        }
        *dot = '\0';
    }
    return true;
}

static bool rule_matches(const struct rule *rule, const char *library, const char *symbol,
                         const char *readable)
{
    return (glob_matches(rule->function, symbol) ||
            (!rule->set && readable != symbol && typed_names_match(rule->function, readable))) &&
           (rule->library.length == 0 || is_library(rule->library, library)) &&
           (!rule->set || !rule->set->libraries || glob_any_matches(rule->set->libraries, library));
}

/* A set's own exclusions hold only for that set. */
static bool is_excluded(const struct rule *taker, const char *library, const char *symbol,
                        const char *readable)
{
    for (const struct rule *rule = rules; rule < rules + rule_count; rule++) {
        if (rule->excludes && (!rule->set || rule->set == taker->set) &&
            rule_matches(rule, library, symbol, readable)) {
            return true;
        }
    }
    return false;
}

static void show_matches(const struct pattern *pattern)
{
    if (pattern->row) {
        pattern->row->functions = pattern->matches;
    }
    if (pattern->warning) {
        *pattern->warning = pattern->matches == 0;
    }
}

struct pattern_match patterns_match(const char *library, const char *symbol, const char *readable)
{
    struct pattern_match match = {0};
    const struct pattern *counted = NULL;
    for (const struct rule *rule = rules; rule < rules + rule_count; rule++) {
        if (rule->excludes || rule->pattern == counted ||
            !rule_matches(rule, library, symbol, readable) ||
            is_excluded(rule, library, symbol, readable)) {
            continue;
        }
        counted = rule->pattern;
        rule->pattern->matches++;
        show_matches(rule->pattern);
        match.is_found = true;
        match.set = match.set ? match.set : rule->set;
    }
    return match;
}

void patterns_record(void)
{
    struct thread *thread = thread_enter();
    for (struct pattern *pattern = patterns; pattern < patterns + pattern_count; pattern++) {
        pattern->row = NULL;
        pattern->warning = NULL;
        if (pattern->is_silent || !thread) {
            continue;
        }
        char message[MAX_PATTERN_BYTES + 100];
        (void)snprintf(message, sizeof message,
                       "the pattern %s matched no function that is called across modules",
                       names_text_of(pattern->text));
        pattern->row = rows_find_shared(&store, &(cell){pattern->text});
        pattern->warning = warning_gauge(thread, "functions", message);
        show_matches(pattern);
    }
    if (thread) {
        thread_leave(thread);
    }
}
