/* Ways in which control leaves a call, or comes in during one. Usage: control SCENARIO */
#include "tests/hosts/functions/callee.h"

#include <execinfo.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

enum {
    TICKS = 2000,
    STACK_BYTES = 1 << 18,
    FIBERS = 3
};

static sigjmp_buf landing;
static volatile sig_atomic_t ticks;

static long jump_out(long value)
{
    siglongjmp(landing, (int)value);
}

static void longjmps(void)
{
    for (volatile long i = 0; i < 1000000; i++) {
        if (sigsetjmp(landing, 0) == 0) {
            lib_call(jump_out, 1);
        }
    }
    lib_next(0);
}

static void note_cleanup(void *count)
{
    ++*(int *)count;
}

static void *wait_for_cancel(void *count)
{
    pthread_cleanup_push(note_cleanup, count);
    lib_call(lib_sleep, 100000);
    pthread_cleanup_pop(0);
    return NULL;
}

static void cancellation(void)
{
    int cleanups = 0;
    for (int i = 0; i < 5; i++) {
        pthread_t thread;
        void *result = NULL;
        pthread_create(&thread, NULL, wait_for_cancel, &cleanups);
        pthread_cancel(thread);
        pthread_join(thread, &result);
        CHECK(result == PTHREAD_CANCELED);
    }
    CHECK(cleanups == 5);
}

static long descend(long depth)
{
    return depth > 0 ? lib_call(descend, depth - 1) : 0;
}

static void recursion(void)
{
    CHECK(descend(1000) == 1000);
}

static void deep_recursion(void)
{
    CHECK(descend(3000) == 3000);
}

static void set_timer(void (*handler)(int), int flags)
{
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, NULL);
    struct timeval interval = {0, handler == SIG_IGN ? 0 : 100};
    setitimer(ITIMER_REAL, &(struct itimerval){interval, interval}, NULL);
}

static void call_in_handler(int number)
{
    lib_call(lib_counted, number);
    if (++ticks == TICKS) {
        set_timer(SIG_IGN, 0);
    }
}

static void interrupt_calls(int flags)
{
    set_timer(call_in_handler, flags);
    while (ticks < TICKS) {
        CHECK(lib_call(lib_counted, 1) == 2);
    }
    printf("%ld\n", callee_counted_calls);
}

static void handler(void)
{
    interrupt_calls(0);
}

/* The handler's stack lies above the calls that it interrupts. */
static void alternate_stack(void)
{
    char stack[STACK_BYTES];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    interrupt_calls(SA_ONSTACK);
    sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
}

static void jump_from_handler(int number)
{
    if (++ticks == TICKS) {
        set_timer(SIG_IGN, 0);
    }
    jump_out(number);
}

static void handler_jumps(void)
{
    if (sigsetjmp(landing, 1) == 0) {
        set_timer(jump_from_handler, 0);
    }
    while (ticks < TICKS) {
        lib_counted(1);
    }
    lib_next(0);
    printf("%ld\n", callee_counted_calls);
}

static void *expected_frame;

static long find_frame(long found)
{
    void *frames[32];
    for (int i = backtrace(frames, 32); i-- > 0;) {
        found += frames[i] == expected_frame;
    }
    return found;
}

__attribute__((noinline)) static void walk(void)
{
    expected_frame = __builtin_return_address(0);
    CHECK(lib_call(find_frame, 0) == 2);
    CHECK(lib_jump(find_frame, 0) == 1);
}

static ucontext_t scheduler;
static ucontext_t contexts[FIBERS];

static long yield(long fiber)
{
    swapcontext(&contexts[fiber], &scheduler);
    return fiber;
}

static void run_fiber(int fiber)
{
    for (int i = 0; i < 100; i++) {
        CHECK(lib_call(yield, fiber) == fiber + 1);
    }
}

static void fibers(void)
{
    static char stacks[FIBERS][STACK_BYTES];
    for (int i = 0; i < FIBERS; i++) {
        getcontext(&contexts[i]);
        contexts[i].uc_stack = (stack_t){.ss_sp = stacks[i], .ss_size = STACK_BYTES};
        contexts[i].uc_link = &scheduler;
        makecontext(&contexts[i], (void (*)(void))run_fiber, 1, i);
    }
    for (int i = 0; i < 101 * FIBERS; i++) {
        swapcontext(&scheduler, &contexts[i % FIBERS]);
    }
}

static long fork_inside(long unused)
{
    (void)unused;
    return fork();
}

static void await_child(pid_t child)
{
    int status = -1;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static void forks(void)
{
    lib_next(0);
    pid_t child = (pid_t)lib_call(fork_inside, 0) - 1;
    for (int i = 0; i < (child == 0 ? 7 : 2); i++) {
        lib_next(0);
    }
    if (child != 0) {
        await_child(child);
    }
}

static void vforks(void)
{
    for (int i = 0; i < 3; i++) {
        pid_t child = vfork(); // NOLINT(clang-analyzer-security.insecureAPI.vfork)
        if (child == 0) {
            _exit(0);
        }
        await_child(child);
        lib_next(0);
    }
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        {"longjmps", longjmps},
        {"cancellation", cancellation},
        {"recursion", recursion},
        {"deep_recursion", deep_recursion},
        {"handler", handler},
        {"alternate_stack", alternate_stack},
        {"handler_jumps", handler_jumps},
        {"walk", walk},
        {"fibers", fibers},
        {"forks", forks},
        {"vforks", vforks},
    };
    return run_scenario(scenarios, argv[argc - 1]);
}
