/* Usage: many_stacks STACKS CHILDREN exit|allocate|kill
 * Allocates under STACKS call stacks, forks the children one at a time, and prints the seconds from
 * fork to wait of the fastest. A child exits at once, or has a child of its own; both then allocate
 * under the parent's first stack and under a new one, and exit or are killed. */
#include <signal.h>
#include <stdbool.h>
#include <time.h>

#include "tests/hosts/awkward/scenario.h"

#define DEPTH 20
#define BLOCK_BYTES ((size_t)16 << 20)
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
static bool fork_and_wait(void)
{
    pid_t child = fork();
    CHECK(child == 0 || waitpid(child, NULL, 0) == child);
    return child == 0;
}

static bool fork_children(long count)
{
    double best = 1e9;
    for (long i = 0; i < count; i++) {
        double start = seconds_now();
        if (fork_and_wait()) {
            return true;
        }
        double taken = seconds_now() - start;
        best = taken < best ? taken : best;
    }
    printf("%.9f\n", best);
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
        fork_and_wait();
    }
}
