/* The x86-64 half of shim/hooks/hook_return.h. */
#ifdef __x86_64__

#include "shim/hooks/hook_assembly.inc"
#include "shim/hooks/hook_return.h"

#define SAVED_BYTES 72
#define VECTOR_AREA_BYTES 2688
#define XSAVE_HEADER 512

/* All that C may change but r11, since other calling conventions keep or return more. */
.macro save_registers
    grow SAVED_BYTES
    mov %rdi, 0(%rsp)
    mov %rsi, 8(%rsp)
    mov %rdx, 16(%rsp)
    mov %rcx, 24(%rsp)
    mov %r8, 32(%rsp)
    mov %r9, 40(%rsp)
    mov %rax, 48(%rsp)
    mov %r10, 56(%rsp)
.endm

.macro load_registers
    mov 0(%rsp), %rdi
    mov 8(%rsp), %rsi
    mov 16(%rsp), %rdx
    mov 24(%rsp), %rcx
    mov 32(%rsp), %r8
    mov 40(%rsp), %r9
    mov 48(%rsp), %rax
    mov 56(%rsp), %r10
.endm

    .text

    .hidden hook_passage_entry
function hook_passage_entry
    endbr64
    save_registers
    mov %r11, %rdi
    lea SAVED_BYTES + 8(%rsp), %rsi
    mov SAVED_BYTES(%rsp), %rdx
    call *hook_passage_handlers(%rip)
    mov %rax, %r11
    mov %rdx, 64(%rsp)
    test %rdx, %rdx
    load_registers
    jz 1f
    .cfi_remember_state
    /* A signal leaves the 128 bytes below the stack pointer alone. */
    shrink SAVED_BYTES + 8
    notrack jmp *-16(%rsp)
    .cfi_restore_state
1:  shrink SAVED_BYTES
    jmp *%r11
end hook_passage_entry

/* r11 points to the stub's site. From the push on, this is a function that the host has called. */
function hook_passage_exit
    .hidden hook_passage_exit
    .cfi_def_cfa %rsp, 0
    .cfi_escape DW_CFA_expression, 16, 2, DW_OP_breg0 + 11, 0
    push (%r11)
    .cfi_def_cfa %rsp, 8
    .cfi_offset 16, -8
    save_registers
    lea SAVED_BYTES + 8(%rsp), %rdi
    mov (%r11), %rsi
    call *hook_passage_handlers + 8(%rip)
    load_registers
    shrink SAVED_BYTES
    ret
end hook_passage_exit

    .hidden hook_keeping_vectors
function hook_keeping_vectors
    endbr64
    push %rbp
    .cfi_adjust_cfa_offset 8
    .cfi_offset %rbp, -16
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    sub $VECTOR_AREA_BYTES, %rsp
    and $-64, %rsp
    mov %rdi, %r11
    mov %rsi, %rdi
    xor %edx, %edx
    mov hook_vector_state(%rip), %eax
    test %eax, %eax
    jz 1f
.irp offset, 0, 8, 16, 24, 32, 40, 48, 56
    mov %rdx, XSAVE_HEADER + \offset(%rsp)
.endr
    xsave64 (%rsp)
    call *%r11
    xor %edx, %edx
    mov hook_vector_state(%rip), %eax
    xrstor64 (%rsp)
    jmp 2f
1:  fxsave64 (%rsp)
    call *%r11
    fxrstor64 (%rsp)
2:  leave
    .cfi_def_cfa %rsp, 8
    .cfi_restore %rbp
    ret
end hook_keeping_vectors

/* A stub's frame is empty. libgcc tells frames apart by their CFA, so that is given as 8 more than
 * it is, and the caller's stack pointer has a rule of its own. The return address is at the site
 * that the stub's own `lea` names: its displacement is at byte 6, and counts from byte 10. */
    .section .text.hook_return_stubs, "ax", @progbits
    .hidden hook_return_stubs
function hook_return_stubs
    .cfi_def_cfa %rsp, 8
    .cfi_escape DW_CFA_val_expression, 7, 2, DW_OP_breg0 + 7, 0
    .cfi_escape DW_CFA_expression, 16, 13, DW_OP_breg0 + 16, 0, DW_OP_const1s, 0xf0, DW_OP_and, \
        DW_OP_dup, DW_OP_plus_uconst, 6, DW_OP_deref_size, 4, DW_OP_plus, DW_OP_plus_uconst, 10
    .set site_offset, 0
.rept HOOK_RETURN_COUNT
    call *%r11
    lea hook_return_sites + site_offset(%rip), %r11
    .byte 0xe9 /* the long form of jmp */
    .long hook_passage_exit - . - 4
    int3
    .set site_offset, site_offset + 8
.endr
end hook_return_stubs

#endif

    .section .note.GNU-stack, "", %progbits
