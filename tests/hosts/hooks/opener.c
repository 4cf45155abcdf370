/* Opens libraries and calls into them, as its arguments say:
 *
 *     local:PATH global:PATH deep:PATH   dlopen, lazily
 *     close:N                            dlclose the Nth of those, counted from 0
 *     call:N:NAME                        print what NAME(0) of the Nth returns
 *     probe:NAME                         print whether RTLD_DEFAULT has NAME, and dlerror a message
 *     loaded:PATH                        print whether PATH is loaded
 *     race:PATH                          open, call and close in several threads; print the misses
 */
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_HANDLES = 16,
    RACERS = 4,
    LAPS = 150,
    HOOKED_STEP = 1001
};

static void *handles[MAX_HANDLES];
static size_t handle_count;
static atomic_int misses;

static void *must(void *result)
{
    if (result == NULL) {
        fprintf(stderr, "%s\n", dlerror());
        exit(1);
    }
    return result;
}

static int call(void *handle, const char *name)
{
    int (*function)(int) = must(dlsym(handle, name));
    return function(0);
}

static void *race(void *path)
{
    for (int lap = 0; lap < LAPS; lap++) {
        void *handle = must(dlopen(path, lap % 2 == 0 ? RTLD_LAZY : RTLD_NOW));
        misses += call(handle, "caller_direct") != HOOKED_STEP;
        misses += call(handle, "subject_step") != HOOKED_STEP;
        misses += call(handle, "caller_by_default_scope") != HOOKED_STEP;
        dlclose(handle);
    }
    return NULL;
}

static void start_race(char *path, pthread_t *threads, size_t *count)
{
    for (int i = 0; i < RACERS; i++) {
        pthread_create(&threads[(*count)++], NULL, race, path);
    }
}

static void obey(const char *verb, char *rest)
{
    if (strcmp(verb, "close") == 0) {
        dlclose(handles[rest[0] - '0']);
    } else if (strcmp(verb, "call") == 0) {
        printf("%d\n", call(handles[rest[0] - '0'], rest + 2));
    } else if (strcmp(verb, "probe") == 0) {
        int found = dlsym(RTLD_DEFAULT, rest) != NULL;
        printf("found %d, error %d\n", found, dlerror() != NULL);
    } else if (strcmp(verb, "loaded") == 0) {
        printf("loaded %d\n", dlopen(rest, RTLD_LAZY | RTLD_NOLOAD) != NULL);
    } else {
        int mode = strcmp(verb, "global") == 0 ? RTLD_GLOBAL : RTLD_LOCAL;
        mode |= strcmp(verb, "deep") == 0 ? RTLD_DEEPBIND : 0;
        handles[handle_count++] = must(dlopen(rest, RTLD_LAZY | mode));
    }
}

int main(int argc, char **argv)
{
    pthread_t threads[MAX_HANDLES * RACERS];
    size_t thread_count = 0;
    for (int i = 1; i < argc && i <= MAX_HANDLES; i++) {
        char *rest = argv[i];
        const char *verb = strsep(&rest, ":");
        if (strcmp(verb, "race") == 0) {
            start_race(rest, threads, &thread_count);
        } else {
            obey(verb, rest);
        }
    }
    for (size_t i = 0; i < thread_count; i++) {
        pthread_join(threads[i], NULL);
    }
    if (thread_count > 0) {
        printf("misses %d\n", misses);
    }
    return 0;
}
