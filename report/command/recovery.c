#include "report/command/recovery.h"

#include "report/command/command.h"
#include "report/command/progress.h"
#include "report/core/csv.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

struct recovery {
    bool lacks_a_file;
    bool has_complained;
};

static bool has_file_for(const struct table *table, int folder)
{
    g_autofree char *file = g_strconcat(table->declaration->name, ".csv", NULL);
    return table->row_count == 0 || faccessat(folder, file, F_OK, 0) == 0;
}

static bool wrote_its_own(const struct process *process)
{
    return strcmp(process->ended, "exit") == 0 || strcmp(process->ended, "exec") == 0;
}

static void look_for_files(const struct process *process, const struct profile *profile,
                           void *context)
{
    struct recovery *recovery = context;
    int folder = open(process->folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    recovery->lacks_a_file = false;
    for (size_t i = 0; i < profile->table_count; i++) {
        recovery->lacks_a_file |= !has_file_for(profile->tables[i], folder);
    }
    close(folder);
}

static void write_tables(const struct process *process, const struct profile *profile,
                         void *context)
{
    struct recovery *recovery = context;
    int folder = open(process->folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    bool only_missing = wrote_its_own(process) || process->problem;
    struct profile wanted = {0};
    for (size_t i = 0; i < profile->table_count; i++) {
        if (!only_missing || !has_file_for(profile->tables[i], folder)) {
            wanted.tables[wanted.table_count++] = profile->tables[i];
        }
    }
    const char *slash = strrchr(process->name, '/');
    int error = csv_write_profile(&wanted, folder, slash ? slash + 1 : process->name, true);
    if (error && !recovery->has_complained) {
        command_warn("cannot write CSV in %s: %s", process->folder, g_strerror(error));
        recovery->has_complained = true;
    }
    close(folder);
}

void recovery_write_tables(struct run_set *set)
{
    struct recovery recovery = {0};
    for (size_t i = 0; i < set->count; i++) {
        const struct process *process = &set->processes[i];
        g_autofree char *file = g_path_get_basename(process->recording);
        if (!process->is_readable || strcmp(file, RECORDING_FILE_NAME) != 0) {
            continue;
        }
        progress_show("checking", i, set->count);
        recovery.lacks_a_file = true;
        if (wrote_its_own(process)) {
            run_set_visit(set, process,
                          &(struct run_pass){.visit = look_for_files, .context = &recovery});
        }
        if (recovery.lacks_a_file) {
            run_set_visit(
                set, process,
                &(struct run_pass){NAMING_FUNCTIONS, .visit = write_tables, .context = &recovery});
        }
    }
    progress_end();
}
