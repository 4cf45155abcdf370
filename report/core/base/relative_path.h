/* One spelling for each file, by which runs in different folders can be compared. */
#pragma once

#include <limits.h>
#include <stdbool.h>

/* Writes `path`, as it was spelt in `working_folder`, without ".", ".." or doubled slashes. The
 * result is relative to `start_folder` if it lies inside it ("." for the folder itself), and
 * otherwise absolute. No file is looked at, so links are not followed, and nothing is allocated.
 *
 * A folder that is NULL or not absolute is unknown. Without a working folder a relative path stays
 * relative. The root is no start folder, since every system header would lie inside it.
 *
 * False if `path` is empty or too long; the result is then `path` itself, cut to fit. */
bool relative_path(const char *path, const char *working_folder, const char *start_folder,
                   char result[PATH_MAX]);
