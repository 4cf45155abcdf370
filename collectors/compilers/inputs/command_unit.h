/* What a compiler's command is for, and which of the user's files it works on. */
#pragma once

#include "collectors/compilers/inputs/arguments.h"

/* For this process's own command, after arguments_describe. Sets the request's purpose, and renames
 * its unit. The name holds until arguments_release. */
void command_unit_describe(struct arguments *own, struct compile_request *request);
