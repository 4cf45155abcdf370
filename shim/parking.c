#include "shim/parking.h"

#include "shim/lock.h"
#include "shim/thread.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/single_threaded.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#define SETUID_SIGNAL 33
#define LISTING_BYTES 4096

/* The writing may depend on a thread of the host's, if that serves the run's filesystem. */
#define MAX_WRITING_S 60

/* A thread that goes on as if it had been preempted may do so soon. One whose call the signal has
 * cut short would see EINTR, so it stays for as long as can be borne. */
static const struct timespec short_stay = {.tv_nsec = 20000000};
static const struct timespec long_stay = {.tv_sec = 1};

/* glibc's sigaction refuses this signal, so the kernel's own structure is used. */
struct kernel_action {
    void (*handler)(int number, siginfo_t *info, void *context);
    unsigned long flags;
    void (*restorer)(void);
    signal_set mask;
};

static struct kernel_action libc_action;

/* A futex: the pid while its last tables are being written, so that a forked child is not held. */
static _Atomic pid_t ending_pid;

static _Atomic bool needs_locks;
static _Atomic bool has_stragglers;

static void stay(const struct timespec *after_writing)
{
    pid_t pid = getpid();
    while (ending_pid == pid && (syscall(SYS_futex, &ending_pid, FUTEX_WAIT_PRIVATE, pid,
                                         &(struct timespec){.tv_sec = MAX_WRITING_S}) == 0 ||
                                 errno == EINTR)) {
    }
    syscall(SYS_nanosleep, after_writing, NULL);
}

static bool was_cut_short(const ucontext_t *context)
{
#if defined(__x86_64__)
    return context->uc_mcontext.gregs[REG_RAX] == -EINTR;
#else
    return (long long)context->uc_mcontext.regs[0] == -EINTR;
#endif
}

/* glibc sends the signal with tgkill, and perfshim with a queue. */
static void on_signal(int number, siginfo_t *info, void *context)
{
    int saved_errno = errno;
    if (info->si_code != SI_QUEUE) {
        libc_action.handler(number, info, context);
    } else if (lock_interruptible_count > 0 && needs_locks) {
        has_stragglers = true;
    } else {
        stay(was_cut_short(context) ? &long_stay : &short_stay);
    }
    errno = saved_errno;
}

/* False if libc has no handler, and so has started no thread. Go needs SA_ONSTACK. */
static bool install_handler(void)
{
    struct kernel_action action;
    if (syscall(SYS_rt_sigaction, SETUID_SIGNAL, NULL, &action, sizeof action.mask) != 0 ||
        !(action.flags & SA_SIGINFO) || (uintptr_t)action.handler <= (uintptr_t)SIG_IGN) {
        return false;
    }
    if (action.handler == on_signal) {
        return true;
    }
    libc_action = action;
    action.handler = on_signal;
    action.flags |= SA_RESTART | SA_ONSTACK;
    action.mask = ALL_SIGNALS;
    return syscall(SYS_rt_sigaction, SETUID_SIGNAL, &action, NULL, sizeof action.mask) == 0;
}

static void stop_thread(pid_t pid, pid_t own_tid, pid_t tid)
{
    if (tid > 0 && tid != own_tid) {
        siginfo_t info = {.si_signo = SETUID_SIGNAL, .si_code = SI_QUEUE};
        syscall(SYS_rt_tgsigqueueinfo, pid, tid, SETUID_SIGNAL, &info);
    }
}

static bool stop_listed_threads(pid_t pid, pid_t own_tid)
{
    int folder = open("/proc/self/task", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0) {
        return false;
    }
    _Alignas(struct dirent64) char listing[LISTING_BYTES];
    bool lists_this_thread = false;
    for (ssize_t bytes; (bytes = getdents64(folder, listing, sizeof listing)) > 0;) {
        for (ssize_t at = 0; at < bytes;) {
            const struct dirent64 *entry = (const struct dirent64 *)(listing + at);
            pid_t tid = (pid_t)strtol(entry->d_name, NULL, 10);
            lists_this_thread |= tid == own_tid;
            stop_thread(pid, own_tid, tid);
            at += entry->d_reclen;
        }
    }
    close(folder);
    return lists_this_thread;
}

/* Without a /proc of this namespace, or a descriptor, those that have made a hooked call remain. */
void parking_stop_others(void)
{
    if (__libc_single_threaded || !install_handler()) {
        return;
    }
    pid_t pid = getpid();
    pid_t own_tid = gettid();
    if (!stop_listed_threads(pid, own_tid)) {
        for (const struct thread *thread = thread_newest(); thread; thread = thread->older) {
            stop_thread(pid, own_tid, thread->tid);
        }
    }
}

void parking_stop_stragglers(void)
{
    needs_locks = false;
    if (atomic_exchange(&has_stragglers, false)) {
        parking_stop_others();
    }
}

void parking_begin(void)
{
    pid_t pid = getpid();
    if (atomic_exchange(&ending_pid, pid) == pid) {
        stay(&long_stay);
    }
    needs_locks = true;
}

void parking_end(void)
{
    ending_pid = 0;
    if (!__libc_single_threaded) {
        syscall(SYS_futex, &ending_pid, FUTEX_WAKE_PRIVATE, INT_MAX);
    }
}
