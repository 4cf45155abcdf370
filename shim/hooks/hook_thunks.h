/* What the assembly in hook_x86_64.S and hook_aarch64.S shares with the C code. The thunks are
 * assembled in advance, so no memory has to be made executable inside the host. */
#pragma once

#define HOOK_THUNK_COUNT 12288
#define HOOK_THUNK_BYTES 16
#define HOOK_BINDING_SHIFT 6
#define HOOK_BINDING_REAL 8
#define HOOK_BINDING_WRAPPER 16

#define HOOK_CALL_RESULT_ADDRESS 112
#define HOOK_CALL_BINDING 120
#define HOOK_CALL_RESULT 128
#define HOOK_CALL_CALLER 144
#define HOOK_CALL_BYTES 152

#ifndef __ASSEMBLER__

#include "shim/hooks/hook.h"

#include <unwind.h>

_Static_assert(sizeof(struct hook_binding) == 1 << HOOK_BINDING_SHIFT, "see the assembly");
_Static_assert(offsetof(struct hook_binding, real) == HOOK_BINDING_REAL, "see the assembly");
_Static_assert(offsetof(struct hook_binding, wrapper) == HOOK_BINDING_WRAPPER, "likewise");
_Static_assert(offsetof(struct hook_call, result_address) == HOOK_CALL_RESULT_ADDRESS, "likewise");
_Static_assert(offsetof(struct hook_call, binding) == HOOK_CALL_BINDING, "likewise");
_Static_assert(offsetof(struct hook_call, result) == HOOK_CALL_RESULT, "likewise");
_Static_assert(offsetof(struct hook_call, caller) == HOOK_CALL_CALLER, "likewise");
_Static_assert(sizeof(struct hook_call) == HOOK_CALL_BYTES, "likewise");

/* Thunk number N jumps to the entry of hook_bindings[N], with that binding in a register that
 * carries no argument: r11 or x17. */
extern char hook_thunks[];
extern struct hook_binding hook_bindings[HOOK_THUNK_COUNT];

/* Called by hook_generic_entry with the arguments from registers, and the place of the others. */
void hook_dispatch(struct hook_call *call, const uintptr_t *stack_arguments);

/* Called by hook_before_entry, which then jumps to the result with `call->binding`. */
void *hook_dispatch_before(struct hook_call *call);

/* The personality routine of hook_forward's frame. */
_Unwind_Reason_Code hook_personality(int version, _Unwind_Action actions);

/* Returned in two registers. The exported dlsym jumps to `jump_to` if that is set, with the host's
 * return address in place, because dlsym's answer depends on who calls it. */
struct hook_dlsym_answer {
    void *result;
    void *jump_to;
};

struct hook_dlsym_answer hook_dlsym_decide(void *handle, const char *name, const void *caller);

#endif
