/* Fixed lists of words, each written as one text with a space on both sides of every word. */
#pragma once

#include <stdbool.h>
#include <string.h>

static inline bool word_list_has(const char *list, const char *word)
{
    size_t length = strlen(word);
    for (const char *at = strstr(list, word); at && length > 0; at = strstr(at + 1, word)) {
        if (at > list && at[-1] == ' ' && at[length] == ' ') {
            return true;
        }
    }
    return false;
}
