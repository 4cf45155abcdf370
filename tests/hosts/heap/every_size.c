/* Usage: every_size ROUNDS
 * Each round allocates every small size by malloc, calloc and memalign, and frees some blocks.
 * Prints the allocations, frees, requested bytes and live usable bytes. */
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>

#define LARGEST 4200

static size_t allocations;
static size_t frees;
static size_t requested_bytes;
static size_t live_bytes;

static void note(void *volatile block, size_t size)
{
    allocations++;
    requested_bytes += size;
    if (allocations % 5 == 0) {
        live_bytes += malloc_usable_size(block);
    } else {
        frees++;
        free(block);
    }
}

int main(int argc, char **argv)
{
    for (int rounds = argc == 2 ? atoi(argv[1]) : 0; rounds > 0; rounds--) {
        for (size_t size = 0; size <= LARGEST; size++) {
            note(memalign(256, size + 1), size + 1);
            /* NOLINTNEXTLINE(clang-analyzer-optin.portability.UnixAPI): 0 is a size too */
            note(malloc(size), size);
            note(calloc(1, size), size);
        }
    }
    printf("%zu %zu %zu %zu\n", allocations, frees, requested_bytes, live_bytes);
    return 0;
}
