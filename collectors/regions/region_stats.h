/* Reads a region's figures back while the program runs. */
#pragma once

#include <stdbool.h>

struct perfshim_stats;

/* Merges every thread's row for `path`. False, with all zeros, if no hit of it has ended. */
bool region_stats_read(const char *path, struct perfshim_stats *stats);
