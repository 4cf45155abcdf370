/* The processor's counter, which costs under half as much to read as the clock does. */
#pragma once

#include "shim/base/compiler.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#define CYCLE_SCALE_BITS 32

extern INTERNAL _Atomic uint64_t cycle_clock_scale;

/* Notes the first pair of readings. */
void cycle_clock_start(void);

/* Measures the scale from then until now. The first call waits until 0.2 ms have passed. False if
 * this processor's counter has no steady rate: cycle_clock_read is then of no use. */
bool cycle_clock_calibrate(void);

static inline uint64_t cycle_clock_read(void)
{
#if defined(__x86_64__)
    return __builtin_ia32_rdtsc();
#else
    uint64_t cycles;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(cycles));
    return cycles;
#endif
}

/* 0 if the counter went back, as it may by a little between two processors. */
static inline int64_t cycle_clock_ns_between(uint64_t before, uint64_t after)
{
    uint64_t scale = atomic_load_explicit(&cycle_clock_scale, memory_order_relaxed);
    return after > before
               ? (int64_t)((unsigned __int128)(after - before) * scale >> CYCLE_SCALE_BITS)
               : 0;
}
