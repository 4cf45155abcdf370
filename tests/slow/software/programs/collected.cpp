// The Boehm collector stops threads with signals, wherever they are, and maps memory meanwhile.
#define GC_THREADS
#include <cstdio>
#include <cstdlib>
#include <gc.h>
#include <sys/mman.h>

static void *work(void *result)
{
    long *sum = static_cast<long *>(result);
    for (int round = 0; round < 5000; round++) {
        size_t bytes = 4096 + round % 64 * 4096;
        char *collected = static_cast<char *>(GC_MALLOC_ATOMIC(bytes));
        char *volatile block = static_cast<char *>(std::malloc(bytes));
        void *pages = mmap(nullptr, bytes, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        collected[0] = block[0] = 1;
        *sum += collected[0] + block[0] + munmap(pages, bytes);
        std::free(block);
    }
    return nullptr;
}

int main()
{
    GC_INIT();
    pthread_t threads[4];
    long sums[4] = {};
    for (int i = 0; i < 4; i++) {
        pthread_create(&threads[i], nullptr, work, &sums[i]);
    }
    for (int i = 0; i < 4; i++) {
        pthread_join(threads[i], nullptr);
        std::printf("%ld\n", sums[i]);
    }
    return GC_get_gc_no() < 100;
}
