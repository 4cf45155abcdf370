/* Reads the arguments of compilers, assemblers, linkers and archivers. */
#pragma once

#include "report/builds/build_command.h"

/* Sets `kind`, `is_probe` and `subject`, which points into `arguments`. They end with NULL, and do
 * not include the program's name. */
void tool_arguments_read(struct build_command *command, enum build_tool tool,
                         char *const *arguments);
