/* Many threads, processes and signals. Each scenario prints the true answer. */
#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/hosts/heap/host.h"

enum {
    MAX_THREADS = 2000,
    HELD_BYTES = 30000,
    SIBLINGS = 6,
    SIGNALS = 4000,
    HANDLER_BYTES = 1000
};

static pthread_barrier_t barrier;
static size_t block_bytes;
static long warm_up_rounds;
static _Atomic long held_bytes;
static _Atomic long held_blocks;

/* As CSV, and without allocating. */
static void print_pair(const char *header, long first, long second)
{
    char text[128];
    int length = snprintf(text, sizeof text, "%s\n%ld,%ld\n", header, first, second);
    if (write(STDOUT_FILENO, text, (size_t)length) != length) {
        _exit(1);
    }
}

/* The blocks form a list, so that keeping them takes no other memory. */
FRAME static void **fill_buffer(void)
{
    void **list = NULL;
    for (size_t bytes = 0; bytes < HELD_BYTES; bytes += block_bytes) {
        void **block = malloc(block_bytes);
        *block = list;
        list = block;
        held_bytes += (long)malloc_usable_size(block);
        held_blocks++;
    }
    return list;
}

static void *serve(void *unused)
{
    for (long round = 0; round < warm_up_rounds; round++) {
        free(keep(malloc(1000)));
    }
    pthread_barrier_wait(&barrier);
    void **list = fill_buffer();
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    while (list) {
        void **next = *list;
        free(list);
        list = next;
    }
    return unused;
}

/* THREADS BLOCK_BYTES WARM_UP_ROUNDS [killed]: all start, and then all fill a buffer. */
static void hold(void)
{
    static pthread_t threads[MAX_THREADS];
    int count = atoi(arguments[0]);
    block_bytes = (size_t)atol(arguments[1]);
    warm_up_rounds = atol(arguments[2]);
    pthread_attr_t small_stack;
    pthread_attr_init(&small_stack);
    pthread_attr_setstacksize(&small_stack, 256 << 10);
    pthread_barrier_init(&barrier, NULL, (unsigned)count + 1);
    for (int i = 0; i < count; i++) {
        if (pthread_create(&threads[i], &small_stack, serve, NULL) != 0) {
            _exit(1);
        }
    }
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    print_pair("bytes,blocks", held_bytes, held_blocks);
    if (arguments[3]) {
        raise(SIGKILL);
    }
    pthread_barrier_wait(&barrier);
    for (int i = 0; i < count; i++) {
        pthread_join(threads[i], NULL);
    }
}

/* The sizes all differ, so the estimate of their sum tells which were sampled. */
FRAME static void draw(void)
{
    for (size_t size = 16; size < 3000; size++) {
        free(keep(malloc(size)));
    }
}

/* HOW: starts identical children, one after another. */
static void siblings(void)
{
    for (int i = 0; i < SIBLINGS; i++) {
        pid_t child = strcmp(arguments[0], "_Fork") == 0 ? _Fork() : fork();
        if (child == 0 && strcmp(arguments[0], "exec") == 0) {
            execl(arguments[-2], arguments[-2], "draw", NULL);
        } else if (child == 0) {
            draw();
            exit(0);
        }
        waitpid(child, NULL, 0);
    }
}

static volatile sig_atomic_t signals_handled;

/* It and the loop use different bins of glibc's thread cache, which makes that safe. */
static void allocate_in_handler(int number)
{
    (void)number;
    free(keep(malloc(HANDLER_BYTES)));
    signals_handled++;
}

static void interrupted(void)
{
    enum {
        BLOCKS = 7,
        BYTES = 500
    };
    void *blocks[BLOCKS];
    long rounds = 0;
    allocate_in_handler(0);
    for (; signals_handled < SIGNALS; rounds++) {
        for (int i = 0; i < BLOCKS; i++) {
            blocks[i] = keep(malloc(BYTES));
        }
        for (int i = 0; i < BLOCKS; i++) {
            free(blocks[i]);
        }
        if (rounds == 0) {
            (void)signal(SIGALRM, allocate_in_handler);
            setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, NULL);
        }
    }
    (void)signal(SIGALRM, SIG_IGN);
    print_pair("allocations,requested_bytes", rounds * BLOCKS + signals_handled,
               rounds * BLOCKS * BYTES + (long)signals_handled * HANDLER_BYTES);
}

#if defined(__x86_64__)
#define TRAP_FLAG 0x100
#define STEPS_BETWEEN_CALLS 97

static volatile long steps_left;

static void on_step(int number, siginfo_t *details, void *context)
{
    (void)details;
    (void)context;
    if (steps_left-- == 0) {
        allocate_in_handler(number);
        steps_left = STEPS_BETWEEN_CALLS - 1;
    }
}

/* Allocates two blocks and frees the first, with a handler's first call after `steps`
 * instructions. */
FRAME static void *step_through(size_t bytes, long steps)
{
    steps_left = steps;
    __builtin_ia32_writeeflags_u64(__builtin_ia32_readeflags_u64() | TRAP_FLAG);
    void *passing = keep(malloc(bytes));
    void *kept = keep(malloc(bytes));
    free(passing);
    __builtin_ia32_writeeflags_u64(__builtin_ia32_readeflags_u64() & ~TRAP_FLAG);
    return kept;
}

/* BYTES: interrupts the calls at each instruction in turn. The last block sets the peak, which is
 * therefore what is live at the end. */
static void stepped(void)
{
    size_t bytes = (size_t)atol(arguments[0]);
    long allocations = 1;
    long live = 0;
    allocate_in_handler(0);
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_step, .sa_flags = SA_SIGINFO}, NULL);
    for (long steps = 0; steps < STEPS_BETWEEN_CALLS; steps++) {
        live += (long)malloc_usable_size(step_through(bytes, steps));
        allocations += 2;
    }
    live += (long)malloc_usable_size(keep(malloc(100000)));
    print_pair("allocations,live_bytes", allocations + signals_handled, live);
}
#else
#define stepped abort
#endif

static void do_nothing(size_t bytes)
{
    (void)bytes;
}

/* PLUGIN TIMES: a page is mapped where the plugin was, so that it never comes back there. */
FRAME static void wander(void)
{
    for (int left = atoi(arguments[1]); left > 0; left--) {
        void *plugin = dlopen(arguments[0], RTLD_NOW);
        void *(*entry)(void (*)(size_t)) = (void *(*)(void (*)(size_t)))dlsym(plugin, "entry");
        Dl_info place;
        dladdr((void *)entry, &place);
        free(entry(do_nothing));
        dlclose(plugin);
        keep(mmap(place.dli_fbase, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    }
}

SCENARIOS({"hold", hold}, {"draw", draw}, {"siblings", siblings}, {"interrupted", interrupted},
          {"stepped", stepped}, {"wander", wander})
