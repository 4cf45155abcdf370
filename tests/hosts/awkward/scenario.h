/* What the awkward hosts share. Each is a table of scenarios, run as `HOST SCENARIO`.
 *
 * A mark is an allocation in a size class that nothing else here uses. One is made before the
 * scenario and one after it returns, so the count in `heap_sizes` shows that a profile is whole. */
#pragma once

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MARK_BYTES = 20000,
    BROKEN_STATUS = 99
};

#define CHECK(condition) check((condition), #condition, __LINE__)
/* clang-format off */
#define SCENARIO(function) {#function, function}
/* clang-format on */
#define RUN_SCENARIO(argc, argv, table) \
    run_scenario(argc, argv, table, sizeof(table) / sizeof *(table))

struct scenario {
    const char *name;
    void (*run)(void);
};

/* The host's own argv[0]. */
static char *own_path;

static inline void check(int holds, const char *condition, int line)
{
    if (!holds) {
        dprintf(STDOUT_FILENO, "line %d: not true: %s (errno %d)\n", line, condition, errno);
        _exit(BROKEN_STATUS);
    }
}

static inline void mark(void)
{
    free(malloc(MARK_BYTES));
}

/* About 1 KiB a round, so a few thousand rounds take stack samples at the default rate. */
static inline void churn(int rounds)
{
    void *blocks[16] = {0};
    for (int round = 0; round < rounds; round++) {
        free(blocks[round % 16]);
        blocks[round % 16] = malloc(16 + round * 37U % 2000);
    }
    for (int index = 0; index < 16; index++) {
        free(blocks[index]);
    }
}

static inline void *churn_forever(void *unused)
{
    for (;;) {
        churn(100);
        /* Leaves the processor to the scenario's main thread on a small machine. */
        sched_yield();
    }
    return unused;
}

static inline pthread_t start_thread(void *(*function)(void *), void *argument)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, function, argument) == 0);
    return thread;
}

static inline void *join_thread(pthread_t thread)
{
    void *result = NULL;
    CHECK(pthread_join(thread, &result) == 0);
    return result;
}

static inline void start_churning_threads(void)
{
    start_thread(churn_forever, NULL);
    start_thread(churn_forever, NULL);
    churn(1000);
}

static inline void await_success(pid_t child)
{
    int status = -1;
    CHECK(child > 0 && waitpid(child, &status, 0) == child);
    CHECK(status == 0);
}

/* Every host also has the scenario "nothing", for the copies of itself that it starts. */
static inline int run_scenario(int argc, char **argv, const struct scenario *table, size_t count)
{
    CHECK(errno == 0);
    CHECK(argc == 2);
    own_path = argv[0];
    size_t index = 0;
    while (index < count && strcmp(table[index].name, argv[1]) != 0) {
        index++;
    }
    CHECK(index < count || strcmp(argv[1], "nothing") == 0);
    /* This stays in stdio's buffer, so the output shows whether, and how often, it was flushed. */
    printf("%s\n", argv[1]);
    mark();
    if (index < count) {
        table[index].run();
    }
    mark();
    return 0;
}
