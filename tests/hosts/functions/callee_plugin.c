#include "tests/hosts/functions/callee.h"

#include <errno.h>
#include <unistd.h>

_Atomic long callee_counted_calls;

long lib_next(long value)
{
    return value + 1;
}

long lib_other(long value)
{
    return value + 2;
}

long lib_counted(long value)
{
    callee_counted_calls++;
    return value;
}

long lib_call(callback *function, long value)
{
    return function(value) + 1;
}

long lib_jump(callback *function, long value)
{
    return function(value);
}

long lib_sleep(long ms)
{
    return usleep((useconds_t)ms * 1000);
}

int lib_swap_errno(int value)
{
    int old = errno;
    errno = value;
    return old;
}

callback *lib_address_of_next(void)
{
    return lib_next;
}

static long triple(long value)
{
    return 3 * value;
}

__attribute__((used)) static callback *choose_triple(void)
{
    return triple;
}

long lib_indirect(long value) __attribute__((ifunc("choose_triple")));

__asm__(".symver old_version, lib_versioned@OLD");
long old_version(long value)
{
    return value + 100;
}

__asm__(".symver new_version, lib_versioned@@NEW");
long new_version(long value)
{
    return value + 200;
}
