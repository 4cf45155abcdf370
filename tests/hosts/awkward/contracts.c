/* The corners of the allocator's contract. What glibc is free to choose is printed, not checked. */
#include <fenv.h>
#include <malloc.h>
#include <stdint.h>
#include <sys/mman.h>

#include "tests/hosts/awkward/scenario.h"

#define SHOW(call) (errno = 0, show(#call, (call)))

static volatile size_t huge = SIZE_MAX / 2 + 2;
static volatile size_t odd_alignment = 24;

static void show(const char *call, void *block)
{
    printf("%s gives %s, errno %d\n", call, block != NULL ? "a block" : "NULL", errno);
    free(block);
}

/* This runs before any constructor, and before getenv works. */
static void allocate_first(int argc, char **argv, char **environment)
{
    (void)environment;
    if (argc == 2 && strcmp(argv[1], "allocation_before_constructors") == 0) {
        churn(5000);
        mark();
    }
}

__attribute__((used,
               section(".preinit_array"))) static void (*const preinit)(int, char **,
                                                                        char **) = allocate_first;

static void allocation_before_constructors(void)
{
    churn(5000);
}

static void *keep_errno(void *unused)
{
    /* The arena is made first, since glibc's own system calls may set errno. */
    free(malloc(1));
    for (int count = 0; count < 500; count++) {
        errno = EDOM;
        churn(10);
        free(realloc(calloc(1, 3000), 5000));
        munmap(mmap(NULL, 1 << 16, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1 << 16);
        CHECK(errno == EDOM);
    }
    return unused;
}

static void *free_as_first_call(void *block)
{
    errno = EDOM;
    free(block);
    CHECK(errno == EDOM);
    return keep_errno(NULL);
}

static void errno_is_kept(void)
{
    keep_errno(NULL);
    join_thread(start_thread(free_as_first_call, malloc(1)));
}

static void zero_sizes(void)
{
    SHOW(malloc(0));
    SHOW(calloc(0, 0));
    SHOW(realloc(NULL, 0));
    SHOW(realloc(malloc(100), 0));
    SHOW(reallocarray(malloc(100), 0, 8));
    SHOW(memalign(64, 0));
    CHECK(malloc_usable_size(NULL) == 0);
}

static void impossible_sizes(void)
{
    SHOW(malloc(huge));
    SHOW(calloc(huge, 2));
    SHOW(reallocarray(NULL, huge, 2));
    SHOW(aligned_alloc(64, huge));
    SHOW(pvalloc(huge * 2 - 3));
    char *volatile kept = strdup("kept");
    SHOW(realloc(kept, huge));
    CHECK(strcmp(kept, "kept") == 0);
    free(kept);
}

static void bad_alignments(void)
{
    void *untouched = &untouched;
    CHECK(posix_memalign(&untouched, odd_alignment, 8) == EINVAL);
    CHECK(posix_memalign(&untouched, 64, huge) == ENOMEM && untouched == &untouched);
    SHOW(aligned_alloc(odd_alignment, 8));
    SHOW(memalign(odd_alignment, 8));
    SHOW(memalign(huge, 8));
}

static void page_alignment(void)
{
    uintptr_t page = (uintptr_t)getpagesize();
    void *blocks[] = {valloc(MARK_BYTES), pvalloc(1)};
    CHECK(((uintptr_t)blocks[0] | (uintptr_t)blocks[1]) % page == 0);
    CHECK(malloc_usable_size(blocks[1]) >= page);
    free(blocks[0]);
    free(blocks[1]);
}

/* A failed exec has the tables written in the middle of the run. */
static void traps_floating_point(void)
{
    CHECK(fetestexcept(FE_ALL_EXCEPT) == 0);
    fesetround(FE_UPWARD);
    feenableexcept(FE_ALL_EXCEPT);
    churn(5000);
    execl("/dev/null", "null", NULL);
    CHECK(fetestexcept(FE_ALL_EXCEPT) == 0 && fegetround() == FE_UPWARD);
}

static void usable_size_is_writable(void)
{
    for (size_t size = 1; size < 10000; size += 7) {
        /* Every hundredth is large enough for a mapping of its own. */
        void *block = malloc(size % 100 == 0 ? size + (1 << 20) : size);
        CHECK(malloc_usable_size(block) >= size);
        free(memset(block, 0xff, malloc_usable_size(block)));
    }
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        SCENARIO(allocation_before_constructors),
        SCENARIO(errno_is_kept),
        SCENARIO(zero_sizes),
        SCENARIO(traps_floating_point),
        SCENARIO(impossible_sizes),
        SCENARIO(bad_alignments),
        SCENARIO(page_alignment),
        SCENARIO(usable_size_is_writable),
    };
    return RUN_SCENARIO(argc, argv, scenarios);
}
