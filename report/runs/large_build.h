/* A build of thousands of steps is nearly all compilers, assemblers, linkers, shells and make,
 * whose insides are not the user's code. The summary skims their recordings: it reads their totals
 * and their compiles, but no stacks. Exports and tables are never skimmed. */
#pragma once

#include "report/runs/run_set.h"

/* Sets each process's `build_tool` and `is_skimmed`, once their endings are known. The first
 * process is not skimmed, nor is one that died or still runs. */
void large_build_mark(struct run_set *set);

/* False for a table about a process's stacks, threads or course in time. */
bool large_build_skim_reads(const char *table);

/* Long texts that the summary never shows of a skimmed process. The list ends with NULL. */
extern const char *const large_build_unread_columns[];
