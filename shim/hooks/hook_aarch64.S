/* The aarch64 half of the hook mechanism; shim/hooks/hook_thunks.h describes each entry. */
#ifdef __aarch64__

#include "shim/hooks/hook_assembly.inc"
#include "shim/hooks/hook_thunks.h"

/* Starts a struct hook_call, and leaves its address as the first argument. */
.macro gather_call
    enter (HOOK_CALL_BYTES + 8)
    stp x0, x1, [sp, 0]
    stp x2, x3, [sp, 16]
    stp x4, x5, [sp, 32]
    stp x6, x7, [sp, 48]
    stp x8, x17, [sp, HOOK_CALL_RESULT_ADDRESS] /* and the binding */
    mov x0, sp
.endm

    .text

    .hidden hook_typed_entry
function hook_typed_entry
    landing_pad
    mov x6, x5
    mov x5, x4
    mov x4, x3
    mov x3, x2
    mov x2, x1
    mov x1, x0
    mov x0, x17
    ldr x16, [x17, HOOK_BINDING_WRAPPER]
    br x16
end hook_typed_entry

    .hidden hook_generic_entry
function hook_generic_entry
    gather_call
    str x30, [sp, HOOK_CALL_CALLER]
    add x1, x29, 16
    bl hook_dispatch
    ldp x0, x1, [sp, HOOK_CALL_RESULT]
    leave
    ret
end hook_generic_entry

    .hidden hook_before_entry
function hook_before_entry
    gather_call
    str x30, [sp, HOOK_CALL_CALLER]
    bl hook_dispatch_before
    mov x16, x0
    ldp x0, x1, [sp, 0]
    ldp x2, x3, [sp, 16]
    ldp x4, x5, [sp, 32]
    ldp x6, x7, [sp, 48]
    ldp x8, x17, [sp, HOOK_CALL_RESULT_ADDRESS]
    leave
    br x16
end hook_before_entry

    .hidden hook_forward
function hook_forward
    .cfi_personality 0x1b, hook_personality /* a 4-byte offset from here */
    enter 64
    str x0, [sp, 48]
.irp offset, 0, 16, 32
    ldp x9, x10, [x0, 64 + \offset]
    stp x9, x10, [sp, \offset]
.endr
    ldr x16, [x0, HOOK_CALL_BINDING]
    ldr x16, [x16, HOOK_BINDING_REAL]
    ldr x8, [x0, HOOK_CALL_RESULT_ADDRESS]
    ldp x6, x7, [x0, 48]
    ldp x4, x5, [x0, 32]
    ldp x2, x3, [x0, 16]
    ldp x0, x1, [x0, 0]
    blr x16
    ldr x9, [sp, 48]
    stp x0, x1, [x9, HOOK_CALL_RESULT]
    leave
    ret
end hook_forward

function dlsym
    enter 16
    stp x0, x1, [sp]
    mov x2, x30
    bl hook_dlsym_decide
    mov x16, x1
    cbz x16, 1f
    ldp x0, x1, [sp]
1:  leave
    cbz x16, 2f
    br x16
2:  ret
end dlsym

    .hidden hook_thunks
function hook_thunks
    .set number, 0
.rept HOOK_THUNK_COUNT
    landing_pad
    mov x17, number
    b 1f
    nop
    .set number, number + 1
.endr
1:  adrp x16, hook_bindings
    add x16, x16, :lo12:hook_bindings
    add x17, x16, x17, lsl HOOK_BINDING_SHIFT
    ldr x16, [x17]
    br x16
end hook_thunks

#endif

    .section .note.GNU-stack, "", %progbits
