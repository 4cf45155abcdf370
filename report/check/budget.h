/* A budget file: a limit on each line, with blank lines and # comments between them. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Adds its limits to `limits`. False after a message for each bad line, which gives its number. */
bool budget_read(const char *path, GPtrArray *limits);
