#include "report/formats/csv_links.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* A smaller file saves too little to be worth surprising an editor's user. */
#define LEAST_SHARED_BYTES (64 << 10)

/* NULL unless it is a large, plain file. */
static char *header_of_large(const char *path)
{
    struct stat status;
    if (lstat(path, &status) != 0 || !S_ISREG(status.st_mode) ||
        status.st_size < LEAST_SHARED_BYTES) {
        return NULL;
    }
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, false, NULL);
    const char *text = file ? g_mapped_file_get_contents(file) : NULL;
    const char *end = text ? memchr(text, '\n', g_mapped_file_get_length(file)) : NULL;
    return end ? g_strndup(text, (size_t)(end - text)) : NULL;
}

static bool share(const char *folder, const char *own_folder, const char *table)
{
    g_autofree char *merged = g_strdup_printf("%s/%s.csv", folder, table);
    g_autofree char *own = g_strdup_printf("%s/%s.csv", own_folder, table);
    g_autofree char *temporary = g_strdup_printf("%s/.%s.csv.%d", own_folder, table, getpid());
    g_autofree char *header = header_of_large(merged);
    g_autofree char *own_header = header ? header_of_large(own) : NULL;
    if (!own_header || !g_str_equal(header, own_header) || link(merged, temporary) != 0) {
        return false;
    }
    bool is_shared = rename(temporary, own) == 0;
    unlink(temporary);
    return is_shared;
}

void csv_links_share(const struct run_set *set, const char *folder)
{
    if (set->count != 1 || set->problem_count > 0 ||
        g_str_equal(set->processes[0].ended, "running")) {
        return;
    }
    bool has_shared = false;
    for (size_t i = 0; i < set->declarations->len; i++) {
        const struct table_declaration *table = set->declarations->pdata[i];
        has_shared |= share(folder, set->processes[0].folder, table->name);
    }
    /* The merged tables count as stale if this one is older than a process's folder. */
    if (has_shared) {
        g_autofree char *newest = g_build_filename(folder, "process.csv", NULL);
        utimensat(AT_FDCWD, newest, NULL, 0);
    }
}

int csv_links_separate(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_nlink < 2) {
        return 0;
    }
    g_autofree char *real_path = access(path, W_OK) == 0 ? realpath(path, NULL) : NULL;
    g_autoptr(GMappedFile) file = real_path ? g_mapped_file_new(real_path, false, NULL) : NULL;
    bool is_copied = file && g_file_set_contents_full(real_path, g_mapped_file_get_contents(file),
                                                      (gssize)g_mapped_file_get_length(file),
                                                      G_FILE_SET_CONTENTS_CONSISTENT,
                                                      (int)(status.st_mode & ACCESSPERMS), NULL);
    if (is_copied) {
        return 0;
    }
    return errno != 0 ? errno : EIO;
}
