/* Runs a program as though the command were not there. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct child {
    pid_t pid;
    int wait_status;
};

/* Starts `argv`, passes signals on to it and waits for its end. False, after a message, if it could
 * not be started; the status is then a shell's 126 or 127. */
bool child_run(char **argv, struct child *child);

/* Dies of the signal that killed the child, without a core file, or returns its exit status. */
int child_end_alike(const struct child *child);
