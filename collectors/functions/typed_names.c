#include "collectors/functions/typed_names.h"

#include "collectors/functions/glob.h"
#include "report/core/base/numbers.h"
#include "report/core/symbols/demangle.h"

#include <string.h>

#define OPERATOR "operator"

/* The parts of a demangled name that a pattern may leave out. */
enum part {
    RETURN_TYPE = 1,
    ABI_TAGS = 2,
    PARAMETERS = 4,
    TEMPLATE_ARGUMENTS = 8
};

static bool starts_with(const char *at, const char *end, const char *word)
{
    return (size_t)(end - at) >= strlen(word) && memcmp(at, word, strlen(word)) == 0;
}

/* One letter, or an operator's name, whose signs are no brackets or commas. */
static const char *token_end(const char *at, const char *end)
{
    static const char *const signs[] = {
        "<=>", "<<=", ">>=", "<<", ">>", "<=", ">=", "->", "()", "<", ">", ",", " "};
    if (!starts_with(at, end, OPERATOR)) {
        return at + 1;
    }
    at += strlen(OPERATOR);
    for (size_t i = 0; i < COUNT_OF(signs); i++) {
        if (starts_with(at, end, signs[i])) {
            at += strlen(signs[i]);
            break;
        }
    }
    return at < end && *at == ' ' ? at + 1 : at;
}

/* The same, but an opening bracket reaches to its partner if it has one. */
static const char *group_end(const char *start, const char *end)
{
    int depth = 0;
    for (const char *at = start; at < end && *at != '\n'; at = token_end(at, end)) {
        depth += (*at == '(' || *at == '<') - (*at == ')' || *at == '>');
        if (depth <= 0) {
            return token_end(at, end);
        }
    }
    return start + 1;
}

static bool is_plain(struct text_span item)
{
    return !memchr(item.start, '(', item.length) && !memchr(item.start, '<', item.length) &&
           !memmem(item.start, item.length, OPERATOR, strlen(OPERATOR));
}

/* A space after "!" or beside a library's colon is inside the pattern. */
static size_t first_word_length(struct text_span item)
{
    for (size_t at = 1; at + 1 < item.length; at++) {
        size_t next = at + strspn(item.start + at, " \t");
        if (next > at && !strchr("!: \t", item.start[at - 1]) && item.start[next] != ':') {
            return at;
        }
    }
    return item.length;
}

bool typed_names_next(struct text_span *list, struct text_span *pattern)
{
    const char *end = list->start + list->length;
    while (list->start < end) {
        const char *at = list->start;
        while (at < end && !strchr(",;\n", *at)) {
            at = group_end(at, end);
        }
        *pattern = typed_text_trim((struct text_span){list->start, (size_t)(at - list->start)});
        size_t length = is_plain(*pattern) ? first_word_length(*pattern) : pattern->length;
        if (length < pattern->length) {
            pattern->length = length;
            at = pattern->start + length;
        }
        list->start = at + (at < end);
        list->length = (size_t)(end - list->start);
        if (length > 0) {
            return true;
        }
    }
    return false;
}

static size_t append_without_spaces(char *text, size_t length, const char *from, const char *end)
{
    for (; from < end && length < DEMANGLE_LABEL_BYTES - 1; from++) {
        text[length] = *from;
        length += *from != ' ';
    }
    text[length] = '\0';
    return length;
}

static void shorten(const char *name, unsigned left_out, char *text)
{
    const char *end = name + strlen(name);
    size_t length = 0;
    bool is_past_return_type = false;
    text[0] = '\0';
    for (const char *at = name, *next = name; at < end; at = next) {
        bool is_tag = starts_with(at, end, "[abi:") && strchr(at, ']');
        next = is_tag ? strchr(at, ']') + 1 : group_end(at, end);
        is_past_return_type |= *at == '(' || starts_with(at, end, OPERATOR " ");
        if (*at == '(' && (left_out & PARAMETERS)) {
            break;
        }
        if (*at == ' ' && !is_past_return_type && (left_out & RETURN_TYPE)) {
            length = 0;
        }
        if (!(is_tag && (left_out & ABI_TAGS)) &&
            !(*at == '<' && (left_out & TEMPLATE_ARGUMENTS))) {
            length = append_without_spaces(text, length, at, next);
        }
    }
}

bool typed_names_match(struct text_span glob, const char *readable)
{
    static const unsigned forms[] = {
        0,
        RETURN_TYPE | ABI_TAGS,
        RETURN_TYPE | PARAMETERS,
        RETURN_TYPE | ABI_TAGS | PARAMETERS,
        RETURN_TYPE | ABI_TAGS | PARAMETERS | TEMPLATE_ARGUMENTS,
    };
    char wanted[DEMANGLE_LABEL_BYTES];
    char text[DEMANGLE_LABEL_BYTES];
    size_t length = append_without_spaces(wanted, 0, glob.start, glob.start + glob.length);
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        shorten(readable, forms[i], text);
        if (strcmp(wanted, text) == 0 || glob_matches((struct text_span){wanted, length}, text)) {
            return true;
        }
    }
    return false;
}
