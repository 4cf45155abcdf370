/* The ways in which a process starts another. */
#include <link.h>
#include <signal.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "tests/hosts/awkward/scenario.h"

enum {
    MANY_FORKS = 8
};

static _Noreturn void work_and_exit(void)
{
    churn(3000);
    mark();
    _exit(0);
}

static void finish_fork(pid_t child)
{
    if (child == 0) {
        work_and_exit();
    }
    await_success(child);
}

static void by_fork(void)
{
    finish_fork(fork());
}

static void by_fork_without_handlers(void)
{
    finish_fork(_Fork());
}

static void by_raw_clone(void)
{
    finish_fork((pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0));
}

static void by_fork_with_allocating_handlers(void)
{
    pthread_atfork(mark, mark, mark);
    by_fork();
}

static void *fork_here(void *unused)
{
    by_fork();
    return unused;
}

static void by_fork_from_a_thread(void)
{
    join_thread(start_thread(fork_here, NULL));
}

static void *work_in_thread(void *unused)
{
    churn(3000);
    return unused;
}

/* The child's first allocation comes from a thread that its parent never had. */
static void by_fork_then_threads(void)
{
    pid_t child = fork();
    if (child == 0) {
        pthread_t first = start_thread(work_in_thread, NULL);
        join_thread(start_thread(work_in_thread, NULL));
        join_thread(first);
    }
    finish_fork(child);
}

static void by_fork_while_threads_allocate(void)
{
    start_churning_threads();
    for (int count = 0; count < MANY_FORKS; count++) {
        by_fork();
    }
}

static int stay_in_walk(struct dl_phdr_info *library, size_t size, void *barrier)
{
    (void)library;
    (void)size;
    pthread_barrier_wait(barrier);
    pthread_barrier_wait(barrier);
    return 1;
}

static void *walk_libraries(void *barrier)
{
    dl_iterate_phdr(stay_in_walk, barrier);
    return NULL;
}

/* The child inherits the loader's lock, held by a thread that it does not have. */
static void by_fork_while_a_thread_walks_libraries(void)
{
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_t walker = start_thread(walk_libraries, &barrier);
    pthread_barrier_wait(&barrier);
    by_fork();
    pthread_barrier_wait(&barrier);
    join_thread(walker);
}

static void by_fork_then_exec(void)
{
    pid_t child = fork();
    if (child == 0) {
        execl(own_path, own_path, "nothing", NULL);
    }
    await_success(child);
}

static void by_fork_then_sigkill(void)
{
    pid_t child = fork();
    if (child == 0) {
        churn(1000000);
        mark();
        raise(SIGKILL);
    }
    int status = 0;
    CHECK(waitpid(child, &status, 0) == child && WTERMSIG(status) == SIGKILL);
}

static void vfork_and_exec(const char *program)
{
    pid_t child = vfork();
    if (child == 0) {
        execl(program, program, "nothing", NULL);
        _exit(0);
    }
    await_success(child);
}

static void by_vfork(void)
{
    vfork_and_exec(own_path);
}

static void by_vfork_whose_exec_fails(void)
{
    vfork_and_exec("/no/such/program");
}

static void by_posix_spawn(void)
{
    pid_t child = 0;
    char *arguments[] = {own_path, "nothing", NULL};
    CHECK(posix_spawn(&child, own_path, NULL, NULL, arguments, environ) == 0);
    await_success(child);
}

static void by_system(void)
{
    setenv("HOST", own_path, 1);
    CHECK(system("\"$HOST\" nothing") == 0);
}

static void by_popen(void)
{
    setenv("HOST", own_path, 1);
    FILE *output = popen("\"$HOST\" nothing", "r");
    char line[16] = "";
    CHECK(fgets(line, sizeof line, output) != NULL && strcmp(line, "nothing\n") == 0);
    CHECK(pclose(output) == 0);
}

static void by_subshells(void)
{
    setenv("HOST", own_path, 1);
    CHECK(system("(echo a; (\"$HOST\" nothing; echo b)) | cat; echo $(echo c) & wait") == 0);
}

static void await_descendants(void)
{
    for (int status = 0; wait(&status) > 0;) {
        CHECK(status == 0);
    }
}

static void by_double_fork(void)
{
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    if (fork() == 0) {
        CHECK(setsid() > 0);
        if (fork() != 0) {
            _exit(0);
        }
        CHECK(chdir("/") == 0);
        closefrom(0);
        work_and_exit();
    }
    await_descendants();
}

/* daemon() ends its caller through libc's internal _exit. */
static void by_daemon(void)
{
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    if (fork() == 0) {
        execl(own_path, own_path, "become_daemon", NULL);
    }
    await_descendants();
}

static void become_daemon(void)
{
    CHECK(daemon(0, 0) == 0);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        SCENARIO(by_fork),
        SCENARIO(by_fork_without_handlers),
        SCENARIO(by_raw_clone),
        SCENARIO(by_fork_with_allocating_handlers),
        SCENARIO(by_fork_from_a_thread),
        SCENARIO(by_fork_then_threads),
        SCENARIO(by_fork_while_threads_allocate),
        SCENARIO(by_fork_while_a_thread_walks_libraries),
        SCENARIO(by_fork_then_exec),
        SCENARIO(by_fork_then_sigkill),
        SCENARIO(by_vfork),
        SCENARIO(by_vfork_whose_exec_fails),
        SCENARIO(by_posix_spawn),
        SCENARIO(by_system),
        SCENARIO(by_popen),
        SCENARIO(by_subshells),
        SCENARIO(by_double_fork),
        SCENARIO(by_daemon),
        SCENARIO(become_daemon),
    };
    return RUN_SCENARIO(argc, argv, scenarios);
}
