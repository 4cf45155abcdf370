/* Leaks from one function that has three names. */
#include <stdlib.h>

static void *volatile kept;

__attribute__((noinline)) void first_name(void)
{
    kept = malloc(100);
}

void second_name(void) __attribute__((alias("first_name")));
void third_name(void) __attribute__((alias("first_name")));

int main(void)
{
    first_name();
    return 0;
}
