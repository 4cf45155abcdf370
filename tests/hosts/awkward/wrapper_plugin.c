/* Another preload that wraps the allocator, and allocates before main and after exit. */
#include <dlfcn.h>
#include <stdio.h>

#include "tests/hosts/awkward/scenario.h"

static _Atomic int marks_seen;

void *malloc(size_t size)
{
    static void *(*next)(size_t);
    if (next == NULL) {
        next = (void *(*)(size_t))dlsym(RTLD_NEXT, "malloc");
    }
    marks_seen += size == MARK_BYTES;
    return next(size);
}

__attribute__((constructor)) static void start(void)
{
    mark();
}

__attribute__((destructor)) static void finish(void)
{
    mark();
    printf("the wrapper saw %d marks\n", marks_seen);
}
