#include "report/lines/source_file.h"

#include "report/cli/command.h"
#include "report/lines/notebook.h"

#include <sys/stat.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct source_file {
    GPtrArray *lines; /* NULL if it cannot be used */
    int64_t modified_unix_ns;
    int64_t changed_unix_ns; /* a file that is moved into place keeps its time of modification */
};

GPtrArray *source_file_split(const char *text)
{
    GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
    while (*text) {
        size_t length = strcspn(text, "\r\n");
        g_ptr_array_add(lines, g_strndup(text, length));
        text += length;
        text += g_str_has_prefix(text, "\r\n") ? 2 : *text != '\0';
    }
    return lines;
}

static int64_t ns_of(struct timespec time)
{
    return CLAMP(time.tv_sec, 0, UINT32_MAX) * 1000000000LL + time.tv_nsec;
}

/* Its times are read after its text, so a change in between shows. */
static struct source_file read_file(const char *path)
{
    struct stat status;
    g_autofree char *text = NULL;
    size_t bytes;
    if (path[0] != '/' || stat(path, &status) != 0 || !S_ISREG(status.st_mode) ||
        status.st_size == 0 || status.st_size > SOURCE_MAX_FILE_BYTES ||
        !g_file_get_contents(path, &text, &bytes, NULL) || stat(path, &status) != 0 ||
        !g_utf8_validate_len(text, bytes, NULL)) {
        return (struct source_file){0};
    }
    size_t start = g_str_has_prefix(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    return (struct source_file){source_file_split(text + start), ns_of(status.st_mtim),
                                MAX(ns_of(status.st_mtim), ns_of(status.st_ctim))};
}

static bool have_same_command(const struct process *one, const struct process *other)
{
    if (one->program != other->program) {
        return false;
    }
    g_autofree char *command = process_command(one);
    g_autofree char *other_command = process_command(other);
    return strcmp(command, other_command) == 0;
}

/* A forked child runs the code that its ancestor loaded. */
static int64_t loaded_unix_ns(const struct run_set *set, const struct process *process)
{
    for (const struct process *earlier = process; earlier-- > set->processes;) {
        if (earlier->pid == process->ppid && strcmp(earlier->host, process->host) == 0 &&
            have_same_command(earlier, process)) {
            process = earlier;
        }
    }
    return process->started_unix_ns;
}

const GPtrArray *source_file_lines(const struct run_set *set, const struct process *process,
                                   const struct frame_place *place)
{
    static GHashTable *files;
    if (command_omits_source || !place->file) {
        return NULL;
    }
    const char *path = place->file->text;
    const GPtrArray *in_notebook = notebook_cell_lines(set, path);
    if (in_notebook) {
        return in_notebook;
    }
    files = files ? files : g_hash_table_new(g_str_hash, g_str_equal);
    struct source_file *file = g_hash_table_lookup(files, path);
    if (!file) {
        struct source_file read = read_file(path);
        file = g_memdup2(&read, sizeof read);
        g_hash_table_insert(files, g_strdup(path), file);
    }
    bool is_newer_than_build =
        place->built_unix_ns > 0 && file->modified_unix_ns > place->built_unix_ns;
    return file->lines && !is_newer_than_build &&
                   file->changed_unix_ns <= loaded_unix_ns(set, process)
               ? file->lines
               : NULL;
}
