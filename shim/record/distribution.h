/* Adds values to a distribution that lies in a row. The row's owner adds with plain stores; a
 * shared row needs a lock. */
#pragma once

#include "shim/record/recording.h"

#include <stdatomic.h>

static inline uint64_t *distribution_buckets_at(uint32_t group_entry)
{
    return recording_address((uint64_t)group_entry * RECORD_ALIGNMENT);
}

static inline void distribution_add_moments(struct moments *moments, uint64_t value)
{
    moments->sum += value;
    moments->squares += (wide_sum)value * value;
    moments->count++;
}

/* The bucket of a value that lies between the extremes so far, or NULL if it takes
 * distribution_add_slowly. */
static inline uint64_t *distribution_ready_bucket(const struct distribution *distribution,
                                                  uint64_t value)
{
    if (UNLIKELY(value < distribution->moments.min || value > distribution->moments.max)) {
        return NULL;
    }
    unsigned group = bucket_group_of(value);
    uint32_t entry = distribution->groups[group];
    if (UNLIKELY(entry == 0)) {
        return NULL;
    }
    uint64_t *bucket = distribution_buckets_at(entry) + bucket_within_group(value, group);
    if (!bucket) {
        __builtin_unreachable();
    }
    return bucket;
}

/* The bucket is written last. Its address takes longest to work out, and where speculative store
 * bypass is disabled, as on many cloud machines, every later load waits for it. */
static inline void distribution_add_ready(struct distribution *distribution, uint64_t *bucket,
                                          uint64_t value)
{
    distribution_add_moments(&distribution->moments, value);
    atomic_signal_fence(memory_order_seq_cst);
    ++*bucket;
}

void distribution_add_slowly(struct distribution *distribution, uint64_t value);

/* A value above INT64_MAX counts as INT64_MAX. Not for a distribution with an `exact_limit`. */
static inline void distribution_add(struct distribution *distribution, uint64_t value)
{
    uint64_t *bucket = distribution_ready_bucket(distribution, value);
    if (LIKELY(bucket)) {
        distribution_add_ready(distribution, bucket, value);
    } else {
        distribution_add_slowly(distribution, value);
    }
}

/* Empties it, and keeps its buckets for reuse. */
void distribution_clear(struct distribution *distribution);

/* Points `view` at the distribution's own buckets, for report/core/histogram.h to read. */
struct histogram;
void distribution_view(const struct distribution *distribution, struct histogram *view);
