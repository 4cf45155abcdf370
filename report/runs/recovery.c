#include "report/runs/recovery.h"

#include "report/cli/command.h"
#include "report/core/csv.h"
#include "report/runs/derived_tables.h"
#include "report/runs/run_search.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

struct recovery {
    const struct run_set *set;
    GHashTable *present; /* the tables whose files are there and up to date */
    bool has_warned;
};

/* Files are up to date if they give the same `ended` as the recording does. Times of modification
 * cannot say: a store to a mapping changes none. */
static bool files_are_final(const struct process *process)
{
    g_autofree char *text = run_search_read_file(process->folder, "process.csv", NULL);
    g_autofree char *ending = g_strdup_printf(",%s,", process->ended);
    return *process->ended && strcmp(process->ended, "running") != 0 && text &&
           strstr(text, ending);
}

/* The CSV files of a damaged recording are kept however old, since rewriting could lose rows. */
static void list_present(const struct process *process, GHashTable *present)
{
    g_hash_table_remove_all(present);
    g_autoptr(GDir) folder =
        process->problem || files_are_final(process) ? g_dir_open(process->folder, 0, NULL) : NULL;
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        if (g_str_has_suffix(name, ".csv")) {
            g_hash_table_add(present, g_strndup(name, strlen(name) - strlen(".csv")));
        }
    }
}

static bool is_absent(const char *table, void *context)
{
    const struct recovery *recovery = context;
    const struct table_declaration *declaration = run_set_declaration(recovery->set, table);
    return !(declaration && declaration->on_request) &&
           !derived_tables_find(recovery->set, table) &&
           !g_hash_table_contains(recovery->present, table);
}

static void write_tables(const struct process *process, const struct profile *profile,
                         void *context)
{
    struct recovery *recovery = context;
    int folder = open(process->folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    const char *slash = strrchr(process->name, '/');
    bool replacing = g_hash_table_size(recovery->present) == 0;
    int error = csv_write_profile(profile, folder, slash ? slash + 1 : process->name, replacing);
    if (error && !recovery->has_warned) {
        command_warn("cannot write CSV in %s: %s", process->folder, g_strerror(error));
        recovery->has_warned = true;
    }
    close(folder);
}

/* A process that dies leaves the room that it had reserved, which an archive would copy in full. */
static void trim(const struct process *process)
{
    int file = open(process->recording, O_RDWR | O_NOFOLLOW | O_CLOEXEC);
    struct recording_header header;
    if (pread(file, &header, sizeof header, 0) == sizeof header &&
        lseek(file, 0, SEEK_END) > (off_t)header.used_bytes &&
        ftruncate(file, (off_t)header.used_bytes) != 0) {
        command_warn("cannot trim %s: %s", process->recording, g_strerror(errno));
    }
    close(file);
}

/* The ending then goes with the process's folder, wherever that is copied to. */
static void save_seen_ending(const struct process *process)
{
    if (recording_file_save_ending(process->recording, &process->seen_ending)) {
        /* Its absence marks the folder's tables as stale. */
        g_autofree char *table = g_build_filename(process->folder, "process.csv", NULL);
        unlink(table);
    }
}

void recovery_write_tables(struct run_set *set)
{
    g_autoptr(GHashTable) present = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    set->saves_lines = true;
    struct recovery recovery = {set, .present = present};
    struct run_pass pass = {NAMING_FUNCTIONS, is_absent, .visit = write_tables,
                            .context = &recovery};
    for (size_t i = 0; i < set->count; i++) {
        const struct process *process = &set->processes[i];
        g_autofree char *file = g_path_get_basename(process->recording);
        progress_show("checking", i, set->count);
        /* Looking for single files that were deleted would double a large build's time. */
        if (process->is_readable && strcmp(file, RECORDING_FILE_NAME) == 0 &&
            !(process->is_skimmed && files_are_final(process))) {
            if (process->seen_ending.is_seen) {
                save_seen_ending(process);
            }
            list_present(process, present);
            pass.saves_names = g_hash_table_size(present) == 0 && !process->problem;
            run_set_visit(set, process, &pass);
            if ((strcmp(process->ended, "died") == 0 || process->ended_unaware) &&
                !process->problem) {
                trim(process);
            }
        }
    }
    progress_end();
}
