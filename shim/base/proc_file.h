/* Reads files of /proc and /sys from inside any hook: no malloc, no cancellation point, no
 * descriptor left open, and errno is kept. */
#pragma once

#include "report/core/base/typed_text.h"

#include <limits.h>

/* Up to `capacity` - 1 bytes, followed by a NUL. Returns how many; 0 if it cannot be read. */
size_t proc_file_read(const char *path, char *buffer, size_t capacity);

/* The same for a status file that has the sizes of the process, at the least cost. */
size_t proc_file_read_status(char *buffer, size_t capacity);

/* Visits each line that is not empty, without its end, until `visit` is false. The file may be of
 * any length; a line that does not fit in `buffer` is skipped. */
void proc_file_each_line(const char *path, char *buffer, size_t capacity,
                         bool (*visit)(struct text_span line, void *context), void *context);

/* What realpath gives, which may call malloc. False if there is no such file, or no /proc. */
bool proc_file_real_path(const char *path, char real[PATH_MAX]);

/* True, with the size, if the line is this field's, as "Rss: 12 kB" is. */
bool proc_file_field(struct text_span line, const char *field, int64_t *bytes);

/* A size in this process's status file, such as "VmHWM", or CELL_UNKNOWN. */
int64_t proc_file_status_bytes(const char *field);
