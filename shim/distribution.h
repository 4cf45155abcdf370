/* Adds values to a distribution that lies in a row. The row's owner adds with plain stores; a
 * shared row needs a lock. */
#pragma once

#include "shim/recording.h"

/* Gives a group its buckets, and returns its new entry in `groups`: 0 if the recording is full. */
COLD uint32_t distribution_open_group(struct distribution *distribution, unsigned group);

static inline uint64_t *distribution_buckets_at(uint32_t group_entry)
{
    return recording_address((uint64_t)group_entry * RECORD_ALIGNMENT);
}

/* A value above INT64_MAX counts as INT64_MAX. */
static inline void distribution_add(struct distribution *distribution, uint64_t value)
{
    if (UNLIKELY(value > INT64_MAX)) {
        value = INT64_MAX;
    }
    unsigned group = bucket_group_of(value);
    uint32_t entry = distribution->groups[group];
    if (UNLIKELY(entry == 0)) {
        entry = distribution_open_group(distribution, group);
    }
    if (LIKELY(entry != 0)) {
        distribution_buckets_at(entry)[bucket_within_group(value, group)]++;
    }
    struct moments *moments = &distribution->moments;
    if (UNLIKELY(value < moments->min || moments->count == 0)) {
        moments->min = value;
    }
    if (UNLIKELY(value > moments->max)) {
        moments->max = value;
    }
    moments->sum += value;
    moments->squares += (wide_sum)value * value;
    moments->count++;
}

/* Empties it, and keeps its buckets for reuse. */
void distribution_clear(struct distribution *distribution);

/* Points `view` at the distribution's own buckets, for report/core/histogram.h to read. */
struct histogram;
void distribution_view(const struct distribution *distribution, struct histogram *view);
