#include "report/formats/export.h"

#include "report/core/base/typed_text.h"
#include "report/formats/csv_links.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

REGISTRY_DECLARE(export_format);

struct stream_export {
    const struct export_format *format;
    struct run_set *set;
};

static char *export_names(void)
{
    GString *names = g_string_new(NULL);
    REGISTRY_EACH(export_format, entry) {
        g_string_append_printf(names, "%s%s", names->len > 0 ? ", " : "", (*entry)->name);
    }
    return g_string_free(names, false);
}

void export_add_flags(GPtrArray *lists)
{
    REGISTRY_EACH(export_format, entry) {
        if ((*entry)->flags && !g_ptr_array_find(lists, (*entry)->flags, NULL)) {
            g_ptr_array_add(lists, (void *)(*entry)->flags);
        }
    }
}

static bool was_given(const GOptionEntry *flag)
{
    if (flag->arg == G_OPTION_ARG_NONE) {
        return *(const gboolean *)flag->arg_data;
    }
    return flag->arg != G_OPTION_ARG_INT && *(void *const *)flag->arg_data;
}

const char *export_stray_flag(const struct export_format *format)
{
    REGISTRY_EACH(export_format, entry) {
        const GOptionEntry *flag = format && format->flags == (*entry)->flags ? 0 : (*entry)->flags;
        for (; flag && flag->long_name; flag++) {
            if (was_given(flag)) {
                return flag->long_name;
            }
        }
    }
    return NULL;
}

/* The length of the longest of the format's suffixes that `path` ends with, or 0. */
static size_t suffix_match(const struct export_format *format, const char *path)
{
    g_autofree char *lower = g_ascii_strdown(path, -1);
    g_auto(GStrv) suffixes = g_strsplit(format->suffixes ? format->suffixes : "", ",", -1);
    size_t longest = 0;
    for (char **suffix = suffixes; *suffix; suffix++) {
        if (g_str_has_suffix(lower, *suffix)) {
            longest = MAX(longest, strlen(*suffix));
        }
    }
    return longest;
}

const struct export_format *export_find(const char *name, const char *path)
{
    const struct export_format *found = NULL;
    size_t longest = 0;
    REGISTRY_EACH(export_format, entry) {
        if (name && typed_text_equals(typed_text_of(name), (*entry)->name)) {
            return *entry;
        }
        if (!name && suffix_match(*entry, path) > longest) {
            longest = suffix_match(*entry, path);
            found = *entry;
        }
    }
    g_autofree char *names = export_names();
    if (name) {
        command_warn("there is no format '%s'; the formats are %s", name, names);
    } else if (!found) {
        command_warn("the name %s implies no format; add --format with one of %s", path, names);
    }
    return found;
}

static int fail_to_write(const char *path)
{
    return command_fail("cannot write %s: %s", path, g_strerror(errno));
}

static int fill_and_close(FILE *file, const char *path, int (*write)(FILE *, void *), void *context)
{
    if (!file) {
        return fail_to_write(path);
    }
    int status = write(file, context);
    bool failed = ferror(file);
    return fclose(file) != 0 || failed ? fail_to_write(path) : status;
}

int export_to_file(const char *path, int (*write)(FILE *file, void *context), void *context)
{
    if (strcmp(path, "-") == 0) {
        return write(stdout, context);
    }
    struct stat existing;
    if (lstat(path, &existing) == 0 && !S_ISREG(existing.st_mode)) {
        errno = csv_links_separate(path);
        return fill_and_close(errno ? NULL : fopen(path, "we"), path, write, context);
    }
    g_autofree char *temporary = g_strconcat(path, ".XXXXXX", NULL);
    int descriptor = g_mkstemp(temporary);
    if (descriptor < 0) {
        return fail_to_write(path);
    }
    int status = fill_and_close(fdopen(descriptor, "w"), path, write, context);
    if (status == STATUS_FINE && rename(temporary, path) != 0) {
        status = fail_to_write(path);
    }
    if (status != STATUS_FINE) {
        unlink(temporary);
    }
    return status;
}

static int write_stream(FILE *file, void *context)
{
    const struct stream_export *export = context;
    return export->format->write_stream(export->set, file);
}

int export_write(const struct export_format *format, struct run_set *set, const char *path)
{
    if (path && strcmp(path, "-") != 0) {
        return format->write_path
                   ? format->write_path(set, path)
                   : export_to_file(path, write_stream, &(struct stream_export){format, set});
    }
    if (!format->write_stream || (format->is_binary && isatty(STDOUT_FILENO))) {
        return command_fail("the %s format needs -o PATH", format->name);
    }
    return format->write_stream(set, stdout);
}
