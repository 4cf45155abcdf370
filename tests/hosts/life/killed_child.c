/* Usage: killed_child WORK [waitid]
 * Forks a child that does one kind of work and is then killed, and prints the child's pid. With
 * waitid, a busy child comes first, whose usage must not be taken for the killed one's. */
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

static void wait_for_busy_child(void)
{
    pid_t child = fork();
    if (child == 0) {
        compute();
        memset(inherited, 1, BYTES);
        _exit(0);
    }
    await_success(child);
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
    } else if (strcmp(kind, "touch-a-little") == 0) {
        memset(inherited, 1, BYTES / 8);
    } else if (strcmp(kind, "wait") == 0) {
        wait_for_busy_child();
    } else if (strcmp(kind, "wait-and-touch") == 0) {
        pid_t idle = fork();
        if (idle == 0) {
            raise(SIGKILL);
        }
        CHECK(waitpid(idle, NULL, 0) == idle);
        memset(inherited, 1, BYTES);
    } else if (strcmp(kind, "touch-and-wait") == 0) {
        memset(inherited, 1, BYTES);
        wait_for_busy_child();
    } else {
        CHECK(strcmp(kind, "next-to-nothing") == 0);
        map(4096, PROT_READ | PROT_WRITE);
        mark();
    }
}

int main(int argc, char **argv)
{
    CHECK(argc == 2 || argc == 3);
    inherited = map(BYTES, PROT_READ | PROT_WRITE);
    if (argc == 3) {
        wait_for_busy_child();
    }
    pid_t child = fork();
    if (child == 0) {
        work(argv[1]);
        raise(SIGKILL);
    }
    int status = 0;
    siginfo_t info;
    if (argc == 3) {
        CHECK(waitid(P_PID, (id_t)child, &info, WEXITED) == 0 && info.si_code == CLD_KILLED);
    } else {
        CHECK(waitpid(child, &status, 0) == child && WIFSIGNALED(status));
    }
    printf("%d", (int)child);
    return 0;
}
