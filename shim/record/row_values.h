/* What a store's declarations say about the first state of its rows. */
#pragma once

#include "shim/record/rows.h"

/* Marks the unknown cells of a zeroed row. */
void row_values_prepare(const struct row_store *store, void *row);

/* Returns a used row to that state, but for its keys and levels. */
void row_values_reset(const struct row_store *store, void *row);

/* Writes the key of the overflow row that stands in for `key`. */
void row_values_overflow_key(const struct row_store *store, const cell *key, cell *overflow);

/* Passes every name in the row through names_recorded. True if the recording lacked any. */
bool row_values_record_names(const struct row_store *store, const void *row);
