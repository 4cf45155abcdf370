/* Who this process is: its program, its machine, and its place in a launcher's job. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

struct identity {
    char program[NAME_MAX + 1];
    char host[HOST_NAME_MAX + 1];
    char job[NAME_MAX + 1]; /* "" unless this is a rank of a job that has a name */
    int64_t rank;           /* these two are CELL_UNKNOWN outside a launcher */
    int64_t ranks;
};

/* Fills it in, once, before the host can change its arguments or environment. */
void identity_read(void);

const struct identity *identity_get(void);

/* False if PERFSHIM_ONLY or PERFSHIM_SKIP says to pass this program through. */
bool identity_is_wanted(void);
