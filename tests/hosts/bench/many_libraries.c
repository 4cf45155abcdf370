/* Usage: many_libraries FOLDER COUNT
 * Opens FOLDER/0.so and so on, which are copies of allocating_plugin, and calls each once. */
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    long count = argc == 3 ? strtol(argv[2], NULL, 10) : 0;
    for (long i = 0; i < count; i++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/%ld.so", argv[1], i);
        void *library = dlopen(path, RTLD_NOW);
        void (*allocate)(void) = library ? (void (*)(void))dlsym(library, "allocate") : NULL;
        if (!allocate) {
            fprintf(stderr, "%s\n", dlerror());
            return 1;
        }
        allocate();
    }
    return count > 0 ? 0 : 2;
}
