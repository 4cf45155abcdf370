/* Reads a private copy of a recording, which its process may still be writing, and corrects the
 * ending of a process that could not record its own. */
#pragma once

#include "report/core/profile.h"

/* How a process ended, as its parent saw it. An exit is only for a recording that says `died`. */
struct seen_ending {
    bool is_seen;
    int wait_status;
    int64_t max_rss_bytes; /* each of these is 0 if it is not known */
    int64_t wall_ns;
    int64_t seen_unix_ns; /* waits that had not returned are measured up to this */
};

/* Fills the `bytes`, `size` and `writer_is_alive` of `input`, with `ending` applied to the copy.
 * The caller frees the bytes. Returns NULL, or why the file cannot be read. */
const char *recording_file_read(const char *path, const struct seen_ending *ending,
                                struct profile_input *input);

/* Writes `ending` into the file itself. False if nothing was changed. */
bool recording_file_save_ending(const char *path, const struct seen_ending *ending);
