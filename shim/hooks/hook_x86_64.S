/* The x86-64 half of the hook mechanism; shim/hooks/hook_thunks.h describes each entry. */
#ifdef __x86_64__

#include "shim/hooks/hook_assembly.inc"
#include "shim/hooks/hook_thunks.h"

/* Starts a struct hook_call, and leaves its address as the first argument. */
.macro gather_call
    grow HOOK_CALL_BYTES
    mov %rdi, 0(%rsp)
    mov %rsi, 8(%rsp)
    mov %rdx, 16(%rsp)
    mov %rcx, 24(%rsp)
    mov %r8, 32(%rsp)
    mov %r9, 40(%rsp)
    mov %r11, HOOK_CALL_BINDING(%rsp)
    mov %rsp, %rdi
.endm

    .text

    .hidden hook_typed_entry
function hook_typed_entry
    endbr64
    push %r9
    .cfi_adjust_cfa_offset 8
    mov %r8, %r9
    mov %rcx, %r8
    mov %rdx, %rcx
    mov %rsi, %rdx
    mov %rdi, %rsi
    mov %r11, %rdi
    call *HOOK_BINDING_WRAPPER(%r11)
    shrink 8
    ret
end hook_typed_entry

    .hidden hook_generic_entry
function hook_generic_entry
    endbr64
    mov (%rsp), %rax
    gather_call
    mov %rax, HOOK_CALL_CALLER(%rsp)
    lea HOOK_CALL_BYTES + 8(%rsp), %rsi
    call hook_dispatch
    mov HOOK_CALL_RESULT(%rsp), %rax
    mov HOOK_CALL_RESULT + 8(%rsp), %rdx
    shrink HOOK_CALL_BYTES
    ret
end hook_generic_entry

/* A variadic function finds the number of its vector arguments in %al. */
    .hidden hook_before_entry
function hook_before_entry
    endbr64
    gather_call
    mov %rax, HOOK_CALL_RESULT(%rsp)
    mov HOOK_CALL_BYTES(%rsp), %rax
    mov %rax, HOOK_CALL_CALLER(%rsp)
    call hook_dispatch_before
    mov %rax, %r10
    mov HOOK_CALL_RESULT(%rsp), %rax
    mov HOOK_CALL_BINDING(%rsp), %r11
    mov 0(%rsp), %rdi
    mov 8(%rsp), %rsi
    mov 16(%rsp), %rdx
    mov 24(%rsp), %rcx
    mov 32(%rsp), %r8
    mov 40(%rsp), %r9
    shrink HOOK_CALL_BYTES
    jmp *%r10
end hook_before_entry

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
    mov HOOK_CALL_BINDING(%rdi), %r11
    mov 8(%rdi), %rsi
    mov 16(%rdi), %rdx
    mov 24(%rdi), %rcx
    mov 32(%rdi), %r8
    mov 40(%rdi), %r9
    mov 0(%rdi), %rdi
    xor %eax, %eax /* a variadic function gets no vector arguments */
    call *HOOK_BINDING_REAL(%r11)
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

    .hidden hook_thunks
function hook_thunks
    .set binding_offset, 0
.rept HOOK_THUNK_COUNT
    endbr64
    lea hook_bindings + binding_offset(%rip), %r11
    jmp *(%r11)
    .balign HOOK_THUNK_BYTES
    .set binding_offset, binding_offset + (1 << HOOK_BINDING_SHIFT)
.endr
end hook_thunks

#endif

    .section .note.GNU-stack, "", %progbits
