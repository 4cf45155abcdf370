/* Usage: busy PROGRESS_FILE
 * Threads come and go and allocate for a few milliseconds. Each counts its finished allocations in
 * the mapped file, which therefore says what a recording must hold, whenever the host is killed. */
#include <fcntl.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/mman.h>

#include "tests/hosts/awkward/scenario.h"
#include "tests/hosts/life/busy.h"

enum {
    GENERATIONS = 4,
    ROUNDS = 4000,
    SHARED_BLOCKS = 64
};

static void *_Atomic blocks[SHARED_BLOCKS];

static void *allocate(void *counter)
{
    for (int round = 0; round < ROUNDS; round++) {
        void *block = malloc(BUSY_CLASS_BYTES - round % 1000);
        (*(volatile uint64_t *)counter)++;
        /* Most blocks are freed by another thread. */
        free(atomic_exchange(&blocks[round % SHARED_BLOCKS], block));
    }
    return NULL;
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    uint64_t *counters = mmap(NULL, BUSY_THREADS * sizeof *counters, PROT_READ | PROT_WRITE,
                              MAP_SHARED, open(argv[1], O_RDWR), 0);
    CHECK(counters != MAP_FAILED);
    for (int generation = 0; generation < GENERATIONS; generation++) {
        pthread_t threads[BUSY_THREADS];
        for (int index = 0; index < BUSY_THREADS; index++) {
            threads[index] = start_thread(allocate, &counters[index]);
        }
        for (int index = 0; index < BUSY_THREADS; index++) {
            join_thread(threads[index]);
        }
    }
    return 0;
}
