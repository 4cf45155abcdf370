/* The errors of a table of stacks, whose figures are estimates from samples. Each result is 0 where
 * the table does not tell. */
#pragma once

#include "report/core/table.h"

/* True if the column is an estimate from samples, which the table shows by its `error_percent` or
 * by a hint. */
bool sampling_covers(const struct table *table, const char *column);

/* The total that `error_percent` refers to, in the unit of `column`. In a table of memory it is all
 * the bytes or blocks that the stack ever allocated; in any other, the column's own figure. */
long double sampling_total(const struct table *table, const struct row *row, const char *column);

long double sampling_variance(const struct table *table, const struct row *row, const char *column);

/* How much one sample adds to `column`, beyond the sampled event itself. */
long double sampling_weight(const struct table *table, const struct row *row, const char *column);

/* True for a table that is exact in other runs, but here holds estimates and lacks its counts, as
 * `heap` does under `heap-sampled`. It may be NULL. */
bool sampling_replaces_counts(const struct table *table);

/* In such a table, how far the truth may be from the figure. */
long double sampling_bound(const struct table *table, const struct row *row, const char *column);
