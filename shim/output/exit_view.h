/* The writing at exit comes after the peak of RSS was read, and must not push the process over a
 * limit. So a large recording is read in its file, and not copied, and the memory that served only
 * to add to it is given up first. */
#pragma once

#include "report/core/format.h"

bool exit_view_is_worthwhile(void);

/* A private mapping of the recording, which must be whole in the open `file`, with other threads
 * parked. NULL if it cannot be mapped. */
struct recording_header *exit_view_open(int file);

void exit_view_close(struct recording_header *view);
