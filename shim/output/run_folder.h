/* The run's folder and this process's folder in it. Folders that perfshim creates are for their
 * owner alone, and a link that someone else planted is not followed. Call these inside
 * `run_on_private_stack`. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Chooses the run's folder, creates it and passes it on in PERFSHIM_OUT. */
void run_folder_choose(void);

/* Absolute, or "" if no folder could be named. */
const char *run_folder_path(void);

/* Appends a record to a file that all the run's processes share. False if the file has reached
 * `max_bytes` or cannot take it, so that there is no use in trying again. */
bool run_folder_append(const char *name, const void *record, size_t bytes, size_t max_bytes);

/* A descriptor of this process's folder, for the caller to close, or -1 with errno. The folder is
 * created on first use, and again if it has been deleted. */
int run_folder_open_own(void);

/* True once the run has had no room for this process's folder. That is counted, and is no error. */
bool run_folder_is_skipped(void);

/* The name of that folder, PROGRAM.HOST.PID[.N], once it has been opened. */
const char *run_folder_own_name(void);

/* In a forked child, which needs a folder of its own. */
void run_folder_forget_own(void);
