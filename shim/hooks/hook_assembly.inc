/* Macros for the assembly in this folder. */

#define DW_CFA_expression 0x10
#define DW_CFA_val_expression 0x16
#define DW_OP_const1s 0x09
#define DW_OP_const8u 0x0e
#define DW_OP_dup 0x12
#define DW_OP_and 0x1a
#define DW_OP_plus 0x22
#define DW_OP_plus_uconst 0x23
#define DW_OP_breg0 0x70
#define DW_OP_deref_size 0x94

.macro function name
    .globl \name
    .type \name, %function
    .balign 16
\name:
    .cfi_startproc
.endm

.macro end name
    .cfi_endproc
    .size \name, . - \name
.endm

#if defined(__x86_64__)

.macro grow bytes:vararg
    sub $(\bytes), %rsp
    .cfi_adjust_cfa_offset \bytes
.endm

.macro shrink bytes:vararg
    add $(\bytes), %rsp
    .cfi_adjust_cfa_offset -(\bytes)
.endm

#else

/* `bti c`, spelled so that every assembler takes it. */
.macro landing_pad
    hint 34
.endm

/* A frame record, with `bytes` of locals below it. */
.macro enter bytes
    landing_pad
    stp x29, x30, [sp, -16]!
    mov x29, sp
    .cfi_def_cfa x29, 16
    .cfi_offset x29, -16
    .cfi_offset x30, -8
    sub sp, sp, \bytes
.endm

.macro leave
    mov sp, x29
    ldp x29, x30, [sp], 16
    .cfi_def_cfa sp, 0
    .cfi_restore x29
    .cfi_restore x30
.endm

#endif
