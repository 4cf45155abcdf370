/* What one process's memory was made of at its greatest, and who held each part. */
#pragma once

#include "report/runs/run_set.h"

/* These add up to `rss_bytes`, with `untouched_bytes` taken away. Each is 0 if it is not known. */
struct rss_parts {
    long double rss_bytes; /* the peak; NaN if the timeline has no reading */
    long double heap_bytes;
    long double untouched_bytes; /* of the heap, as far as is known */
    long double mapped_bytes;    /* what was resident of the program's private mappings */
    long double shared_bytes;
    long double file_bytes;
    long double freed_bytes; /* as much of the rest as the heap had shrunk by */
    long double unexplained_bytes;
};

struct mapped_file {
    const char *path;
    long double resident_bytes;
    long double written_bytes;
};

struct memory_account {
    const struct process *process;
    long double heap_peak_bytes; /* NaN if the heap was not counted */
    long double heap_peak_error_bytes;
    const char *about; /* to put before the heap's figures: "about " if they are estimates, or "" */
    long double inherited_bytes; /* of the heap, at a fork */
    long double max_rss_bytes;   /* the kernel's figure; NaN for a process that died or runs */
    bool has_unseen_allocator;
    struct rss_parts parts;
    /* Of struct call_site *. The first sum is what it held at the peak, which for a mapping is what
     * was resident, and the second what it kept. */
    GPtrArray *holders;
    GPtrArray *mappers;
    GPtrArray *raisers; /* the same, with the one sum of rss_rise_bytes */
    GArray *files;      /* of struct mapped_file, greatest first */
};

/* The tables that it needs. */
#define MEMORY_ACCOUNT_TABLES "timeline", "cpu_stacks", "mapped_files"

/* How much memory the process took for itself, to choose among processes. NaN if none is known. */
long double memory_account_size(const struct profile *profile);

struct memory_account memory_account_read(const struct process *process,
                                          const struct profile *profile);
void memory_account_clear(struct memory_account *account);

/* The greatest RSS that is known, or NaN. */
long double memory_account_peak(const struct memory_account *account);

/* How much of that the heap, the mappings and the named files explain. */
long double memory_account_held(const struct memory_account *account);

/* True if what raised the RSS says more than what held it. */
bool memory_account_goes_by_rise(const struct memory_account *account);

/* "RSS 564 MiB = 476 MiB heap + ...", as a new string; NULL if RSS was never read. */
char *memory_account_describe(const struct memory_account *account);

/* "kept_bytes", or "live_bytes" for a table of a recording that has no such column. */
const char *memory_account_kept_column(const struct table *table);
