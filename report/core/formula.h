/* Columns that are computed after merging, such as means, rates and a tree's unaccounted time.
 * Formulas travel in recordings, so the language only ever grows.
 *
 *     12  0.5  unknown  (x)  -x  x*y  x/y  x+y  x-y  x<y  x>y  x=y     (a comparison is 0 or 1)
 *     column                   any other column of the row; a name is 1, if it is known
 *     column.count  .sum  .mean  .stdev  .min  .max  .p50  .pNN        of a distribution
 *     column.exact             how many of its values have an exact count
 *     sqrt(x)  floor(x)  pow2(x)  min(x, y)  max(x, y)  if(x, y, z)  either(x, y)
 *     children(x)  subtree(x)  total(x)       x summed over the row's children, over the row and
 *                                             all below it, or over the table
 *     children_min(x)  subtree_max(x)  ...    likewise for the least and the greatest
 *     root(x)  parent(x)                      x in the root of the row's tree, or in its parent
 *     rank(x)                                 the row's own place by x, from 1 for the least
 *
 * A result is unknown when an operand is, or after division by 0. The exceptions: `either` is its
 * first known argument, `if` needs only the branch that it takes, and the sums, minima and maxima
 * over rows skip what is unknown. A formula that cannot be parsed is unknown in every row. */
#pragma once

#include "report/core/table.h"

/* Fills the formula columns of `table->rows`, whose positions and parents are set, then removes
 * the rows that `keep` rejects. False when memory runs out. */
bool formula_apply(struct table *table);
