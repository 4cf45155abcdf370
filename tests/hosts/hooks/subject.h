/* The library whose functions tests/hosts/hooks/parts/probe.c hooks. */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

struct subject_triple {
    long first;
    long second;
    long third;
};

/* Returns `value` plus the number of the library's copy. Each hook passed adds 1000. */
int subject_step(int value);
int subject_copy(void);

long subject_weigh(long a, long b, long c, long d, long e, long f, long g, long h, long i, long j,
                   long k, long l, long m, long n);
long subject_add(long a, long b, long c, long d, long e, long f, long g, long h, long i);
struct subject_triple subject_record(long first);
void subject_call_back(void (*function)(void));
void *subject_look_up(const char *name);
int subject_pid(void);

#ifdef __cplusplus
}
#endif
