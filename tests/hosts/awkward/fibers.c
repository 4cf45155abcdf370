/* Hosts that run on stacks of their own making. */
#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <ucontext.h>

#include "tests/hosts/awkward/scenario.h"

enum {
    STACK_BYTES = 64 * 1024,
    ALWAYS_SAMPLED_BYTES = 600000,
    ROUNDS = 2000
};

static char *map_stacks(size_t count)
{
    char *stacks =
        mmap(NULL, count * STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(stacks != MAP_FAILED);
    return stacks;
}

static volatile long thread_id;

/* Its frame is as small as can be, so the arguments of each call end close to the stack's top. */
static void make_hooked_calls(void)
{
    prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0);
    munmap(mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1);
    thread_id = syscall(SYS_gettid);
}

static void hooked_calls_under_a_guard_page(void)
{
    char *stacks = map_stacks(2);
    CHECK(mprotect(stacks + STACK_BYTES, STACK_BYTES, PROT_NONE) == 0);
    ucontext_t scheduler;
    ucontext_t fiber;
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = stacks, .ss_size = STACK_BYTES};
    fiber.uc_link = &scheduler;
    makecontext(&fiber, make_hooked_calls, 0);
    swapcontext(&scheduler, &fiber);
    CHECK(thread_id == getpid());
}

/* Calls `function` on the stack that ends at `top`. Its unwind table does not tell of the change,
 * and so leads a walk 256 bytes past that end. */
void call_on_stack(void (*function)(void), char *top);
#if defined(__x86_64__)
__asm__(".text\ncall_on_stack:\n.cfi_startproc\n"
        "push %rbx\n.cfi_def_cfa_offset 256\n"
        "mov %rsp, %rbx\nmov %rsi, %rsp\ncall *%rdi\nmov %rbx, %rsp\n"
        "pop %rbx\nret\n.cfi_endproc");
#else
__asm__(".text\ncall_on_stack:\n.cfi_startproc\n"
        "stp x19, x30, [sp, -16]!\n.cfi_def_cfa_offset 256\n.cfi_offset x30, -8\n"
        "mov x19, sp\nmov sp, x1\nblr x0\nmov sp, x19\n"
        "ldp x19, x30, [sp], 16\nret\n.cfi_endproc");
#endif

static void allocate(void)
{
    free(malloc(ALWAYS_SAMPLED_BYTES));
}

static void *lose_neighbour(void *stacks)
{
    char *top = (char *)stacks + STACK_BYTES;
    call_on_stack(allocate, top);
    CHECK(syscall(SYS_munmap, top, STACK_BYTES) == 0);
    call_on_stack(allocate, top);
    return NULL;
}

static void neighbour_is_unmapped(void)
{
    lose_neighbour(map_stacks(2));
    join_thread(start_thread(lose_neighbour, map_stacks(2)));
}

/* The three lie end to end, with no guard page to tell where the thread's stack begins. */
static void neighbour_is_unmapped_under_a_thread_stack(void)
{
    char *stacks = map_stacks(6);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    CHECK(pthread_attr_setstack(&attributes, stacks + 2L * STACK_BYTES, 4L * STACK_BYTES) == 0);
    pthread_t thread;
    CHECK(pthread_create(&thread, &attributes, lose_neighbour, stacks) == 0);
    join_thread(thread);
}

static void guard_page_within_the_thread_stack(void)
{
    size_t page = (size_t)getpagesize();
    char room[STACK_BYTES + 2 * page];
    char *guard = (char *)(((uintptr_t)room + STACK_BYTES + page) & ~(page - 1));
    call_on_stack(allocate, guard);
    CHECK(mprotect(guard, page, PROT_NONE) == 0);
    call_on_stack(allocate, guard);
    CHECK(mprotect(guard, page, PROT_READ | PROT_WRITE) == 0);
}

static int map_often(void *unused)
{
    (void)unused;
    pid_t own_id = gettid();
    for (int round = 0; round < ROUNDS; round++) {
        CHECK(munmap(map_stacks(1), STACK_BYTES) == 0);
        CHECK(syscall(SYS_gettid) == own_id);
    }
    sigset_t blocked;
    CHECK(sigprocmask(SIG_BLOCK, NULL, &blocked) == 0 && !sigismember(&blocked, SIGTERM));
    return 0;
}

/* The child shares its parent's thread-local storage, and runs beside it. */
static void clone_with_shared_memory(void)
{
    char *stacks = map_stacks(2);
    CHECK(mprotect(stacks + STACK_BYTES, STACK_BYTES, PROT_NONE) == 0);
    pid_t child = clone(map_often, stacks + STACK_BYTES, CLONE_VM | SIGCHLD, NULL);
    map_often(NULL);
    await_success(child);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        SCENARIO(hooked_calls_under_a_guard_page),
        SCENARIO(neighbour_is_unmapped),
        SCENARIO(neighbour_is_unmapped_under_a_thread_stack),
        SCENARIO(guard_page_within_the_thread_stack),
        SCENARIO(clone_with_shared_memory),
    };
    return RUN_SCENARIO(argc, argv, scenarios);
}
