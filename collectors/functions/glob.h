/* Shell patterns, for where fnmatch cannot be used: it may call malloc. */
#pragma once

#include "report/core/base/typed_text.h"

/* `glob` may have *, ? and classes such as [a-z] or [!_]. A "[" that opens no class is itself. */
bool glob_matches(struct text_span glob, const char *text);

/* True if one of the globs, which have spaces between them, matches. */
bool glob_any_matches(const char *globs, const char *text);
