/* Runs programs under the real library, and finds what they leave.
 *
 * A program starts in a scratch folder and a process group of its own, with default signal handling
 * and only the three standard descriptors. It inherits the test's environment without LD_PRELOAD
 * and PERFSHIM_*; then come the preload, PERFSHIM_OUT, and last the test's `env`.
 * TEST_TIME_HZ=N adds `+time`, at that rate, to every run that is not `alone`, and
 * TEST_FUNCTIONS=PATTERNS times those functions in it. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "tests/support/csv.h"
#include "tests/support/files.h"

struct run_options {
    const char *const *argv; /* LIST(program, arguments...); the program is looked up in PATH */
    const char *const *env;  /* LIST("NAME=value", "NAME_TO_UNSET") */
    bool alone;              /* set neither LD_PRELOAD nor PERFSHIM_OUT */
    const char *input;       /* sent to stdin first */
    const char *cwd;         /* instead of a new scratch folder */
    int timeout_s;           /* then the group gets SIGKILL and the test fails; 120 if left out */
    void (*prepare)(void);   /* called in the child just before exec, to set limits and the like */
};

struct run {
    pid_t pid;
    const char *cwd;    /* where it started */
    const char *folder; /* the PERFSHIM_OUT that it was given: CWD/run */
    int exit_code;      /* -1 if a signal ended it */
    int signal;         /* the signal that ended it, or 0 */
    char *out;          /* stdout and stderr, once it has ended */
    char *err;

    /* Private. */
    const char *program;
    const char *captures;
    int input;
    double deadline;
};

/* Each takes the fields of run_options. RUN waits for the end; RUN_OK also demands exit status 0;
 * RUN_START returns at once, with stdin open. */
#define RUN_START(...) run_start(&(struct run_options){__VA_ARGS__})
#define RUN(...) run_wait(RUN_START(__VA_ARGS__))
#define RUN_OK(...) run_succeeded(RUN(__VA_ARGS__))

/* Runs the perfshim command to its end: PERFSHIM("report", run->folder). */
#define PERFSHIM(...) RUN(.argv = LIST(build_path("perfshim"), __VA_ARGS__), .alone = true)

struct run *run_start(const struct run_options *options);

/* Writes to the program's stdin. */
void run_send(struct run *run, const char *text);

/* Returns once stdout holds `text`, with `out` and `err` as they stand. */
void run_await_output(struct run *run, const char *text);

void run_signal(const struct run *run, int signal);

/* Closes stdin, waits for the end and fills in the results. Fails the test if the loader could not
 * preload a library, or an assertion of the product failed. Returns `run`. */
struct run *run_wait(struct run *run);

/* Fails the test, showing the output, unless the exit status was 0. Returns `run`. */
struct run *run_succeeded(struct run *run);

/* The process folders in a run's folder, sorted by name: those of `program` (a base name), or all
 * of them for NULL. process_folder demands exactly one. */
struct path_list process_folders(const char *run_folder, const char *program);
char *process_folder(const char *run_folder, const char *program);

/* A table ("heap") of a process folder. A table without rows has no file, and fails the test. */
struct csv *process_table(const char *folder, const char *table);
bool process_has_table(const char *folder, const char *table);

/* A table of the one process of `program`, or of the run's only process for NULL. */
struct csv *run_table(const struct run *run, const char *program, const char *table);
