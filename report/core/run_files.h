/* The files at the top of a run's folder to which all its processes append. They tell what a parent
 * saw of its children. Each record is one write, in the machine's byte order. */
#pragma once

#include <stdint.h>

#define RUN_HOST_BYTES 52

/* A struct recorded_ending for each child that a profiled parent waited for. */
#define RUN_ENDINGS_FILE_NAME ".endings"
#define RUN_ENDINGS_MAX_BYTES (16 << 20)

struct recorded_ending {
    int64_t seen_unix_ns;
    int64_t since_unix_ns; /* if `child` is 0: it started after this */
    int64_t max_rss_bytes; /* as wait4 gives it; 0 if not known */
    int32_t parent;
    int32_t child; /* 0 for the shell of system or popen */
    int32_t wait_status;
    char host[RUN_HOST_BYTES]; /* cut short if need be, and then with no NUL */
    /* With that of the children it waited for; 0 if not known. In a run that has no file of
     * launches, these bytes are more of `host`. */
    int64_t cpu_ns;
};

/* A struct recorded_launch for each exec and posix_spawn of a profiled process. */
#define RUN_LAUNCHES_FILE_NAME ".launches"
#define RUN_LAUNCHES_MAX_BYTES (128 << 20)
#define LAUNCH_MAX_BYTES (96 << 10)

/* A word that starts with this is the text of a response file, or of one end of it. */
#define LAUNCH_RESPONSE_MARK '\1'

/* Followed by NUL-terminated texts: the working folder, the program's path, and its words. */
struct recorded_launch {
    uint32_t bytes;      /* with the texts */
    uint32_t has_failed; /* it takes back this child's previous launch, and has no texts */
    int64_t unix_ns;
    int32_t parent;
    int32_t child;
    char host[RUN_HOST_BYTES];
    uint32_t reserved;
};
