/* The text of a Python frame: "function (file.py:line)". */
#pragma once

#include "collectors/python/layout.h"
#include "report/core/format.h"

/* For the instruction at byte `offset` of a live code object. It reads only fields that never
 * change, so it needs no GIL. A place that has been seen lately costs no lock. Keeps errno. */
name_id python_label(const struct python_layout *layout, const char *code, int64_t offset);
