/* The `kernel_code` table: what a compiler made of each kernel.
 *
 *     struct kernel_code code = kernel_code_unknown("saxpy", device_name);
 *     code.shared_bytes = local_bytes;
 *     kernel_code_record(compile.id, "opencl", &code);
 */
#pragma once

#include "collectors/compilers/binaries/kernel_figures.h"

#include <stddef.h>

/* There is one row for each compile, kernel and target; recording it again replaces the figures
 * that are known. `compile_id` may be CELL_UNKNOWN. Keeps errno; does nothing while `compile` is
 * off. */
void kernel_code_record(cell compile_id, const char *compiler, const struct kernel_code *code);

/* Records each kernel of a cubin or an Intel binary, and warns if it is damaged or of another kind.
 * `target` is for a binary that does not name its own, and may be NULL. */
void kernel_code_record_binary(cell compile_id, const char *compiler, const void *bytes,
                               size_t size, const char *target);

/* The same, with the spills that the compile's log tells of. */
void kernel_code_record_intel(cell compile_id, const char *compiler, const void *bytes, size_t size,
                              const char *target, const char *log);
