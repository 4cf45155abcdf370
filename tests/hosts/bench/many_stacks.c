/* many_stacks COUNT: allocates a large block from each of COUNT call stacks, and prints its own
 * peak RSS in KiB as its work ends. */
#include <stdio.h>
#include <stdlib.h>

#define DEPTH 20
#define BLOCK_BYTES 600000

static void *volatile sink;
static volatile int lefts;
static volatile int rights;

// NOLINTBEGIN(misc-no-recursion): DEPTH bounds it
static void left(unsigned turns, int depth);
static void right(unsigned turns, int depth);

__attribute__((always_inline)) static inline void descend(unsigned turns, int depth)
{
    if (depth == 0) {
        sink = malloc(BLOCK_BYTES);
        free(sink);
    } else if (turns & 1) {
        left(turns >> 1, depth - 1);
    } else {
        right(turns >> 1, depth - 1);
    }
}

__attribute__((noinline)) static void left(unsigned turns, int depth)
{
    descend(turns, depth);
    lefts++;
}

__attribute__((noinline)) static void right(unsigned turns, int depth)
{
    descend(turns, depth);
    rights++;
}
// NOLINTEND(misc-no-recursion)

int main(int argc, char **argv)
{
    unsigned count = argc > 1 ? (unsigned)atoi(argv[1]) : 0;
    for (unsigned turns = 0; turns < count; turns++) {
        left(turns, DEPTH);
    }
    FILE *status = fopen("/proc/self/status", "r");
    char line[256];
    long peak = 0;
    while (status && fgets(line, sizeof line, status)) {
        sscanf(line, "VmHWM: %ld", &peak);
    }
    printf("%ld\n", peak);
    return !status || fclose(status) != 0;
}
