/* The program's own lines behind a GPU's work and behind its idle time. */
#pragma once

#include "report/core/table.h"

#include <glib.h>

struct gpu_launch_site {
    char *text;              /* innermost first: "blur (app.py:5) < main (app.py:12)" */
    const struct name *line; /* the first of those */
    const char *what;        /* its costliest kernel, or direction of transfer */
    GHashTable *parts;       /* the time, or else the count, of each kernel or direction */
    long double ns;
    long double count;
    long double bytes; /* NaN for kernels */
    bool is_estimate;
};

/* Groups the rows of gpu_launch_stacks that have something in `column`, which is "kernel" or
 * "direction". With `only`, it must be that. Returns struct gpu_launch_site *, costliest first. */
GPtrArray *gpu_sites_of_launches(const struct table *launches, const char *column,
                                 const struct name *only);

struct gpu_idle_site {
    char *text;
    const char *cause;
    const struct name *line; /* its costliest; may be NULL */
    /* `text` is not what the thread was doing meanwhile, but the command that came next. */
    bool is_next_command;
    bool is_unknown; /* no stack explains this time */
    long double ns;
};

/* Groups gpu_idle_stacks. Returns struct gpu_idle_site *, longest first. Tables may be NULL. */
GPtrArray *gpu_sites_of_idle_time(const struct table *idle, const struct table *launches);
