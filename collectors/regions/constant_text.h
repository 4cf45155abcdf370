/* Tells a string that can never change, such as a literal, so that its address can stand for it.
 * Only the main program's are known: a library can be unloaded, and another take its place. */
#pragma once

#include <stdbool.h>

bool constant_text_is(const char *string);
