#include "report/stacks/sampling.h"

#include "report/cli/cells.h"
#include "report/runs/hints.h"

#include <glib.h>
#include <math.h>

/* "_bytes", "_ns", or "" for a count. */
static const char *unit_suffix(const char *column)
{
    const char *suffix = g_str_has_suffix(column, "bytes") ? "_bytes" : "";
    return g_str_has_suffix(column, "_ns") ? "_ns" : suffix;
}

bool sampling_covers(const struct table *table, const char *column)
{
    return table_column(table, "error_percent") >= 0
               ? strcmp(column, "samples") != 0
               : hints_include(table->declaration, "estimates", column);
}

long double sampling_total(const struct table *table, const struct row *row, const char *column)
{
    const char *total = g_str_has_suffix(column, "bytes") ? "requested_bytes" : "allocations";
    bool is_memory = !g_str_has_suffix(column, "_ns") && table_column(table, total) >= 0;
    return fmaxl(cells_number(table, row, is_memory ? total : column), 0);
}

/* The variance of a sum of samples is about their weight times the sum. For counts that is too
 * little where a few large blocks hold most bytes, so the mean weight of a sample is a floor. */
long double sampling_weight(const struct table *table, const struct row *row, const char *column)
{
    long double fraction = cells_number(table, row, "error_percent") / 100;
    long double total = sampling_total(table, row, column);
    long double weight = fmaxl(fraction * fraction * total, 0);
    long double samples = cells_number(table, row, "samples");
    bool is_count = !*unit_suffix(column);
    return is_count && samples > 0 ? fmaxl(weight, total / samples - 1) : weight;
}

/* Such as live_error_bytes for live_bytes; NaN if there is none. */
static long double own_error(const struct table *table, const struct row *row, const char *column)
{
    const char *suffix = unit_suffix(column);
    if (!g_str_has_suffix(column, suffix)) {
        return NAN;
    }
    int stem = (int)(strlen(column) - strlen(suffix));
    g_autofree char *own = g_strdup_printf("%.*s_error%s", stem, column, suffix);
    return cells_number(table, row, own);
}

bool sampling_replaces_counts(const struct table *table)
{
    return !isnan(cells_sum(table, "samples")) &&
           hints_find(table->declaration, "bounded-if-sampled");
}

long double sampling_bound(const struct table *table, const struct row *row, const char *column)
{
    bool is_bounded = !isnan(cells_number(table, row, "samples")) &&
                      hints_include(table->declaration, "bounded-if-sampled", column);
    return is_bounded ? fmaxl(own_error(table, row, column), 0) : 0;
}

/* From the column's own error, or else from `error_percent`. */
long double sampling_variance(const struct table *table, const struct row *row, const char *column)
{
    long double error = own_error(table, row, column);
    if (!isnan(error)) {
        return error * error;
    }
    return fmaxl(sampling_weight(table, row, column) * cells_number(table, row, column), 0);
}
