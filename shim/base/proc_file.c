#include "shim/base/proc_file.h"

#include "report/core/base/output.h"
#include "report/core/format.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define STATUS_BUFFER_BYTES 512

static size_t read_file(const char *path, char *buffer, size_t capacity, bool is_one_record)
{
    int saved_errno = errno;
    size_t length = 0;
    long file = syscall(SYS_openat, (long)AT_FDCWD, path, (long)(O_RDONLY | O_CLOEXEC));
    if (file >= 0) {
        long got;
        do {
            got = syscall(SYS_read, file, buffer + length, capacity - 1 - length);
            length += got > 0 ? (size_t)got : 0;
        } while (got > 0 && !is_one_record && length + 1 < capacity);
        syscall(SYS_close, file);
    }
    buffer[length] = '\0';
    errno = saved_errno;
    return length;
}

size_t proc_file_read(const char *path, char *buffer, size_t capacity)
{
    return read_file(path, buffer, capacity, false);
}

/* The kernel gives all of a status file in one read. The process's own has the shorter path to look
 * up, but loses its sizes once the main thread has ended. */
size_t proc_file_read_status(char *buffer, size_t capacity)
{
    size_t length = read_file("/proc/self/status", buffer, capacity, true);
    return strstr(buffer, "\nVmPeak:")
               ? length
               : read_file("/proc/thread-self/status", buffer, capacity, true);
}

void proc_file_each_line(const char *path, char *buffer, size_t capacity,
                         bool (*visit)(struct text_span line, void *context), void *context)
{
    int saved_errno = errno;
    long file = syscall(SYS_openat, (long)AT_FDCWD, path, (long)(O_RDONLY | O_CLOEXEC));
    size_t length = 0;
    bool is_too_long = false;
    bool wants_more = file >= 0;
    for (long got;
         wants_more && (got = syscall(SYS_read, file, buffer + length, capacity - length)) > 0;) {
        const char *line = buffer;
        const char *end = buffer + length + got;
        for (const char *stop; wants_more && (stop = memchr(line, '\n', (size_t)(end - line)));) {
            if (!is_too_long && stop > line) {
                wants_more = visit((struct text_span){line, (size_t)(stop - line)}, context);
            }
            is_too_long = false;
            line = stop + 1;
        }
        length = (size_t)(end - line);
        if (length == capacity) {
            is_too_long = true;
            length = 0;
        }
        memmove(buffer, line, length);
    }
    if (file >= 0) {
        syscall(SYS_close, file);
    }
    errno = saved_errno;
}

bool proc_file_real_path(const char *path, char real[PATH_MAX])
{
    int saved_errno = errno;
    ssize_t length = 0;
    long file = syscall(SYS_openat, AT_FDCWD, path, O_PATH | O_CLOEXEC);
    if (file >= 0) {
        char digits[OUTPUT_NUMBER_BYTES];
        char link[sizeof "/proc/self/fd/" + OUTPUT_NUMBER_BYTES];
        stpcpy(stpcpy(link, "/proc/self/fd/"), output_format_integer(file, digits));
        length = readlink(link, real, PATH_MAX - 1);
        syscall(SYS_close, file);
        real[length > 0 ? length : 0] = '\0';
    }
    errno = saved_errno;
    return length > 0;
}

bool proc_file_field(struct text_span line, const char *field, int64_t *bytes)
{
    size_t length = strlen(field);
    return line.length > length && line.start[length] == ':' &&
           memcmp(line.start, field, length) == 0 &&
           typed_text_bytes((struct text_span){line.start + length + 1, line.length - length - 1},
                            bytes);
}

struct wanted_field {
    const char *name;
    int64_t bytes;
};

static bool is_another_field(struct text_span line, void *context)
{
    struct wanted_field *wanted = context;
    return !proc_file_field(line, wanted->name, &wanted->bytes);
}

/* The process's own file loses its sizes once the main thread has ended; a thread's keeps them. */
int64_t proc_file_status_bytes(const char *field)
{
    char lines[STATUS_BUFFER_BYTES];
    struct wanted_field wanted = {field, CELL_UNKNOWN};
    proc_file_each_line("/proc/thread-self/status", lines, sizeof lines, is_another_field, &wanted);
    return wanted.bytes;
}
