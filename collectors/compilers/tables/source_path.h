/* The names of sources and headers in the tables: relative to the folder in which the run began, or
 * absolute outside it. Each takes a path as it is spelt in this process's working folder. */
#pragma once

#include <limits.h>

/* Links are followed, so that a file has one name. */
void source_path_of_header(const char *path, char name[PATH_MAX]);

/* A path that leads straight down from the start folder keeps its links, so that a build of linked
 * sources has the same units wherever they lie. */
void source_path_of_unit(const char *path, char name[PATH_MAX]);
