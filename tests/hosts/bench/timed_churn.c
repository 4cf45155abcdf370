/* Usage: timed_churn ROUNDS PAIRS [HELD_GIB]
 * The work of churn.c on one thread. Prints the CPU seconds that a pair took in the best round.
 * What it holds first is untouched, but for a page of each block: 34 MiB for each GiB. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "tests/support/random.h"

enum {
    LIVE_BLOCKS = 4096,
    SMALLEST = 16,
    SIZES = 256,
    HELD_BLOCK_BYTES = 120000
};

static double cpu_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

int main(int argc, char **argv)
{
    if (argc != 3 && argc != 4) {
        return 2;
    }
    for (long left = argc == 4 ? (atol(argv[3]) << 30) / HELD_BLOCK_BYTES : 0; left > 0; left--) {
        static void *volatile held;
        held = malloc(HELD_BLOCK_BYTES);
        if (!held) {
            return 1;
        }
    }
    static void *blocks[LIVE_BLOCKS];
    struct random random = {.state = 1};
    long pairs = atol(argv[2]);
    double best = 1e9;
    for (int rounds = atoi(argv[1]); rounds > 0; rounds--) {
        double start = cpu_seconds();
        for (long left = pairs; left > 0; left--) {
            uint64_t bits = random_next(&random);
            void **block = &blocks[bits % LIVE_BLOCKS];
            free(*block);
            *block = malloc(SMALLEST + (bits >> 32) % SIZES);
        }
        double taken = cpu_seconds() - start;
        best = taken < best ? taken : best;
    }
    printf("%g\n", best / (double)pairs);
    return 0;
}
