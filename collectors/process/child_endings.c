/* Notes how each child ended, in the run's file of endings. A child that leaves by its own system
 * call, as Go programs do, cannot say so itself, and neither can one that a signal kills.
 *
 * Shells wait from their SIGCHLD handlers, so all of this is async-signal-safe. */
#include "report/core/run_files.h"
#include "shim/base/clock.h"
#include "shim/base/loader.h"
#include "shim/hooks/libc.h"
#include "shim/life/tentative_children.h"
#include "shim/options/identity.h"
#include "shim/output/private_stack.h"
#include "shim/output/run_folder.h"
#include "shim/record/state.h"

#include <gnu/libc-version.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define EACH_FORWARDED(X) \
    X(wait)               \
    X(waitpid)            \
    X(wait3)              \
    X(wait4)              \
    X(waitid)             \
    X(system)             \
    X(popen)              \
    X(pclose)

EACH_FORWARDED(LIBC_DECLARE_NEXT)

struct reaped {
    pid_t child; /* 0 if libc keeps it to itself */
    int wait_status;
    int64_t since_unix_ns;
    int64_t max_rss_bytes;
    int64_t cpu_ns;
};

/* The pipe that this thread opened last. */
static _Thread_local struct {
    const FILE *stream;
    int64_t since_unix_ns;
} last_pipe;

static _Atomic bool is_file_full;

/* libc's wait and waitpid are calls of its wait4, which also gives the child's usage. They are
 * replaced by that unless another library wraps one of the three. Before glibc 2.31 they are not,
 * and a thread cannot be cancelled in wait4. */
static bool are_waits_libcs;

__attribute__((constructor)) static void resolve(void)
{
    static _Atomic bool resolved;
    if (!resolved) {
        EACH_FORWARDED(LIBC_RESOLVE_NEXT)
        are_waits_libcs = strverscmp(gnu_get_libc_version(), "2.31") >= 0 &&
                          loader_is_in_libc(next_wait) && loader_is_in_libc(next_waitpid) &&
                          loader_is_in_libc(next_wait4);
        resolved = true;
    }
}

static void append_ending(void *context)
{
    const struct reaped *reaped = context;
    struct recorded_ending ending = {
        .seen_unix_ns = clock_read(CLOCK_REALTIME),
        .since_unix_ns = reaped->since_unix_ns,
        .max_rss_bytes = reaped->max_rss_bytes,
        .parent = getpid(),
        .child = reaped->child,
        .wait_status = reaped->wait_status,
        .cpu_ns = reaped->cpu_ns,
    };
    memcpy(ending.host, identity_get()->host, sizeof ending.host);
    /* A child starts out with its parent's maximum. */
    struct rusage own;
    if (getrusage(RUSAGE_SELF, &own) != 0 || ending.max_rss_bytes <= own.ru_maxrss * 1024) {
        ending.max_rss_bytes = 0;
    }
    if (!run_folder_append(RUN_ENDINGS_FILE_NAME, &ending, sizeof ending, RUN_ENDINGS_MAX_BYTES)) {
        is_file_full = true;
    }
}

static void note_ending(struct reaped reaped)
{
    bool has_ended = WIFEXITED(reaped.wait_status) || WIFSIGNALED(reaped.wait_status);
    if (!has_ended || !state_is_recording()) {
        return;
    }
    tentative_children_note_reaped();
    if (!is_file_full && *run_folder_path()) {
        run_on_private_stack(append_ending, &reaped);
    }
}

static pid_t note_waited(pid_t child, const int *status, const struct rusage *usage)
{
    if (child > 0 && WIFSIGNALED(*status)) {
        tentative_children_note_killed(child, usage);
    }
    if (child > 0) {
        struct timeval cpu;
        timeradd(&usage->ru_utime, &usage->ru_stime, &cpu);
        note_ending((struct reaped){child, *status, .max_rss_bytes = usage->ru_maxrss * 1024,
                                    .cpu_ns = clock_ns_between((struct timeval){0}, cpu)});
    }
    return child;
}

static struct rusage usage_of_children(void)
{
    struct rusage usage = {0};
    if (state_is_recording()) {
        getrusage(RUSAGE_CHILDREN, &usage);
    }
    return usage;
}

/* For a call that gives no usage. The growth in the total of all children stands in for it, and is
 * too much if another thread has reaped one meanwhile. */
static pid_t note_waited_since(pid_t child, const int *status, const struct rusage *before)
{
    if (child > 0 && WIFSIGNALED(*status)) {
        struct rusage usage = usage_of_children();
        timersub(&usage.ru_utime, &before->ru_utime, &usage.ru_utime);
        timersub(&usage.ru_stime, &before->ru_stime, &usage.ru_stime);
        usage.ru_minflt -= before->ru_minflt;
        usage.ru_maxrss = usage.ru_maxrss > before->ru_maxrss ? usage.ru_maxrss : 0;
        tentative_children_note_killed(child, &usage);
    }
    if (child > 0) {
        note_ending((struct reaped){child, .wait_status = *status});
    }
    return child;
}

EXPORT pid_t wait(int *status)
{
    int own_status = 0;
    status = status ? status : &own_status;
    resolve();
    if (are_waits_libcs) {
        struct rusage usage;
        return note_waited(next_wait4(-1, status, 0, &usage), status, &usage);
    }
    struct rusage before = usage_of_children();
    return note_waited_since(next_wait(status), status, &before);
}

EXPORT pid_t waitpid(pid_t wanted, int *status, int options)
{
    int own_status = 0;
    status = status ? status : &own_status;
    resolve();
    if (are_waits_libcs) {
        struct rusage usage;
        return note_waited(next_wait4(wanted, status, options, &usage), status, &usage);
    }
    struct rusage before = usage_of_children();
    return note_waited_since(next_waitpid(wanted, status, options), status, &before);
}

EXPORT pid_t wait3(int *status, int options, struct rusage *usage)
{
    int own_status = 0;
    struct rusage own_usage;
    status = status ? status : &own_status;
    usage = usage ? usage : &own_usage;
    resolve();
    return note_waited(next_wait3(status, options, usage), status, usage);
}

EXPORT pid_t wait4(pid_t wanted, int *status, int options, struct rusage *usage)
{
    int own_status = 0;
    struct rusage own_usage;
    status = status ? status : &own_status;
    usage = usage ? usage : &own_usage;
    resolve();
    return note_waited(next_wait4(wanted, status, options, usage), status, usage);
}

/* With WNOWAIT the child stays, for a later call. */
EXPORT int waitid(idtype_t kind, id_t wanted, siginfo_t *info, int options)
{
    siginfo_t own_info;
    info = info ? info : &own_info;
    resolve();
    struct rusage before = usage_of_children();
    int result = next_waitid(kind, wanted, info, options);
    if (result != 0 || (options & WNOWAIT)) {
        return result;
    }
    if (info->si_code == CLD_EXITED) {
        note_waited_since(info->si_pid, &(int){W_EXITCODE(info->si_status, 0)}, &before);
    } else if (info->si_code == CLD_KILLED || info->si_code == CLD_DUMPED) {
        note_waited_since(info->si_pid, &(int){W_EXITCODE(0, info->si_status)}, &before);
    }
    return result;
}

EXPORT int system(const char *command)
{
    resolve();
    int64_t since_unix_ns = clock_read(CLOCK_REALTIME);
    int status = next_system(command);
    if (command && status != -1) {
        note_ending((struct reaped){.wait_status = status, .since_unix_ns = since_unix_ns});
    }
    return status;
}

EXPORT FILE *popen(const char *command, const char *mode)
{
    resolve();
    last_pipe.since_unix_ns = clock_read(CLOCK_REALTIME);
    FILE *stream = next_popen(command, mode);
    last_pipe.stream = stream;
    return stream;
}

EXPORT int pclose(FILE *stream)
{
    resolve();
    int64_t since_unix_ns = stream == last_pipe.stream ? last_pipe.since_unix_ns : 0;
    int status = next_pclose(stream);
    if (since_unix_ns != 0 && status != -1) {
        last_pipe.stream = NULL;
        note_ending((struct reaped){.wait_status = status, .since_unix_ns = since_unix_ns});
    }
    return status;
}
