/* A run of one process has each table twice: in the process's folder, and merged at the top. */
#pragma once

#include "report/runs/run_set.h"

/* Call it just after writing the merged tables into `folder`. Each large table of a lone process
 * becomes a hard link to the merged one, if that has the same columns. The two then hold the same
 * figures, and the merged one may name more frames, from debug files. On a failure both stay. */
void csv_links_share(const struct run_set *set, const char *folder);

/* Call it before writing into a file in place. If it has other hard links, a copy takes its place,
 * behind any symbolic link. Returns 0 or an errno. */
int csv_links_separate(const char *path);
