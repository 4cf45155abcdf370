/* Makes a known use of the heap, chosen by its first argument, with nothing else that allocates.
 * Where the answer depends on the allocator, it prints what malloc_usable_size says. */
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define THREADS 64
#define SLOTS 4096

static long count;
static void *kept[THREADS][SLOTS];
static pthread_barrier_t barrier;

static void print_number(long long number)
{
    char line[32];
    int length = snprintf(line, sizeof line, "%lld\n", number);
    if (write(STDOUT_FILENO, line, (size_t)length) != length) {
        _exit(3);
    }
}

static void before_constructors(int argc, char **argv, char **variables)
{
    (void)variables;
    if (argc > 1 && strcmp(argv[1], "early") == 0) {
        kept[0][0] = malloc(111);
        free(calloc(2, 100));
    }
}
__attribute__((used, section(".preinit_array"))) static void (*const early)(int, char **, char **) =
    before_constructors;

static void use_family(void)
{
    volatile size_t huge = SIZE_MAX / 2;
    volatile size_t nothing = 0;
    void *aligned = NULL;
    free(malloc(nothing)); // NOLINT(clang-analyzer-optin.portability.UnixAPI)
    free(calloc(10, 10));
    free(memalign(64, 200));
    free(aligned_alloc(128, 256));
    free(valloc(300));
    free(pvalloc(4096));
    free(malloc(1 << 20));
    if (posix_memalign(&aligned, 32, 400) != 0 || posix_memalign(&kept[0][0], 3, 8) == 0) {
        _exit(3);
    }
    free(aligned);
    free(NULL);
    kept[0][0] = reallocarray(realloc(NULL, 500), 6, 100);
    kept[0][1] = realloc(kept[0][0], huge);
    kept[0][2] = malloc(huge);
    kept[0][3] = calloc(huge, 8);
    kept[0][4] = realloc(kept[0][0], nothing); // NOLINT(clang-analyzer-*)
}

/* Prints the peak, then what is live. */
static void wander(void)
{
    uint64_t state = 88172645463325252ULL;
    long long live = 0;
    long long peak = 0;
    for (long i = 0; i < count; i++) {
        state = state * 6364136223846793005ULL + 1442695040888963407ULL;
        void **slot = &kept[0][(state >> 33) % SLOTS];
        size_t size = 1 + (state >> 8) % (i % 997 == 0 ? 400000 : 700);
        live -= (long long)malloc_usable_size(*slot);
        if (state >> 62 == 0) {
            *slot = realloc(*slot, size); // NOLINT(bugprone-suspicious-realloc-usage)
        } else {
            free(*slot);
            *slot = state >> 62 == 1 ? NULL : malloc(size);
        }
        live += (long long)malloc_usable_size(*slot);
        peak = live > peak ? live : peak;
    }
    print_number(peak);
    print_number(live);
}

/* Each thread frees its neighbour's blocks, once all are allocated. */
static void *trade_blocks(void *argument)
{
    long self = (long)argument;
    pthread_setname_np(pthread_self(), "trader");
    for (long i = 0; i < count; i++) {
        kept[self][i] = malloc(40);
    }
    pthread_barrier_wait(&barrier);
    for (long i = 0; i < count; i++) {
        free(kept[(self + 1) % THREADS][i]);
    }
    return NULL;
}

static void trade_in_threads(void)
{
    pthread_t threads[THREADS];
    pthread_barrier_init(&barrier, NULL, THREADS);
    for (long i = 0; i < THREADS; i++) {
        pthread_create(&threads[i], NULL, trade_blocks, (void *)i);
    }
    for (long i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
    }
}

static void *allocate_once(void *argument)
{
    free(malloc(5000));
    return argument;
}

static void run_threads_in_turn(void)
{
    for (long i = 0; i < count; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, allocate_once, NULL);
        pthread_join(thread, NULL);
    }
}

/* The child frees one inherited block and keeps one of its own. */
static void fork_with_blocks(void)
{
    for (long i = 0; i < count; i++) {
        kept[0][i] = malloc(1000);
    }
    if (fork() == 0) {
        free(kept[0][0]);
        kept[0][0] = malloc(24);
        exit(0);
    }
    wait(NULL);
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    count = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    if (strcmp(mode, "family") == 0) {
        use_family();
    } else if (strcmp(mode, "wander") == 0) {
        wander();
    } else if (strcmp(mode, "wander-and-die") == 0) {
        wander();
        kill(getpid(), SIGKILL);
    } else if (strcmp(mode, "trade") == 0) {
        trade_in_threads();
    } else if (strcmp(mode, "in-turn") == 0) {
        run_threads_in_turn();
    } else if (strcmp(mode, "fork") == 0) {
        fork_with_blocks();
    }
    return 0;
}
