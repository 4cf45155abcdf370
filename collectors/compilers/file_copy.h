/* A private copy of a compiler's input or output. A mapping would be cheaper, but would raise
 * SIGBUS in the host if the file shrank. Both functions keep errno and are no cancellation points.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define FILE_COPY_MAX_BYTES (256 << 20)

struct file_copy {
    char *bytes; /* with a NUL after them */
    size_t size;
};

/* False, with nothing to release, unless `path` is a regular file within the limit. */
bool file_copy_read(struct file_copy *copy, const char *path);
void file_copy_release(struct file_copy *copy);
