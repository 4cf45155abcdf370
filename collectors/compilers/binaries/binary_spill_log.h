/* Reads spills from the build log of Intel's compiler, since older binaries do not have them:
 *
 *     warning: kernel wide  compiled SIMD16 allocated 128 regs and spilled around 162
 *     warning: in kernel 'wide': compiled SIMD16 allocated 128 regs and spilled around 162
 *
 * The number is the kernel's spill memory over the size of a register, rounded up. */
#pragma once

#include "collectors/compilers/binaries/binary_readers.h"

#define SPILL_LOG_PHRASE " and spilled around "

/* Sets `spilled_registers` in the kernels that `reader` has read. `log` is of the same compile, and
 * need hold only the lines that have the phrase. */
void binary_read_spill_log(struct binary_reader *reader, const char *log);
