/* What the hosts that use perfshim.h share. */
#pragma once

#include "tests/hosts/regions/scenes.h"

#include <perfshim.h>

#define MIB ((size_t)1 << 20)

static inline void hit(const char *name)
{
    perfshim_begin(name);
    perfshim_end();
}

static inline void *work_in_regions(void *number)
{
    (void)number;
    for (int i = 0; i < 1000; i++) {
        PERFSHIM_SCOPE("work");
        free(malloc(10));
        hit("inner");
    }
    return NULL;
}
