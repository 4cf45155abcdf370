/* Walks the calling thread's stack. Once an address has been seen, passing it takes no lock and no
 * system call. Wrong unwind tables end the walk early; they cannot fault. */
#pragma once

#include "shim/modules.h"

struct unwind_frame {
    uintptr_t address;           /* inside the call that the frame is waiting for */
    uintptr_t stack_pointer;     /* its locals lie from here up to the next frame's */
    const struct module *module; /* NULL for generated code */
};

/* What one thread has learnt of its stack. All zeros at first. */
struct unwind_memory {
    uintptr_t readable_start;
    uintptr_t readable_bytes;
};

/* False, with a warning, if stacks cannot be walked. Call it once, and never inside malloc. */
bool unwind_start(void);

/* Fills `frames` from the innermost outwards, without perfshim's own, and returns their number.
 * `hash` tells one sequence of frames from another. Keeps errno. */
size_t unwind_walk(struct unwind_memory *memory, struct unwind_frame *frames, size_t capacity,
                   uint64_t *hash);
