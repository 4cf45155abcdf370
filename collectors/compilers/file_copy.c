#include "collectors/compilers/file_copy.h"

#include "shim/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool read_all(const char *path, char *bytes, size_t size)
{
    long descriptor = syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0) {
        return false;
    }
    size_t done = 0;
    while (done < size) {
        long count = syscall(SYS_pread64, descriptor, bytes + done, size - done, done);
        if (count <= 0) {
            break;
        }
        done += (size_t)count;
    }
    syscall(SYS_close, descriptor);
    return done == size;
}

bool file_copy_read(struct file_copy *copy, const char *path)
{
    int saved_errno = errno;
    struct stat status;
    *copy = (struct file_copy){0};
    /* Merely opening a FIFO would wake its writer, so look first. */
    if (stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
        status.st_size <= FILE_COPY_MAX_BYTES) {
        copy->size = (size_t)status.st_size;
        copy->bytes = memory_map(copy->size + 1);
    }
    if (copy->bytes && !read_all(path, copy->bytes, copy->size)) {
        file_copy_release(copy);
    }
    errno = saved_errno;
    return copy->bytes != NULL;
}

void file_copy_release(struct file_copy *copy)
{
    memory_unmap(copy->bytes, copy->size + 1);
    *copy = (struct file_copy){0};
}
