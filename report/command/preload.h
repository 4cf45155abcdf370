/* Getting the library into a program. */
#pragma once

#include <stdbool.h>

/* Adds libperfshim.so to LD_PRELOAD, from `library` if that is not NULL, and otherwise from beside
 * the command, from ../lib, or from the loader's path. False, after a message, if there is none. */
bool preload_set(const char *library);

/* Warns if the loader will not preload anything into `program`, which is looked up in PATH. Returns
 * true if it has warned. */
bool preload_warn_if_refused(const char *program);
