#include "shim/output/process_files.h"

#include "report/core/csv.h"
#include "report/core/declaration.h"
#include "report/core/symbols/saved_frames.h"
#include "report/core/symbols/symbol_namer.h"
#include "shim/base/old_glibc.h"
#include "shim/options/notice.h"
#include "shim/output/exit_view.h"
#include "shim/output/run_folder.h"
#include "shim/record/recording.h"
#include "shim/record/thread.h"
#include "shim/record/warnings.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#define FILE_FLAGS (O_RDWR | O_NOFOLLOW | O_CLOEXEC | O_NONBLOCK)

/* The recording has this name until it is filled and locked, so a kill leaves none half made. */
#define UNFINISHED_NAME "." RECORDING_FILE_NAME

/* A store to a shared mapping on these can wait for a server, or fail with SIGBUS. */
static const uint32_t network_filesystems[] = {
    0x6969,     /* NFS */
    0xff534d42, /* CIFS */
    0xfe534d42, /* SMB 2 */
    0x0bd00bd0, /* Lustre */
    0x47504653, /* GPFS */
    0x19830326, /* BeeGFS */
    0x00c36400, /* Ceph */
    0xaad7aaea, /* PanFS */
    0x5346414f, /* OpenAFS */
    0x6b414653, /* kAFS */
    0x01021997, /* 9P */
    0x65735546, /* FUSE */
};

static struct stat mapped_file;
static bool has_mapped_file;
static bool has_written_tables;

static bool is_on_network(int folder)
{
    struct statfs filesystem;
    if (fstatfs(folder, &filesystem) != 0) {
        return false;
    }
    for (size_t i = 0; i < COUNT_OF(network_filesystems); i++) {
        if ((uint32_t)filesystem.f_type == network_filesystems[i]) {
            return true;
        }
    }
    return false;
}

/* An flock lasts while its open file is mapped, and ends with the process, so a reader can tell
 * running from died with no pid. The file is opened anew for it, as forked children inherit the
 * recording's own mapping and would keep the lock alive. */
static void hold_lock(int folder)
{
    int file = openat(folder, UNFINISHED_NAME, FILE_FLAGS);
    if (file < 0) {
        return;
    }
    size_t page_bytes = (size_t)getpagesize();
    void *page = (void *)syscall(SYS_mmap, NULL, page_bytes, (long)PROT_NONE, (long)MAP_SHARED,
                                 (long)file, 0L);
    if (page != MAP_FAILED && madvise(page, page_bytes, MADV_DONTFORK) == 0 &&
        flock(file, LOCK_EX | LOCK_NB) == 0) {
        recording_set_flag(RECORDING_LOCKED);
    }
    close(file);
}

static int map_recording(int folder)
{
    int file = openat(folder, UNFINISHED_NAME, FILE_FLAGS | O_CREAT | O_EXCL, 0600);
    if (file < 0) {
        return errno;
    }
    int error = recording_move_to_file(file);
    has_mapped_file = !error && fstat(file, &mapped_file) == 0;
    close(file);
    if (!error) {
        hold_lock(folder);
        error = renameat(folder, UNFINISHED_NAME, folder, RECORDING_FILE_NAME) == 0 ? 0 : errno;
    }
    if (error) {
        unlinkat(folder, UNFINISHED_NAME, 0);
    }
    return error;
}

/* The copy of a running process's recording is out of date at once, so it gets RECORDING_LAGS. */
static int save_copy(int folder, const struct recording_header *copy)
{
    struct recording_header header = *copy;
    header.flags = header.state == RECORDING_RUNNING ? RECORDING_LAGS : 0;
    struct output output;
    output_create(&output, folder, RECORDING_FILE_NAME);
    output_bytes(&output, &header, sizeof header);
    output_bytes(&output, copy + 1, copy->used_bytes - sizeof header);
    return output_commit(&output);
}

static void stay_in_memory(int folder, const char *reason)
{
    warning_add("recording",
                "%s, so figures are kept in memory until exit, and a kill or crash loses them",
                reason);
    struct arena arena = {0};
    const struct recording_header *copy = recording_copy(&arena);
    if (copy) {
        save_copy(folder, copy);
    }
    arena_release(&arena);
}

static void complain(int error)
{
    if (run_folder_is_skipped()) {
        return;
    }
    notice_complain_of_output(
        "cannot write to %.400s (%s); the program runs on, but its profile may "
        "be incomplete",
        run_folder_path(), error_text(error));
}

/* After setuid or chroot, or with no descriptor left, the CSV fails but the mapped recording is
 * complete, so nothing is printed. A full disk always is. */
static void explain_missing_tables(int error)
{
    if (recording_is_in_file() && error != ENOSPC && error != EDQUOT) {
        warning_add("recording", "the process could not write its CSV (%s); perfshim report can",
                    error_text(error));
    } else {
        complain(error);
    }
}

void process_files_open(void)
{
    int folder = run_folder_open_own();
    if (folder < 0) {
        complain(errno);
        return;
    }
    if (is_on_network(folder)) {
        stay_in_memory(folder, "the folder is on a network filesystem");
    } else if (!thread_is_alone()) {
        stay_in_memory(folder, "threads were running before the recording had a file");
    } else {
        int error = map_recording(folder);
        if (error == ENOSPC || error == EDQUOT) {
            complain(error);
        }
        if (error) {
            stay_in_memory(folder, "the recording could not be mapped to a file");
        }
    }
    close(folder);
}

/* A descriptor of the file that is mapped, or -1 if the folder no longer holds it. */
static int reopen_mapped_file(int folder)
{
    int file = has_mapped_file ? openat(folder, RECORDING_FILE_NAME, FILE_FLAGS) : -1;
    struct stat status;
    if (file >= 0 && (fstat(file, &status) != 0 || status.st_dev != mapped_file.st_dev ||
                      status.st_ino != mapped_file.st_ino)) {
        close(file);
        return -1;
    }
    return file;
}

/* Trims the file, or undoes that for a process that goes on. False if the file is gone or
 * incomplete. */
static bool resize_mapped_file(int folder, enum recording_state state)
{
    int file = reopen_mapped_file(folder);
    if (file < 0) {
        return false;
    }
    if (state == RECORDING_RUNNING) {
        recording_untrim(file);
    }
    bool whole = recording_is_in_file();
    if (!whole) {
        warning_add("recording", "the recording's file could not grow, so the rest was kept in "
                                 "memory, where a kill or crash would have lost it");
    } else if (state != RECORDING_RUNNING) {
        recording_trim(file);
    }
    close(file);
    return whole;
}

static struct recording_header *view_at_exit(int folder)
{
    int file = exit_view_is_worthwhile() ? reopen_mapped_file(folder) : -1;
    if (file < 0) {
        return NULL;
    }
    struct recording_header *view = exit_view_open(file);
    close(file);
    return view;
}

static int write_tables(int folder, struct recording_header *copy, bool is_mapped,
                        struct arena *arena)
{
    struct name_pool names = {0};
    struct symbol_namer symbols;
    struct saved_frames_writer saver;
    struct profile profile;
    struct profile_input input = {
        .bytes = copy,
        .size = copy->used_bytes,
        .is_mapped = is_mapped,
        .writer_is_alive = true,
        .arena = arena,
        .names = &names,
        .namer = saved_frames_begin(&saver, symbol_namer_begin(&symbols), folder),
    };
    int error = ENOMEM;
    bool is_read = profile_read(&profile, &input);
    symbol_namer_end(&symbols);
    saved_frames_end(&saver);
    if (is_read) {
        error = csv_write_profile(&profile, folder, run_folder_own_name(), has_written_tables);
        has_written_tables = true;
    }
    name_pool_release(&names);
    return error;
}

bool process_files_write(enum recording_state state)
{
    int folder = run_folder_open_own();
    if (folder < 0) {
        explain_missing_tables(errno);
        return false;
    }
    bool file_is_whole = resize_mapped_file(folder, state);
    struct arena arena = {0};
    struct recording_header *view =
        file_is_whole && state == RECORDING_EXITED ? view_at_exit(folder) : NULL;
    struct recording_header *copy = view ? view : recording_copy(&arena);
    int error = ENOMEM;
    if (copy) {
        copy->state = state;
        int copy_error = file_is_whole ? 0 : save_copy(folder, copy);
        error = write_tables(folder, copy, view != NULL, &arena);
        error = error ? error : copy_error;
    }
    if (view) {
        exit_view_close(view);
    }
    arena_release(&arena);
    close(folder);
    if (error) {
        explain_missing_tables(error);
    }
    return !error;
}

void process_files_forget(void)
{
    has_mapped_file = false;
    has_written_tables = false;
    run_folder_forget_own();
}
