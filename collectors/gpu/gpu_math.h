/* Arithmetic on times. */
#pragma once

#include <stdint.h>

static inline int64_t gpu_min(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t gpu_max(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

/* Takes as much of `wanted` out of `*left` as there is, and returns that. */
static inline int64_t gpu_take(int64_t *left, int64_t wanted)
{
    int64_t taken = gpu_min(*left, wanted);
    *left -= taken;
    return taken;
}
