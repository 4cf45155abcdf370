/* The figures of one compiled kernel. */
#pragma once

#include "report/core/format.h"

/* Each figure, with its unit and its meaning. */
#define KERNEL_CODE_FIGURES(X)                                                                   \
    X(instructions, "", "Machine instructions, without the padding at the end.")                 \
    X(registers, "", "Registers allocated to each thread.")                                      \
    X(spill_store_bytes, "bytes", "Bytes that its spill instructions store, each counted once.") \
    X(spill_load_bytes, "bytes", "Bytes that they load.")                                        \
    X(frame_bytes, "bytes", "Stack, scratch or private memory for each thread.")                 \
    X(shared_bytes, "bytes", "Static shared or local memory for each block.")                    \
    X(simd_width, "", "Work-items that run in step: a warp, or a SIMD thread's lanes.")          \
    X(code_bytes, "bytes", "The size of its machine code.")                                      \
    X(spill_bytes, "bytes", "The part of the frame that holds spilled registers.")               \
    X(cycles, "", "The compiler's static estimate of its cycles.")                               \
    X(stall_cycles, "", "The compiler's static estimate of the cycles that it stalls.")          \
    X(register_pressure, "", "The most registers that are live at once.")                        \
    X(spilled_registers, "registers",                                                            \
      "Intel's \"spilled around N\": spill memory in whole registers.")

struct kernel_code {
    const char *kernel; /* as in the binary; a mangled name is demangled for the table */
    const char *target; /* an architecture or a device's name; may be NULL */
#define KERNEL_CODE_MEMBER(name, unit, description) cell name;
    KERNEL_CODE_FIGURES(KERNEL_CODE_MEMBER)
#undef KERNEL_CODE_MEMBER
};

static inline struct kernel_code kernel_code_unknown(const char *kernel, const char *target)
{
#define KERNEL_CODE_UNKNOWN(name, unit, description) .name = CELL_UNKNOWN,
    return (struct kernel_code){
        .kernel = kernel, .target = target, KERNEL_CODE_FIGURES(KERNEL_CODE_UNKNOWN)};
#undef KERNEL_CODE_UNKNOWN
}
