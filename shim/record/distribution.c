#include "shim/record/distribution.h"

#include "report/core/histogram.h"

#include <string.h>

static size_t group_bytes(const struct distribution *distribution, unsigned group)
{
    return (BUCKETS_PER_GROUP + exact_counts_in(distribution->exact_limit, group)) *
           sizeof(uint64_t);
}

/* Returns the group's new entry in `groups`: 0 if the recording is full. */
COLD static uint32_t open_group(struct distribution *distribution, unsigned group)
{
    uint64_t offset = recording_append(group_bytes(distribution, group), RECORD_OWN_CACHE_LINES);
    if (offset != 0) {
        recording_publish(recording_address(offset), RECORD_BUCKETS, 0);
        distribution->groups[group] = (uint32_t)(offset / RECORD_ALIGNMENT);
    }
    return distribution->groups[group];
}

void distribution_add_slowly(struct distribution *distribution, uint64_t value)
{
    if (value > INT64_MAX) {
        value = INT64_MAX;
    }
    unsigned group = bucket_group_of(value);
    if (distribution->groups[group] != 0 || open_group(distribution, group) != 0) {
        uint64_t *counts = distribution_buckets_at(distribution->groups[group]);
        counts[bucket_within_group(value, group)]++;
        size_t least = exact_counts_in(distribution->exact_limit, group);
        if (least > 0) {
            counts[BUCKETS_PER_GROUP + value - least]++;
        }
    }
    struct moments *moments = &distribution->moments;
    if (value < moments->min || moments->count == 0) {
        moments->min = value;
    }
    if (value > moments->max) {
        moments->max = value;
    }
    distribution_add_moments(moments, value);
}

void distribution_clear(struct distribution *distribution)
{
    distribution->moments = (struct moments){0};
    for (unsigned group = 0; group < BUCKET_GROUPS; group++) {
        if (distribution->groups[group] != 0) {
            memset(distribution_buckets_at(distribution->groups[group]), 0,
                   group_bytes(distribution, group));
        }
    }
}

void distribution_view(const struct distribution *distribution, struct histogram *view)
{
    view->moments = distribution->moments;
    for (unsigned group = 0; group < BUCKET_GROUPS; group++) {
        uint32_t entry = distribution->groups[group];
        histogram_view_group(view, group, entry != 0 ? distribution_buckets_at(entry) : NULL,
                             distribution->exact_limit);
    }
}
