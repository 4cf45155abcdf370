/* A function for each way of passing a value. signatures_plugin.so defines them. */
#pragma once

#include <complex.h>

#define TEN(each, tens)                                                                       \
    each(tens##0), each(tens##1), each(tens##2), each(tens##3), each(tens##4), each(tens##5), \
        each(tens##6), each(tens##7), each(tens##8), each(tens##9)
#define HUNDRED(each)                                                                         \
    TEN(each, 10), TEN(each, 11), TEN(each, 12), TEN(each, 13), TEN(each, 14), TEN(each, 15), \
        TEN(each, 16), TEN(each, 17), TEN(each, 18), TEN(each, 19)
#define PARAMETER(number) long p##number

#if defined(__x86_64__)
#define NEEDS(feature) __attribute__((target(feature)))
#else
#define NEEDS(feature)
#endif

typedef double vector128 __attribute__((vector_size(16)));
typedef double vector256 __attribute__((vector_size(32)));
typedef double vector512 __attribute__((vector_size(64)));

struct integers {
    long first, second;
};

struct mixed {
    long whole;
    double real;
};

struct reals {
    double values[4];
};

struct large {
    unsigned char bytes[65536];
};

float lib_floats(float a, double b, float c, double d, float e, double f, float g, double h,
                 float i);
long double lib_long_double(long double a, long double b);
double complex lib_complex(double complex a, float complex b);
long double complex lib_long_complex(long double complex a);
double lib_variadic(int count, ...);
long lib_hundred(HUNDRED(PARAMETER));
struct integers lib_integers(struct integers value);
struct mixed lib_mixed(struct mixed value);
struct reals lib_reals(struct reals value);
struct large lib_large(struct large value, int added);
vector128 lib_vector128(vector128 a, vector128 b);
NEEDS("avx") vector256 lib_vector256(vector256 a, vector256 b);
NEEDS("avx512f") vector512 lib_vector512(vector512 a, vector512 b);
