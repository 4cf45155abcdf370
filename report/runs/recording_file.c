#include "report/runs/recording_file.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *read_header(int file, struct recording_header *header)
{
    ssize_t got = pread(file, header, sizeof *header, 0);
    return got < 0 ? g_strerror(errno) : profile_check_header(header, (size_t)got);
}

static const char *read_open_file(int file, struct profile_input *input)
{
    struct stat status;
    if (fstat(file, &status) != 0 || !S_ISREG(status.st_mode)) {
        return "the recording is not a regular file";
    }
    struct recording_header header;
    const char *problem = read_header(file, &header);
    /* Probing the lock before this test could take it from a process that is just starting. The
     * header is read again, or one that exits in between would seem to have died. */
    if (!problem && header.state == RECORDING_RUNNING && (header.flags & RECORDING_LOCKED)) {
        input->writer_is_alive = flock(file, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
        problem = read_header(file, &header);
        fstat(file, &status);
    }
    if (problem) {
        return problem;
    }
    size_t wanted = MAX(sizeof header, MIN(header.used_bytes, (uint64_t)status.st_size));
    char *bytes = g_try_malloc(wanted);
    if (!bytes) {
        return g_strerror(ENOMEM);
    }
    memcpy(bytes, &header, sizeof header);
    size_t size = sizeof header;
    for (ssize_t got = 1; size < wanted && got > 0; size += (size_t)got) {
        got = pread(file, bytes + size, wanted - size, (off_t)size);
        if (got < 0) {
            problem = g_strerror(errno);
            g_free(bytes);
            return problem;
        }
    }
    input->bytes = bytes;
    input->size = size;
    return NULL;
}

struct target {
    char *bytes;
    int file;
    const struct table *table;
    size_t row_offset;
};

static bool is_process_table(const char *name, void *context)
{
    (void)context;
    return strcmp(name, "process") == 0;
}

static bool put_bytes(const struct target *target, size_t offset, const void *value, size_t length)
{
    memcpy(target->bytes + offset, value, length);
    return target->file < 0 ||
           pwrite(target->file, value, length, (off_t)offset) == (ssize_t)length;
}

static bool put_cell(const struct target *target, const char *name, cell value)
{
    int position = table_column(target->table, name);
    const struct column *column =
        position >= 0 ? &target->table->declaration->columns[position] : NULL;
    return column && !column_is_computed(column) &&
           put_bytes(target, target->row_offset + column->offset, &value, sizeof value);
}

/* Usage that the process recorded before its end would be mistaken for its total. */
static bool put_exit(const struct target *target, const struct seen_ending *ending)
{
    static const char *const stale[] = {
        "user_ns",      "system_ns",          "minor_faults",
        "major_faults", "voluntary_switches", "involuntary_switches"};
    for (size_t i = 0; i < COUNT_OF(stale); i++) {
        put_cell(target, stale[i], CELL_UNKNOWN);
    }
    put_cell(target, "wall_ns", ending->wall_ns > 0 ? ending->wall_ns : CELL_UNKNOWN);
    put_cell(target, "max_rss_bytes",
             ending->max_rss_bytes > 0 ? ending->max_rss_bytes : CELL_UNKNOWN);
    return put_cell(target, "exit_code", WEXITSTATUS(ending->wait_status));
}

/* A signal can still end a process that has written its tables. */
static bool put_ending(const struct target *target, const struct seen_ending *ending)
{
    struct recording_header header;
    memcpy(&header, target->bytes, sizeof header);
    bool has_exited = WIFEXITED(ending->wait_status);
    header.state = has_exited ? RECORDING_EXITED : RECORDING_RUNNING;
    header.flags |= RECORDING_ENDED_UNAWARE;
    header.as_of_unix_ns = MAX(header.as_of_unix_ns, ending->seen_unix_ns);
    return (has_exited ? put_exit(target, ending)
                       : put_cell(target, "exit_code", CELL_UNKNOWN) &&
                             put_cell(target, "signal", WTERMSIG(ending->wait_status))) &&
           put_bytes(target, 0, &header, sizeof header);
}

/* Changes the copy, and its file too unless `file` is -1. False if nothing was changed. */
static bool apply_ending(const struct seen_ending *ending, void *bytes, size_t size, int file)
{
    struct arena arena = {0};
    struct name_pool names = {0};
    struct profile_input input = {bytes, size, .arena = &arena, .names = &names,
                                  .wants_table = is_process_table};
    struct profile profile;
    bool is_applied =
        profile_read(&profile, &input) && profile.table_count == 1 &&
        profile.first_row_offsets[0] > 0 &&
        put_ending(&(struct target){bytes, file, profile.tables[0], profile.first_row_offsets[0]},
                   ending);
    arena_release(&arena);
    name_pool_release(&names);
    return is_applied;
}

const char *recording_file_read(const char *path, const struct seen_ending *ending,
                                struct profile_input *input)
{
    int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (file < 0) {
        return errno == ENOENT ? "the folder has no recording" : g_strerror(errno);
    }
    const char *problem = read_open_file(file, input);
    close(file);
    if (!problem && ending->is_seen) {
        apply_ending(ending, (void *)input->bytes, input->size, -1);
    }
    return problem;
}

bool recording_file_save_ending(const char *path, const struct seen_ending *ending)
{
    int file = open(path, O_RDWR | O_NOFOLLOW | O_CLOEXEC);
    struct profile_input input = {0};
    bool is_saved = file >= 0 && !read_open_file(file, &input) && input.bytes &&
                    apply_ending(ending, (void *)input.bytes, input.size, file);
    close(file);
    g_free((void *)input.bytes);
    return is_saved;
}
