/* Fills most tables with figures that its arguments fix.
 *
 *     workshop MIB [REGION [passed|failed|skipped|killed]]
 *
 * It holds MIB blocks of 1 MiB at its peak, leaks one of 2 MiB, and runs the region three times. */
#include <perfshim.h>

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MIB ((size_t)1 << 20)
#define MAX_BLOCKS 256

static void *volatile leaked;

__attribute__((noinline)) static void leak_index(void)
{
    leaked = malloc(2 * MIB);
}

__attribute__((noinline)) static void hold_cache(long count)
{
    void *blocks[MAX_BLOCKS];
    for (long i = 0; i < count; i++) {
        blocks[i] = malloc(MIB);
        usleep(1000);
    }
    for (long i = 0; i < count; i++) {
        free(blocks[i]);
    }
}

static void read_banks(void)
{
    for (int chip = 0; chip < 2; chip++) {
        for (int bank = 0; bank < 3; bank++) {
            char path[32];
            (void)snprintf(path, sizeof path, "chip%d;bank%d", chip, bank);
            perfshim_latency("dram read", path, (uint64_t)10 * (1 + bank + 3 * chip));
        }
    }
}

static void run_region(const char *name, const char *ending)
{
    perfshim_begin(name);
    perfshim_argument("m", 64);
    perfshim_begin("inner");
    read_banks();
    perfshim_end();
    if (strcmp(ending, "passed") == 0) {
        perfshim_verdict(PERFSHIM_PASSED);
    } else if (strcmp(ending, "failed") == 0) {
        perfshim_verdict(PERFSHIM_FAILED);
    } else if (strcmp(ending, "skipped") == 0) {
        perfshim_verdict(PERFSHIM_SKIPPED);
    }
    perfshim_end();
}

int main(int argc, char **argv)
{
    long count = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
    const char *ending = argc > 3 ? argv[3] : "";
    leak_index();
    hold_cache(count < MAX_BLOCKS ? count : MAX_BLOCKS);
    for (int i = 0; i < 3; i++) {
        run_region(argc > 2 ? argv[2] : "step", ending);
    }
    if (strcmp(ending, "killed") == 0) {
        kill(getpid(), SIGKILL);
    }
    return 0;
}
