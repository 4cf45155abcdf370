/* Usage: many_threads THREADS
 * Starts threads that each allocate a little, and ends them once all are alive. */
#include <pthread.h>
#include <stdlib.h>

enum {
    MAX_THREADS = 20000,
    STACK_BYTES = 128 << 10,
    PAIRS = 200
};

static pthread_barrier_t barrier;

static void *work(void *unused)
{
    for (size_t size = 1; size <= PAIRS; size++) {
        void *volatile block = malloc(size);
        free(block);
    }
    pthread_barrier_wait(&barrier);
    return unused;
}

int main(int argc, char **argv)
{
    static pthread_t threads[MAX_THREADS];
    int count = argc == 2 ? atoi(argv[1]) : 0;
    if (count < 1 || count > MAX_THREADS) {
        return 2;
    }
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    pthread_barrier_init(&barrier, NULL, (unsigned)count);
    for (int index = 0; index < count; index++) {
        if (pthread_create(&threads[index], &attributes, work, NULL) != 0) {
            return 1;
        }
    }
    for (int index = 0; index < count; index++) {
        pthread_join(threads[index], NULL);
    }
    return 0;
}
