/* perfshim run */
#include "report/cli/command.h"
#include "report/command/child.h"
#include "report/command/jit_adapters.h"
#include "report/command/preload.h"
#include "report/core/base/job.h"
#include "report/core/base/typed_text.h"
#include "report/formats/csv_links.h"
#include "report/formats/export_csv.h"
#include "report/runs/recovery.h"
#include "report/runs/run_endings.h"
#include "report/runs/run_search.h"
#include "report/stacks/own_code.h"
#include "report/summary/functions/unmatched_patterns.h"
#include "report/summary/summary.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define PRIVATE_MODE 0700

static char *output_path;
static char **counters;
static char *sample_bytes;
static char **functions;
static char **tags;
static char **only;
static char **skip;
static char *library;
static gboolean is_quiet;
static int limit;

static const GOptionEntry flags[] = {
    FLAG_TEXT("output", 'o', &output_path, "FOLDER", "The run's folder (PERFSHIM_OUT)"),
    FLAG_TEXTS("counters", 'c', &counters, "LIST",
               "What to collect: heap,cpu or +passes or -time or all or help. The default here "
               "includes time, which is cpu and waits (PERFSHIM_COUNTERS)"),
    FLAG_TEXT("sample-bytes", 0, &sample_bytes, "SIZE",
              "Mean bytes between stack samples (PERFSHIM_SAMPLE_BYTES)"),
    FLAG_TEXTS("functions", 0, &functions, "GLOB,...",
               "Library functions to time: sqlite3_*, libm.so*:*, @blas or @io. The default here "
               "is @mpi (PERFSHIM_FUNCTIONS)"),
    FLAG_TEXTS("tag", 0, &tags, "KEY=VALUE", "A column to group by (added to PERFSHIM_TAGS)"),
    FLAG_TEXTS("only", 0, &only, "GLOB,...", "Profile only these programs (PERFSHIM_ONLY)"),
    FLAG_TEXTS("skip", 0, &skip, "GLOB,...", "Pass these programs through (PERFSHIM_SKIP)"),
    FLAG_TEXT("library", 0, &library, "PATH", "The libperfshim.so to preload"),
    FLAG_SWITCH("quiet", 'q', &is_quiet, "Write the tables, but print no summary"),
    FLAG_INTEGER("limit", 'n', &limit, "N", "At most N rows of a list in the summary"),
    {0},
};

struct invocation {
    struct job job;
    char *folder;
    GHashTable *earlier; /* the paths of the recordings that the folder already held */
    bool was_refused;
    struct child child;
};

static void add_flags(GPtrArray *lists)
{
    g_ptr_array_add(lists, (void *)summary_flags);
}

static void set_list(const char *variable, const char *start, char **items)
{
    if (items) {
        g_autofree char *joined = g_strjoinv(",", items);
        g_autofree char *value = g_strconcat(start ? start : "", start ? "," : "", joined, NULL);
        setenv(variable, value, true);
    }
}

static void set_environment(const char *folder)
{
    g_autofree char *absolute = realpath(folder, NULL);
    setenv("PERFSHIM_OUT", absolute ? absolute : folder, true);
    /* Otherwise the first process would print the folder's name, which the summary gives anyway. */
    setenv("PERFSHIM_INHERITED", "0", true);
    setenv("PERFSHIM_UNDER_RUN", "1", true);
    /* The first process may be one that cannot be preloaded, and may change its folder. */
    g_autofree char *start_folder = realpath(".", NULL);
    setenv("PERFSHIM_START_FOLDER", start_folder ? start_folder : "", true);
    if (sample_bytes) {
        setenv("PERFSHIM_SAMPLE_BYTES", sample_bytes, true);
    }
    set_list("PERFSHIM_COUNTERS", NULL, counters);
    set_list("PERFSHIM_TAGS", getenv("PERFSHIM_TAGS"), tags);
    set_list("PERFSHIM_FUNCTIONS", NULL, functions);
    if (functions && getenv("PERFSHIM_COUNTERS")) {
        set_list("PERFSHIM_COUNTERS", getenv("PERFSHIM_COUNTERS"), (char *[]){"+functions", NULL});
    }
    set_list("PERFSHIM_ONLY", NULL, only);
    set_list("PERFSHIM_SKIP", NULL, skip);
}

/* A default name can be guessed, so a folder that is already there has to be the user's own. */
static char *make_folder(const struct job *job, const char *program)
{
    g_autofree char *named = g_strdup(output_path ? output_path : getenv("PERFSHIM_OUT"));
    bool is_named = named && *g_strstrip(named);
    char name[NAME_MAX + 1];
    g_autofree char *short_name = g_path_get_basename(program);
    job_folder_name(job, short_name, g_get_real_time() * 1000, getpid(), name);
    const char *path = is_named ? named : name;
    struct stat status;
    if (g_mkdir_with_parents(path, PRIVATE_MODE) != 0 || access(path, W_OK | X_OK) != 0) {
        command_warn("cannot write to %s: %s; name another folder with -o", path,
                     g_strerror(errno));
        return NULL;
    }
    if (!is_named &&
        (lstat(path, &status) != 0 || !S_ISDIR(status.st_mode) || status.st_uid != geteuid())) {
        command_warn("%s is a link or another user's; name another folder with -o", path);
        return NULL;
    }
    return g_strdup(path);
}

/* Those made since `earlier` was taken. With a pid, only those of that process. */
static GPtrArray *recordings_in(const char *folder, GHashTable *earlier, pid_t pid)
{
    GPtrArray *recordings = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *pattern = g_strdup_printf("\\.%d(\\.[0-9]+)?/[^/]+$", pid);
    g_autoptr(GRegex) of_pid = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    g_free(run_search(folder, recordings));
    for (size_t i = recordings->len; i-- > 0;) {
        if (g_hash_table_contains(earlier, recordings->pdata[i]) ||
            (pid && !g_regex_match(of_pid, recordings->pdata[i], 0, NULL))) {
            g_ptr_array_remove_index_fast(recordings, i);
        }
    }
    return recordings;
}

static void list_earlier_recordings(struct invocation *run)
{
    run->earlier = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) recordings = recordings_in(run->folder, run->earlier, 0);
    for (size_t i = 0; i < recordings->len; i++) {
        g_hash_table_add(run->earlier, g_strdup(recordings->pdata[i]));
    }
}

/* A signal can come after the library has written an exit. `is_alone` says that no other pid left
 * a recording. */
static void note_ending(const struct child *child, const struct run_set *set,
                        struct process *last_image, bool is_alone)
{
    if (strcmp(last_image->ended, "died") == 0 ||
        (WIFSIGNALED(child->wait_status) && strcmp(last_image->ended, "exec") != 0)) {
        last_image->seen_ending = (struct seen_ending){
            .is_seen = true,
            .wait_status = child->wait_status,
            .max_rss_bytes =
                is_alone ? run_endings_own_rss(set, last_image, child->max_rss_bytes) : 0,
            .wall_ns = child->ended_unix_ns - last_image->started_unix_ns,
            .seen_unix_ns = child->ended_unix_ns,
        };
    }
}

static void recover_child(const struct invocation *run)
{
    g_autoptr(GPtrArray) own = recordings_in(run->folder, run->earlier, run->child.pid);
    struct run_set *set = run_set_open_quietly((char **)own->pdata, own->len);
    if (!set) {
        return;
    }
    g_autoptr(GPtrArray) all = recordings_in(run->folder, run->earlier, 0);
    for (size_t i = set->count; i-- > 0;) {
        struct process *process = &set->processes[i];
        if (process->pid == run->child.pid && strcmp(process->host, g_get_host_name()) == 0) {
            note_ending(&run->child, set, process, all->len == own->len);
            break;
        }
    }
    recovery_write_tables(set);
    run_set_close(set);
}

static bool is_new(const struct process *process, void *earlier)
{
    return !g_hash_table_contains(earlier, process->recording);
}

static void print_summary(const struct invocation *run, struct run_set *set)
{
    size_t all = set->count;
    run_set_narrow(set, is_new, run->earlier);
    set->is_narrowed = false;
    struct screen screen = screen_open(stderr);
    screen_end_line(&screen);
    summary_show(set, limit, &screen);
    if (set->count < all) {
        screen_line(&screen, STYLE_FAINT,
                    "The folder also holds %zu processes from before. They are in its tables, but "
                    "not in this summary.",
                    all - set->count);
    }
    screen_close(&screen, stderr);
}

static void warn_of_unmatched_patterns(const struct invocation *run, struct run_set *set)
{
    run_set_narrow(set, is_new, run->earlier);
    struct totals totals = {.set = set};
    if (totals_read(&totals, NAMING_NONE, (const char *[]){"function_patterns", NULL})) {
        g_autofree char *unmatched =
            unmatched_patterns_describe(profile_table(&totals.profile, "function_patterns"));
        if (unmatched) {
            unmatched[0] = g_ascii_tolower(unmatched[0]);
            command_warn("%s", unmatched);
        }
    }
    totals_release(&totals);
}

static const char *why_nothing_was_recorded(const struct invocation *run)
{
    const char *chosen = getenv("PERFSHIM_COUNTERS");
    if (run->was_refused) {
        return "";
    }
    struct text_span choice = typed_text_of(chosen ? chosen : "");
    if (typed_text_equals(choice, "none") || typed_text_means_off(choice)) {
        return ": every counter was off";
    }
    return getenv("PERFSHIM_ONLY") || getenv("PERFSHIM_SKIP")
               ? ": no process matched --only and --skip"
               : ": no process loaded the library, or the folder is full or cannot be written";
}

static void write_tables_and_summary(const struct invocation *run)
{
    g_autoptr(GPtrArray) made = recordings_in(run->folder, run->earlier, 0);
    if (made->len == 0) {
        command_warn("nothing was recorded%s", why_nothing_was_recorded(run));
        rmdir(run->folder);
        return;
    }
    struct run_set *set = run_set_open(&run->folder, 1);
    if (!set) {
        return;
    }
    recovery_write_tables(set);
    if (export_csv_to_folder(set, run->folder) == STATUS_FINE) {
        csv_links_share(set, run->folder);
    }
    if (!is_quiet) {
        print_summary(run, set);
    } else if (getenv("PERFSHIM_FUNCTIONS")) {
        warn_of_unmatched_patterns(run, set);
    }
    run_set_close(set);
}

static const char *variable_of(const char *name)
{
    return getenv(name);
}

static int run_main(int count, char **argv)
{
    (void)count;
    struct invocation run = {0};
    job_read(&run.job, variable_of);
    if (!preload_set(library) || !(run.folder = make_folder(&run.job, argv[0]))) {
        return STATUS_BAD_INPUT;
    }
    run.was_refused = preload_warn_if_refused(argv[0]);
    naming_hold_program(argv[0]);
    set_environment(run.folder);
    list_earlier_recordings(&run);
    char *adapters = jit_adapters_install(run.folder);
    bool has_run = child_run(argv, &run.child);
    jit_adapters_remove(adapters);
    if (!has_run) {
        rmdir(run.folder);
    } else if (run.job.ranks > 1) {
        /* Other ranks may still be running, and one summary for each would drown the terminal. */
        recover_child(&run);
        if (run.job.rank == 0 && !is_quiet) {
            command_warn("once every rank has ended, see: perfshim report %s", run.folder);
        }
    } else {
        recover_child(&run);
        write_tables_and_summary(&run);
    }
    g_hash_table_unref(run.earlier);
    g_free(run.folder);
    naming_finish();
    own_code_finish();
    return child_repeat_ending(&run.child);
}

static struct subcommand run_command = {
    "run",
    "[options] -- PROGRAM [ARGUMENT...]",
    "Profile a program and print the summary",
    "The program keeps its input, output, signals and exit status; the summary goes to stderr.\n"
    "The run's folder gets the tables of each process, and all of them merged at the top.",
    .flags = flags,
    .more_flags = add_flags,
    .flags_go_first = true,
    .min_operands = 1,
    .main = run_main,
};
REGISTER(subcommand, run_command);
