/* Notes each program that this process starts, in the run's file of launches. That is the only
 * trace of one that cannot be preloaded, and a build deletes its response files afterwards. */
#pragma once

/* Hooks posix_spawn. */
void launches_watch(void);

/* Before an exec, and after one that failed. `path` may be NULL. Both keep errno, and are safe in a
 * signal handler and in the child of a vfork. */
void launches_note_exec(const char *path, char *const arguments[]);
void launches_note_failed_exec(void);
