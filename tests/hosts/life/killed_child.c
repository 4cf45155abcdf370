/* Usage: killed_child WORK
 * Forks a child that does one kind of work and is then killed, and prints the child's pid. */
#include <signal.h>
#include <sys/mman.h>
#include <time.h>

#include "tests/hosts/awkward/scenario.h"

#define BYTES ((size_t)16 << 20)

static char *inherited;

static char *map(size_t bytes, int protection)
{
    char *pages = mmap(NULL, bytes, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(pages != MAP_FAILED);
    return pages;
}

static void compute(void)
{
    while (clock() < CLOCKS_PER_SEC / 10) {
    }
}

static void work(const char *kind)
{
    if (strcmp(kind, "mmap") == 0) {
        map(BYTES, PROT_READ | PROT_WRITE);
    } else if (strcmp(kind, "mremap") == 0) {
        CHECK(mremap(map(4096, PROT_READ | PROT_WRITE), 4096, BYTES, MREMAP_MAYMOVE) != MAP_FAILED);
    } else if (strcmp(kind, "mprotect") == 0) {
        CHECK(mprotect(map(BYTES, PROT_NONE), BYTES, PROT_READ | PROT_WRITE) == 0);
    } else if (strcmp(kind, "compute-and-allocate") == 0) {
        compute();
        mark();
    } else if (strcmp(kind, "compute") == 0) {
        compute();
    } else if (strcmp(kind, "brk") == 0) {
        memset(sbrk(BYTES), 1, BYTES);
    } else if (strcmp(kind, "exec") == 0) {
        compute();
        execle("/bin/sh", "sh", "-c", "kill -9 $$", NULL, (char *[]){NULL});
    } else if (strcmp(kind, "touch") == 0) {
        memset(inherited, 1, BYTES);
    } else {
        CHECK(strcmp(kind, "next-to-nothing") == 0);
        map(4096, PROT_READ | PROT_WRITE);
        mark();
    }
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    inherited = map(BYTES, PROT_READ | PROT_WRITE);
    pid_t child = fork();
    if (child == 0) {
        work(argv[1]);
        raise(SIGKILL);
    }
    int status = 0;
    CHECK(waitpid(child, &status, 0) == child && WIFSIGNALED(status));
    printf("%d", (int)child);
    return 0;
}
