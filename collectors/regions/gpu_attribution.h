/* Attributes GPU work to the region or NVTX range that launched it, and to the regions around that.
 * A ticket identifies one hit of a region: get it at the launch, on the launching thread, and pass
 * it back with the figures, from any thread. Every function keeps errno, and works with or without
 * thread_enter. */
#pragma once

#include "collectors/regions/resources.h"
#include "shim/record/thread.h"

/* 0, which is ignored, when no region is open. A ticket needs no release, and never expires. */
typedef uint64_t region_ticket;

/* The innermost open region of the calling thread, whose buffer this is. See also
 * backward_thread.h. */
region_ticket region_current(struct thread *thread);

/* A region below `ticket`, which may be 0, that holds only the device's work: it has no hits. */
region_ticket region_of_device_label(region_ticket ticket, name_id label);

/* Leave 0 what does not apply. */
struct gpu_usage {
    int64_t launches; /* of kernels */
    int64_t transfers;
    int64_t transfer_bytes;
    int64_t busy_ns;      /* device time of kernels and transfers */
    int64_t device_bytes; /* allocated */
    int64_t shared_bytes; /* allocated where host and device both reach it: pinned, managed, SVM */
    int64_t released_device_bytes;
    int64_t released_shared_bytes;
};

void attribute_gpu_usage(region_ticket ticket, const struct gpu_usage *usage);

/* The latest readings of a device's monitor, which `resources` samples as regions begin and end.
 * CELL_UNKNOWN for one that is not known. */
void region_note_gpu_levels(int64_t utilization_percent, int64_t device_bytes);

/* resources_each_row for the GPU's resources, with their extremes up to date. */
void gpu_attribution_each_row(enum region_resource resource,
                              void (*visit)(const struct resource_row *row, void *context),
                              void *context);

struct history_entry;

/* For regions.c. `entry` gets the hit's later figures too, and may be NULL. */
void gpu_attribution_end_hit(region_ticket ticket, struct history_entry *entry);
