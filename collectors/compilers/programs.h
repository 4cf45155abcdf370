/* Compilers that are programs, and that no hook sees into: the whole process is the compile. */
#pragma once

#include <stdbool.h>

void programs_start(void);
void programs_end(int exit_code);

/* True if this process is the clang command. */
bool programs_is_clang(void);
