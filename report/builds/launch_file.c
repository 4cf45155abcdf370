#include "report/builds/launch_file.h"

#include <stdio.h>
#include <string.h>

/* One end of a long file may start or stop inside quotes. */
static void add_response_words(GPtrArray *words, const char *text)
{
    g_autofree char **split = NULL;
    if (!g_shell_parse_argv(text, NULL, &split, NULL)) {
        split = g_strsplit_set(text, " \t\r\n\"'", -1);
    }
    for (char **word = split; *word; word++) {
        if (*g_strchomp(*word)) {
            g_ptr_array_add(words, *word);
        } else {
            g_free(*word);
        }
    }
}

static void read_texts(struct launch *launch, const char *start, const char *end,
                       GStringChunk *texts)
{
    g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);
    for (const char *text = start; text < end; text += strlen(text) + 1) {
        if (*text == LAUNCH_RESPONSE_MARK) {
            add_response_words(words, text + 1);
        } else {
            g_ptr_array_add(words, g_strdup(text));
        }
    }
    while (words->len < 2) {
        g_ptr_array_add(words, g_strdup(""));
    }
    g_ptr_array_add(words, NULL);
    launch->folder = g_string_chunk_insert_const(texts, words->pdata[0]);
    launch->command = build_command_parse(words->pdata[1], (char **)words->pdata + 2, texts);
}

GArray *launch_file_read(const char *run_folder, GStringChunk *texts, bool *is_whole)
{
    g_autofree char *path = g_build_filename(run_folder, RUN_LAUNCHES_FILE_NAME, NULL);
    FILE *file = g_file_test(path, G_FILE_TEST_IS_REGULAR) ? fopen(path, "re") : NULL;
    *is_whole = true;
    if (!file) {
        return NULL;
    }
    GArray *launches = g_array_new(false, false, sizeof(struct launch));
    char buffer[LAUNCH_MAX_BYTES];
    struct recorded_launch head;
    while (*is_whole && fread(&head, sizeof head, 1, file) == 1) {
        size_t length = head.bytes - sizeof head;
        if (head.bytes < sizeof head || head.bytes > LAUNCH_MAX_BYTES ||
            fread(buffer, 1, length, file) != length) {
            *is_whole = false;
            break;
        }
        buffer[length] = '\0';
        g_autofree char *host = g_strndup(head.host, sizeof head.host);
        struct launch launch = {head.unix_ns, head.parent, head.child,
                                g_string_chunk_insert_const(texts, host),
                                .has_failed = head.has_failed};
        read_texts(&launch, buffer, buffer + length, texts);
        g_array_append_val(launches, launch);
        *is_whole = ftell(file) < RUN_LAUNCHES_MAX_BYTES;
    }
    (void)fclose(file);
    return launches;
}
