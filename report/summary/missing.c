#include "report/summary/missing.h"

#include "report/cli/human.h"
#include "report/runs/run_search.h"
#include "report/summary/summary.h"

#include <stdio.h>
#include <sys/stat.h>

static bool is_run(const char *path)
{
    return g_file_test(path, G_FILE_TEST_IS_DIR) && !run_search_has_file(path, RECORDING_FILE_NAME);
}

/* A folder that has its process.csv is in the set already, as a process that cannot be read. */
static bool is_emptied(const char *run, const char *name, GHashTable *in_set)
{
    g_autofree char *folder = g_build_filename(run, name, NULL);
    return !g_hash_table_contains(in_set, folder) && is_run(folder) &&
           !run_search_has_file(folder, "process.csv") && run_search_is_process_name(name);
}

/* Each row of the merged process.csv starts with a folder's name, which is never quoted. */
static void add_gone(const char *run, GHashTable *listed, GPtrArray *names)
{
    g_autofree char *path = g_build_filename(run, "process.csv", NULL);
    FILE *file = g_file_test(path, G_FILE_TEST_IS_REGULAR) ? fopen(path, "re") : NULL;
    if (!file) {
        return;
    }
    g_autofree char *line = NULL;
    bool is_quoted = false;
    for (size_t room = 0; getline(&line, &room, file) > 0;) {
        g_autofree char *name = is_quoted ? NULL : g_strndup(line, strcspn(line, ",/\"\r\n"));
        if (name && !g_hash_table_contains(listed, name) && run_search_is_process_name(name)) {
            g_ptr_array_add(names, g_steal_pointer(&name));
        }
        for (const char *quote = line; (quote = strchr(quote, '"')); quote++) {
            is_quoted = !is_quoted;
        }
    }
    fclose(file);
}

static void add_missing(const char *run, GHashTable *in_set, GPtrArray *names)
{
    g_autoptr(GHashTable) listed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GDir) listing = g_dir_open(run, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        g_hash_table_add(listed, g_strdup(name));
        if (is_emptied(run, name, in_set)) {
            g_ptr_array_add(names, g_strdup(name));
        }
    }
    add_gone(run, listed, names);
}

GPtrArray *missing_folders(const struct run_set *set)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) in_set = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < set->count; i++) {
        g_hash_table_add(in_set, (void *)set->processes[i].folder);
    }
    for (char *const *path = set->paths; *path; path++) {
        if (is_run(*path)) {
            add_missing(*path, in_set, names);
        }
    }
    return names;
}

/* Of the job that has `size` ranks. */
static int64_t missing_of(const struct run_set *set, int64_t size)
{
    g_autoptr(GHashTable) ranks = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (size_t i = 0; i < set->count; i++) {
        struct process *process = &set->processes[i];
        if (process->ranks == size && process->rank >= 0 && process->rank < size) {
            g_hash_table_add(ranks, &process->rank);
        }
    }
    return g_hash_table_size(ranks) > 1 ? size - g_hash_table_size(ranks) : 0;
}

/* A batch script is rank 0 of its whole allocation, and may start a job of another size. */
int64_t missing_rank_count(const struct run_set *set)
{
    for (char *const *path = set->paths; *path; path++) {
        if (!is_run(*path)) {
            return 0;
        }
    }
    g_autoptr(GHashTable) sizes = g_hash_table_new(g_int64_hash, g_int64_equal);
    int64_t missing = 0;
    for (size_t i = 0; i < set->count; i++) {
        if (g_hash_table_add(sizes, &set->processes[i].ranks)) {
            int64_t of_this_size = missing_of(set, set->processes[i].ranks);
            missing = MAX(missing, of_this_size);
        }
    }
    return missing;
}

uint64_t missing_skipped_count(const struct run_set *set)
{
    uint64_t count = 0;
    for (char *const *run = set->paths; *run; run++) {
        g_autofree char *path = g_build_filename(*run, RUN_SKIPPED_FILE_NAME, NULL);
        struct stat status;
        count +=
            lstat(path, &status) == 0 && S_ISREG(status.st_mode) ? (uint64_t)status.st_size : 0;
    }
    return count;
}

static void find_skipped(struct summary *summary)
{
    uint64_t count = missing_skipped_count(summary->set);
    if (count > 0) {
        struct finding *finding =
            finding_add(summary, FINDING_PROBLEM, "processes_skipped",
                        "%s process%s skipped, because the run reached its cap on process folders",
                        COUNT(count), count == 1 ? " was" : "es were");
        finding_evidence(finding,
                         "Raise PERFSHIM_MAX_PROCESSES, or leave programs out by name with "
                         "PERFSHIM_SKIP or PERFSHIM_ONLY.");
    }
}

static void find(struct summary *summary, void *state)
{
    (void)state;
    find_skipped(summary);
    g_autoptr(GPtrArray) names = missing_folders(summary->set);
    if (names->len == 0) {
        return;
    }
    struct finding *finding =
        finding_add(summary, FINDING_PROBLEM, "missing_folders",
                    "%u process folder%s empty or gone, so totals may be too low", names->len,
                    names->len == 1 ? " is" : "s are");
    for (size_t i = 0; i < names->len; i++) {
        finding_example(finding, "%s", (const char *)names->pdata[i]);
    }
}

static struct summary_section missing = {.order = 12, .find = find};
REGISTER(summary_section, missing);
