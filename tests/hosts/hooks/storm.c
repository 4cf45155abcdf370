/* storm timer TICKS | storm step
 *
 * Makes a call through each kind of hook, over and over, while a signal handler does the same. The
 * handler runs on a fast timer, or after every instruction. It checks each answer, and prints how
 * many mappings and blocks it has made. */
#include "tests/hosts/hooks/subject.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

enum {
    HOOKED = 1000,
    MAPPED_BYTES = 65536,
    BLOCK_BYTES = 20000,
    GAP_NS = 20000
};

static atomic_long mappings;
static atomic_long ticks;
static long blocks;
static pid_t own_id;
static int no_new_privileges;
static timer_t timer;

static void expect(bool holds, const char *what)
{
    if (!holds) {
        dprintf(STDERR_FILENO, "wrong answer from %s\n", what);
        _exit(1);
    }
}

static void map_and_unmap(void)
{
    char *pages = mmap(NULL, MAPPED_BYTES, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mappings++;
    expect(pages != MAP_FAILED, "mmap");
    expect(mprotect(pages, MAPPED_BYTES, PROT_READ | PROT_WRITE) == 0, "mprotect");
    pages[0] = 1;
    expect(munmap(pages, MAPPED_BYTES) == 0, "munmap");
}

static void make_safe_calls(long digit)
{
    expect(subject_step((int)digit) == digit + 1 + HOOKED, "a typed hook");
    expect(subject_add(1, 2, 3, 4, 5, 6, 7, 8, digit) == 36 + digit + HOOKED, "a generic hook");
    int (*step)(int) = (int (*)(int))subject_look_up("subject_step");
    expect(step(0) == 1 + HOOKED, "a look-up");
    expect(prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == no_new_privileges, "prctl");
    expect(syscall(SYS_gettid) == own_id, "syscall");
    map_and_unmap();
}

static void make_all_calls(void)
{
    errno = EDOM;
    make_safe_calls(1);
    free(malloc(BLOCK_BYTES));
    blocks++;
    expect(errno == EDOM, "errno");
}

/* The timer is set anew by each tick, so that the program moves on however slow the machine is. */
static void set_timer(void)
{
    timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = GAP_NS + ticks * 97 % GAP_NS},
                  NULL);
}

static void on_tick(int number)
{
    (void)number;
    make_safe_calls(2);
    ticks++;
    set_timer();
}

static void run_under_timer(long wanted_ticks)
{
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_tick, .sa_flags = SA_RESTART}, NULL);
    expect(timer_create(CLOCK_MONOTONIC, NULL, &timer) == 0, "timer_create");
    set_timer();
    while (ticks < wanted_ticks) {
        make_all_calls();
    }
    signal(SIGALRM, SIG_IGN);
}

#if defined(__x86_64__)
#define TRAP_FLAG 0x100

static volatile bool is_stepping;

/* It stands in for a timer's handler, which cannot run while the timer's signal is blocked. */
static void on_step(int number, siginfo_t *info, void *untyped_context)
{
    (void)number;
    (void)info;
    ucontext_t *context = untyped_context;
    greg_t *flags = &context->uc_mcontext.gregs[REG_EFL];
    *flags = is_stepping ? *flags | TRAP_FLAG : *flags & ~TRAP_FLAG;
    if (!sigismember(&context->uc_sigmask, SIGALRM)) {
        make_safe_calls(2);
        ticks++;
    }
}

static void run_by_steps(void)
{
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_step, .sa_flags = SA_SIGINFO}, NULL);
    is_stepping = true;
    raise(SIGTRAP);
    make_all_calls();
    make_all_calls();
    is_stepping = false;
    expect(ticks > 500, "the trap flag");
}
#endif

int main(int argc, char **argv)
{
    own_id = gettid();
    no_new_privileges = prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0);
    if (argc == 3 && strcmp(argv[1], "timer") == 0) {
        run_under_timer(strtol(argv[2], NULL, 10));
    }
#if defined(__x86_64__)
    if (argc == 2 && strcmp(argv[1], "step") == 0) {
        run_by_steps();
    }
#endif
    printf("%ld %ld\n", (long)mappings, blocks);
    return 0;
}
