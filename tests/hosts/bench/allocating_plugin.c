/* A library whose one allocation is large enough to get a stack. */
#include <stdlib.h>

static void *volatile block;

__attribute__((visibility("default"))) void allocate(void)
{
    block = malloc((size_t)2 << 20);
    free(block);
    block = NULL;
}
