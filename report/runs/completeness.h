/* Whether a process's figures are complete enough for a limit to pass on them. */
#pragma once

#include "report/runs/run_set.h"

/* NULL, or why this process's `column` of `table` may lack something, as a new string. `profile`
 * must have its warnings, and is NULL for a process that cannot be read. `table` is the run's
 * declaration, since the process may lack it; if the whole run does, it is NULL, as is the result.
 */
char *completeness_doubt(const struct process *process, const struct profile *profile,
                         const struct table_declaration *table, const char *column);

/* NULL, or the counters of which one would have had to be on for the process to fill `table`. */
const char *completeness_counter_off(const struct process *process, const struct profile *profile,
                                     const struct table_declaration *table);

/* NULL, or words to follow the column's name if the row has `untimed` or `unsized` commands. */
const char *completeness_row_doubt(const struct table *table, const struct row *row,
                                   const char *column);

/* NULL, or the message of a row of `warnings` that names this figure as incomplete. */
const char *completeness_warning(const struct table *warnings, const char *table,
                                 const char *column);

/* True if no process of the run had on a counter that fills `table`. */
bool completeness_counter_off_in_all(const struct run_set *set,
                                     const struct table_declaration *table);
