/* Hosts that use signals, or look at how they are handled. */
#include <dlfcn.h>
#include <link.h>
#include <semaphore.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/time.h>

#include "tests/hosts/awkward/scenario.h"

enum {
    TICKS = 200
};

static sigjmp_buf recovery;
static volatile sig_atomic_t ticks;

static void recover(int number)
{
    siglongjmp(recovery, number);
}

static void handles_sigsegv(void)
{
    volatile char *page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    signal(SIGSEGV, recover);
    static int faults;
    while (faults < 20) {
        if (sigsetjmp(recovery, 1) == 0) {
            churn(500);
            *page = 1;
        }
        faults++;
    }
}

static void checks_dispositions(void)
{
    churn(5000);
    sigset_t blocked;
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action = {0};
        sigaction(number, NULL, &action);
        CHECK(action.sa_handler == SIG_DFL && sigismember(&blocked, number) != 1);
    }
    stack_t alternate;
    CHECK(sigaltstack(NULL, &alternate) == 0 && alternate.ss_flags == SS_DISABLE);
}

/* The next image must inherit the host's mask, whatever was blocked while the CSV was written. */
static void checks_dispositions_after_exec(void)
{
    CHECK(execl("/no/such/program", "program", NULL) == -1);
    execl(own_path, own_path, "checks_dispositions", NULL);
}

/* Any thread that the host does not know of would take the signal, and die of it. */
static void waits_for_signal(void)
{
    churn(5000);
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGUSR1);
    sigprocmask(SIG_BLOCK, &wanted, NULL);
    kill(getpid(), SIGUSR1);
    churn(5000);
    int received = 0;
    CHECK(sigwait(&wanted, &received) == 0 && received == SIGUSR1);
}

static void set_timer(void (*handler)(int))
{
    /* Slow enough that a handler always ends before the next tick. */
    enum {
        PERIOD_US = 300
    };
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = handler}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, PERIOD_US}, {0, PERIOD_US}}, NULL);
}

static void churn_under_timer(void (*handler)(int))
{
    set_timer(handler);
    while (ticks < TICKS) {
        churn(50);
    }
    set_timer(SIG_IGN);
}

static void tick(int number)
{
    (void)number;
    ticks++;
}

static void takes_timer_inside_malloc(void)
{
    churn_under_timer(tick);
}

static void map_and_tick(int number)
{
    enum {
        BYTES = 64 * 1024
    };
    if (ticks < TICKS) {
        munmap(mmap(NULL, BYTES, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), BYTES);
    }
    tick(number);
}

/* As garbage collectors do. The hook on mmap then interrupts the hook on malloc. */
static void maps_memory_in_handler(void)
{
    churn_under_timer(map_and_tick);
}

static void fork_and_tick(int number)
{
    enum {
        FORKS = 10
    };
    if (ticks < FORKS) {
        pid_t child = _Fork();
        if (child == 0) {
            _exit(0);
        }
        await_success(child);
    }
    tick(number);
}

static void forks_in_handler(void)
{
    churn_under_timer(fork_and_tick);
}

static void map_and_unmap(void)
{
    munmap(mmap(NULL, 1 << 20, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1 << 20);
}

static sem_t has_stopped;
static sem_t may_go_on;

static void suspend(int number)
{
    (void)number;
    sem_post(&has_stopped);
    sem_wait(&may_go_on);
}

static void *repeat_until_done(void *work)
{
    free(malloc(1));
    sem_post(&has_stopped);
    while (ticks < TICKS) {
        ((void (*)(void))work)();
    }
    return NULL;
}

/* As a garbage collector does: it stops the other thread wherever that is, and works meanwhile. */
static void stop_the_world(void (*others_work)(void), void (*own_work)(void))
{
    sem_init(&has_stopped, 0, 0);
    sem_init(&may_go_on, 0, 0);
    signal(SIGUSR1, suspend);
    pthread_t other = start_thread(repeat_until_done, (void *)others_work);
    sem_wait(&has_stopped);
    for (; ticks < TICKS; ticks++) {
        usleep(100);
        pthread_kill(other, SIGUSR1);
        sem_wait(&has_stopped);
        own_work();
        free(malloc(1 << 20));
        sem_post(&may_go_on);
    }
    join_thread(other);
}

static void stops_the_world(void)
{
    stop_the_world(map_and_unmap, map_and_unmap);
}

static void look_up_hooked_name(void)
{
    CHECK(dlsym(RTLD_DEFAULT, "mmap") != NULL);
}

static int skip_library(struct dl_phdr_info *library, size_t size, void *unused)
{
    (void)library;
    (void)size;
    (void)unused;
    return 0;
}

static void list_libraries(void)
{
    dl_iterate_phdr(skip_library, NULL);
}

static void stops_a_thread_inside_dlsym(void)
{
    stop_the_world(look_up_hooked_name, list_libraries);
}

static void tick_and_leave(int number)
{
    tick(number);
    siglongjmp(recovery, number);
}

/* As a time limit does. */
static void leaves_hooks_by_longjmp(void)
{
    if (sigsetjmp(recovery, 1) == 0) {
        set_timer(tick_and_leave);
    }
    while (ticks < TICKS) {
        map_and_unmap();
    }
    set_timer(SIG_IGN);
}

static void allocate_and_exit(int number)
{
    (void)number;
    churn(5000);
    mark();
    _exit(0);
}

/* A crash reporter, with 16 KiB beyond what the kernel needs for the signal's frame. */
static void exits_on_small_signal_stack(void)
{
    size_t guard = (size_t)getpagesize();
    size_t size = (size_t)sysconf(_SC_MINSIGSTKSZ) + 16 * 1024;
    char *memory = mmap(NULL, guard + size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(mprotect(memory + guard, size, PROT_READ | PROT_WRITE) == 0);
    CHECK(sigaltstack(&(stack_t){.ss_sp = memory + guard, .ss_size = size}, NULL) == 0);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = allocate_and_exit, .sa_flags = SA_ONSTACK},
              NULL);
    raise(SIGUSR1);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        SCENARIO(handles_sigsegv),
        SCENARIO(checks_dispositions),
        SCENARIO(checks_dispositions_after_exec),
        SCENARIO(waits_for_signal),
        SCENARIO(takes_timer_inside_malloc),
        SCENARIO(maps_memory_in_handler),
        SCENARIO(forks_in_handler),
        SCENARIO(stops_the_world),
        SCENARIO(stops_a_thread_inside_dlsym),
        SCENARIO(leaves_hooks_by_longjmp),
        SCENARIO(exits_on_small_signal_stack),
    };
    return RUN_SCENARIO(argc, argv, scenarios);
}
