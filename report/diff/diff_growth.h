/* The first lines of a diff: rows that grew in a column with the hint diff-first, such as a
 * kernel's registers or spills. */
#pragma once

#include "report/cli/screen.h"

/* `sections` holds struct diff_section. A row gets one line, with all its columns that grew. */
void diff_growth_print(struct screen *screen, const GArray *sections, size_t limit);
