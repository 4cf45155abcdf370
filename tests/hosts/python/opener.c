/* Usage: opener LIBPYTHON CODE. Loads Python as a plugin, runs the code and unloads it, twice. */
#include <dlfcn.h>
#include <stdlib.h>

#define BLOCK_BYTES (32 << 20)

__attribute__((noinline)) static void allocate_after_unloading(void)
{
    free(malloc(BLOCK_BYTES));
    __asm__ volatile("");
}

int main(int argc, char **argv)
{
    for (int round = 0; round < 2; round++) {
        void *python = argc == 3 ? dlopen(argv[1], RTLD_NOW | RTLD_LOCAL) : NULL;
        if (!python) {
            return 2;
        }
        ((void (*)(void))dlsym(python, "Py_Initialize"))();
        int failed = ((int (*)(const char *))dlsym(python, "PyRun_SimpleString"))(argv[2]);
        ((void (*)(void))dlsym(python, "Py_Finalize"))();
        if (failed || dlclose(python) != 0) {
            return 1;
        }
        allocate_after_unloading();
    }
    return 0;
}
