/* Threads that are many, small, cancelled, or allocating as they end. */
#include <limits.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "tests/hosts/awkward/scenario.h"

static void *mark_in_thread(void *unused)
{
    mark();
    return unused;
}

static void thousands_of_short_threads(void)
{
    for (int count = 0; count < 2000; count++) {
        join_thread(start_thread(mark_in_thread, NULL));
    }
}

static void *work_in_thread(void *unused)
{
    churn(5000);
    return mark_in_thread(unused);
}

static void run_on_smallest_stack(void *(*function)(void *))
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    CHECK(pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN) == 0);
    pthread_t thread;
    CHECK(pthread_create(&thread, &attributes, function, NULL) == 0);
    join_thread(thread);
}

static void smallest_stack(void)
{
    run_on_smallest_stack(work_in_thread);
}

static void *work_and_exit(void *unused)
{
    work_in_thread(unused);
    exit(0);
}

static void exit_on_smallest_stack(void)
{
    run_on_smallest_stack(work_and_exit);
}

static ucontext_t scheduler;
static ucontext_t coroutine;

static void work_in_coroutine(void)
{
    churn(5000);
    swapcontext(&coroutine, &scheduler);
    work_in_thread(NULL);
}

static void *resume_coroutine(void *unused)
{
    swapcontext(&scheduler, &coroutine);
    return unused;
}

/* The stack lies between guard pages, and the coroutine moves to another thread half way. */
static void coroutine_on_small_stack(void)
{
    enum {
        STACK_BYTES = 8 * 1024
    };
    size_t guard = (size_t)getpagesize();
    char *memory =
        mmap(NULL, STACK_BYTES + 3 * guard, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(mprotect(memory + guard, STACK_BYTES, PROT_READ | PROT_WRITE) == 0);
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = memory + guard, .ss_size = STACK_BYTES};
    coroutine.uc_link = &scheduler;
    makecontext(&coroutine, work_in_coroutine, 0);
    resume_coroutine(NULL);
    join_thread(start_thread(resume_coroutine, NULL));
}

static void clean_up(void *unused)
{
    mark_in_thread(unused);
}

/* malloc is no cancellation point, so the request must wait for pthread_testcancel. */
static void *allocate_while_cancelled(void *reached)
{
    pthread_cleanup_push(clean_up, NULL);
    pthread_cancel(pthread_self());
    churn(5000);
    *(int *)reached = 1;
    pthread_testcancel();
    pthread_cleanup_pop(0);
    return NULL;
}

static void cancellation(void)
{
    int reached = 0;
    CHECK(join_thread(start_thread(allocate_while_cancelled, &reached)) == PTHREAD_CANCELED);
    CHECK(reached);
}

static pthread_key_t key;

/* Setting the value again brings the destructor back in each of libc's four rounds. */
static void destroy_value(void *value)
{
    free(value);
    mark();
    pthread_setspecific(key, malloc(100));
}

static void *set_value(void *value)
{
    pthread_setspecific(key, value);
    return NULL;
}

static void allocation_in_tls_destructors(void)
{
    CHECK(pthread_key_create(&key, destroy_value) == 0);
    for (int count = 0; count < 10; count++) {
        join_thread(start_thread(set_value, malloc(100)));
    }
}

/* pthread_getattr_np allocates while it holds the thread's own lock. */
static void *read_attributes(void *unused)
{
    pthread_attr_t attributes;
    CHECK(pthread_getattr_np(pthread_self(), &attributes) == 0);
    pthread_attr_destroy(&attributes);
    return mark_in_thread(unused);
}

static void attributes_as_first_call(void)
{
    join_thread(start_thread(read_attributes, NULL));
    read_attributes(NULL);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        SCENARIO(thousands_of_short_threads),
        SCENARIO(smallest_stack),
        SCENARIO(exit_on_smallest_stack),
        SCENARIO(coroutine_on_small_stack),
        SCENARIO(cancellation),
        SCENARIO(allocation_in_tls_destructors),
        SCENARIO(attributes_as_first_call),
    };
    return RUN_SCENARIO(argc, argv, scenarios);
}
