/* What the hosts of this folder share. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MIB ((size_t)1 << 20)

/* A function that stays a frame of its own, under its own name. */
#define FRAME __attribute__((noinline, used))

/* Keeps a block from being optimised away, and the call before it from being a tail call. */
static inline void *keep(void *block)
{
    __asm__ volatile("" : : "r"(block) : "memory");
    return block;
}

struct scenario {
    const char *name;
    void (*run)(void);
};

static char **arguments;

/* Runs the scenario that the first argument names. The others are in `arguments`. */
static inline int play(const struct scenario *scenarios, size_t count, char **argv)
{
    for (size_t i = 0; argv[1] && i < count; i++) {
        if (strcmp(argv[1], scenarios[i].name) == 0) {
            arguments = argv + 2;
            scenarios[i].run();
            return 0;
        }
    }
    return 2;
}

#define SCENARIOS(...)                                      \
    int main(int argc, char **argv)                         \
    {                                                       \
        (void)argc;                                         \
        static const struct scenario all[] = {__VA_ARGS__}; \
        return play(all, sizeof all / sizeof all[0], argv); \
    }
