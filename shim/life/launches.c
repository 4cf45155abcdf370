#include "shim/life/launches.h"

#include "report/core/base/build_tools.h"
#include "report/core/base/numbers.h"
#include "report/core/run_files.h"
#include "shim/base/clock.h"
#include "shim/base/readable.h"
#include "shim/hooks/hook.h"
#include "shim/options/identity.h"
#include "shim/output/private_stack.h"
#include "shim/output/run_folder.h"
#include "shim/record/state.h"

#include <fcntl.h>
#include <spawn.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Of a long command or response file, so much is kept at each end. The middle is objects. */
#define KEPT_END_BYTES (8 << 10)

struct launch {
    int64_t unix_ns;
    pid_t spawned; /* 0 for an exec */
    bool has_failed;
    const char *path;
    char *const *arguments;
};

struct launch_record {
    struct recorded_launch head;
    char texts[LAUNCH_MAX_BYTES - sizeof(struct recorded_launch)];
};

static _Atomic bool is_file_full;

static char *room_for(struct launch_record *record, size_t bytes)
{
    return bytes <= sizeof *record - record->head.bytes ? (char *)record + record->head.bytes
                                                        : NULL;
}

static void add_text(struct launch_record *record, const char *text)
{
    size_t length = strnlen(text, KEPT_END_BYTES);
    char *room = room_for(record, length + 1);
    if (room) {
        *(char *)mempcpy(room, text, length) = '\0';
        record->head.bytes += length + 1;
    }
}

static void add_part_of_file(struct launch_record *record, int file, off_t start, size_t bytes)
{
    char *room = room_for(record, bytes + 2);
    ssize_t got = room ? pread(file, room + 1, bytes, start) : 0;
    if (got > 0) {
        room[0] = LAUNCH_RESPONSE_MARK;
        room[got + 1] = '\0';
        record->head.bytes += strlen(room) + 1;
    }
}

/* Opening a pipe would wake its writer, so only a regular file is opened. */
static bool add_response_file(struct launch_record *record, const char *path)
{
    struct stat status;
    bool is_regular = stat(path, &status) == 0 && S_ISREG(status.st_mode);
    int file = is_regular ? open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
    if (file < 0) {
        return false;
    }
    bool is_long = status.st_size > 2L * KEPT_END_BYTES;
    add_part_of_file(record, file, 0, is_long ? KEPT_END_BYTES : (size_t)status.st_size);
    if (is_long) {
        add_part_of_file(record, file, status.st_size - KEPT_END_BYTES, KEPT_END_BYTES);
    }
    close(file);
    return true;
}

/* To other programs, such as curl, an "@" names a file that is none of a profile's business. */
static void add_arguments(struct launch_record *record, const char *path, char *const arguments[])
{
    bool reads_responses = build_tool_makes_output(build_tool_of(path));
    size_t total = 0;
    for (char *const *word = arguments; *word; word++) {
        total += strlen(*word) + 1;
    }
    size_t offset = 0;
    for (char *const *word = arguments; *word; word++) {
        size_t end = offset + strlen(*word) + 1;
        bool is_kept = offset < KEPT_END_BYTES || total - end < KEPT_END_BYTES;
        if (is_kept &&
            !(reads_responses && **word == '@' && add_response_file(record, *word + 1))) {
            add_text(record, *word);
        }
        offset = end;
    }
}

static void append_launch(void *context)
{
    const struct launch *launch = context;
    struct launch_record record;
    record.head = (struct recorded_launch){
        .bytes = sizeof record.head,
        .has_failed = launch->has_failed,
        .unix_ns = launch->unix_ns,
        .parent = launch->spawned ? getpid() : getppid(),
        .child = launch->spawned ? launch->spawned : getpid(),
    };
    memcpy(record.head.host, identity_get()->host, sizeof record.head.host);
    /* The kernel answers a bad list with EFAULT. */
    if (readable_at((uintptr_t)launch->arguments) && readable_at((uintptr_t)launch->arguments[0])) {
        const char *path = launch->path ? launch->path : launch->arguments[0];
        char folder[PATH_MAX];
        add_text(&record, syscall(SYS_getcwd, folder, sizeof folder) > 0 ? folder : "");
        add_text(&record, path);
        add_arguments(&record, path, launch->arguments);
    }
    if (!run_folder_append(RUN_LAUNCHES_FILE_NAME, &record, record.head.bytes,
                           RUN_LAUNCHES_MAX_BYTES)) {
        is_file_full = true;
    }
}

static void note(struct launch launch)
{
    if (!is_file_full && state_is_recording() && *run_folder_path()) {
        run_on_private_stack(append_launch, &launch);
    }
}

void launches_note_exec(const char *path, char *const arguments[])
{
    note((struct launch){clock_read(CLOCK_REALTIME), .path = path, .arguments = arguments});
}

void launches_note_failed_exec(void)
{
    note((struct launch){clock_read(CLOCK_REALTIME), .has_failed = true});
}

static int spawn(struct hook_binding *binding, pid_t *child, const char *path,
                 const posix_spawn_file_actions_t *actions, const posix_spawnattr_t *attributes,
                 char *const arguments[], char *const variables[])
{
    __typeof__(posix_spawn) *real = binding->real;
    pid_t own_child;
    child = child ? child : &own_child;
    int64_t unix_ns = clock_read(CLOCK_REALTIME);
    int error = real(child, path, actions, attributes, arguments, variables);
    if (error == 0) {
        note((struct launch){unix_ns, *child, .path = path, .arguments = arguments});
    }
    return error;
}

void launches_watch(void)
{
    static const struct hook hooks[] = {
        HOOK_TYPED("posix_spawn", spawn, NULL),
        HOOK_TYPED("posix_spawnp", spawn, NULL),
    };
    static const struct hook_table table = {hooks, COUNT_OF(hooks), .libc_only = true};
    hook_register(&table);
}
