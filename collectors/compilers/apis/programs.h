/* Compilers that are programs, and call no hooked function: the whole process is the compile. */
#pragma once

#include "collectors/compilers/inputs/arguments.h"

#define CLANG_INVOCATION "_ZN5clang25ExecuteCompilerInvocationEPNS_16CompilerInstanceE"

/* True if this process is the clang command. */
bool programs_is_clang(void);

/* Describes the compile that this process was run for, with its arguments in `own`. */
void programs_describe(struct arguments *own, struct compile_request *request);

/* In rustc, the unit of the process; otherwise NULL. */
const char *programs_crate(void);
