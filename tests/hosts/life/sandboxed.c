/* Usage: sandboxed SYSTEM_CALL_NUMBER ERRNO
 * Makes one system call fail for good, as a sandbox would, and then lives a full life: a thread, a
 * mapping, a child and a failed exec. Its own steps may fail too; it prints how each went. */
#include <dlfcn.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "tests/hosts/awkward/scenario.h"

static void refuse(unsigned number, unsigned error)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | error),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {.len = sizeof steps / sizeof *steps, .filter = steps};
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    /* Behind the back of the library, which would otherwise stop making calls. */
    __typeof__(syscall) *unhooked_syscall = dlsym(RTLD_NEXT, "syscall");
    CHECK(unhooked_syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &filter) == 0);
}

static void *work(void *unused)
{
    churn(3000);
    munmap(mmap(NULL, 1 << 20, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1 << 20);
    return unused;
}

/* pthread_join sleeps on a futex only if the thread is still running, and aborts if that is
 * refused. Polling makes no system call, so the outcome does not depend on which thread is faster.
 */
static void join_without_sleeping(pthread_t thread)
{
    while (pthread_tryjoin_np(thread, NULL) == EBUSY) {
    }
}

int main(int argc, char **argv)
{
    CHECK(argc == 3);
    refuse((unsigned)atoi(argv[1]), (unsigned)atoi(argv[2]));
    work(NULL);

    pthread_t thread;
    int failure = pthread_create(&thread, NULL, work, NULL);
    if (failure == 0) {
        join_without_sleeping(thread);
    }
    pid_t child = fork();
    if (child == 0) {
        work(NULL);
        _exit(0);
    }
    int status = -1;
    waitpid(child, &status, 0);
    execl("/no/such/program", "program", NULL);
    printf("thread %d, child %d, exec %d\n", failure, status, errno);
    return 0;
}
