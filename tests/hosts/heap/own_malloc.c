/* An allocator with no malloc_usable_size. It is built as a program, and as a library to preload.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static _Alignas(16) char pool[1 << 22];
static size_t used;

void *malloc(size_t size)
{
    used += 16 + (size + 15) / 16 * 16;
    return used <= sizeof pool ? pool + used - (size + 15) / 16 * 16 : NULL;
}

void free(void *block)
{
    (void)block;
}

void *calloc(size_t count, size_t size)
{
    return malloc(count * size);
}

void *realloc(void *block, size_t size)
{
    void *moved = malloc(size);
    return moved && block ? memmove(moved, block, size) : moved;
}

int main(void)
{
    return puts(strdup("own")) < 0;
}
