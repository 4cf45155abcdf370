#include "tests/support/run.h"

#include <criterion/criterion.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    RUN_DEFAULT_TIMEOUT_S = 120,
    RUN_POLL_US = 1000,
    RUN_CANNOT_START = 127
};

static double run_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static void run_add_modes(void)
{
    const char *functions = getenv("TEST_FUNCTIONS");
    if (functions != NULL) {
        setenv("PERFSHIM_FUNCTIONS", functions, 0);
    }
    const char *rate = getenv("TEST_TIME_HZ");
    const char *counters = getenv("PERFSHIM_COUNTERS");
    if (rate != NULL) {
        setenv("PERFSHIM_COUNTERS", counters != NULL ? formatted("%s,+time", counters) : "+time",
               1);
        setenv("PERFSHIM_CPU_HZ", rate, 0);
    }
}

static void run_set_environment(const struct run *run, const struct run_options *options)
{
    for (char **entry = environ; *entry != NULL;) {
        if (strncmp(*entry, "PERFSHIM_", strlen("PERFSHIM_")) == 0) {
            unsetenv(strndup(*entry, strcspn(*entry, "=")));
            entry = environ;
        } else {
            entry++;
        }
    }
    unsetenv("LD_PRELOAD");
    /* With Criterion's mark of a worker, a test program run from here would act as one. */
    unsetenv("BXFI_MAP");
    if (!options->alone) {
        setenv("LD_PRELOAD", build_path("libperfshim.so"), 1);
        setenv("PERFSHIM_OUT", run->folder, 1);
    }
    /* glibc's putenv removes a variable that is named without a value. */
    for (const char *const *entry = options->env; entry != NULL && *entry != NULL; entry++) {
        putenv(strdup(*entry));
    }
    if (!options->alone) {
        run_add_modes();
    }
}

static void run_reset_signals(void)
{
    for (int number = 1; number < NSIG; number++) {
        signal(number, SIG_DFL);
    }
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

static void run_capture(const char *path, int descriptor)
{
    dup2(open(path, O_WRONLY | O_APPEND), descriptor);
}

/* Under `make test-aarch64` the hosts need qemu, and the preload is for the guest alone. */
static const char *const *run_through_emulator(const char *const *argv)
{
    const char *emulator = getenv("TEST_EMULATOR");
    if (emulator == NULL || strstr(argv[0], build_path("tests/hosts/")) != argv[0]) {
        return argv;
    }
    const char *preload = getenv("LD_PRELOAD");
    if (preload != NULL) {
        setenv("QEMU_SET_ENV", formatted("LD_PRELOAD=%s", preload), 1);
        unsetenv("LD_PRELOAD");
    }
    size_t count = 0;
    while (argv[count] != NULL) {
        count++;
    }
    const char **emulated = calloc(count + 2, sizeof *emulated);
    emulated[0] = emulator;
    memcpy(emulated + 1, argv, count * sizeof *argv);
    return emulated;
}

static _Noreturn void run_become_program(const struct run *run, const struct run_options *options,
                                         int input)
{
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    run_reset_signals();
    dup2(input, STDIN_FILENO);
    run_capture(formatted("%s/out", run->captures), STDOUT_FILENO);
    run_capture(formatted("%s/err", run->captures), STDERR_FILENO);
    closefrom(STDERR_FILENO + 1);
    run_set_environment(run, options);
    if (chdir(run->cwd) == 0) {
        if (options->prepare != NULL) {
            options->prepare();
        }
        const char *const *argv = run_through_emulator(options->argv);
        execvp(argv[0], (char *const *)argv);
    }
    dprintf(STDERR_FILENO, "cannot start %s: %s\n", run->program, strerror(errno));
    _exit(RUN_CANNOT_START);
}

struct run *run_start(const struct run_options *options)
{
    struct run *run = calloc(1, sizeof *run);
    run->program = strdup(options->argv[0]);
    run->cwd = options->cwd != NULL ? options->cwd : scratch_folder();
    run->folder = formatted("%s/run", run->cwd);
    run->captures = scratch_folder();
    run->deadline =
        run_now() + (options->timeout_s > 0 ? options->timeout_s : RUN_DEFAULT_TIMEOUT_S);
    file_put(formatted("%s/out", run->captures), "");
    file_put(formatted("%s/err", run->captures), "");

    int input[2];
    cr_assert_eq(pipe2(input, O_CLOEXEC), 0);
    run->pid = fork();
    if (run->pid == 0) {
        run_become_program(run, options, input[0]);
    }
    cr_assert_gt(run->pid, 0, "cannot fork: %s", strerror(errno));
    close(input[0]);
    run->input = input[1];
    if (options->input != NULL) {
        run_send(run, options->input);
    }
    return run;
}

void run_send(struct run *run, const char *text)
{
    /* A program may end without reading its input; its exit status then shows why. */
    signal(SIGPIPE, SIG_IGN);
    dprintf(run->input, "%s", text);
}

static void run_read_captures(struct run *run)
{
    free(run->out);
    free(run->err);
    run->out = file_contents(formatted("%s/out", run->captures), NULL);
    run->err = file_contents(formatted("%s/err", run->captures), NULL);
}

/* Waits a moment, unless the program's time is up. */
static void run_pause(struct run *run)
{
    if (run_now() > run->deadline) {
        kill(-run->pid, SIGKILL);
        run_read_captures(run);
        cr_assert_fail("%s timed out in %s\n%s%s", run->program, run->cwd, run->out, run->err);
    }
    usleep(RUN_POLL_US);
}

static bool run_has_ended(const struct run *run)
{
    siginfo_t info = {0};
    return waitid(P_PID, run->pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

void run_await_output(struct run *run, const char *text)
{
    for (;; run_pause(run)) {
        bool ended = run_has_ended(run);
        run_read_captures(run);
        if (strstr(run->out, text) != NULL) {
            return;
        }
        cr_assert(!ended, "%s ended without printing '%s'\n%s%s", run->program, text, run->out,
                  run->err);
    }
}

void run_signal(const struct run *run, int signal)
{
    cr_assert_eq(kill(run->pid, signal), 0, "cannot signal %s: %s", run->program, strerror(errno));
}

struct run *run_wait(struct run *run)
{
    close(run->input);
    while (!run_has_ended(run)) {
        run_pause(run);
    }
    int status = 0;
    cr_assert_eq(waitpid(run->pid, &status, 0), run->pid);
    run->exit_code = WIFEXITED(status) ? WEXITSTATUS(status) : -1;
    run->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    run_read_captures(run);
    /* The loader carries on without the library, and the test would pass without its subject. */
    cr_assert_null(strstr(run->err, "cannot be preloaded ("), "%s", run->err);
    /* The process that failed it may have been one that was expected to die. */
    cr_assert_null(strstr(run->err, "perfshim: assertion failed"), "%s", run->err);
    return run;
}

struct run *run_succeeded(struct run *run)
{
    cr_assert_eq(run->exit_code, 0, "%s ended with status %d, signal %d in %s\n%s%s", run->program,
                 run->exit_code, run->signal, run->cwd, run->out, run->err);
    return run;
}

struct path_list process_folders(const char *run_folder, const char *program)
{
    const char *name = program != NULL ? program : "*";
    struct path_list folders = files_matching(formatted("%s/%s.*.*/", run_folder, name));
    for (size_t index = 0; index < folders.count; index++) {
        *strrchr(folders.paths[index], '/') = '\0';
    }
    return folders;
}

char *process_folder(const char *run_folder, const char *program)
{
    struct path_list folders = process_folders(run_folder, program);
    cr_assert_eq(folders.count, 1, "%s has %zu folders of %s", run_folder, folders.count,
                 program != NULL ? program : "processes");
    return folders.paths[0];
}

struct csv *process_table(const char *folder, const char *table)
{
    return csv_load(formatted("%s/%s.csv", folder, table));
}

bool process_has_table(const char *folder, const char *table)
{
    return file_is_there(formatted("%s/%s.csv", folder, table));
}

struct csv *run_table(const struct run *run, const char *program, const char *table)
{
    return process_table(process_folder(run->folder, program), table);
}
