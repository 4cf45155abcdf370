#include "report/lines/notebook.h"

#include "report/lines/source_file.h"

#include <jansson.h>
#include <sys/stat.h>

#define MAX_NOTEBOOK_BYTES (64 << 20)
#define MAX_NOTEBOOKS_IN_FOLDER 100

/* ipykernel's hash is the 32-bit MurmurHash2 of the cell's UTF-8, with this seed. */
#define SEED 0xc70f6907U
#define MULTIPLIER 0x5bd1e995U

static GHashTable *cells; /* lines, by the name of the file */
static GHashTable *searched_sets;

static uint32_t little_endian(const char *bytes, size_t count)
{
    uint32_t word = 0;
    memcpy(&word, bytes, count);
    return GUINT32_FROM_LE(word);
}

static uint32_t hash_cell(const GString *text)
{
    uint32_t hash = SEED ^ (uint32_t)text->len;
    size_t at = 0;
    for (; at + sizeof hash <= text->len; at += sizeof hash) {
        uint32_t word = little_endian(text->str + at, sizeof hash) * MULTIPLIER;
        hash = hash * MULTIPLIER ^ (word ^ word >> 24) * MULTIPLIER;
    }
    if (at < text->len) {
        hash = (hash ^ little_endian(text->str + at, text->len - at)) * MULTIPLIER;
    }
    hash = (hash ^ hash >> 13) * MULTIPLIER;
    return hash ^ hash >> 15;
}

/* IPython numbers the lines after it has dropped the leading blank ones. It rewrites a cell magic
 * and a continued line magic into fewer lines, so those cells are left out. */
static void add_cell(const json_t *source)
{
    g_autoptr(GString) text = g_string_new(json_string_value(source));
    for (size_t i = 0; i < json_array_size(source); i++) {
        const char *part = json_string_value(json_array_get(source, i));
        g_string_append(text, part ? part : "");
    }
    if (g_regex_match_simple("\\A\\s*%%|^\\s*(\\S+\\s*=\\s*)?[%!].*\\\\$", text->str,
                             G_REGEX_MULTILINE | G_REGEX_RAW, 0)) {
        return;
    }
    const char *start = text->str + strspn(text->str, " \t\r\n");
    while (start > text->str && start[-1] != '\n') {
        start--;
    }
    char *name = g_strdup_printf("%u.py", hash_cell(text));
    if (g_hash_table_contains(cells, name)) {
        g_free(name);
    } else {
        g_hash_table_insert(cells, name, source_file_split(start));
    }
}

static bool add_notebook(const char *path)
{
    struct stat status;
    if (!g_str_has_suffix(path, ".ipynb") || stat(path, &status) != 0 || !S_ISREG(status.st_mode) ||
        status.st_size > MAX_NOTEBOOK_BYTES) {
        return false;
    }
    json_t *notebook = json_load_file(path, 0, NULL);
    const json_t *list = json_object_get(notebook, "cells");
    for (size_t i = 0; i < json_array_size(list); i++) {
        add_cell(json_object_get(json_array_get(list, i), "source"));
    }
    json_decref(notebook);
    return true;
}

static void add_notebooks(const struct run_set *set)
{
    g_autoptr(GHashTable) tried = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < set->count; i++) {
        g_auto(GStrv) words = NULL;
        const struct process *process = &set->processes[i];
        g_autofree char *command = process->is_skimmed ? g_strdup("") : process_command(process);
        g_shell_parse_argv(command, NULL, &words, NULL);
        for (char **word = words; word && *word; word++) {
            if (g_hash_table_add(tried, g_strdup(*word))) {
                add_notebook(*word);
            }
        }
    }
    g_autoptr(GDir) folder = g_dir_open(".", 0, NULL);
    size_t count = 0;
    for (const char *name;
         folder && count < MAX_NOTEBOOKS_IN_FOLDER && (name = g_dir_read_name(folder));) {
        count += !g_hash_table_contains(tried, name) && add_notebook(name);
    }
}

const GPtrArray *notebook_cell_lines(const struct run_set *set, const char *path)
{
    if (!strstr(path, "/ipykernel_") || !g_ascii_isdigit(*basename(path))) {
        return NULL;
    }
    if (!cells) {
        cells = g_hash_table_new(g_str_hash, g_str_equal);
        searched_sets = g_hash_table_new(NULL, NULL);
    }
    if (g_hash_table_add(searched_sets, (void *)set)) {
        add_notebooks(set);
    }
    return g_hash_table_lookup(cells, basename(path));
}
