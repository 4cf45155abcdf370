/* Finds a CPython among the loaded modules: in the program, or in a library. */
#pragma once

#include "collectors/python/layout.h"

#include <sys/types.h>

struct interpreter {
    int minor; /* of its version; 0 for a version or a build that is not known */
    const void *code_type;
    /* These only load a variable, so any thread can call them at any time, without the GIL. */
    const char *(*own_thread_state)(void);
    int (*is_finalizing)(void);
    const char *(*main_interpreter)(void);
    const char *(*first_interpreter)(void); /* the newest */
    const char *(*first_thread_state)(const char *interpreter);
    /* PyDict_Next, which needs the GIL but changes nothing. May be NULL. */
    int (*next_item)(const char *dict, ssize_t *position, const char **key, const char **value);
    uintptr_t throw_method; /* a generator's, or 0 */
    uintptr_t start;        /* of its module's code */
    uintptr_t end;
    uintptr_t runtime_start; /* of _PyRuntime */
    size_t runtime_bytes;
    bool can_unload;
};

static inline bool interpreter_holds(const struct interpreter *python, uintptr_t code)
{
    return code >= python->start && code < python->end;
}

struct hook_elf;
bool interpreter_is_in(const struct hook_elf *elf);

/* Fills `found` from the first module that holds an interpreter; false if none does. One that
 * cannot be read gets a warning. It calls no dl* function and no malloc. */
bool interpreter_find(struct interpreter *found);
