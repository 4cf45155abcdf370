/* A host that plays the scene named by its first argument. */
#pragma once

#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

struct scene {
    const char *name;
    void (*play)(void);
};

// clang-format off
#define SCENE(function) {#function, function}
// clang-format on

#define PLAY_SCENES(...)                                                \
    int main(int argc, char **argv)                                     \
    {                                                                   \
        static const struct scene scenes[] = {__VA_ARGS__};             \
        for (size_t i = 0; i < sizeof scenes / sizeof scenes[0]; i++) { \
            if (argc > 1 && strcmp(argv[1], scenes[i].name) == 0) {     \
                scenes[i].play();                                       \
                return 0;                                               \
            }                                                           \
        }                                                               \
        return 2;                                                       \
    }

#define CHECK(condition) check_that(condition, #condition, __LINE__)

static inline void check_that(int holds, const char *text, int line)
{
    if (!holds) {
        fprintf(stderr, "line %d: %s\n", line, text);
        _exit(1);
    }
}

static inline int64_t time_on(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static inline void sleep_ms(int milliseconds)
{
    usleep(milliseconds * 1000);
}

static inline void on_threads(size_t count, void *(*work)(void *number))
{
    pthread_t threads[count];
    for (size_t i = 0; i < count; i++) {
        CHECK(pthread_create(&threads[i], NULL, work, (void *)i) == 0);
    }
    for (size_t i = 0; i < count; i++) {
        pthread_join(threads[i], NULL);
    }
}

/* Prints the child's pid. */
static inline void in_child(pid_t (*split)(void), void (*work)(void))
{
    pid_t child = split();
    if (child == 0) {
        work();
        exit(0);
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    printf("%d\n", (int)child);
}
