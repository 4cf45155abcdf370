/* The outputs of perfshim diff. */
#pragma once

#include "report/command/diff_rows.h"
#include "report/command/screen.h"

struct diff_section {
    const char *table;
    const struct column *column;
    GArray *rows; /* of struct diff_row */
};

/* `sections` holds struct diff_section. Each shows its `limit` greatest changes. */
void diff_view_print(struct screen *screen, const GArray *sections, size_t limit);

/* Every row of every section, noise too. They return an exit status. */
int diff_view_write_csv(FILE *file, const GArray *sections);
int diff_view_write_json(FILE *file, const GArray *sections);
