#include "shim/output/folder_cap.h"

#include "report/core/format.h"
#include "shim/options/options.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define LISTING_BYTES 32768
#define HOLE_BYTES 65536

static struct option_entry cap = {
    "PERFSHIM_MAX_PROCESSES",
    "Process folders in one run. Further processes run as usual, write nothing and are counted.",
    OPTION_COUNT,
    "60000",
    .least = 1,
    .most = 1000000000,
};
REGISTER(option_entry, cap);

static int64_t count_by_listing(int run, int64_t enough)
{
    int folder = openat(run, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0) {
        return 0;
    }
    _Alignas(struct dirent64) char listing[LISTING_BYTES];
    int64_t count = 0;
    for (ssize_t bytes;
         count < enough && (bytes = syscall(SYS_getdents64, folder, listing, LISTING_BYTES)) > 0;) {
        for (ssize_t at = 0; at < bytes;) {
            const struct dirent64 *entry = (const struct dirent64 *)(listing + at);
            count += entry->d_name[0] != '.' && entry->d_type != DT_REG;
            at += entry->d_reclen;
        }
    }
    close(folder);
    return count;
}

/* A folder has a link for each subfolder, and two of its own. Btrfs, and ext4 past 65,000
 * subfolders, say 1 instead. */
static bool holds_at_least(int run, int64_t folders)
{
    struct stat status;
    if (fstat(run, &status) != 0) {
        return false;
    }
    return (status.st_nlink >= 2 ? (int64_t)status.st_nlink - 2 : count_by_listing(run, folders)) >=
           folders;
}

bool folder_cap_is_reached(int run)
{
    return holds_at_least(run, option_number(&cap));
}

bool folder_cap_is_exceeded(int run)
{
    return holds_at_least(run, option_number(&cap) + 1);
}

/* Appending is atomic, so the file's size is the count. Its bytes mean nothing, and are given back
 * to the disk as they pile up. */
void folder_cap_count_skipped(int run)
{
    int file = openat(run, RUN_SKIPPED_FILE_NAME,
                      O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
    if (file < 0) {
        return;
    }
    off_t size = write(file, "", 1) == 1 ? lseek(file, 0, SEEK_CUR) : 0;
    if (size > 0 && size % HOLE_BYTES == 0) {
        fallocate(file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, size);
    }
    close(file);
}
