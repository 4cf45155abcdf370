/* Calls each function 50 times, and prints how many functions this processor could run. */
#include "tests/hosts/functions/signatures.h"
#include "tests/hosts/functions/callee.h"

#include <errno.h>
#include <fenv.h>

#define NUMBER(number) number

#if defined(__x86_64__)
#define HAS(feature) __builtin_cpu_supports(feature)
#else
#define HAS(feature) 1
#endif

#define CHECK_VECTOR(type)                                   \
    type a;                                                  \
    type b;                                                  \
    for (size_t i = 0; i < sizeof a / sizeof(double); i++) { \
        a[i] = 10.0 * (double)(i + 1);                       \
        b[i] = (double)(i + 1);                              \
    }                                                        \
    type result = lib_##type(a, b);                          \
    for (size_t i = 0; i < sizeof a / sizeof(double); i++) { \
        CHECK(result[i] == 9.0 * (double)(i + 1));           \
    }

static void check_128(void){CHECK_VECTOR(vector128)}

NEEDS("avx") static void check_256(void){CHECK_VECTOR(vector256)}

NEEDS("avx512f") static void check_512(void)
{
    CHECK_VECTOR(vector512)
}

static void check_numbers(void)
{
    CHECK(lib_floats(1, 2, 3, 4, 5, 6, 7, 8, 9) == 285);
    CHECK(lib_long_double(2 + 0x1p-60L, 1) == 1 + 0x1p-60L);
    CHECK(lib_complex(5 + 7 * I, 1 + 2 * I) == 4 + 5 * I);
    CHECK(lib_long_complex(3 + 4 * I) == -3 - 4 * I);
    CHECK(lib_variadic(10, 1., 2., 3., 4., 5., 6., 7., 8., 9., 10.) == 385);
    CHECK(lib_hundred(HUNDRED(NUMBER)) == 100);
    errno = EDOM;
    CHECK(lib_swap_errno(EXDEV) == EDOM && errno == EXDEV);
}

static void check_structs(void)
{
    struct integers integers = lib_integers((struct integers){1, 2});
    CHECK(integers.first == 2 && integers.second == 1);
    struct mixed mixed = lib_mixed((struct mixed){1, 2.5});
    CHECK(mixed.whole == 2 && mixed.real == 5);
    struct reals reals = lib_reals((struct reals){{1, 2, 3, 4}});
    for (int i = 0; i < 4; i++) {
        CHECK(reals.values[i] == 4 - i);
    }
    static struct large large;
    for (size_t i = 0; i < sizeof large.bytes; i++) {
        large.bytes[i] = i % 251;
    }
    struct large result = lib_large(large, 3);
    for (size_t i = 0; i < sizeof large.bytes; i++) {
        CHECK(result.bytes[i] == large.bytes[i] + 3);
    }
}

int main(void)
{
    feclearexcept(FE_ALL_EXCEPT);
    for (int round = 0; round < 50; round++) {
        if (HAS("avx512f")) {
            check_512();
        }
        if (HAS("avx")) {
            check_256();
        }
        check_128();
        check_numbers();
        check_structs();
    }
    CHECK(fetestexcept(FE_ALL_EXCEPT) == 0);
    printf("%d\n", 12 + !!HAS("avx") + !!HAS("avx512f"));
    return 0;
}
