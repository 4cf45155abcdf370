#pragma once

#include <stdbool.h>
#include <stddef.h>

/* True if this mutex or condition variable is part of the main interpreter's GIL. */
bool python_is_gil(const void *object);

/* True if a private anonymous mapping of this size, made by the code at `caller`, is taken for a
 * chunk of the stack on which CPython keeps its frames. */
bool python_maps_frame_stack(const void *caller, size_t bytes);
