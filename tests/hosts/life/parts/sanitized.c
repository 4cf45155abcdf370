/* Built with each sanitizer. It uses what their leak checks treat specially: a thread's block of a
 * loaded library's variables, which the loader allocates. Given an argument, it leaks. */
#include <dlfcn.h>

#include "tests/hosts/awkward/scenario.h"

static void *use_loaded_variables(void *unused)
{
    void *(*get_globals)(void) = dlsym(dlopen("libstdc++.so.6", RTLD_NOW), "__cxa_get_globals");
    CHECK(get_globals() != NULL);
    return unused;
}

__attribute__((noinline)) static void *leak_a_block(void *unused)
{
    CHECK(malloc(77) != NULL); // NOLINT(clang-analyzer-unix.Malloc)
    return unused;             // NOLINT(clang-analyzer-unix.Malloc)
}

int main(int argc, char **argv)
{
    (void)argv;
    if (fork() == 0) {
        mark();
        _exit(0);
    }
    wait(NULL);
    join_thread(start_thread(use_loaded_variables, NULL));
    use_loaded_variables(NULL);
    if (argc > 1) {
        join_thread(start_thread(leak_a_block, NULL));
    }
    return 0;
}
