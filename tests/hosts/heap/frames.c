/* Allocates under frames that are hard to walk through. Built without frame pointers. */
#include "tests/hosts/heap/host.h"
#include "tests/support/random.h"

#include <alloca.h>
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define COROUTINE_STACK_BYTES 8192

FRAME static void leaf(size_t size)
{
    keep(malloc(size));
}

/* A random chain of calls, each of which adds its name to `expected`. */
static struct random dice = {.state = 3};
static char expected[1024];
static size_t chains;

static void go_on(size_t length, int depth);

#define LINK(name, locals)                                                       \
    FRAME static void name(size_t length, int depth)                             \
    {                                                                            \
        locals;                                                                  \
        keep(local);                                                             \
        go_on((size_t)(stpcpy(expected + length, #name ";") - expected), depth); \
        keep(local);                                                             \
    }
LINK(plain, char local[24])
LINK(twin, char local[24])
LINK(huge, char local[70000])
LINK(variable, char *local = alloca(16 + 32 * random_below(&dice, 4)))
LINK(aligned, _Alignas(128) char local[128]; keep(alloca(16 + random_below(&dice, 64))))

FRAME static void go_on(size_t length, int depth)
{
    static void (*const links[])(size_t, int) = {plain, twin, huge, variable, aligned};
    for (int turn = 0; turn < 2 && depth > 0; turn++) {
        links[random_below(&dice, 5)](length, depth - 1);
    }
    if (depth == 0) {
        leaf(++chains);
        printf("%zu %.*s\n", chains, (int)length, expected);
    }
    keep(expected);
}

static void random_chains(void)
{
    for (int i = 0; i < 30; i++) {
        go_on(0, 4);
        keep(NULL);
    }
}

FRAME static void handler(int signal)
{
    leaf((size_t)signal);
    keep(NULL);
}

FRAME static void in_signal(void)
{
    static char other_stack[1 << 16];
    sigaltstack(&(stack_t){.ss_sp = other_stack, .ss_size = sizeof other_stack}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGUSR1);
    keep(NULL);
}

FRAME static void coroutine(void)
{
    leaf(10);
    keep(NULL);
}

static void small_stacks(void)
{
    static ucontext_t outside;
    static ucontext_t inside;
    size_t guard = (size_t)getpagesize();
    for (int i = 0; i < 10; i++) {
        char *pages = mmap(NULL, 3 * guard + COROUTINE_STACK_BYTES, PROT_NONE,
                           MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        mprotect(pages + guard, COROUTINE_STACK_BYTES, PROT_READ | PROT_WRITE);
        getcontext(&inside);
        inside.uc_stack = (stack_t){.ss_sp = pages + guard, .ss_size = COROUTINE_STACK_BYTES};
        inside.uc_link = &outside;
        makecontext(&inside, coroutine, 0);
        swapcontext(&outside, &inside);
        munmap(pages, 3 * guard + COROUTINE_STACK_BYTES);
    }
}

FRAME static void recurse(int depth)
{
    depth > 0 ? recurse(depth - 1) : leaf(10);
    keep(&depth);
}

static void deep(void)
{
    recurse(1000);
}

FRAME static void reload(void)
{
    for (int i = 0; i < 20; i++) {
        void *plugin = dlopen(arguments[i % 2], RTLD_NOW | (arguments[2] ? RTLD_DEEPBIND : 0));
        void *(*entry)(void (*)(size_t)) = (void *(*)(void (*)(size_t)))dlsym(plugin, "entry");
        free(entry(leaf));
        dlclose(plugin);
    }
}

static void reload_and_wait(void)
{
    reload();
    puts("done");
    fflush(stdout);
    getchar();
}

static void descriptors(void)
{
    leaf(10);
    printf("%d\n", dup(0));
}

static void *allocate_in_new_places(void *unused)
{
    for (;;) {
        dlclose(dlopen(arguments[0], RTLD_NOW));
        free(keep(malloc(10)));
    }
    return unused;
}

static void fork_while_walking(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, allocate_in_new_places, NULL);
    for (int i = 0; i < 20; i++) {
        if (fork() == 0) {
            recurse(i);
            raise(SIGKILL);
        }
        wait(NULL);
    }
    _exit(0);
}

#if defined(__x86_64__)
/* Its table says that the caller's frame is at a wild frame pointer. */
void misleading(void (*callee)(size_t));
__asm__(".text\n.type misleading, @function\nmisleading:\n.cfi_startproc\npush %rbp\n"
        ".cfi_def_cfa %rbp, 16\nmov $0x123456789000, %rbp\nmov %rdi, %rax\nmov $10, %edi\n"
        "call *%rax\npop %rbp\nret\n.cfi_endproc\n.size misleading, . - misleading");

FRAME static void odd_code(void)
{
    /* push %rbp; mov %rsp, %rbp; mov %rdi, %rax; mov $20, %edi; call *%rax; pop %rbp; ret */
    static const char code[] = "\x55\x48\x89\xe5\x48\x89\xf8\xbf\x14\0\0\0\xff\xd0\x5d\xc3";
    void *page = mmap(NULL, sizeof code, PROT_READ | PROT_WRITE | PROT_EXEC,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ((void (*)(void (*)(size_t)))memcpy(page, code, sizeof code))(leaf);
    misleading(leaf);
    keep(NULL);
}
#else
static void odd_code(void)
{
}
#endif

SCENARIOS({"random-chains", random_chains}, {"in-signal", in_signal},
          {"small-stacks", small_stacks}, {"deep", deep}, {"reload", reload},
          {"reload-and-wait", reload_and_wait}, {"descriptors", descriptors},
          {"fork-while-walking", fork_while_walking}, {"odd-code", odd_code})
