/* parent HOW COMMAND   runs a shell's command, waits for it by HOW, and prints what it learnt
 * parent leave STATUS  touches 48 MiB, and ends by a raw exit_group, or by the signal -STATUS
 * parent cancel        cancels a thread that waits */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static char touched[48 << 20];
static volatile int handled_status = -1;

static void leave(int status)
{
    memset(touched, 1, sizeof touched);
    if (status < 0) {
        kill(getpid(), -status);
    }
    syscall(SYS_exit_group, status * touched[getpid() % 2]);
}

static void on_child(int signal)
{
    (void)signal;
    int status;
    if (waitpid(-1, &status, WNOHANG) > 0) {
        handled_status = status;
    }
}

static int wait_in_handler(void)
{
    sigset_t none;
    sigemptyset(&none);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = on_child}, NULL);
    while (handled_status < 0) {
        sigsuspend(&none);
    }
    return handled_status;
}

static int wait_by(const char *how, pid_t child)
{
    int status = -1;
    siginfo_t info;
    struct rusage usage;
    if (strcmp(how, "wait") == 0) {
        wait(NULL);
    } else if (strcmp(how, "waitpid") == 0) {
        waitpid(child, &status, 0);
    } else if (strcmp(how, "wait3") == 0) {
        wait3(&status, 0, NULL);
    } else if (strcmp(how, "wait4") == 0) {
        wait4(child, &status, 0, &usage);
    } else if (strcmp(how, "waitid") == 0) {
        waitid(P_PID, (id_t)child, &info, WEXITED);
        status = info.si_status;
    } else if (strcmp(how, "handler") == 0) {
        status = wait_in_handler();
    } else {
        syscall(SYS_wait4, child, &status, 0, NULL);
    }
    return status;
}

static int run(const char *how, const char *command)
{
    if (strcmp(how, "system") == 0) {
        return system(command); // NOLINT(cert-env33-c)
    }
    if (strcmp(how, "pclose") == 0) {
        return pclose(popen(command, "r")); // NOLINT(cert-env33-c)
    }
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGCHLD);
    sigprocmask(SIG_BLOCK, &blocked, NULL);
    pid_t child = fork();
    if (child == 0) {
        execl("/bin/sh", "sh", "-c", command, NULL);
        _exit(1);
    }
    errno = EDOM;
    return wait_by(how, child);
}

static void *wait_for_any(void *result)
{
    wait(NULL);
    return result;
}

static int cancel(void)
{
    pid_t child = fork();
    if (child == 0) {
        pause();
    }
    pthread_t thread;
    void *result = NULL;
    pthread_create(&thread, NULL, wait_for_any, NULL);
    pthread_cancel(thread);
    pthread_join(thread, &result);
    kill(child, SIGKILL);
    return result == PTHREAD_CANCELED && wait(NULL) == child && wait(NULL) < 0 && errno == ECHILD;
}

int main(int argc, char **argv)
{
    if (argc < 3) {
        return cancel() ? 0 : 1;
    }
    if (strcmp(argv[1], "leave") == 0) {
        leave((int)strtol(argv[2], NULL, 10));
    }
    int status = run(argv[1], argv[2]);
    printf("status %d, errno %d\n", status, errno);
    return 0;
}
