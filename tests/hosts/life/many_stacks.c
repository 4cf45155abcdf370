/* Usage: many_stacks STACKS CHILDREN exit|allocate|kill
 * Allocates under STACKS call stacks, and forks the children one at a time. Prints the least
 * seconds from fork to wait, and the least CPU time of a child. A child exits at once, or has a
 * child of its own; both then allocate under the parent's first stack and under a new one, and exit
 * or are killed. */
#include <signal.h>
#include <stdbool.h>
#include <sys/resource.h>
#include <time.h>

#include "tests/hosts/awkward/scenario.h"

#define DEPTH 20
#define BLOCK_BYTES ((size_t)2 << 20)
#define NEW_STACK (1U << (DEPTH - 1))
#define KEPT __attribute__((noinline))

static void *volatile block;
static volatile unsigned lefts;
static volatile unsigned rights;

KEPT static void step(unsigned path, int depth);

KEPT static void left(unsigned path, int depth)
{
    step(path, depth);
    lefts++;
}

KEPT static void right(unsigned path, int depth)
{
    step(path, depth);
    rights++;
}

static void step(unsigned path, int depth)
{
    if (depth == 0) {
        block = malloc(BLOCK_BYTES);
        free(block);
    } else {
        (path & 1 ? left : right)(path >> 1, depth - 1);
    }
}

static double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* True in a child. The parent waits for it. */
static bool fork_and_wait(struct rusage *usage)
{
    pid_t child = fork();
    CHECK(child == 0 || wait4(child, NULL, 0, usage) == child);
    return child == 0;
}

static bool fork_children(long count)
{
    double best = 1e9;
    double best_cpu = 1e9;
    for (long i = 0; i < count; i++) {
        double start = seconds_now();
        struct rusage usage;
        if (fork_and_wait(&usage)) {
            return true;
        }
        double taken = seconds_now() - start;
        best = taken < best ? taken : best;
        double cpu = (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
                     (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
        best_cpu = cpu < best_cpu ? cpu : best_cpu;
    }
    printf("%.6f %.6f\n", best, best_cpu);
    return false;
}

int main(int argc, char **argv)
{
    CHECK(argc == 4);
    /* One call serves the parent and its children, so that their stacks are the same. */
    for (volatile bool is_child = false;; is_child = true) {
        unsigned count = is_child ? 2 : (unsigned)strtoul(argv[1], NULL, 10);
        for (volatile unsigned i = 0; i < count; i++) {
            step(is_child ? i * NEW_STACK : i, DEPTH);
        }
        if (is_child && strcmp(argv[3], "kill") == 0) {
            raise(SIGKILL);
        }
        if (is_child || !fork_children(strtol(argv[2], NULL, 10))) {
            return 0;
        }
        if (strcmp(argv[3], "exit") == 0) {
            _exit(0);
        }
        fork_and_wait(NULL);
    }
}
