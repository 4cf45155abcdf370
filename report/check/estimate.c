#include "report/check/estimate.h"

#include "report/cli/cells.h"
#include "report/runs/hints.h"
#include "report/stacks/sampling.h"

#include <glib.h>
#include <math.h>

#define STANDARD_ERRORS 3
#define PERCENTILE_PREFIX "p99"

static long double peak_error_of(const struct profile *profile)
{
    return fmaxl(cells_sum(profile_table(profile, "heap"), "peak_error_bytes"), 0);
}

static bool is_percentile(const char *column)
{
    return column[0] == 'p' && g_ascii_isdigit(column[1]) && g_ascii_isdigit(column[2]);
}

/* The truth lies in the figure's bucket, and between the row's least and greatest values. */
static void bound_percentile(struct estimate *estimate, const struct table *table,
                             const struct row *row, const char *column)
{
    if (!(estimate->value >= 0 && estimate->value <= INT64_MAX)) {
        return;
    }
    uint64_t value = (uint64_t)estimate->value;
    uint64_t last_in_bucket = (1ULL << bucket_shift_of(bucket_group_of(value))) - 1;
    g_autofree char *least = g_strconcat("min", column + strlen(PERCENTILE_PREFIX), NULL);
    g_autofree char *greatest = g_strconcat("max", column + strlen(PERCENTILE_PREFIX), NULL);
    long double low = fmaxl(value & ~last_in_bucket, cells_number(table, row, least));
    long double high = fminl(value | last_in_bucket, cells_number(table, row, greatest));
    estimate->below = fmaxl(estimate->value - low, 0);
    estimate->above = fmaxl(high - estimate->value, 0);
}

struct estimate estimate_of(const struct profile *profile, const struct table *table,
                            const struct row *row, const char *column)
{
    struct estimate estimate = {.value = cells_number(table, row, column)};
    bool is_heap_level = hints_include(table->declaration, "heap-level", column);
    long double heap_error = is_heap_level ? peak_error_of(profile) : 0;
    if (sampling_covers(table, column) && !hints_include(table->declaration, "exact", column)) {
        long double sample = sampling_weight(table, row, column);
        estimate.variance = sampling_variance(table, row, column);
        estimate.sample_variance = sample * sample;
        estimate.per_process = heap_error;
    } else if (is_percentile(column)) {
        bound_percentile(&estimate, table, row, column);
    } else {
        estimate.below = fmaxl(heap_error, sampling_bound(table, row, column));
        estimate.above = estimate.below;
    }
    return estimate;
}

void estimate_add(struct estimate *sum, struct estimate part, bool is_first_of_process)
{
    sum->value += part.value;
    sum->below += part.below;
    sum->above += part.above;
    sum->per_process += is_first_of_process ? part.per_process : 0;
    sum->variance += part.variance;
    sum->sample_variance = fmaxl(sum->sample_variance, part.sample_variance);
}

static long double error_either_way(struct estimate estimate)
{
    long double variance = estimate.variance > 0 ? estimate.variance : estimate.sample_variance;
    return estimate.per_process + STANDARD_ERRORS * sqrtl(variance);
}

/* Nothing that has an error can be negative. */
long double estimate_low(struct estimate estimate)
{
    long double low = estimate.value - estimate.below - error_either_way(estimate);
    return fmaxl(low, fminl(estimate.value, 0));
}

long double estimate_high(struct estimate estimate)
{
    return estimate.value + estimate.above + error_either_way(estimate);
}
