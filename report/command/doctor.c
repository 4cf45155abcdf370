/* perfshim doctor. Wherever it can, it tries the real library on a real program. */
#include "report/cli/command.h"
#include "report/cli/screen.h"
#include "report/command/preload.h"
#include "report/command/trial.h"
#include "report/command/version.h"
#include "report/debuginfo/debuginfod.h"

#include <glob.h>
#include <sys/uio.h>
#include <sys/utsname.h>
#include <unistd.h>

#define NAME_WIDTH 16

/* It allocates, waits for a child, and computes for several of the sampler's periods. */
#define SHELL_WORK "sleep 0.05; i=0; while [ $i -lt 100000 ]; do i=$((i + 1)); done"
#define PYTHON_WORK \
    "import sys; held = bytearray(1 << 20); print('Python ' + sys.version.split()[0])"
#define CUDA_WORK                                 \
    "import ctypes\n"                             \
    "try: driver = ctypes.CDLL('libcuda.so.1')\n" \
    "except OSError: print('no driver')\n"        \
    "else: print(driver.cuInit(0))"

static char *library;
static char *python;

static const GOptionEntry flags[] = {
    FLAG_TEXT("library", 0, &library, "PATH", "The libperfshim.so to try"),
    FLAG_TEXT("python", 0, &python, "PROGRAM", "The interpreter to try (python3)"),
    {0},
};

enum answer {
    WORKS,
    UNTRIED,
    ABSENT, /* this machine has nothing to record, or the extra is not set up */
    BROKEN,
};

struct checkup {
    struct screen screen;
    const char *folder;
    bool has_fault;
};

/* `mend` is shown unless it works, and may be NULL. */
static void say(struct checkup *checkup, enum answer answer, const char *name, const char *fact,
                const char *mend)
{
    static const char *const words[] = {"yes", "?", "-", "NO"};
    static const enum style styles[] = {STYLE_GOOD, STYLE_FAINT, STYLE_FAINT, STYLE_BAD};
    bool has_mend = answer != WORKS && mend;
    checkup->has_fault |= answer == BROKEN;
    screen_put(&checkup->screen, styles[answer], "  %-3s  ", words[answer]);
    screen_put(&checkup->screen, STYLE_STRONG, "%-*s", NAME_WIDTH, name);
    screen_line(&checkup->screen, STYLE_PLAIN, "%s%s%s", fact, has_mend ? ". " : "",
                has_mend ? mend : "");
}

static void say_of_stacks(struct checkup *checkup, const struct trial *trial, const char *name,
                          const char *table, const char *collector, const char *mend)
{
    const char *warning = trial_warning(trial, collector);
    bool works = trial_has_stack(trial, table, "");
    say(checkup, works ? WORKS : BROKEN, name,
        warning ? warning
        : works ? "by call stack"
                : "a trial run had no stacks",
        mend);
}

static void check_kill(struct checkup *checkup)
{
    struct trial trial;
    trial_run(&trial, checkup->folder, "heap,stacks,process",
              (const char *[]){"/bin/sh", "-c", "kill -KILL $$", NULL});
    bool works = trial.set && trial.set->problem_count == 0 &&
                 g_str_equal(trial.set->processes->ended, "died");
    say(checkup, works ? WORKS : BROKEN, "After a kill",
        works ? "the figures survive" : "a run in this folder loses its figures",
        "Give run -o a folder on a local disk, such as /tmp.");
    trial_clear(&trial);
}

/* The other trials replace some of the user's variables. */
static void check_variables(struct checkup *checkup)
{
    struct trial trial;
    trial_run(&trial, checkup->folder, NULL, (const char *[]){"/bin/sh", "-c", "sleep 0", NULL});
    const char *mistake = trial_warning(&trial, "options");
    if (mistake) {
        say(checkup, BROKEN, "Variables", mistake, "Correct it or unset it.");
    }
    trial_clear(&trial);
}

/* False if nothing else is worth trying. */
static bool check_library(struct checkup *checkup, const struct trial *trial)
{
    if (!trial->set || !trial->has_succeeded) {
        say(checkup, BROKEN, "Library", *trial->err ? trial->err : "it recorded nothing in /bin/sh",
            "Use the wheel or the portable tarball, which need only glibc 2.28, or build it here.");
        return false;
    }
    say(checkup, WORKS, "Library", g_getenv("LD_PRELOAD"), NULL);
    check_variables(checkup);
    const char *problem = trial->set->processes->problem;
    if (problem) {
        say(checkup, BROKEN, "Recording", problem,
            "Check the folder's free space and quota, and ulimit -f.");
        return false;
    }
    say_of_stacks(checkup, trial, "Heap", "heap_stacks", "heap",
                  "Put libperfshim.so first in LD_PRELOAD.");
    say_of_stacks(checkup, trial, "CPU time", "cpu_stacks", "cpu",
                  "Allow timer_create and signal 33, and raise ulimit -i.");
    say_of_stacks(checkup, trial, "Waits", "wait_stacks", "waits",
                  "Take other tools out of LD_PRELOAD.");
    return true;
}

static void check_pool_threads(struct checkup *checkup)
{
    char byte = 0;
    struct iovec place = {&byte, sizeof byte};
    bool works = process_vm_readv(getpid(), &place, 1, &place, 1, 0) > 0;
    say(checkup, works ? WORKS : BROKEN, "Pool threads",
        works ? "their work goes to the line that it was for" : "process_vm_readv is refused",
        "Allow that call in the container's seccomp profile.");
}

/* The last line, since a wrapper or a sitecustomize may print first. */
static const char *answer_of(const struct trial *trial)
{
    const char *line_end = strrchr(trial->out, '\n');
    return line_end ? line_end + 1 : trial->out;
}

/* True if it is a Python that runs under the library. */
static bool check_python(struct checkup *checkup)
{
    const char *const argv[] = {python, "-c", PYTHON_WORK, NULL};
    struct trial trial;
    trial_run(&trial, checkup->folder, "heap,stacks,python", argv);
    bool is_python = trial.has_succeeded && g_str_has_prefix(answer_of(&trial), "Python ");
    g_autofree char *fact = NULL;
    if (is_python) {
        const char *warning = trial_warning(&trial, "python");
        fact = g_strdup_printf("%s is %s", python, answer_of(&trial));
        say(checkup, trial_has_stack(&trial, "heap_stacks", "(<string>:1)") ? WORKS : BROKEN,
            "Python lines", warning ? warning : fact,
            "Use a dynamically linked CPython 3.10 to 3.14 that has the GIL.");
    } else if (!trial.has_succeeded && trial_runs_alone(argv)) {
        fact = g_strdup_printf("%s runs alone, but fails with %s preloaded", python,
                               g_getenv("LD_PRELOAD"));
        say(checkup, BROKEN, "Python lines", fact, "Start it with perfshim run to see why.");
    } else {
        fact = g_strconcat(python, trial.has_succeeded ? " is no Python" : " does not run", NULL);
        say(checkup, ABSENT, "Python lines", fact, "Name your interpreter with --python.");
    }
    trial_clear(&trial);
    return is_python;
}

static bool gpu_counters_need_root(void)
{
    g_autofree char *settings = NULL;
    return geteuid() != 0 &&
           g_file_get_contents("/proc/driver/nvidia/params", &settings, NULL, NULL) &&
           strstr(settings, "RmProfilingAdminOnly: 1");
}

/* The library looks for CUPTI only in a process that starts CUDA. Python can be made to do so. */
static void check_cuda(struct checkup *checkup, bool has_python)
{
    struct trial trial = {0};
    if (has_python) {
        trial_run(&trial, checkup->folder, "cuda", (const char *[]){python, "-c", CUDA_WORK, NULL});
    }
    const char *answer = has_python ? answer_of(&trial) : "";
    const char *warning = trial_warning(&trial, "cuda");
    g_autofree char *failure = g_strdup_printf("the driver's cuInit fails with error %s", answer);
    if (!trial.has_succeeded && has_python &&
        trial_runs_alone((const char *[]){python, "-c", CUDA_WORK, NULL})) {
        say(checkup, BROKEN, "CUDA", "starting the driver fails only under the library",
            "Profile with --counters=-cuda.");
    } else if (!trial.has_succeeded) {
        say(checkup, UNTRIED, "CUDA", "not tried, since that takes a Python with ctypes",
            "Name one with --python.");
    } else if (g_str_equal(answer, "no driver")) {
        say(checkup, ABSENT, "CUDA", "there is no libcuda.so.1",
            "Install NVIDIA's driver, or start the container with its GPUs.");
    } else if (!g_str_equal(answer, "0")) {
        say(checkup, ABSENT, "CUDA", failure, "Check that nvidia-smi lists a GPU.");
    } else if (warning) {
        say(checkup, BROKEN, "CUDA", warning,
            strstr(warning, "libcupti")
                ? "A program that brings its own, as PyTorch does, is not affected."
                : NULL);
    } else {
        say(checkup, WORKS, "CUDA", "the driver starts, with no warning from the collector", NULL);
    }
    if (gpu_counters_need_root()) {
        say(checkup, ABSENT, "GPU counters", "the driver gives them only to root",
            "Load it with NVreg_RestrictProfilingToAdminUsers=0.");
    }
    trial_clear(&trial);
}

/* Adds the names of the files that match `pattern` under `path`. */
static void add_drivers(GString *names, const char *path, const char *pattern)
{
    g_autofree char *whole = g_strconcat(path, pattern, NULL);
    glob_t drivers = {0};
    glob(whole, 0, NULL, &drivers);
    for (size_t i = 0; i < drivers.gl_pathc; i++) {
        g_string_append_printf(names, "%s%s", names->len > 0 ? ", " : "",
                               basename(drivers.gl_pathv[i]));
    }
    globfree(&drivers);
}

static void say_of_drivers(struct checkup *checkup, const char *api, const GString *names,
                           const char *mend)
{
    g_autofree char *fact =
        g_strconcat("not tried, but these drivers are listed: ", names->str, NULL);
    if (names->len > 0) {
        say(checkup, UNTRIED, api, fact, NULL);
    } else {
        say(checkup, ABSENT, api, "no driver is listed", mend);
    }
}

static void check_opencl(struct checkup *checkup)
{
    const char *folder = g_getenv("OCL_ICD_VENDORS");
    g_autoptr(GString) names = g_string_new(g_getenv("OCL_ICD_FILENAMES"));
    add_drivers(names, folder ? folder : "/etc/OpenCL/vendors", "/*.icd");
    say_of_drivers(checkup, "OpenCL", names, "Install your device's, or PoCL for the CPU.");
}

/* `list` has files and folders, with colons between them. */
static void add_listed_vulkan_drivers(GString *names, const char *list)
{
    g_auto(GStrv) paths = g_strsplit(list ? list : "", ":", -1);
    for (char **path = paths; *path; path++) {
        add_drivers(names, *path, g_file_test(*path, G_FILE_TEST_IS_DIR) ? "/*.json" : "");
    }
}

static void add_installed_vulkan_drivers(GString *names, const char *const *folders)
{
    for (; *folders; folders++) {
        add_drivers(names, *folders, "/vulkan/icd.d/*.json");
    }
}

/* It looks where Khronos's loader does. */
static void check_vulkan(struct checkup *checkup)
{
    const char *only = g_getenv("VK_DRIVER_FILES");
    only = only ? only : g_getenv("VK_ICD_FILENAMES");
    g_autoptr(GString) names = g_string_new(NULL);
    add_listed_vulkan_drivers(names, only ? only : g_getenv("VK_ADD_DRIVER_FILES"));
    if (!only) {
        add_installed_vulkan_drivers(
            names, (const char *[]){g_get_user_config_dir(), g_get_user_data_dir(), "/etc", NULL});
        add_installed_vulkan_drivers(names, g_get_system_config_dirs());
        add_installed_vulkan_drivers(names, g_get_system_data_dirs());
    }
    say_of_drivers(checkup, "Vulkan", names,
                   "Install your device's, or Mesa's lavapipe for the CPU.");
}

static void check_all(struct checkup *checkup, const struct trial *trial)
{
    if (!check_library(checkup, trial)) {
        return;
    }
    check_kill(checkup);
    check_pool_threads(checkup);
    check_cuda(checkup, check_python(checkup));
    check_opencl(checkup);
    check_vulkan(checkup);
    const char *obstacle = debuginfod_obstacle();
    say(checkup, obstacle ? ABSENT : WORKS, "--debuginfod",
        obstacle ? obstacle : "no server was asked",
        "--debug-dir takes debug files from a folder.");
}

static int doctor_main(int count, char **operands)
{
    struct checkup checkup = {.folder = count > 0 ? operands[0] : "."};
    struct trial trial;
    python = python ? python : "python3";
    if (!preload_set(library) || !trial_run(&trial, checkup.folder, "heap,stacks,time",
                                            (const char *[]){"/bin/sh", "-c", SHELL_WORK, NULL})) {
        return STATUS_BAD_INPUT;
    }
    struct utsname system;
    uname(&system);
    checkup.screen = screen_open(stdout);
    printf("%s; running on Linux %s, %s\n", version_text, system.release, system.machine);
    check_all(&checkup, &trial);
    screen_close(&checkup.screen, stdout);
    trial_clear(&trial);
    return checkup.has_fault ? STATUS_CHECK_FAILED : STATUS_FINE;
}

static struct subcommand doctor = {
    "doctor",
    "[options] [FOLDER]",
    "Tell what this build can record on this machine, and how to mend the rest",
    "It profiles a shell and Python for a moment, in a temporary folder under FOLDER or the "
    "working\n"
    "folder. The exit status is 1 if something is marked NO.",
    .flags = flags,
    .max_operands = 1,
    .main = doctor_main,
};
REGISTER(subcommand, doctor);
