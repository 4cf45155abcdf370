#include "report/runs/run_endings.h"

#include "report/runs/run_search.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* One run's folder. Pids are reused, and repeat between machines and containers. */
struct run {
    GPtrArray *processes;  /* in order of starting */
    GHashTable *relatives; /* for each pid, the processes that have it or are its children */
    GHashTable *endings;   /* for each pid, its recorded endings */
    bool is_complete;      /* the set has every process of the folder */
};

static GHashTable *index_new(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
}

static GPtrArray *index_find(GHashTable *index, int64_t pid)
{
    return g_hash_table_lookup(index, GINT_TO_POINTER(pid));
}

static void index_add(GHashTable *index, int64_t pid, const void *item)
{
    if (!index_find(index, pid)) {
        g_hash_table_insert(index, GINT_TO_POINTER(pid), g_ptr_array_new());
    }
    g_ptr_array_add(index_find(index, pid), (void *)item);
}

static bool is_child_of_writer(const struct process *process, const struct recorded_ending *ending)
{
    return process->ppid == ending->parent &&
           strncmp(process->host, ending->host, sizeof ending->host) == 0;
}

static size_t first_started_since(const GPtrArray *processes, int64_t unix_ns)
{
    size_t low = 0;
    for (size_t high = processes->len; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (((const struct process *)processes->pdata[middle])->started_unix_ns < unix_ns) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

/* The child of `system` or `popen` is the only shell that the parent started meanwhile. 0 if there
 * is none, or more than one. */
static int64_t shell_of(const struct run *run, const struct recorded_ending *ending)
{
    int64_t shell = 0;
    for (size_t i = first_started_since(run->processes, ending->since_unix_ns);
         run->is_complete && i < run->processes->len; i++) {
        const struct process *process = run->processes->pdata[i];
        if (process->started_unix_ns > ending->seen_unix_ns) {
            break;
        }
        if (is_child_of_writer(process, ending) && strcmp(process->program, "sh") == 0) {
            if (shell != 0 && shell != process->pid) {
                return 0;
            }
            shell = process->pid;
        }
    }
    return shell;
}

/* When the pid passed to another image or process. */
static int64_t next_start_of_pid(const GPtrArray *relatives, const struct process *process)
{
    for (size_t i = first_started_since(relatives, process->started_unix_ns); i < relatives->len;
         i++) {
        const struct process *other = relatives->pdata[i];
        if (other != process && other->pid == process->pid &&
            strcmp(other->host, process->host) == 0) {
            return other->started_unix_ns;
        }
    }
    return INT64_MAX;
}

static int64_t own_rss(const struct process *process, const GPtrArray *others, int64_t bytes)
{
    for (size_t i = 0; i < others->len; i++) {
        const struct process *other = others->pdata[i];
        bool is_related = other != process && strcmp(other->host, process->host) == 0;
        bool may_be_larger =
            other->max_rss_bytes == PROCESS_UNKNOWN || other->max_rss_bytes >= bytes;
        if (is_related &&
            (other->ppid == process->pid || (other->pid == process->pid && may_be_larger))) {
            return 0;
        }
    }
    return strstr(process->counters, "process") ? bytes : 0;
}

int64_t run_endings_own_rss(const struct run_set *set, const struct process *process, int64_t bytes)
{
    g_autoptr(GPtrArray) others = g_ptr_array_new();
    for (size_t i = 0; i < set->count; i++) {
        g_ptr_array_add(others, &set->processes[i]);
    }
    return own_rss(process, others, bytes);
}

/* A signal overrides a recorded "exit", and an exit status overrides "died". */
static bool corrects(const struct recorded_ending *ending, const struct process *process)
{
    return WIFSIGNALED(ending->wait_status) ||
           (WIFEXITED(ending->wait_status) && strcmp(process->ended, "died") == 0);
}

/* Every ending that can be this process's must say the same. */
static void match_process(const struct run *run, struct process *process)
{
    const GPtrArray *relatives = index_find(run->relatives, process->pid);
    const GPtrArray *endings = index_find(run->endings, process->pid);
    const struct recorded_ending *match = NULL;
    int64_t until_unix_ns = next_start_of_pid(relatives, process);
    for (size_t i = 0; endings && i < endings->len; i++) {
        const struct recorded_ending *ending = endings->pdata[i];
        if (is_child_of_writer(process, ending) && ending->seen_unix_ns < until_unix_ns &&
            ending->seen_unix_ns >= process->started_unix_ns) {
            if (match && match->wait_status != ending->wait_status) {
                return;
            }
            match = match ? match : ending;
        }
    }
    if (match && corrects(match, process)) {
        int64_t rss = run->is_complete ? own_rss(process, relatives, match->max_rss_bytes) : 0;
        process->seen_ending =
            (struct seen_ending){true, match->wait_status, rss, 0, match->seen_unix_ns};
        process->ended = WIFEXITED(match->wait_status) ? "exit" : "died";
    }
}

static bool is_open_to_correction(const struct process *process)
{
    return (strcmp(process->ended, "died") == 0 || strcmp(process->ended, "exit") == 0) &&
           !process->ended_unaware && process->started_unix_ns != PROCESS_UNKNOWN;
}

/* In most runs every process exits and says so, so nothing needs matching. */
static bool may_correct_any(const GArray *endings, const GPtrArray *processes)
{
    for (size_t i = 0; i < endings->len; i++) {
        if (WIFSIGNALED(g_array_index(endings, struct recorded_ending, i).wait_status)) {
            return true;
        }
    }
    for (size_t i = 0; endings->len > 0 && i < processes->len; i++) {
        if (strcmp(((const struct process *)processes->pdata[i])->ended, "died") == 0) {
            return true;
        }
    }
    return false;
}

GArray *run_endings_read(const char *folder)
{
    GArray *endings = g_array_new(false, false, sizeof(struct recorded_ending));
    g_autofree char *path = g_build_filename(folder, RUN_ENDINGS_FILE_NAME, NULL);
    int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    struct stat status;
    if (file >= 0 && fstat(file, &status) == 0 && S_ISREG(status.st_mode)) {
        size_t each = sizeof(struct recorded_ending);
        g_array_set_size(endings, (unsigned)(MIN(status.st_size, RUN_ENDINGS_MAX_BYTES) / each));
        ssize_t got = read(file, endings->data, endings->len * each);
        g_array_set_size(endings, (unsigned)(MAX(got, 0) / each));
    }
    if (file >= 0) {
        close(file);
    }
    return endings;
}

static void match_run(void *folder, void *processes, void *context)
{
    (void)context;
    g_autoptr(GArray) endings = run_endings_read(folder);
    if (!may_correct_any(endings, processes)) {
        return;
    }
    g_autoptr(GPtrArray) recordings = g_ptr_array_new_with_free_func(g_free);
    g_free(run_search(folder, recordings));
    struct run run = {processes, index_new(), index_new(), false};
    run.is_complete = recordings->len == run.processes->len;
    for (size_t i = 0; i < run.processes->len; i++) {
        const struct process *process = run.processes->pdata[i];
        index_add(run.relatives, process->pid, process);
        index_add(run.relatives, process->ppid, process);
    }
    for (size_t i = 0; i < endings->len; i++) {
        const struct recorded_ending *ending = &g_array_index(endings, struct recorded_ending, i);
        index_add(run.endings, ending->child != 0 ? ending->child : shell_of(&run, ending), ending);
    }
    for (size_t i = 0; i < run.processes->len; i++) {
        if (is_open_to_correction(run.processes->pdata[i])) {
            match_process(&run, run.processes->pdata[i]);
        }
    }
    g_hash_table_unref(run.relatives);
    g_hash_table_unref(run.endings);
}

void run_endings_match(struct run_set *set)
{
    g_autoptr(GHashTable) runs = run_set_by_folder(set);
    g_hash_table_foreach(runs, match_run, NULL);
}
