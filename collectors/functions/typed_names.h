/* Function names as people type them. One in C++ may hold commas and spaces of its own. */
#pragma once

#include "report/core/base/typed_text.h"

/* Cuts the next pattern off `*list`: at a comma outside brackets, a semicolon or a line's end, and
 * between plain names at a space. False at the end. */
bool typed_names_next(struct text_span *list, struct text_span *pattern);

/* True if `glob` takes this demangled name. It may leave out the return type, ABI tags, the
 * parameters or, with them, the template arguments. Spaces do not count. It takes 5 KiB of stack.
 */
bool typed_names_match(struct text_span glob, const char *readable);
