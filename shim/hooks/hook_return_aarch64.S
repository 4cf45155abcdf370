/* The aarch64 half of shim/hooks/hook_return.h. */
#ifdef __aarch64__

#include "shim/hooks/hook_assembly.inc"
#include "shim/hooks/hook_return.h"

.macro save_registers
    enter 80
    stp x0, x1, [sp, 0]
    stp x2, x3, [sp, 16]
    stp x4, x5, [sp, 32]
    stp x6, x7, [sp, 48]
    stp x8, x18, [sp, 64]
.endm

.macro load_registers
    ldp x0, x1, [sp, 0]
    ldp x2, x3, [sp, 16]
    ldp x4, x5, [sp, 32]
    ldp x6, x7, [sp, 48]
    ldp x8, x18, [sp, 64]
    leave
.endm

    .text

    .hidden hook_passage_entry
function hook_passage_entry
    save_registers
    mov x0, x17
    add x1, x29, 16
    mov x2, x30
    adrp x16, hook_passage_handlers
    ldr x16, [x16, :lo12:hook_passage_handlers]
    blr x16
    mov x16, x0
    mov x17, x1
    load_registers
    cbz x17, 1f
    mov x30, x17
    br x17
1:  br x16
end hook_passage_entry

/* x17 points to the stub's word, which holds the way from there to its site. */
function hook_passage_exit
    .hidden hook_passage_exit
    .cfi_undefined x30
    ldr w16, [x17]
    ldr x30, [x17, x16]
    .cfi_same_value x30
    save_registers
    add x0, x29, 16
    mov x1, x30
    adrp x16, hook_passage_handlers + 8
    ldr x16, [x16, :lo12:hook_passage_handlers + 8]
    blr x16
    load_registers
    ret
end hook_passage_exit

    .hidden hook_keeping_vectors
function hook_keeping_vectors
    enter 144
    stp q0, q1, [sp, 0]
    stp q2, q3, [sp, 32]
    stp q4, q5, [sp, 64]
    stp q6, q7, [sp, 96]
    mrs x16, fpsr
    str x16, [sp, 128]
    mov x16, x0
    mov x0, x1
    blr x16
    ldr x16, [sp, 128]
    msr fpsr, x16
    ldp q0, q1, [sp, 0]
    ldp q2, q3, [sp, 32]
    ldp q4, q5, [sp, 64]
    ldp q6, q7, [sp, 96]
    leave
    ret
end hook_keeping_vectors

/* A stub's frame is empty. libgcc tells frames apart by their CFA, so that is given as 8 more than
 * it is, and the caller's stack pointer has a rule of its own. x30 points into the stub, perhaps
 * with a signature in its upper 16 bits, and the stub's last word leads to the return address. */
    .section .text.hook_return_stubs, "ax", %progbits
    .hidden hook_return_stubs
function hook_return_stubs
    .cfi_def_cfa sp, 8
    .cfi_escape DW_CFA_val_expression, 31, 2, DW_OP_breg0 + 31, 0
    .cfi_escape DW_CFA_expression, 30, 18, DW_OP_breg0 + 30, 0, \
        DW_OP_const8u, 0xf0, 0xff, 0xff, 0xff, 0xff, 0xff, 0, 0, DW_OP_and, \
        DW_OP_plus_uconst, 12, DW_OP_dup, DW_OP_deref_size, 4, DW_OP_plus
    .set site_offset, 0
.rept HOOK_RETURN_COUNT
    blr x16
    adr x17, . + 8
    b hook_passage_exit
    .word hook_return_sites + site_offset - .
    .set site_offset, site_offset + 8
.endr
end hook_return_stubs

#endif

    .section .note.GNU-stack, "", %progbits
