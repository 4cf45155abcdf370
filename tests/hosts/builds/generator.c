/* Uses the CPU time in milliseconds that its argument gives, then prints a header. It is linked
 * statically, so perfshim cannot be loaded into it. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

int main(int count, char **arguments)
{
    long wanted_ms = count > 1 ? strtol(arguments[1], NULL, 10) : 0;
    while (clock() < wanted_ms * (CLOCKS_PER_SEC / 1000)) {
    }
    puts("#define GENERATED 0");
    return 0;
}
