/* Built once for each COPY, with a soname of its own. */
#include "tests/hosts/hooks/subject.h"

#include <string.h>
#include <unistd.h>

#ifndef COPY
#define COPY 1
#endif

static int step(int value)
{
    return value + COPY;
}

int subject_step(int value)
{
    return step(value);
}

int subject_copy(void)
{
    return COPY;
}

long subject_weigh(long a, long b, long c, long d, long e, long f, long g, long h, long i, long j,
                   long k, long l, long m, long n)
{
    const long digits[] = {a, b, c, d, e, f, g, h, i, j, k, l, m, n};
    long number = 0;
    for (size_t place = 0; place < sizeof digits / sizeof *digits; place++) {
        number = number * 10 + digits[place];
    }
    return number;
}

long subject_add(long a, long b, long c, long d, long e, long f, long g, long h, long i)
{
    return a + b + c + d + e + f + g + h + i;
}

struct subject_triple subject_record(long first)
{
    return (struct subject_triple){first, first + 1, first + 2};
}

void subject_call_back(void (*function)(void))
{
    function();
}

void *subject_look_up(const char *name)
{
    return strcmp(name, "subject_step") == 0 ? (void *)step : NULL;
}

int subject_pid(void)
{
    return getpid();
}
