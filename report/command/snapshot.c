/* perfshim snapshot: a copy of a run as it stands. The program is not told, stopped or signalled;
 * its recording is a file that can be read at any instant. */
#include "report/cli/command.h"
#include "report/command/folder.h"
#include "report/core/run_files.h"
#include "report/core/symbols/saved_frames.h"
#include "report/debuginfo/saved_lines.h"
#include "report/lines/line_texts.h"
#include "report/runs/recovery.h"
#include "report/runs/run_search.h"
#include "report/summary/missing.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define PRIVATE_FOLDER 0700
#define PRIVATE_FILE 0600

static char *destination;

static const GOptionEntry flags[] = {
    FLAG_TEXT("output", 'o', &destination, "COPY",
              "The folder to make, which must be new or empty"),
    {0},
};

static bool put_file(const char *folder, const char *name, const char *bytes, size_t size)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_autoptr(GError) error = NULL;
    if (!g_file_set_contents_full(path, bytes, (gssize)size, G_FILE_SET_CONTENTS_NONE, PRIVATE_FILE,
                                  &error)) {
        command_warn("%s", error->message);
    }
    return !error;
}

/* Existing CSV and saved frames may hold names from binaries that are gone by now. */
static bool copy_written_files(const struct process *process, const char *folder)
{
    static const char *const saved[] = {SAVED_FRAMES_FILE_NAME, SAVED_LINES_FILE_NAME,
                                        LINE_TEXTS_FILE_NAME, NULL};
    g_autoptr(GDir) listing = g_dir_open(process->folder, 0, NULL);
    bool is_copied = true;
    for (const char *name; is_copied && listing && (name = g_dir_read_name(listing));) {
        bool is_wanted = g_str_has_suffix(name, ".csv") || g_strv_contains(saved, name);
        size_t size;
        g_autofree char *bytes =
            is_wanted ? run_search_read_file(process->folder, name, &size) : NULL;
        if (bytes) {
            is_copied = put_file(folder, name, bytes, size);
        }
    }
    return is_copied;
}

/* False only if the copy cannot be written. A process that has gone since is left out. */
static bool copy_process(const struct process *process, const char *copy, size_t *running)
{
    struct profile_input input = {0};
    const char *problem = recording_file_read(process->recording, &process->seen_ending, &input);
    if (problem) {
        command_warn("%s: %s", process->recording, problem);
        return true;
    }
    /* Nobody will hold the lock on the copy, so it has to say for itself that the process lived. */
    g_autofree struct recording_header *header = (struct recording_header *)input.bytes;
    if (header->state == RECORDING_RUNNING && input.writer_is_alive) {
        header->flags = (header->flags & ~RECORDING_LOCKED) | RECORDING_SNAPSHOT;
        header->as_of_unix_ns = g_get_real_time() * 1000;
        ++*running;
    }
    if (header->state == RECORDING_RUNNING && (header->flags & RECORDING_LAGS)) {
        command_warn("%s keeps its figures in memory until it exits, so its copy is out of date",
                     process->name);
    }
    g_autofree char *name = g_strdelimit(g_strdup(process->name), "/", '_');
    g_autofree char *folder = g_build_filename(copy, name, NULL);
    if (mkdir(folder, PRIVATE_FOLDER) != 0) {
        command_warn("cannot make %s: %s", folder, g_strerror(errno));
        return false;
    }
    return put_file(folder, RECORDING_FILE_NAME, input.bytes, input.size) &&
           (!g_str_has_suffix(process->recording, "/" RECORDING_FILE_NAME) ||
            copy_written_files(process, folder));
}

static bool copy_skipped_count(const struct run_set *set, const char *copy)
{
    g_autofree char *path = g_build_filename(copy, RUN_SKIPPED_FILE_NAME, NULL);
    off_t count = (off_t)missing_skipped_count(set);
    return count == 0 ||
           (put_file(copy, RUN_SKIPPED_FILE_NAME, "", 0) && truncate(path, count) == 0);
}

/* What the parents saw, from which the steps of a build are made. */
static bool copy_shared_files(const struct run_set *set, const char *copy)
{
    static const char *const names[] = {RUN_ENDINGS_FILE_NAME, RUN_LAUNCHES_FILE_NAME};
    bool is_copied = true;
    for (size_t i = 0; is_copied && i < COUNT_OF(names); i++) {
        size_t size;
        g_autofree char *bytes = run_search_read_file(set->paths[0], names[i], &size);
        is_copied = !bytes || put_file(copy, names[i], bytes, size);
    }
    return is_copied;
}

static bool copy_run(const struct run_set *set, char *copy, size_t *running)
{
    bool is_copied = copy_skipped_count(set, copy) && copy_shared_files(set, copy);
    for (size_t i = 0; is_copied && i < set->count; i++) {
        progress_show("copying", i, set->count);
        is_copied =
            !set->processes[i].is_readable || copy_process(&set->processes[i], copy, running);
    }
    progress_end();
    struct run_set *copied = is_copied ? run_set_open_quietly(&copy, 1) : NULL;
    if (copied) {
        recovery_write_tables(copied);
        run_set_close(copied);
    }
    return copied != NULL;
}

static bool is_new_or_empty(const char *path)
{
    g_autoptr(GDir) listing = g_dir_open(path, 0, NULL);
    return listing ? !g_dir_read_name(listing) : !g_file_test(path, G_FILE_TEST_EXISTS);
}

/* The copy is made under another name, so that a folder of the chosen name is always whole. */
static int take_snapshot(const struct run_set *set)
{
    g_autofree char *target = g_canonicalize_filename(destination, NULL);
    g_autofree char *parent = g_path_get_dirname(target);
    g_autofree char *temporary = g_build_filename(parent, ".perfshim-snapshot.XXXXXX", NULL);
    if (g_mkdir_with_parents(parent, PRIVATE_FOLDER) != 0 || !g_mkdtemp(temporary)) {
        return command_fail("cannot write in %s: %s", parent, g_strerror(errno));
    }
    size_t running = 0;
    bool is_copied = copy_run(set, temporary, &running);
    if (!is_copied || rename(temporary, target) != 0) {
        command_warn("cannot make %s: %s", destination,
                     is_copied ? g_strerror(errno) : "the run could not be copied");
        folder_remove(temporary);
        return STATUS_BAD_INPUT;
    }
    command_warn("copied %zu process%s (%zu running) to %s", set->count - set->problem_count,
                 set->count - set->problem_count == 1 ? "" : "es", running, destination);
    return run_set_status(set);
}

static int snapshot_main(int count, char **operands)
{
    if (!destination || !*destination) {
        return command_fail("snapshot needs -o COPY, the folder to make");
    }
    if (!is_new_or_empty(destination)) {
        return command_fail("%s is there already; a snapshot needs a new or empty folder",
                            destination);
    }
    g_autofree char *run = run_search_path_of(operands[0]);
    struct run_set *set = run ? run_set_open(&run, (size_t)count) : NULL;
    int status = set ? take_snapshot(set) : STATUS_BAD_INPUT;
    run_set_close(set);
    return status;
}

static struct subcommand snapshot = {
    "snapshot",
    "[options] RUN -o COPY",
    "Copy a running program's state, as a run of its own",
    "RUN may also be the pid of a profiled process. The program is not stopped. Give two copies\n"
    "to perfshim diff to see what grew between them.",
    .flags = flags,
    .min_operands = 1,
    .max_operands = 1,
    .main = snapshot_main,
};
REGISTER(subcommand, snapshot);
