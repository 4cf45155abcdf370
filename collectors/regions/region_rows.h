/* The rows of `regions` and `region_sizes`. */
#pragma once

#include "collectors/shared/timer_tree/timer_tree.h"

/* The GPU's cells leave out the path's children, and are used only in shared rows. */
struct region_row {
    struct timer_row timer;
    cell gpu_launches;
    cell gpu_transfers;
    cell gpu_transfer_bytes;
    cell gpu_busy_ns;
    cell gpu_device_bytes;
    cell gpu_shared_bytes;
    cell has_gpu_usage;
};

extern INTERNAL struct row_store region_store;
extern INTERNAL struct name_quota region_name_quota;
extern INTERNAL struct name_quota region_path_quota;

/* The process's row for a path, which is written with atomics. */
static inline struct region_row *region_shared_row(name_id path)
{
    return rows_find_shared(&region_store, (cell[]){0, 0, path});
}

/* Compared as text, from the end, so that asking for an unknown path interns no names. */
bool region_path_equals(name_id path, const char *text, size_t length);

struct perfshim_stats;

/* Merges every thread's row for `path`. False, with all zeros, if no hit of it has ended. */
bool region_stats_read(const char *path, struct perfshim_stats *stats);
