/* Hosts whose threads and signals are still at work as they exit. They learn from inotify that the
 * tables are being written, which never happens alone. */
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <perfshim.h>
#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/inotify.h>
#include <sys/mman.h>

#include "tests/hosts/awkward/scenario.h"

static char last_table[PATH_MAX];
static int watch;
static sem_t started;

static void watch_own_folder(void)
{
    watch = inotify_init();
    CHECK(watch >= 0);
    const char *run = getenv("PERFSHIM_OUT");
    char pattern[PATH_MAX];
    glob_t found;
    snprintf(pattern, sizeof pattern, "%s/*.%d", run ? run : "no-such-folder", getpid());
    if (run) {
        CHECK(glob(pattern, 0, NULL, &found) == 0);
        CHECK(inotify_add_watch(watch, found.gl_pathv[0], IN_CREATE) >= 0);
        snprintf(last_table, sizeof last_table, "%s/heap.csv", found.gl_pathv[0]);
    }
}

/* NOLINTNEXTLINE(misc-no-recursion): each depth is a stack of its own. */
__attribute__((noinline)) static void allocate_at_each_depth(int depth)
{
    if (depth > 0) {
        allocate_at_each_depth(depth - 1);
    }
    free(malloc(600000));
}

static void *notice_writing(void *unused)
{
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    sem_post(&started);
    poll(&(struct pollfd){watch, POLLIN, 0}, 1, -1);
    CHECK(access(last_table, F_OK) == 0);
    return unused;
}

static void start_and_await(void *(*function)(void *))
{
    sem_init(&started, 0, 0);
    start_thread(function, NULL);
    sem_wait(&started);
}

/* The many stacks make the writing long. */
static void thread_waits_at_exit(void)
{
    watch_own_folder();
    allocate_at_each_depth(200);
    start_and_await(notice_writing);
}

static void thread_waits_at_posix_exit(void)
{
    thread_waits_at_exit();
    _exit(0);
}

static void complain(int number)
{
    CHECK(number == 0);
}

static void signal_on_writing(int number)
{
    watch_own_folder();
    CHECK(fcntl(watch, F_SETOWN, getpid()) == 0 && fcntl(watch, F_SETSIG, number) == 0);
    CHECK(fcntl(watch, F_SETFL, O_ASYNC) == 0);
}

static void handled_signal_at_exit(void)
{
    signal(SIGUSR1, complain);
    signal_on_writing(SIGUSR1);
}

static void deadly_signal_at_exit(void)
{
    signal_on_writing(SIGALRM);
}

static void sigkill_at_exit(void)
{
    signal_on_writing(SIGKILL);
}

static void sigpipe_in_last_flush(void)
{
    int ends[2];
    CHECK(pipe(ends) == 0 && dup2(ends[1], STDOUT_FILENO) >= 0 && close(ends[0]) == 0);
}

static void *cry_when_woken(void *unused)
{
    sem_post(&started);
    pause();
    _exit(BROKEN_STATUS);
    return unused;
}

/* The last flush goes to a reader that takes its time, and must find the other thread asleep. */
static ssize_t write_slowly(void *unused, const char *text, size_t bytes)
{
    (void)unused;
    usleep(1200000);
    return write(STDOUT_FILENO, text, bytes);
}

static void slow_last_flush(void)
{
    start_and_await(cry_when_woken);
    fputs("late\n", fopencookie(NULL, "w", (cookie_io_functions_t){.write = write_slowly}));
}

static void many_threads_wait_at_exit(void)
{
    thread_waits_at_exit();
    for (int count = 0; count < 100; count++) {
        start_and_await(notice_writing);
    }
}

static void *print_and_record(void *unused)
{
    FILE *sink = fopen("/dev/null", "w");
    sem_post(&started);
    perfshim_metric("rounds", "", 1);
    perfshim_key key = perfshim_latency_key("rounds", "all");
    for (unsigned round = 0;; round++) {
        fprintf(sink, "%u\n", round);
        munmap(mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1);
        perfshim_latency_add_at(key, 1, round);
    }
    return unused;
}

static void threads_hold_locks_at_exit(void)
{
    start_and_await(print_and_record);
    start_and_await(print_and_record);
}

static pthread_t worker;
static atomic_bool has_worker;
static bool dies_last;

static void *work_until_dismissed(void *unused)
{
    while (has_worker) {
        usleep(1000);
    }
    return unused;
}

static void run_last(int status, void *unused)
{
    (void)status;
    (void)unused;
    if (atomic_exchange(&has_worker, false)) {
        CHECK(setgid(getgid()) == 0);
        join_thread(worker);
    }
    if (dies_last) {
        raise(SIGTERM);
    }
}

/* A handler from this early runs after perfshim's. */
static void register_early(void)
{
    on_exit(run_last, NULL);
}

__attribute__((used, section(".preinit_array"))) static void (*early)(void) = register_early;

static void last_handler_joins_a_thread(void)
{
    has_worker = true;
    worker = start_thread(work_until_dismissed, NULL);
}

static void last_handler_dies(void)
{
    dies_last = true;
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        SCENARIO(thread_waits_at_exit),
        SCENARIO(thread_waits_at_posix_exit),
        SCENARIO(handled_signal_at_exit),
        SCENARIO(deadly_signal_at_exit),
        SCENARIO(sigkill_at_exit),
        SCENARIO(threads_hold_locks_at_exit),
        SCENARIO(last_handler_joins_a_thread),
        SCENARIO(last_handler_dies),
        SCENARIO(slow_last_flush),
        SCENARIO(sigpipe_in_last_flush),
        SCENARIO(many_threads_wait_at_exit),
    };
    return RUN_SCENARIO(argc, argv, scenarios);
}
