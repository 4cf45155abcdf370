/* The patterns of PERFSHIM_FUNCTIONS, and the table that says what each matched. */
#pragma once

#include "collectors/functions/function_sets.h"

#define PATTERNS_MAX 256

/* Reads them, and complains of any that cannot be used. False if there are none. Call it on the
 * library's own stack. */
bool patterns_read(void);

/* False if no pattern can match this symbol, whatever its library. */
bool patterns_may_match(const char *symbol);

struct pattern_match {
    bool is_found;
    const struct function_set *set; /* the first set that has it, or NULL */
};

/* `readable` is the demangled name, or else the symbol again. Counts the function for each pattern
 * that takes it, so call it once for each. */
struct pattern_match patterns_match(const char *library, const char *symbol, const char *readable);

/* Makes the patterns' rows and warnings, at the start and in a forked child. */
void patterns_record(void);
