/* holders THREADS BLOCKS [COMMAND]
 *
 * Each thread allocates BLOCKS blocks of 1,000 bytes in `hold`, and all are live together. The main
 * thread also allocates 64 MiB in `pass_through`, freeing each block at once. A shell runs
 * COMMAND at the end. */
#include <pthread.h>
#include <stdlib.h>

#define MAX_THREADS 64
#define BLOCK_BYTES 1000
#define PASSING_BLOCKS 65536

static pthread_barrier_t all_holding;
static long blocks;
static void *volatile latest;

__attribute__((noinline)) static void *hold(void *result)
{
    for (long i = 0; i < blocks; i++) {
        latest = malloc(BLOCK_BYTES);
    }
    pthread_barrier_wait(&all_holding);
    return result;
}

__attribute__((noinline)) static void pass_through(void)
{
    for (int i = 0; i < PASSING_BLOCKS; i++) {
        latest = malloc(1024);
        free(latest);
    }
}

int main(int argc, char **argv)
{
    long count = argc >= 3 ? strtol(argv[1], NULL, 10) : 0;
    if (count < 1 || count > MAX_THREADS) {
        return 2;
    }
    blocks = strtol(argv[2], NULL, 10);
    pass_through();
    pthread_t threads[MAX_THREADS];
    pthread_barrier_init(&all_holding, NULL, (unsigned)count);
    for (long i = 0; i < count; i++) {
        pthread_create(&threads[i], NULL, hold, NULL);
    }
    for (long i = 0; i < count; i++) {
        pthread_join(threads[i], NULL);
    }
    return argc > 3 && system(argv[3]) != 0; // NOLINT(cert-env33-c)
}
