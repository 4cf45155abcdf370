/* The perfshim command. */
#include "report/core/csv.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <libgen.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#define EXIT_USAGE 2

static const char *write_tables(int folder, int file, const char *process, struct arena *arena,
                                struct name_pool *names)
{
    struct profile_input input = {.arena = arena, .names = names};
    input.writer_is_alive = flock(file, LOCK_SH | LOCK_NB) != 0;
    struct recording_header header;
    ssize_t got = pread(file, &header, sizeof header, 0);
    const char *problem = profile_check_header(&header, got < 0 ? 0 : (size_t)got);
    void *bytes = problem ? NULL : arena_take(arena, header.used_bytes);
    if (!bytes) {
        return problem ? problem : strerror(ENOMEM);
    }
    got = pread(file, bytes, header.used_bytes, 0);
    memcpy(bytes, &header, sizeof header);
    input.bytes = bytes;
    input.size = got < 0 ? 0 : (size_t)got;
    struct profile profile;
    int error =
        profile_read(&profile, &input) ? csv_write_profile(&profile, folder, process, true) : 0;
    return error ? strerror(error) : profile.problem;
}

static bool report_process(char *recording)
{
    int file = open(recording, O_RDONLY);
    char *path = dirname(recording);
    int folder = open(path, O_RDONLY | O_DIRECTORY);
    struct arena arena = {0};
    struct name_pool names = {0};
    const char *problem = write_tables(folder, file, basename(path), &arena, &names);
    if (problem) {
        fprintf(stderr, "perfshim: %s: %s\n", path, problem);
    }
    arena_release(&arena);
    name_pool_release(&names);
    close(file);
    close(folder);
    return !problem;
}

int main(int argc, char **argv)
{
    if (argc != 3 || strcmp(argv[1], "report") != 0) {
        fprintf(stderr, "usage: perfshim report RUN\n");
        return EXIT_USAGE;
    }
    glob_t recordings;
    if (chdir(argv[2]) != 0 || glob("*/" RECORDING_FILE_NAME, 0, NULL, &recordings) != 0) {
        fprintf(stderr, "perfshim: %s holds no recordings\n", argv[2]);
        return EXIT_USAGE;
    }
    bool whole = true;
    for (size_t i = 0; i < recordings.gl_pathc; i++) {
        whole &= report_process(recordings.gl_pathv[i]);
    }
    globfree(&recordings);
    return whole ? 0 : EXIT_USAGE;
}
