/* Reads a run's file of launches, which report/core/run_files.h defines. */
#pragma once

#include "report/builds/build_command.h"
#include "report/core/run_files.h"

struct launch {
    int64_t unix_ns;
    int32_t parent;
    int32_t child;
    const char *host;
    const char *folder;
    bool has_failed;
    struct build_command command;
};

/* A new array of struct launch, with its texts in `texts`; NULL if the run has no such file.
 * `*is_whole` is false if the file reached its cap or is damaged. */
GArray *launch_file_read(const char *run_folder, GStringChunk *texts, bool *is_whole);
