/* Usage: server LEAKED_BYTES. Serves as many requests as each line of stdin asks for, then prints
 * the total so far. It holds a large table and a cache that turns over, and each request leaks. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TABLE_BLOCKS 40000
#define CACHE_BLOCKS 4096
#define NOINLINE __attribute__((noinline))

/* A second build has its lines moved. */
#ifdef MOVED
#line 500
#endif

static void *cache[CACHE_BLOCKS];
void *volatile sink;

NOINLINE static void load_table(void)
{
    for (int i = 0; i < TABLE_BLOCKS; i++) {
        sink = malloc(1000);
    }
}

NOINLINE static void refresh_cache(long request)
{
    free(cache[request % CACHE_BLOCKS]);
    cache[request % CACHE_BLOCKS] = malloc(4000);
}

__attribute__((always_inline)) static inline void note_visit(size_t bytes)
{
    sink = memset(malloc(bytes), 1, bytes);
}

NOINLINE static void remember_session(size_t bytes)
{
    if (bytes > 0) {
        note_visit(bytes);
    }
}

int main(int argc, char **argv)
{
    size_t leaked_bytes = argc > 1 ? strtoul(argv[1], NULL, 10) : 0;
    load_table();
    long served = 0;
    for (char line[32]; fgets(line, sizeof line, stdin);) {
        for (long left = strtol(line, NULL, 10); left > 0; left--) {
            refresh_cache(served++);
            remember_session(leaked_bytes);
        }
        printf("served %ld\n", served);
        fflush(stdout);
    }
    return 0;
}
