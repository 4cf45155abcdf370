#include "report/formats/export_csv.h"

#include "report/core/csv.h"
#include "report/formats/csv_links.h"
#include "report/formats/csv_widen.h"
#include "report/formats/export.h"
#include "report/formats/selection.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define MAX_HEADER_SHOWN 300

struct csv_file {
    char *name;
    char *path;
    off_t earlier_bytes; /* of a file that is being added to; otherwise 0 */
    bool is_open;
    struct output output;
    /* The rest is for benchmarks that are added to a file with other arguments. */
    GArray *layout; /* of int: the table's column for each of the file's, or -1 */
    GPtrArray *added_names;
    GMappedFile *earlier;
    char *real_path;
};

static gboolean appending;

static const GOptionEntry flags[] = {
    FLAG_SWITCH("append", 0, &appending, "csv: add to the files of an earlier export"),
    {0},
};

static void write_header(struct output *output, const struct export_table *table)
{
    for (size_t i = 0; i < table->shown->len; i++) {
        output_string(output, i > 0 ? "," : "");
        csv_write_text(output, export_table_shown_column(table, i)->name);
    }
}

static void write_cells(struct output *output, const struct export_table *table,
                        const GArray *positions, const struct value *values)
{
    for (size_t i = 0; i < positions->len; i++) {
        int position = g_array_index(positions, int, i);
        output_bytes(output, ",", i > 0);
        if (position >= 0) {
            csv_write_value(output, table->names, values[position]);
        }
    }
    output_string(output, CSV_LINE_END);
}

static void write_row(struct export_table *table, const struct value *values, void *output)
{
    write_cells(output, table, table->shown, values);
}

/* The first `bytes` of a file, past any byte order mark; NULL if it cannot be read. */
static char *start_of(int folder, const char *name, size_t bytes)
{
    int file = openat(folder, name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    char *start = g_malloc0(bytes + sizeof BYTE_ORDER_MARK);
    ssize_t got = read(file, start, bytes + strlen(BYTE_ORDER_MARK));
    close(file);
    if (got < 0) {
        g_free(start);
        return NULL;
    }
    size_t skipped = g_str_has_prefix(start, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    return memmove(start, start + skipped, (size_t)got - skipped + 1);
}

static size_t mark_length(GMappedFile *file)
{
    size_t length = strlen(BYTE_ORDER_MARK);
    bool has_mark = g_mapped_file_get_length(file) >= length &&
                    memcmp(g_mapped_file_get_contents(file), BYTE_ORDER_MARK, length) == 0;
    return has_mark ? length : 0;
}

/* The columns before `sequence` have to match. Those from there on are joined by name. */
static bool plan_layout(const struct export_table *table, const GPtrArray *header)
{
    struct csv_file *file = table->output;
    size_t fixed = table->shown->len - table->sweep->column_count - 1;
    for (size_t i = 0; i < fixed || (i == fixed && i < header->len); i++) {
        if (i == header->len ||
            !g_str_equal(header->pdata[i], export_table_shown_column(table, i)->name)) {
            return false;
        }
    }
    file->layout = g_array_new(false, false, sizeof(int));
    file->added_names = g_ptr_array_new();
    for (size_t i = 0; i < header->len; i++) {
        g_array_append_vals(file->layout, &(int){-1}, 1);
    }
    for (size_t i = 0; i < table->shown->len; i++) {
        const char *name = export_table_shown_column(table, i)->name;
        guint place;
        if (!g_ptr_array_find_with_equal_func((GPtrArray *)header, name, g_str_equal, &place)) {
            place = file->layout->len;
            g_array_set_size(file->layout, place + 1);
            g_ptr_array_add(file->added_names, (void *)name);
        }
        g_array_index(file->layout, int, place) = export_table_shown(table, i);
    }
    return true;
}

static bool can_join_arguments(const struct export_table *table)
{
    struct csv_file *file = table->output;
    if (!table->sweep || selection_options.columns ||
        !(file->real_path = realpath(file->path, NULL)) ||
        !(file->earlier = g_mapped_file_new(file->real_path, false, NULL))) {
        return false;
    }
    size_t mark = mark_length(file->earlier);
    size_t length = g_mapped_file_get_length(file->earlier) - mark;
    g_autoptr(GPtrArray) header =
        length > 0 ? csv_widen_header(g_mapped_file_get_contents(file->earlier) + mark, length)
                   : NULL;
    if (!header) {
        command_warn("%s has a quote that is never closed", file->path);
    }
    return header && plan_layout(table, header);
}

/* The wider file takes the place of the earlier one, behind any link, only once it is whole. */
static void open_widened(struct csv_file *file)
{
    g_autofree char *parent = g_path_get_dirname(file->real_path);
    int folder = open(parent, O_PATH | O_DIRECTORY | O_CLOEXEC);
    struct output *output = &file->output;
    output_create(output, folder, strrchr(file->real_path, '/') + 1);
    struct stat status;
    if (!output->error &&
        (access(file->real_path, W_OK) != 0 || stat(file->real_path, &status) != 0 ||
         fchmod(output->descriptor, status.st_mode & ACCESSPERMS) != 0)) {
        output->error = errno;
    }
    const char *text = g_mapped_file_get_contents(file->earlier);
    size_t mark = mark_length(file->earlier);
    output_bytes(output, text, mark);
    csv_widen(output, text + mark, g_mapped_file_get_length(file->earlier) - mark,
              file->layout->len - file->added_names->len, file->added_names);
    file->is_open = true;
}

static bool is_widened(const struct csv_file *file)
{
    return file->added_names && file->added_names->len > 0;
}

static bool can_append(const struct export_table *table, int folder, const char *path)
{
    struct csv_file *file = table->output;
    struct output *header = &file->output;
    output_attach(header, -1);
    write_header(header, table);
    g_autofree char *start = start_of(folder, file->name, header->used + MAX_HEADER_SHOWN);
    if (!start || !*start ||
        (!header->error && strncmp(start, header->buffer, header->used) == 0 &&
         strchr("\r\n", start[header->used])) ||
        can_join_arguments(table)) {
        return true;
    }
    command_warn("cannot append: %s/%s has other columns, so nothing was written", path,
                 file->name);
    command_warn("it has:   %.*s", (int)strcspn(start, "\r\n"), start);
    command_warn("these are: %.*s", (int)header->used, header->buffer);
    return false;
}

static void open_file(const struct export_table *table, int folder)
{
    struct csv_file *file = table->output;
    int error = appending ? csv_links_separate(file->path) : 0;
    int earlier = -1;
    if (appending && !error) {
        earlier = openat(folder, file->name, O_RDWR | O_APPEND | O_CLOEXEC);
        error = earlier < 0 && errno != ENOENT ? errno : 0;
    }
    file->is_open = true;
    file->earlier_bytes = earlier < 0 ? 0 : MAX(lseek(earlier, 0, SEEK_END), 0);
    output_attach(&file->output, earlier);
    file->output.error = error;
    char last;
    if (file->earlier_bytes > 0) {
        bool ends_well = pread(earlier, &last, 1, file->earlier_bytes - 1) == 1 && last == '\n';
        output_string(&file->output, ends_well ? "" : CSV_LINE_END);
    } else if (!error) {
        close(earlier);
        output_create(&file->output, folder, file->name);
        write_header(&file->output, table);
        output_string(&file->output, CSV_LINE_END);
    }
}

static void write_row_to_file(struct export_table *table, const struct value *values, void *folder)
{
    struct csv_file *file = table->output;
    if (!file->is_open && is_widened(file)) {
        open_widened(file);
    } else if (!file->is_open) {
        open_file(table, *(int *)folder);
    }
    write_cells(&file->output, table, file->layout ? file->layout : table->shown, values);
}

static gboolean was_written_to(const void *table, const void *name)
{
    const struct csv_file *file = ((const struct export_table *)table)->output;
    return file->is_open && strcmp(file->name, name) == 0;
}

/* They are not removed, because they may be the user's own exports under other names. */
static void warn_of_stale(GPtrArray *tables, int folder, const char *path)
{
    g_autoptr(GDir) listing = g_dir_open(path, 0, NULL);
    g_autoptr(GString) stale = g_string_new(NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        if (g_str_has_suffix(name, ".csv") &&
            !g_ptr_array_find_with_equal_func(tables, name, was_written_to, NULL)) {
            g_autofree char *start = start_of(folder, name, strlen("process,"));
            if (start && g_str_has_prefix(start, "process,")) {
                g_string_append_printf(stale, " %s", name);
            }
        }
    }
    if (stale->len > 0) {
        command_warn("%s still holds tables of an earlier export:%s", path, stale->str);
    }
}

/* After any failure, every file goes back to what it was. Returns an errno. */
static int close_file(struct csv_file *file, int error)
{
    if (!file->is_open) {
        return error;
    }
    if (file->earlier_bytes == 0) {
        file->output.error = error;
        return output_commit(&file->output);
    }
    if (error && ftruncate(file->output.descriptor, file->earlier_bytes) != 0) {
        command_warn("%s may end with part of this run", file->name);
    }
    return close(file->output.descriptor) == 0 || error ? error : errno;
}

static int write_files(struct run_set *set, GPtrArray *tables, int folder, const char *path)
{
    for (size_t i = 0; appending && i < tables->len; i++) {
        if (!can_append(tables->pdata[i], folder, path)) {
            return STATUS_BAD_INPUT;
        }
    }
    int error = selection_each_row(set, tables, write_row_to_file, &folder) ? 0 : ENOMEM;
    for (size_t i = 0; !error && i < tables->len; i++) {
        struct csv_file *file = ((struct export_table *)tables->pdata[i])->output;
        error = file->is_open ? output_flush(&file->output) : 0;
    }
    for (size_t i = 0; i < tables->len; i++) {
        error = close_file(((struct export_table *)tables->pdata[i])->output, error);
    }
    if (!error && !appending && !selection_options.tables) {
        warn_of_stale(tables, folder, path);
    }
    return error ? command_fail("cannot write CSV in %s: %s", path, g_strerror(error))
                 : STATUS_FINE;
}

static void clear_file(struct csv_file *file)
{
    if (file->is_open && is_widened(file)) {
        close(file->output.folder);
    }
    g_free(file->name);
    g_free(file->path);
    g_free(file->real_path);
    g_clear_pointer(&file->layout, g_array_unref);
    g_clear_pointer(&file->added_names, g_ptr_array_unref);
    g_clear_pointer(&file->earlier, g_mapped_file_unref);
}

/* With a `name`, the one table goes into the file of that name. */
static int write_folder(struct run_set *set, GPtrArray *tables, const char *path, const char *name)
{
    int folder = g_mkdir_with_parents(path, 0700) ? -1 : open(path, O_DIRECTORY | O_CLOEXEC);
    if (folder < 0) {
        return command_fail("cannot use the folder %s: %s", path, g_strerror(errno));
    }
    /* Jobs of one sweep may append at the same time. */
    flock(folder, LOCK_EX);
    g_autofree struct csv_file *files = g_new0(struct csv_file, tables->len);
    for (size_t i = 0; i < tables->len; i++) {
        struct export_table *table = tables->pdata[i];
        files[i].name = name ? g_strdup(name) : g_strconcat(table->declaration->name, ".csv", NULL);
        files[i].path = g_build_filename(path, files[i].name, NULL);
        table->output = &files[i];
    }
    int status = write_files(set, tables, folder, path);
    for (size_t i = 0; i < tables->len; i++) {
        clear_file(&files[i]);
    }
    close(folder);
    return status;
}

int export_csv_to_folder(struct run_set *set, const char *path)
{
    g_autoptr(GPtrArray) tables = selection_plan(set);
    if (!tables) {
        return STATUS_BAD_INPUT;
    }
    if (!g_str_has_suffix(path, ".csv") || g_file_test(path, G_FILE_TEST_IS_DIR)) {
        return write_folder(set, tables, path, NULL);
    }
    if (tables->len != 1) {
        return command_fail("a CSV file holds one table; choose it with --table, or name a folder: "
                            "-f csv -o FOLDER");
    }
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *name = g_path_get_basename(path);
    return write_folder(set, tables, folder, name);
}

static int write_stream(struct run_set *set, FILE *file)
{
    g_autoptr(GPtrArray) tables = selection_plan(set);
    if (!tables) {
        return STATUS_BAD_INPUT;
    }
    if (tables->len != 1 || appending) {
        return command_fail("the csv format needs -o FOLDER, or one --table to print");
    }
    g_autofree struct output *output = g_new(struct output, 1);
    output_attach(output, fileno(file));
    write_header(output, tables->pdata[0]);
    output_string(output, CSV_LINE_END);
    if (!selection_each_row(set, tables, write_row, output)) {
        return STATUS_BAD_INPUT;
    }
    int error = output_flush(output);
    return error ? command_fail("cannot write the output: %s", g_strerror(error)) : STATUS_FINE;
}

static struct export_format csv = {
    "csv",
    ".csv,/",
    .flags = flags,
    .takes_selection = true,
    .write_stream = write_stream,
    .write_path = export_csv_to_folder,
};
REGISTER(export_format, csv);
