/* The sets that a name with "@" stands for, and the functions that cannot be timed. */
#pragma once

#include <stdbool.h>

struct function_set {
    const char *name;
    /* Patterns as users write them, with spaces between them. */
    const char *patterns;
    const char *libraries; /* globs, one of which its library must match; NULL for any */
    /* A call of the set from inside another is how that one is made, as when a Fortran binding
     * calls the C function. It is not counted, so the set's times add up. */
    bool is_outermost_only;
};

/* Ends with zeros. */
extern const struct function_set function_sets[];

/* NULL, or why this function must be called just as it is alone. */
const char *function_refusal(const char *name);
