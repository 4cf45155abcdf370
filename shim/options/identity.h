/* Who this process is: its program, its machine, and its place in a launcher's job. */
#pragma once

#include "report/core/base/job.h"

#include <stdbool.h>

struct identity {
    char program[NAME_MAX + 1];
    char host[HOST_NAME_MAX + 1];
    struct job job;
};

/* Fills it in, once, before the host can change its arguments or environment. */
void identity_read(void);

const struct identity *identity_get(void);

/* Passes on, in PERFSHIM_START_FOLDER, the working folder of the run's first process. */
void identity_pass_on_start_folder(void);

/* The absolute path of the folder in which the run began, or "" if it is unknown. */
const char *identity_start_folder(void);

/* False if PERFSHIM_ONLY or PERFSHIM_SKIP says to pass this program through. */
bool identity_is_wanted(void);
