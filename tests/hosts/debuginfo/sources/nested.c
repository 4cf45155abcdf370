/* Built by the tests in many ways. Each of its calls is a few inlined functions deep. */
#include <stdlib.h>

#define INLINED __attribute__((always_inline)) static inline

void *volatile sink;

INLINED void innermost(size_t bytes)
{
    sink = malloc(bytes);
}

INLINED void middle(size_t count)
{
    for (size_t i = 0; i < count; i++) {
        size_t bytes = (32 << 20) + i;
        innermost(bytes);
    }
}

__attribute__((noinline)) void outer(size_t count)
{
    middle(count);
    sink = calloc(count, 3);
}

int main(int argc, char **argv)
{
    (void)argv;
    outer((size_t)argc);
    sink = NULL;
    return 0;
}
