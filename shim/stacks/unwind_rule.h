/* How to get from a frame to its caller's. libunwind works this out from the module's unwind
 * tables, once for each address; the rule is then kept and applied by unwind.c. */
#pragma once

#include "shim/stacks/modules.h"

enum unwind_base {
    UNWIND_STACK_POINTER,
    UNWIND_FRAME_POINTER,
    UNWIND_CALLER_STACK_POINTER,
    /* A third register that calls preserve. The loader's lazy binder keeps its frame in %rbx. */
    UNWIND_SPARE_REGISTER,
    UNWIND_BASES,
};

/* A base plus an offset, or the word that is stored there. */
struct unwind_value {
    int32_t offset;
    uint8_t base;
    bool loaded;
};

#define UNWIND_SPARE_LOST INT16_MAX

enum unwind_kind {
    UNWIND_OUTERMOST,
    /* The caller's stack pointer is not loaded, and the return address, and the frame pointer if
     * it is saved, are loaded from offsets to it. Nearly all frames are of this kind. */
    UNWIND_PLAIN,
    UNWIND_GENERAL, /* a signal's frame, or one that realigns the stack */
    UNWIND_LINKED,  /* on aarch64, the return address is still in the link register */
    UNWIND_STUB,    /* one of shim/hooks/hook_return.h, whose frame is empty */
    UNWIND_UNKNOWN, /* no table, or one that needs other registers: try the frame pointer */
};

/* The caller's registers. */
struct unwind_rule {
    /* Where the spare register is saved, from the caller's stack pointer; 0 if it is unchanged. */
    int16_t spare_offset;
    enum unwind_kind kind;
    struct unwind_value stack_pointer;
    struct unwind_value return_address;
    struct unwind_value frame_pointer;
};

/* The rule at `address`. One thread calls at a time. It reads no memory untested, makes no
 * call to malloc, and takes about 2 KiB of stack. */
struct unwind_rule unwind_rule_at(const struct module *module, uintptr_t address);

/* Where the function that holds `address` starts, for an address that has a rule. */
uintptr_t unwind_function_start(const struct module *module, uintptr_t address);
