#include "shim/output/run_folder.h"

#include "shim/base/clock.h"
#include "shim/base/environment.h"
#include "shim/base/old_glibc.h"
#include "shim/options/identity.h"
#include "shim/options/notice.h"
#include "shim/options/options.h"
#include "shim/output/folder_cap.h"
#include "shim/record/state.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define PRIVATE_MODE 0700
#define MAX_IMAGES_PER_PID 100000
#define MAX_TRIES_AT_CAP 16
#define FOLDER_FLAGS (O_RDONLY | O_DIRECTORY | O_CLOEXEC)

static struct option_entry out = {
    .name = "PERFSHIM_OUT",
    .description = "The run's folder, created if missing and passed on to children. Unset, it is "
                   "perfshim.PROGRAM.DATE-TIME.PID in the working directory, or "
                   "perfshim.PROGRAM.JOB for the ranks of a launcher's job.",
};
REGISTER(option_entry, out);

static char run_path[PATH_MAX];
static char own_name[NAME_MAX + 1];
static struct stat own_status;
static bool is_skipped;

static int set_run_path(const char *path)
{
    char folder[PATH_MAX] = "";
    run_path[0] = '\0';
    if (path[0] != '/' && !getcwd(folder, sizeof folder)) {
        return errno;
    }
    if (strlen(folder) + strlen(path) + sizeof "/" > sizeof run_path) {
        return ENAMETOOLONG;
    }
    bool needs_slash = path[0] != '/' && strcmp(folder, "/") != 0;
    char *end = stpcpy(stpcpy(stpcpy(run_path, folder), needs_slash ? "/" : ""), path);
    while (end > run_path + 1 && end[-1] == '/') {
        *--end = '\0';
    }
    return 0;
}

static void create_parents(void)
{
    for (char *slash = strchr(run_path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(run_path, PRIVATE_MODE);
        *slash = '/';
    }
}

/* A folder that the user named may be shared, or be their own link. One with the default name
 * could be guessed, so it has to be a real folder of theirs. */
static int prepare_run_folder(const char *path, bool named_by_user)
{
    int error = set_run_path(path);
    if (error) {
        return error;
    }
    int made = mkdir(run_path, PRIVATE_MODE);
    if (made != 0 && errno == ENOENT) {
        create_parents();
        made = mkdir(run_path, PRIVATE_MODE);
    }
    if (made == 0) {
        return 0;
    }
    error = errno;
    struct stat status;
    if (lstat(run_path, &status) != 0) {
        return error;
    }
    bool is_link = S_ISLNK(status.st_mode);
    bool is_mine = status.st_uid == geteuid();
    if (named_by_user ? is_link && !is_mine && status.st_uid != 0 : is_link || !is_mine) {
        run_path[0] = '\0';
        return is_link ? ELOOP : EEXIST;
    }
    if (stat(run_path, &status) != 0 || !S_ISDIR(status.st_mode)) {
        return ENOTDIR;
    }
    return faccessat(AT_FDCWD, run_path, W_OK | X_OK, AT_EACCESS) == 0 ? 0 : errno;
}

void run_folder_choose(void)
{
    const char *named = option_text(&out);
    int named_error = *named ? prepare_run_folder(named, true) : 0;
    /* A child that cannot use the folder it inherited must not scatter folders of its own. */
    if (!*named || (named_error && notice_settings_are_new())) {
        char name[NAME_MAX + 1];
        const struct identity *identity = identity_get();
        job_folder_name(&identity->job, identity->program, clock_read(CLOCK_REALTIME), state_pid(),
                        name);
        int error = prepare_run_folder(name, false);
        if (error) {
            notice_complain_of_output(
                "cannot write to %.400s (%s); set PERFSHIM_OUT to a writable folder",
                *named ? named : name, error_text(*named ? named_error : error));
        } else if (named_error) {
            notice_complain_of_output("cannot write to PERFSHIM_OUT=%.400s (%s); using %s", named,
                                      error_text(named_error), run_path);
        }
    }
    if (run_path[0]) {
        environment_set(out.name, run_path);
    }
}

const char *run_folder_path(void)
{
    return run_path;
}

/* One write to a file that is open for appending is atomic. */
bool run_folder_append(const char *name, const void *record, size_t bytes, size_t max_bytes)
{
    char path[PATH_MAX + NAME_MAX + sizeof "/"];
    stpcpy(stpcpy(stpcpy(path, run_path), "/"), name);
    int file =
        open(path, O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
    if (file < 0) {
        return true; /* the host may be out of descriptors for now */
    }
    struct stat status;
    bool is_written = fstat(file, &status) == 0 && S_ISREG(status.st_mode) &&
                      (size_t)status.st_size < max_bytes &&
                      write(file, record, bytes) == (ssize_t)bytes;
    close(file);
    return is_written;
}

static int open_with_status(int run, const char *name, struct stat *status)
{
    int folder = openat(run, name, FOLDER_FLAGS | O_NOFOLLOW);
    if (folder >= 0 && fstat(folder, status) != 0) {
        close(folder);
        return -1;
    }
    return folder;
}

static int reopen_own(int run)
{
    struct stat status;
    int own = open_with_status(run, own_name, &status);
    if (own >= 0 && (status.st_dev != own_status.st_dev || status.st_ino != own_status.st_ino)) {
        close(own);
        errno = ENOENT;
        return -1;
    }
    return own;
}

/* exec keeps the pid, and pids come round again, so a name that is taken gets a number. */
static bool make_own(int run, char name[NAME_MAX + 1])
{
    const struct identity *identity = identity_get();
    char *end = stpcpy(job_put_name_part(name, identity->program), ".");
    end = job_put_number(job_put_name_part(end, identity->host), state_pid());
    for (int image = 1; mkdirat(run, name, PRIVATE_MODE) != 0; image++) {
        if (errno != EEXIST || image == MAX_IMAGES_PER_PID) {
            return false;
        }
        job_put_number(end, image);
    }
    return true;
}

/* Processes that overshoot the cap together all remove their folders, and then try again. */
static bool make_own_within_cap(int run, char name[NAME_MAX + 1])
{
    for (int tries = 0; tries < MAX_TRIES_AT_CAP && !folder_cap_is_reached(run); tries++) {
        if (!make_own(run, name)) {
            return false;
        }
        if (!folder_cap_is_exceeded(run)) {
            return true;
        }
        unlinkat(run, name, AT_REMOVEDIR);
    }
    folder_cap_count_skipped(run);
    is_skipped = true;
    errno = EMLINK;
    return false;
}

static int create_own(int run)
{
    char name[NAME_MAX + 1];
    if (!make_own_within_cap(run, name)) {
        return -1;
    }
    int own = open_with_status(run, name, &own_status);
    if (own >= 0) {
        stpcpy(own_name, name);
    } else {
        int error = errno;
        unlinkat(run, name, AT_REMOVEDIR);
        errno = error;
    }
    return own;
}

int run_folder_open_own(void)
{
    if (is_skipped) {
        errno = EMLINK;
        return -1;
    }
    int run = open(run_path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (run < 0 && errno == ENOENT && mkdir(run_path, PRIVATE_MODE) == 0) {
        run = open(run_path, O_PATH | O_DIRECTORY | O_CLOEXEC | O_NOFOLLOW);
    }
    if (run < 0) {
        return -1;
    }
    int own = own_name[0] ? reopen_own(run) : -1;
    if (own < 0 && (!own_name[0] || errno == ENOENT || errno == ENOTDIR || errno == ELOOP)) {
        own = create_own(run);
    }
    int error = errno;
    close(run);
    errno = error;
    return own;
}

bool run_folder_is_skipped(void)
{
    return is_skipped;
}

const char *run_folder_own_name(void)
{
    return own_name;
}

void run_folder_forget_own(void)
{
    own_name[0] = '\0';
    is_skipped = false;
}
