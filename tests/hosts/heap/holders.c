/* Functions that hold known amounts of the heap at known times. */
#include "perfshim.h"
#include "tests/hosts/heap/host.h"
#include "tests/support/random.h"

#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#define BLOCKS 1000
#define THREADS 8

#define ALLOCATOR(name)                  \
    FRAME static void *name(size_t size) \
    {                                    \
        static volatile int calls;       \
        calls++;                         \
        return keep(malloc(size));       \
    }
ALLOCATOR(before_peak)
ALLOCATOR(at_peak)
ALLOCATOR(leak)
ALLOCATOR(temporary)
ALLOCATOR(small)
ALLOCATOR(medium)
ALLOCATOR(large)

static void fill_and_empty(void *(*allocate)(size_t), size_t size)
{
    void *blocks[BLOCKS];
    for (int i = 0; i < BLOCKS; i++) {
        blocks[i] = allocate(size);
    }
    for (int i = 0; i < BLOCKS; i++) {
        free(blocks[i]);
    }
}

static void phases(void)
{
    fill_and_empty(before_peak, 5000);
    fill_and_empty(at_peak, 9000);
    for (int i = 0; i < BLOCKS; i++) {
        leak(100);
        free(temporary(40));
    }
    if (arguments[0]) {
        raise(SIGKILL);
    }
}

/* Each round asks for 4,096 bytes, so a fixed stride would always land on the same call. */
static void periodic(void)
{
    for (int i = 0; i < 100000; i++) {
        free(small(96));
        free(medium(1000));
        free(large(3000));
    }
}

static void mixed(void)
{
    struct random random = {.state = 7};
    size_t asked[3] = {0};
    for (int i = 0; i < 200000; i++) {
        size_t kind = i % 500 == 0 ? 2 : i % 10 == 0;
        size_t size = 1 + random_below(&random, (size_t[]){200, 20000, 150000}[kind]);
        free(kind == 0 ? small(size) : kind == 1 ? medium(size) : large(size));
        asked[kind] += size;
    }
    printf("%zu %zu %zu\n", asked[0], asked[1], asked[2]);
}

static void large_blocks(void)
{
    for (int i = 0; i < 100; i++) {
        free(small(100));
        free(large((size_t)512 << 10));
    }
}

static void *free_and_leak(void *blocks)
{
    for (int i = 0; i < BLOCKS; i++) {
        free(((void **)blocks)[i]);
        leak(24);
    }
    return NULL;
}

static void across_threads(void)
{
    static void *blocks[THREADS][BLOCKS];
    pthread_t threads[THREADS];
    for (int thread = 0; thread < THREADS; thread++) {
        for (int i = 0; i < BLOCKS; i++) {
            blocks[thread][i] = medium(2000);
        }
        pthread_create(&threads[thread], NULL, free_and_leak, blocks[thread]);
    }
    for (int thread = 0; thread < THREADS; thread++) {
        pthread_join(threads[thread], NULL);
    }
}

static void refused_realloc(void)
{
    static volatile size_t too_much = (size_t)1 << 60;
    keep(realloc(leak(1000), too_much));
    free(realloc(temporary(1000), 50000));
}

static void forked(void)
{
    void *inherited = medium(5000);
    if (fork() == 0) {
        free(inherited);
        leak(300);
        exit(0);
    }
    wait(NULL);
}

FRAME static void branch(unsigned path, int depth);

FRAME static void left(unsigned path, int depth)
{
    branch(path, depth);
    keep(&path);
}

FRAME static void branch(unsigned path, int depth)
{
    if (depth == 0) {
        leak(24);
    } else {
        (path & 1 ? left : branch)(path >> 1, depth - 1);
    }
    keep(&depth);
}

static void many_stacks(void)
{
    for (unsigned path = 0; path < 256; path++) {
        branch(path, 8);
    }
    large(MIB);
}

FRAME static void *untouched(void)
{
    return keep(calloc(800, MIB));
}

static void residency(void)
{
    void *first = untouched();
    void *second = keep(memset(large(32 * MIB), 1, 16 * MIB));
    free(first);
    free(second);
}

static void paused(void)
{
    void *before = small(1000);
    perfshim_pause("heap");
    void *during = medium(2000);
    free(large(10 * MIB));
    free(before);
    perfshim_resume("heap");
    free(during);
    leak(24);
}

static void reset(void)
{
    free(large(10 * MIB));
    medium(2008);
    perfshim_reset();
    leak(24);
}

/* Long enough for the windows to widen, with one brief spike early on. */
static void spike(void)
{
    free(keep(memset(large(64 * MIB), 1, 64 * MIB)));
    for (int i = 0; i < 600; i++) {
        free(medium(100000));
        usleep(4000);
    }
}

SCENARIOS({"phases", phases}, {"periodic", periodic}, {"mixed", mixed},
          {"large-blocks", large_blocks}, {"across-threads", across_threads},
          {"refused-realloc", refused_realloc}, {"forked", forked}, {"many-stacks", many_stacks},
          {"residency", residency}, {"paused", paused}, {"reset", reset}, {"spike", spike})
