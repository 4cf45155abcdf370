/* Usage: churn THREADS PAIRS
 * The worst case for a heap profiler: each thread does nothing but free and allocate small blocks.
 * With one thread no other is started, so glibc stays on its single-threaded path. */
#include <pthread.h>
#include <stdlib.h>

#include "tests/support/random.h"

enum {
    LIVE_BLOCKS = 4096,
    SMALLEST = 16,
    SIZES = 256,
    MAX_THREADS = 256
};

static long pairs;

static void *churn(void *unused)
{
    void *blocks[LIVE_BLOCKS] = {0};
    struct random random = {.state = 1};
    for (long left = pairs; left > 0; left--) {
        uint64_t bits = random_next(&random);
        void **block = &blocks[bits % LIVE_BLOCKS];
        free(*block);
        *block = malloc(SMALLEST + (bits >> 32) % SIZES);
    }
    for (int index = 0; index < LIVE_BLOCKS; index++) {
        free(blocks[index]);
    }
    return unused;
}

int main(int argc, char **argv)
{
    if (argc != 3 || atoi(argv[1]) > MAX_THREADS) {
        return 2;
    }
    int thread_count = atoi(argv[1]);
    pairs = atol(argv[2]);
    pthread_t threads[MAX_THREADS];
    for (int index = 1; index < thread_count; index++) {
        pthread_create(&threads[index], NULL, churn, NULL);
    }
    churn(NULL);
    for (int index = 1; index < thread_count; index++) {
        pthread_join(threads[index], NULL);
    }
    return 0;
}
