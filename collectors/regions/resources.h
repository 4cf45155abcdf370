/* `resources`: what the kernel and the GPU say of each hit of a region, and `region_resources`. */
#pragma once

#include "report/core/format.h"
#include "shim/record/collector.h"

/* What `resources` adds to a hit: name, unit, description. */
#define REGION_RESOURCES(X)                                                                       \
    X(cpu_ns, "ns", "Its thread's CPU time.")                                                     \
    X(cpu_percent, "percent", "That as a share of its wall time.")                                \
    X(process_cpu_percent, "percent", "The same for all threads together.")                       \
    X(minor_faults, "", "Its thread's page faults that were served from memory.")                 \
    X(major_faults, "", "Those that waited for storage.")                                         \
    X(process_minor_faults, "", "The whole process's page faults served from memory.")            \
    X(process_major_faults, "", "Those that waited for storage.")                                 \
    X(rss_delta_bytes, "bytes", "The change in the process's resident memory.")                   \
    X(rss_peak_delta_bytes, "bytes", "The rise in the peak of that.")                             \
    X(committed_delta_bytes, "bytes", "The change in its private writable mappings.")             \
    X(committed_peak_delta_bytes, "bytes", "The rise in the peak of all its mappings.")           \
    X(gpu_utilization_percent, "percent", "The device's latest utilisation at its end.")          \
    X(gpu_memory_delta_bytes, "bytes", "The change in the process's polled device memory.")       \
    X(gpu_busy_ns, "ns", "The device time of what it launched.")                                  \
    X(gpu_device_bytes, "bytes", "Device memory that it allocated.")                              \
    X(gpu_shared_bytes, "bytes", "Memory that it allocated for host and device.")                 \
    X(gpu_device_delta_bytes, "bytes", "Device memory that it allocated, less what it released.") \
    X(gpu_shared_delta_bytes, "bytes", "The same for memory of host and device.")

#define RESOURCE_ENUMERATOR(name, unit, description) RESOURCE_##name,
enum region_resource {
    REGION_RESOURCES(RESOURCE_ENUMERATOR) RESOURCE_COUNT
};

struct resource_sample {
    int64_t time_ns;
    int64_t process_cpu_ns;
    cell levels[RESOURCE_gpu_busy_ns]; /* running totals, or CELL_UNKNOWN */
};

struct resource_row {
    cell path;
    cell resource;
    cell hits;
    cell total;
    cell min;
    cell max;
    cell squares[3]; /* their sum, 32 bits to a cell, so that any order of merging is exact */
    /* Hits whose figure may still grow, which `min` leaves out, and their least if it is known. */
    cell provisional;
    cell provisional_min;
    /* A net change can also fall, so its `max` is unknown until it is worked out from this, the
     * greatest final figure, and the provisional ones. */
    cell settled_max;
};

extern INTERNAL struct collector resource_collector;

void resources_begin(struct thread *thread, struct resource_sample *sample);

/* Fills RESOURCE_COUNT cells with what has been used since `sample`, or CELL_UNKNOWN. */
void resources_end(struct thread *thread, const struct resource_sample *sample, int64_t called_ns,
                   cell *used);

/* Adds one hit's known figures to this thread's rows. Call it last, before the program goes on. */
void resources_record(struct thread *thread, name_id path, const cell *used);

/* RESOURCE_COUNT if there is none of that name. */
enum region_resource resources_named(const char *name);

/* Visits a resource's rows, of every path and thread, while their owners write on. */
void resources_each_row(enum region_resource resource,
                        void (*visit)(const struct resource_row *row, void *context),
                        void *context);

/* For figures that change after they were first recorded. The caller guards the row. */
struct resource_row *resources_shared_row(name_id path, enum region_resource resource);
void resources_revise(struct resource_row *row, int64_t before, int64_t after);
