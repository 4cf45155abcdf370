#include "report/core/histogram.h"

#include "report/core/base/assertion.h"

#include <math.h>

#define BUCKET_COUNT (BUCKET_GROUPS * BUCKETS_PER_GROUP)

static void merge_moments(struct moments *into, const struct moments *from)
{
    if (into->count == 0 || from->min < into->min) {
        into->min = from->min;
    }
    if (from->max > into->max) {
        into->max = from->max;
    }
    into->count += from->count;
    into->sum += from->sum;
    into->squares += from->squares;
}

static bool merge_counts(uint64_t **into, const uint64_t *from, size_t count, struct arena *arena)
{
    if (!*into) {
        *into = arena_take(arena, count * sizeof(uint64_t));
    }
    for (size_t i = 0; *into && i < count; i++) {
        (*into)[i] += from[i];
    }
    return *into != NULL;
}

bool histogram_merge(struct histogram *into, const struct histogram *from, struct arena *arena)
{
    if (from->moments.count == 0) {
        return true;
    }
    ASSERT(into != from);
    merge_moments(&into->moments, &from->moments);
    for (unsigned group = 0; group < BUCKET_GROUPS; group++) {
        if (from->groups[group] &&
            !merge_counts(&into->groups[group], from->groups[group], BUCKETS_PER_GROUP, arena)) {
            return false;
        }
    }
    for (unsigned i = 0; i < EXACT_GROUPS; i++) {
        size_t count = exact_counts_in(EXACT_LIMIT, FIRST_EXACT_GROUP + i);
        if (from->exact[i] && !merge_counts(&into->exact[i], from->exact[i], count, arena)) {
            return false;
        }
    }
    return true;
}

static uint64_t count_in(const struct histogram *histogram, unsigned bucket)
{
    ASSERT(bucket < BUCKET_COUNT);
    const uint64_t *counts = histogram->groups[bucket / BUCKETS_PER_GROUP];
    return counts ? counts[bucket % BUCKETS_PER_GROUP] : 0;
}

/* The first bucket at or after `bucket` that holds anything, or BUCKET_COUNT. */
static unsigned next_used(const struct histogram *histogram, unsigned bucket)
{
    while (bucket < BUCKET_COUNT && count_in(histogram, bucket) == 0) {
        if (!histogram->groups[bucket / BUCKETS_PER_GROUP]) {
            bucket |= BUCKETS_PER_GROUP - 1;
        }
        bucket++;
    }
    return bucket;
}

static long double middle_of(const struct histogram *histogram, unsigned bucket)
{
    unsigned group = bucket / BUCKETS_PER_GROUP;
    unsigned shift = bucket_shift_of(group);
    uint64_t leading = bucket % BUCKETS_PER_GROUP + (group > 0 ? BUCKETS_PER_GROUP : 0);
    uint64_t middle = (leading << shift) + ((1ULL << shift) >> 1);
    if (middle > histogram->moments.max) {
        middle = histogram->moments.max;
    }
    return middle < histogram->moments.min ? histogram->moments.min : middle;
}

long double histogram_mean(const struct histogram *histogram)
{
    const struct moments *moments = &histogram->moments;
    return moments->count ? (long double)moments->sum / moments->count : NAN;
}

static long double variance_from_buckets(const struct histogram *histogram)
{
    long double mean = histogram_mean(histogram);
    long double squares = 0;
    for (unsigned i = next_used(histogram, 0); i < BUCKET_COUNT; i = next_used(histogram, i + 1)) {
        long double distance = middle_of(histogram, i) - mean;
        squares += distance * distance * count_in(histogram, i);
    }
    return squares / histogram->moments.count;
}

/* Measured from the minimum, in whole numbers, so that a large mean costs no precision and the
 * wrapping of `squares` cancels out. */
static long double variance_from_moments(const struct moments *moments)
{
    wide_sum origin = moments->min;
    wide_sum sum = moments->sum - origin * moments->count;
    wide_sum squares = moments->squares - origin * (moments->sum + sum);
    long double mean = (long double)sum / moments->count;
    return (long double)squares / moments->count - mean * mean;
}

long double histogram_stdev(const struct histogram *histogram)
{
    const struct moments *moments = &histogram->moments;
    if (moments->count == 0) {
        return NAN;
    }
    long double range = moments->max - moments->min;
    long double variance = variance_from_moments(moments);
    /* The sums are useless if they overflowed, or were read in the middle of an update. */
    if (range * range * moments->count >= 0x1p128L || variance < 0 || variance > range * range) {
        variance = variance_from_buckets(histogram);
    }
    return __builtin_sqrt((double)variance);
}

/* The value at `rank` within a bucket. It is the middle unless the exact counts cover the whole
 * bucket, which they do not if a row without them was merged in. */
static long double value_at(const struct histogram *histogram, unsigned bucket, long double rank)
{
    unsigned group = bucket / BUCKETS_PER_GROUP;
    if (exact_counts_in(EXACT_LIMIT, group) == 0) {
        return middle_of(histogram, bucket);
    }
    uint64_t width = 1U << bucket_shift_of(group);
    uint64_t first = (BUCKETS_PER_GROUP + bucket % BUCKETS_PER_GROUP) * width;
    uint64_t seen = 0;
    uint64_t found = 0;
    for (uint64_t value = first; value < first + width; value++) {
        seen += histogram_exact_count(histogram, value);
        if (found == 0 && seen > 0 && seen >= rank) {
            found = value;
        }
    }
    return found != 0 && seen == count_in(histogram, bucket) ? found : middle_of(histogram, bucket);
}

long double histogram_percentile(const struct histogram *histogram, double percent)
{
    /* The buckets' own total, which lacks any value that found the recording full. */
    uint64_t total = 0;
    for (unsigned i = next_used(histogram, 0); i < BUCKET_COUNT; i = next_used(histogram, i + 1)) {
        total += count_in(histogram, i);
    }
    uint64_t seen = 0;
    for (unsigned i = next_used(histogram, 0); i < BUCKET_COUNT; i = next_used(histogram, i + 1)) {
        if (100.0L * (seen + count_in(histogram, i)) >= (long double)percent * total) {
            return value_at(histogram, i, (long double)percent * total / 100 - seen);
        }
        seen += count_in(histogram, i);
    }
    return NAN;
}

uint64_t histogram_octave_count(const struct histogram *histogram, unsigned bit_length)
{
    unsigned first = 0;
    unsigned width = 1;
    if (bit_length > BUCKET_BITS) {
        first = (bit_length - BUCKET_BITS) * BUCKETS_PER_GROUP;
        width = BUCKETS_PER_GROUP;
    } else if (bit_length > 0) {
        first = 1U << (bit_length - 1);
        width = first;
    }
    uint64_t total = 0;
    for (unsigned bucket = first; bucket < first + width && bucket < BUCKET_COUNT; bucket++) {
        total += count_in(histogram, bucket);
    }
    return total;
}

uint64_t histogram_exact_count(const struct histogram *histogram, uint64_t value)
{
    if (value < ALWAYS_EXACT_LIMIT) {
        return count_in(histogram, (unsigned)value);
    }
    if (value >= EXACT_LIMIT) {
        return 0;
    }
    unsigned group = bucket_group_of(value);
    const uint64_t *counts = histogram->exact[group - FIRST_EXACT_GROUP];
    return counts ? counts[value - exact_counts_in(EXACT_LIMIT, group)] : 0;
}

uint64_t histogram_exact_total(const struct histogram *histogram)
{
    uint64_t total = 0;
    for (uint64_t value = histogram->moments.min;
         value < EXACT_LIMIT && value <= histogram->moments.max; value++) {
        total += histogram_exact_count(histogram, value);
    }
    return total;
}
