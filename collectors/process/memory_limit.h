/* The memory that the process's control group may use before the kernel kills one of its members.
 */
#pragma once

#include <limits.h>
#include <stdint.h>

struct memory_limit {
    int64_t bytes;        /* CELL_UNKNOWN if there is no limit, or it cannot be read */
    char group[PATH_MAX]; /* the group that sets it, which may be an ancestor */
};

/* `membership` is a file like /proc/self/cgroup, and `mount` a folder like /sys/fs/cgroup. Both
 * versions of cgroups are read. It takes 12 KiB of stack. */
void memory_limit_read(struct memory_limit *limit, const char *membership, const char *mount);
