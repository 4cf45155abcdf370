/* Goes past a cap. Usage: crowded functions|places */
#include "tests/hosts/functions/callee.h"

#include <dlfcn.h>

#if defined(__x86_64__)
#define CALL "call lib_counted@PLT\n"
#define CHANGED "rax", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11"
#else
#define CALL "bl lib_counted\n"
#define CHANGED "x30"
#endif

static void functions(void)
{
    for (long i = 0; i < 9000; i++) {
        char name[32];
        snprintf(name, sizeof name, "crowd_%ld", i);
        CHECK(((callback *)dlsym(RTLD_DEFAULT, name))(i) == i + 1);
    }
}

/* No value is live across these calls. */
static void places(void)
{
    lib_next(0);
    __asm__ volatile(".rept 40000\n" CALL ".endr" : : : CHANGED, "memory");
    CHECK(lib_next(0) == 1);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {{"functions", functions}, {"places", places}};
    return run_scenario(scenarios, argv[argc - 1]);
}
