/* The x86-64 half of the hook mechanism; shim/hook_thunks.h describes each entry. */
#ifdef __x86_64__

#include "shim/hook_thunks.h"

.macro function name
    .globl \name
    .type \name, @function
    .balign 16
\name:
    .cfi_startproc
.endm

.macro end name
    .cfi_endproc
    .size \name, . - \name
.endm

.macro grow bytes
    sub $\bytes, %rsp
    .cfi_adjust_cfa_offset \bytes
.endm

.macro shrink bytes
    add $\bytes, %rsp
    .cfi_adjust_cfa_offset -\bytes
.endm

    .text

    .hidden hook_generic_entry
function hook_generic_entry
    endbr64
    grow (HOOK_CALL_BYTES + 8)
    mov %rdi, 0(%rsp)
    mov %rsi, 8(%rsp)
    mov %rdx, 16(%rsp)
    mov %rcx, 24(%rsp)
    mov %r8, 32(%rsp)
    mov %r9, 40(%rsp)
.irp offset, 0, 8, 16, 24, 32, 40, 48, 56
    mov HOOK_CALL_BYTES + 16 + \offset(%rsp), %rax
    mov %rax, 48 + \offset(%rsp)
.endr
    mov %rsp, %rdi
    call hook_dispatch
    mov HOOK_CALL_RESULT(%rsp), %rax
    mov HOOK_CALL_RESULT + 8(%rsp), %rdx
    shrink (HOOK_CALL_BYTES + 8)
    ret
end hook_generic_entry

    .hidden hook_forward
function hook_forward
    .cfi_personality 0x1b, hook_personality /* a 4-byte offset from here */
    endbr64
    grow 72
    mov %rdi, 64(%rsp)
.irp offset, 0, 8, 16, 24, 32, 40, 48, 56
    mov 48 + \offset(%rdi), %rax
    mov %rax, \offset(%rsp)
.endr
    mov HOOK_CALL_SITE(%rdi), %r11
    mov 8(%rdi), %rsi
    mov 16(%rdi), %rdx
    mov 24(%rdi), %rcx
    mov 32(%rdi), %r8
    mov 40(%rdi), %r9
    mov 0(%rdi), %rdi
    xor %eax, %eax /* a variadic function gets no vector arguments */
    call *HOOK_SITE_REAL(%r11)
    mov 64(%rsp), %rdi
    mov %rax, HOOK_CALL_RESULT(%rdi)
    mov %rdx, HOOK_CALL_RESULT + 8(%rdi)
    shrink 72
    ret
end hook_forward

function dlsym
    endbr64
    mov (%rsp), %rdx
    grow 24
    mov %rdi, 0(%rsp)
    mov %rsi, 8(%rsp)
    call hook_dlsym_decide
    mov 0(%rsp), %rdi
    mov 8(%rsp), %rsi
    shrink 24
    test %rdx, %rdx
    jz 1f
    jmp *%rdx
1:  ret
end dlsym

/* r10 and r11 carry no argument of a C function. */
    .hidden hook_thunks
function hook_thunks
    .set site_offset, 0
.rept HOOK_THUNK_COUNT
    endbr64
    mov $site_offset, %r11d
    jmp 1f
    .balign HOOK_THUNK_BYTES
    .set site_offset, site_offset + (1 << HOOK_SITE_SHIFT)
.endr
1:  lea hook_sites(%rip), %r10
    add %r10, %r11
    mov hook_entered@gottpoff(%rip), %r10
    mov %r11, %fs:(%r10)
    jmp *(%r11)
end hook_thunks

#endif

    .section .note.GNU-stack, "", %progbits
