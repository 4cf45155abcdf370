/* How steps overlap in time. While a step waits for one inside it, only the inner one runs. */
#pragma once

#include "report/builds/steps.h"

struct step_overlap {
    long double busy_ns;  /* for which some step ran */
    long double alone_ns; /* for which exactly one did */
    size_t most_at_once;
    long double rss_at_once_bytes; /* the greatest sum of the peaks of steps that overlapped */
};

/* Sets each step's `weighted_ns`, `alone_ns` and `lane`. */
void step_times_share(const GPtrArray *steps);

struct step_overlap step_times_overlap(const GPtrArray *steps);
