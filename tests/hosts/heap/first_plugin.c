/* Built twice, into libraries whose code lies at the same addresses but whose frames differ. */
#include <stdlib.h>

#ifndef INNER
#define INNER first_inner
#define LOCAL_BYTES 200
#endif

__attribute__((noinline, used)) static void *INNER(void (*callback)(size_t))
{
    char local[LOCAL_BYTES];
    callback(LOCAL_BYTES);
    void *block = malloc(LOCAL_BYTES);
    __asm__ volatile("" : : "r"(local) : "memory");
    return block;
}

void *entry(void (*callback)(size_t))
{
    void *block = INNER(callback);
    __asm__ volatile("" : : : "memory");
    return block;
}
