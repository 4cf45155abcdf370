/* Adds empty columns to a CSV file of an earlier export, which a spreadsheet may have saved. */
#pragma once

#include "report/core/base/output.h"

#include <glib.h>

/* A new array of the first record's cells, unquoted. NULL if a quote in `text` is never closed. */
GPtrArray *csv_widen_header(const char *text, size_t length);

/* Copies `text`, whose header has `old_width` cells, with the names `added` after those and empty
 * cells below them. Every cell stays as it is spelled. */
void csv_widen(struct output *output, const char *text, size_t length, size_t old_width,
               const GPtrArray *added);
