/* Maps, splits, moves and reserves known amounts of memory. */
#include "tests/hosts/heap/host.h"

#include <fcntl.h>
#include <sys/mman.h>

#define USABLE (PROT_READ | PROT_WRITE)

static inline __attribute__((always_inline)) char *map(void *place, size_t bytes, int protection)
{
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | (place ? MAP_FIXED : 0);
    return keep(mmap(place, bytes, protection, flags, -1, 0));
}

FRAME static void with_hole(void)
{
    char *pages = map(NULL, 8 * MIB, USABLE);
    memset(pages, 1, 2 * MIB);
    munmap(pages + 2 * MIB, 2 * MIB);
    munmap(pages + 1, MIB);
}

FRAME static char *to_be_moved(void)
{
    return map(NULL, 2 * MIB, USABLE);
}

FRAME static void moves(char *pages)
{
    keep(mremap(pages, 2 * MIB, (size_t)1 << 60, MREMAP_MAYMOVE));
    keep(mremap(pages, 2 * MIB, 4 * MIB, MREMAP_MAYMOVE));
}

FRAME static char *reserves(void)
{
    return map(NULL, 1024 * MIB, PROT_NONE);
}

FRAME static void commits(char *reserved)
{
    mprotect(reserved, 3 * MIB, USABLE);
    mprotect(reserved, 5 * MIB, USABLE);
    map(reserved + 10 * MIB, 2 * MIB, USABLE);
    map(reserved, MIB, PROT_NONE);
}

FRAME static void maps_a_file(void)
{
    keep(mmap(NULL, MIB, PROT_READ, MAP_PRIVATE, open("/proc/self/exe", O_RDONLY), 0));
}

FRAME static void brief(void)
{
    char *pages = map(NULL, 100 * MIB, USABLE);
    memset(pages, 1, 10 * MIB);
    munmap(pages, 100 * MIB);
    keep(NULL);
}

static void each_kind(void)
{
    with_hole();
    moves(to_be_moved());
    commits(reserves());
    maps_a_file();
    brief();
    keep(malloc(50 * MIB));
}

SCENARIOS({"all", each_kind})
