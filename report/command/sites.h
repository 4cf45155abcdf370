/* Stacks as a reader wants them: ranked by the place that allocates, and told in one short line. */
#pragma once

#include "report/core/table.h"

#include <glib.h>

#define SITE_MAX_COLUMNS 6

struct site {
    /* Innermost first: "std::vector::push_back < load (io.cc:12) < main (app.cc:40)". An
     * allocator's layers shrink to the outermost, and the program's own line is kept however far
     * out it is. */
    char *text;
    const struct name *function;        /* the innermost frame that is no allocator's, in short */
    long double sums[SITE_MAX_COLUMNS]; /* of the columns asked for; NaN if unknown */
};

/* Groups the rows of tables that have a `stack` column by the frames that would be shown. Both
 * lists end with NULL; `columns` are summed. Returns struct site * for each site where the first
 * column is above 0, greatest first. */
GPtrArray *sites_rank(const struct table *const *tables, const char *const *columns);

/* The common case of one table, which may be NULL: SITES(table, "live_bytes", "samples"). */
#define SITES(stacks, ...) \
    sites_rank((const struct table *[]){stacks, NULL}, (const char *[]){__VA_ARGS__, NULL})

/* Estimates from samples can exceed the exact total; this holds each site's sum to that. */
void sites_cap(GPtrArray *sites, size_t column, long double exact_total);

/* The sum of the first column over all sites. */
long double sites_total(const GPtrArray *sites);
