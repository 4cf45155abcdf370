/* The reader's side of a distribution: merged from any number of rows, and asked for statistics. */
#pragma once

#include "report/core/base/arena.h"
#include "report/core/format.h"

/* All zeros is an empty histogram. */
struct histogram {
    struct moments moments;
    uint64_t *groups[BUCKET_GROUPS]; /* BUCKETS_PER_GROUP counts each, or NULL */
    uint64_t *exact[EXACT_GROUPS];   /* a count for each value of an exact group, or NULL */
};

/* Adds `from` to `into`, whose new groups come from `arena`. False when memory runs out. */
bool histogram_merge(struct histogram *into, const struct histogram *from, struct arena *arena);

/* These three are NaN for an empty histogram. The deviation is the population's. A percentile
 * (0 to 100) is the value of the nearest rank, within 1.6%, and exact where the counts are. */
long double histogram_mean(const struct histogram *histogram);
long double histogram_stdev(const struct histogram *histogram);
long double histogram_percentile(const struct histogram *histogram, double percent);

/* How many values have this bit length, from 0 to 63: 0, 1, 2-3, 4-7... */
uint64_t histogram_octave_count(const struct histogram *histogram, unsigned bit_length);

/* How many values are known to equal this one: all under 64, and none from EXACT_LIMIT on. */
uint64_t histogram_exact_count(const struct histogram *histogram, uint64_t value);

/* The sum of those over all values. */
uint64_t histogram_exact_total(const struct histogram *histogram);

/* Points a group of `view` at stored counts, or at none if `counts` is NULL. */
static inline void histogram_view_group(struct histogram *view, unsigned group, uint64_t *counts,
                                        uint32_t exact_limit)
{
    view->groups[group] = counts;
    if (exact_counts_in(EXACT_LIMIT, group) > 0) {
        view->exact[group - FIRST_EXACT_GROUP] =
            counts && exact_limit == EXACT_LIMIT ? counts + BUCKETS_PER_GROUP : NULL;
    }
}
