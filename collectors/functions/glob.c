#include "collectors/functions/glob.h"

#include <string.h>

/* Returns what follows the element at `at` if that takes `letter`, and otherwise NULL. */
static const char *match_letter(const char *at, const char *end, char letter)
{
    bool is_negated = end - at > 1 && (at[1] == '!' || at[1] == '^');
    /* A class is never empty, so its first letter may be "]". */
    ptrdiff_t least = 2 + is_negated;
    const char *close =
        *at == '[' && end - at > least ? memchr(at + least, ']', (size_t)(end - at - least)) : NULL;
    if (!close) {
        return *at == '?' || *at == letter ? at + 1 : NULL;
    }
    bool is_listed = false;
    for (const char *item = at + 1 + is_negated; item < close; item++) {
        bool is_range = item + 2 < close && item[1] == '-';
        is_listed |= is_range ? item[0] <= letter && letter <= item[2] : *item == letter;
        item += is_range ? 2 : 0;
    }
    return is_listed != is_negated ? close + 1 : NULL;
}

/* Only the latest star is ever tried again, so the time is at most the product of the lengths. */
bool glob_matches(struct text_span glob, const char *text)
{
    const char *at = glob.start;
    const char *end = at + glob.length;
    const char *after_star = NULL;
    const char *star_text = NULL;
    while (*text) {
        const char *next = at < end && *at != '*' ? match_letter(at, end, *text) : NULL;
        if (next) {
            at = next;
            text++;
        } else if (at < end && *at == '*') {
            after_star = ++at;
            star_text = text;
        } else if (after_star) {
            at = after_star;
            text = ++star_text;
        } else {
            return false;
        }
    }
    while (at < end && *at == '*') {
        at++;
    }
    return at == end;
}

bool glob_any_matches(const char *globs, const char *text)
{
    struct text_span list = typed_text_of(globs);
    for (struct text_span glob; typed_text_next_item(&list, " ", &glob);) {
        if (glob_matches(glob, text)) {
            return true;
        }
    }
    return false;
}
