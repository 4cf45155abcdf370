/* A program that no loader touches. */
#include <stdio.h>

int main(void)
{
    puts("static");
    return 7;
}
