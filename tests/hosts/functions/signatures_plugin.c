#include "tests/hosts/functions/signatures.h"

#include <stdarg.h>
#include <stddef.h>

#define ARGUMENT(number) p##number

float lib_floats(float a, double b, float c, double d, float e, double f, float g, double h,
                 float i)
{
    return (float)(a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h + 9 * i);
}

long double lib_long_double(long double a, long double b)
{
    return a - b;
}

double complex lib_complex(double complex a, float complex b)
{
    return a - b;
}

long double complex lib_long_complex(long double complex a)
{
    return -a;
}

double lib_variadic(int count, ...)
{
    va_list arguments;
    va_start(arguments, count);
    double sum = 0;
    for (int i = 1; i <= count; i++) {
        sum += i * va_arg(arguments, double);
    }
    va_end(arguments);
    return sum;
}

long lib_hundred(HUNDRED(PARAMETER))
{
    long values[] = {HUNDRED(ARGUMENT)};
    long in_place = 0;
    for (long i = 0; i < 100; i++) {
        in_place += values[i] == 100 + i;
    }
    return in_place;
}

struct integers lib_integers(struct integers value)
{
    return (struct integers){value.second, value.first};
}

struct mixed lib_mixed(struct mixed value)
{
    return (struct mixed){value.whole + 1, value.real * 2};
}

struct reals lib_reals(struct reals value)
{
    return (struct reals){{value.values[3], value.values[2], value.values[1], value.values[0]}};
}

struct large lib_large(struct large value, int added)
{
    for (size_t i = 0; i < sizeof value.bytes; i++) {
        value.bytes[i] += added;
    }
    return value;
}

vector128 lib_vector128(vector128 a, vector128 b)
{
    return a - b;
}

NEEDS("avx") vector256 lib_vector256(vector256 a, vector256 b)
{
    return a - b;
}

NEEDS("avx512f") vector512 lib_vector512(vector512 a, vector512 b)
{
    return a - b;
}
