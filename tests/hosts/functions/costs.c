/* Prints the CPU nanoseconds of one call, in the slowest thread's best round.
 * Usage: costs THREADS CALLS */
#include "tests/hosts/functions/callee.h"

#include <pthread.h>
#include <time.h>

enum {
    ROUNDS = 20,
    MAX_THREADS = 8
};

static long calls_in_round;

static double cpu_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static void *measure(void *result)
{
    double *best = result;
    for (int round = 0; round < ROUNDS; round++) {
        double start = cpu_ns();
        for (long i = 0; i < calls_in_round; i++) {
            lib_next(i);
        }
        double each = (cpu_ns() - start) / (double)calls_in_round;
        *best = round == 0 || each < *best ? each : *best;
    }
    return NULL;
}

int main(int argc, char **argv)
{
    CHECK(argc == 3);
    long count = strtol(argv[1], NULL, 10);
    CHECK(count <= MAX_THREADS);
    calls_in_round = strtol(argv[2], NULL, 10) / ROUNDS;
    pthread_t threads[MAX_THREADS];
    double results[MAX_THREADS] = {0};
    for (long i = 0; i < count; i++) {
        pthread_create(&threads[i], NULL, measure, &results[i]);
    }
    double slowest = 0;
    for (long i = 0; i < count; i++) {
        pthread_join(threads[i], NULL);
        slowest = results[i] > slowest ? results[i] : slowest;
    }
    printf("%f\n", slowest);
    return 0;
}
