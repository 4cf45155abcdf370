/* The `shared_mappings` table: which part of which shared object each mapping showed, and when.
 * From it the command counts memory once that several mappings or processes share.
 *
 * The caller holds the lock of the mapped ranges, except for the first two functions. */
#pragma once

#include "collectors/mmap/mapping_rows.h"

/* No device has a negative number. An anonymous object's is this less the pid. */
#define SYSTEM_V_DEVICE (-1)

/* Where a mapping's pages come from. All zeros is private, anonymous memory. */
struct mapping_source {
    bool is_shared;
    bool is_named; /* by a file or a System V id, so not anonymous */
    /* These two tell a shared object from all others on the machine. */
    int64_t device;
    int64_t inode;
    int64_t offset;
    int64_t filled_bytes; /* the least that is known to exist of the mapped part */
    bool is_frame_stack;  /* see python_maps_frame_stack */
};

/* False for a mapping that is neither anonymous nor shared memory. The rest are mmap's arguments.
 * Both keep errno. */
bool shared_mappings_source_of_mmap(struct mapping_source *source, size_t bytes, int flags,
                                    int file, int64_t offset);

/* The size of the System V segment, or 0 if that is unknown. */
size_t shared_mappings_source_of_shmat(struct mapping_source *source, int id);

struct shared_mapping {
    cell number;
    cell stack;
    cell device;
    cell inode;
    cell offset_bytes;
    cell bytes;
    cell filled_bytes;
    cell mapped_ns;
    cell unmapped_ns;
    cell replaced;
    /* No column reads the rest. */
    uintptr_t address;
    int64_t bytes_left;
    struct shared_mapping *next_ended;
};

/* NULL, after a warning, if there is no room. `row` may be NULL. */
struct shared_mapping *shared_mappings_begin(const struct mapping_source *source, uintptr_t start,
                                             uintptr_t end, const struct mapping_row *row);

/* So much of it was unmapped. Once all of it is, the pointer is no longer the caller's. */
void shared_mappings_shrink(struct shared_mapping *mapping, int64_t bytes);

/* A forked child starts with no rows. */
void shared_mappings_forget(void);
