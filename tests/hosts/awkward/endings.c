/* The ways in which a process image ends. */
#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "tests/hosts/awkward/scenario.h"

enum {
    STATUS = 3
};

#define NEXT_IMAGE ((char *[]){own_path, "nothing", NULL})

static void by_exit(void)
{
    atexit(mark);
    exit(STATUS);
}

static void by_posix_exit(void)
{
    _exit(STATUS);
}

static void by_c99_exit(void)
{
    _Exit(STATUS);
}

static void by_quick_exit(void)
{
    at_quick_exit(mark);
    quick_exit(STATUS);
}

static void by_exit_inside_exit(void)
{
    atexit(by_posix_exit);
}

static void by_system_call(void)
{
    syscall(SYS_exit_group, STATUS);
}

static void by_abort(void)
{
    abort();
}

static void by_bad_pointer(void)
{
    volatile int *volatile nowhere = NULL;
    *nowhere = 1;
}

static int recurse(volatile int depth)
{
    churn(1);
    return depth < 0 ? 0 : recurse(depth + 1) + depth;
}

static void by_stack_overflow(void)
{
    enum {
        STACK_BYTES = 256 * 1024
    };
    CHECK(setrlimit(RLIMIT_STACK, &(struct rlimit){STACK_BYTES, STACK_BYTES}) == 0);
    recurse(0);
}

static void by_sigterm(void)
{
    raise(SIGTERM);
}

static void by_sigkill(void)
{
    raise(SIGKILL);
}

static void exit_at_once(int number)
{
    (void)number;
    _exit(STATUS);
}

static void by_handler_inside_malloc(void)
{
    signal(SIGALRM, exit_at_once);
    ualarm(3000, 0);
    for (;;) {
        churn(100);
    }
}

static void by_execl(void)
{
    execl(own_path, own_path, "nothing", NULL);
}

static void by_execle(void)
{
    execle(own_path, own_path, "nothing", NULL, environ);
}

static void by_execlp(void)
{
    execlp(own_path, own_path, "nothing", NULL);
}

static void by_execv(void)
{
    execv(own_path, NEXT_IMAGE);
}

static void by_execve(void)
{
    execve(own_path, NEXT_IMAGE, environ);
}

static void by_execvp(void)
{
    execvp(own_path, NEXT_IMAGE);
}

static void by_execvpe(void)
{
    execvpe(own_path, NEXT_IMAGE, environ);
}

static void by_fexecve(void)
{
    fexecve(open(own_path, O_RDONLY | O_CLOEXEC), NEXT_IMAGE, environ);
}

static void by_execveat(void)
{
    execveat(AT_FDCWD, own_path, NEXT_IMAGE, environ, 0);
}

static void by_exec_with_empty_environment(void)
{
    execve("/usr/bin/env", (char *[]){"env", NULL}, (char *[]){NULL});
}

static void by_exec_while_threads_allocate(void)
{
    start_churning_threads();
    by_execv();
}

static void after_failed_exec(void)
{
    CHECK(execv("/no/such/program", NEXT_IMAGE) == -1 && errno == ENOENT);
}

static void killed_after_failed_exec(void)
{
    after_failed_exec();
    mark();
    by_sigkill();
}

static void *call_exit(void *unused)
{
    (void)unused;
    exit(STATUS);
}

static void by_exit_from_another_thread(void)
{
    start_churning_threads();
    start_thread(call_exit, NULL);
    churn_forever(NULL);
}

static void *exit_with_the_others(void *barrier)
{
    pthread_barrier_wait(barrier);
    _exit(STATUS);
}

static void by_many_threads_at_once(void)
{
    enum {
        THREADS = 4
    };
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, THREADS);
    for (int started = 1; started < THREADS; started++) {
        start_thread(exit_with_the_others, &barrier);
    }
    exit_with_the_others(&barrier);
}

static void *outlive(void *main_thread)
{
    join_thread(*(pthread_t *)main_thread);
    churn(5000);
    mark();
    return NULL;
}

static void by_pthread_exit_from_main(void)
{
    static pthread_t main_thread;
    main_thread = pthread_self();
    start_thread(outlive, &main_thread);
    pthread_exit(NULL);
}

/* Writing the CSV calls functions that are cancellation points, which _exit is not. */
static void with_cancellation_pending(void)
{
    pthread_cancel(pthread_self());
    _exit(STATUS);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        SCENARIO(by_exit),
        SCENARIO(by_posix_exit),
        SCENARIO(by_c99_exit),
        SCENARIO(by_quick_exit),
        SCENARIO(by_exit_inside_exit),
        SCENARIO(by_system_call),
        SCENARIO(by_abort),
        SCENARIO(by_bad_pointer),
        SCENARIO(by_stack_overflow),
        SCENARIO(by_sigterm),
        SCENARIO(by_sigkill),
        SCENARIO(by_handler_inside_malloc),
        SCENARIO(by_execl),
        SCENARIO(by_execle),
        SCENARIO(by_execlp),
        SCENARIO(by_execv),
        SCENARIO(by_execve),
        SCENARIO(by_execvp),
        SCENARIO(by_execvpe),
        SCENARIO(by_fexecve),
        SCENARIO(by_execveat),
        SCENARIO(by_exec_with_empty_environment),
        SCENARIO(by_exec_while_threads_allocate),
        SCENARIO(after_failed_exec),
        SCENARIO(killed_after_failed_exec),
        SCENARIO(by_exit_from_another_thread),
        SCENARIO(by_many_threads_at_once),
        SCENARIO(by_pthread_exit_from_main),
        SCENARIO(with_cancellation_pending),
    };
    return RUN_SCENARIO(argc, argv, scenarios);
}
