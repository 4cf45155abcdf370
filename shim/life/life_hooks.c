/* The exported hooks of the life cycle: the loading of a library, and the ways in which a process
 * image ends. */
#include "shim/hooks/hook.h"
#include "shim/hooks/libc.h"
#include "shim/life/launches.h"
#include "shim/life/life.h"
#include "shim/life/tentative_children.h"
#include "shim/life/work_end.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#define EXIT_CODE_MASK 0xff

#define EACH_FORWARDED(X) \
    X(exit)               \
    X(_exit)              \
    X(quick_exit)         \
    X(daemon)             \
    X(execve)             \
    X(execvpe)            \
    X(fexecve)

EACH_FORWARDED(LIBC_DECLARE_NEXT)

/* glibc has it from 2.34. */
static int (*next_execveat)(int folder, const char *path, char *const arguments[],
                            char *const variables[], int flags);

static int quick_exit_code;

static void resolve(void)
{
    static _Atomic bool resolved;
    if (!resolved) {
        EACH_FORWARDED(LIBC_RESOLVE_NEXT)
        next_execveat = hook_next_definition("execveat");
        resolved = true;
    }
}

static void write_at_exit(int code)
{
    life_end(code & EXIT_CODE_MASK);
}

/* glibc's fcloseall is the same flush of stdio with which exit ends. It can block for long or raise
 * SIGPIPE, so it is done here, before other threads are parked and signals are blocked. */
static void on_normal_exit(int code, void *context)
{
    (void)context;
    if (state_is_recording()) {
        (void)fcloseall();
    }
    write_at_exit(code);
}

static void on_quick_exit(void)
{
    write_at_exit(quick_exit_code);
}

/* Registered this early, both run after the host's own handlers and destructors. */
void life_hooks_install(void)
{
    resolve();
    thread_hooks_install();
    on_exit(on_normal_exit, NULL);
    (void)at_quick_exit(on_quick_exit);
}

/* The _init of nearly every library calls this if anyone defines it. Wrapping dlopen instead would
 * lose its caller's RUNPATH. */
// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
EXPORT void __gmon_start__(void)
{
    int host_errno = errno;
    if (life_start()) {
        hook_scan_new_modules(__builtin_return_address(0));
    }
    errno = host_errno;
}

/* Under its own name it could not return, and so would not end in a tail call. That would leave a
 * frame of ours under the host's exit handlers. */
EXPORT void exit_hook(int code) __asm__("exit");

void exit_hook(int code)
{
    resolve();
    work_end_announce(false);
    void (*volatile real)(int) = next_exit;
    real(code);
}

EXPORT void _exit(int code)
{
    resolve();
    write_at_exit(code);
    next__exit(code);
    __builtin_unreachable();
}

EXPORT void _Exit(int code)
{
    _exit(code);
}

EXPORT void quick_exit(int code)
{
    resolve();
    quick_exit_code = code;
    work_end_announce(false);
    next_quick_exit(code);
    __builtin_unreachable();
}

static void mark_running_again(void)
{
    life_write((struct write_occasion){.state = RECORDING_RUNNING});
}

/* Its parent leaves by an _exit inside libc, which no hook sees. */
EXPORT int daemon(int keep_folder, int keep_descriptors)
{
    resolve();
    pid_t caller = getpid();
    life_write((struct write_occasion){.state = RECORDING_EXITED});
    int result = next_daemon(keep_folder, keep_descriptors);
    if (getpid() == caller) {
        mark_running_again();
    }
    return result;
}

struct exec_attempt {
    bool is_noted;
    bool has_marked_the_end; /* the recording now says that the image has ended */
};

/* Shells try each folder of PATH in turn, so a `path` that is not there is not worth the writing.
 * It is NULL if it is not known. */
static struct exec_attempt before_exec(const char *path, bool is_searched, char *const arguments[])
{
    resolve();
    int saved_errno = errno;
    bool is_noted =
        state_is_recording() && (!path || is_searched || access(path, F_OK) == 0 ||
                                 (errno != ENOENT && errno != ENOTDIR && errno != EFAULT));
    errno = saved_errno;
    struct exec_attempt attempt = {is_noted,
                                   is_noted && !state_is_tentative() && !state_is_vfork_child()};
    tentative_children_note_exec(true);
    if (attempt.has_marked_the_end) {
        life_write((struct write_occasion){.state = RECORDING_EXECED});
    }
    if (is_noted) {
        launches_note_exec(path, arguments);
    }
    return attempt;
}

static int after_failed_exec(struct exec_attempt attempt, int result)
{
    tentative_children_note_exec(false);
    if (attempt.is_noted) {
        launches_note_failed_exec();
    }
    if (attempt.has_marked_the_end) {
        mark_running_again();
    }
    return result;
}

/* The exported names are not used from here, since the host may define its own. */
static int exec_path(const char *path, char *const arguments[], char *const variables[])
{
    struct exec_attempt attempt = before_exec(path, false, arguments);
    return after_failed_exec(attempt, next_execve(path, arguments, variables));
}

static int exec_searching(const char *file, char *const arguments[], char *const variables[])
{
    struct exec_attempt attempt = before_exec(file, true, arguments);
    return after_failed_exec(attempt, next_execvpe(file, arguments, variables));
}

EXPORT int execve(const char *path, char *const arguments[], char *const variables[])
{
    return exec_path(path, arguments, variables);
}

EXPORT int execv(const char *path, char *const arguments[])
{
    return exec_path(path, arguments, environ);
}

EXPORT int execvpe(const char *file, char *const arguments[], char *const variables[])
{
    return exec_searching(file, arguments, variables);
}

EXPORT int execvp(const char *file, char *const arguments[])
{
    return exec_searching(file, arguments, environ);
}

EXPORT int fexecve(int descriptor, char *const arguments[], char *const variables[])
{
    struct exec_attempt attempt = before_exec(NULL, false, arguments);
    return after_failed_exec(attempt, next_fexecve(descriptor, arguments, variables));
}

EXPORT int execveat(int folder, const char *path, char *const arguments[], char *const variables[],
                    int flags)
{
    struct exec_attempt attempt = before_exec(NULL, false, arguments);
    int result = next_execveat
                     ? next_execveat(folder, path, arguments, variables, flags)
                     : (int)syscall(SYS_execveat, folder, path, arguments, variables, flags);
    return after_failed_exec(attempt, result);
}

typedef int exec_function(const char *path, char *const arguments[], char *const variables[]);

static int exec_listed(exec_function *exec, const char *path, const char *first, va_list rest,
                       bool variables_follow)
{
    va_list counting;
    va_copy(counting, rest);
    size_t count = 0;
    for (const char *argument = first; argument; argument = va_arg(counting, const char *)) {
        count++;
    }
    va_end(counting);
    char *arguments[count + 1];
    arguments[0] = (char *)first;
    for (size_t i = 1; i <= count; i++) {
        arguments[i] = va_arg(rest, char *);
    }
    return exec(path, arguments, variables_follow ? va_arg(rest, char **) : environ);
}

#define DEFINE_LISTED_EXEC(name, exec, variables_follow)                     \
    EXPORT int name(const char *path, const char *first, ...)                \
    {                                                                        \
        va_list rest;                                                        \
        va_start(rest, first);                                               \
        int result = exec_listed(exec, path, first, rest, variables_follow); \
        va_end(rest);                                                        \
        return result;                                                       \
    }

DEFINE_LISTED_EXEC(execl, exec_path, false)
DEFINE_LISTED_EXEC(execle, exec_path, true)
DEFINE_LISTED_EXEC(execlp, exec_searching, false)
