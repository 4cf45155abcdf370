#include "report/builds/step_name.h"

#include "report/core/base/relative_path.h"

#include <string.h>

/* What differs between two builds of the same thing: the folders of package caches and of pip, the
 * hashes of cargo, and the random parts of temporary names. */
static const char VARYING[] = "^.*/(registry/src|git/checkouts)/[^/]+/|^/usr/share/cargo/registry/"
                              "|^.*/pip-(req-build|install|wheel|build-env)-[^/]+/"
                              "|^.*/pyproject_hooks/_in_process/|^.*/(site|dist)-packages/"
                              "|(?<=\\w)[-_][0-9a-f]{32}(?=/)|(?<=\\w)-[0-9a-f]{16}(?=/|$|\\.)"
                              "|(?<=pip-modern-metadata|pip-pip-egg-info|pip-wheel)-\\w{8}\\b"
                              "|(?<=/tmp)[a-z0-9_]{8}\\b|(?<=/cc)[A-Za-z0-9]{6}(?=\\.)";

/* A build folder usually lies in or beside its sources, and moves with them. */
static char *climbing_path(const char *path, const char *start_folder)
{
    size_t shared = 0;
    for (size_t i = 1; path[i] && path[i - 1] == start_folder[i - 1]; i++) {
        shared = path[i] == '/' && start_folder[i] == '/' ? i : shared;
    }
    if (shared == 0) {
        return g_strdup(path);
    }
    GString *text = g_string_new(NULL);
    for (const char *at = start_folder + shared; at; at = strchr(at + 1, '/')) {
        g_string_append(text, "../");
    }
    return g_string_free(g_string_append(text, path + shared + 1), false);
}

static char *steady_path(const char *path, const char *folder, const char *start_folder)
{
    static GRegex *varying;
    if (!varying) {
        varying = g_regex_new(VARYING, G_REGEX_RAW | G_REGEX_OPTIMIZE, 0, NULL);
    }
    char clean[PATH_MAX];
    relative_path(path, folder, start_folder, clean);
    g_autofree char *steady = g_regex_replace_literal(varying, clean, -1, 0, "", 0, NULL);
    bool is_temporary = g_str_has_prefix(steady, "/tmp/") &&
                        !strchr(steady + strlen("/tmp/"), '/') && !g_str_equal(steady, clean);
    return steady[0] == '/' && !is_temporary ? climbing_path(steady, start_folder)
                                             : g_steal_pointer(&steady);
}

char *step_name_of_subject(const struct tree_image *image, const char *start_folder)
{
    const char *subject = image->command.subject;
    return subject ? steady_path(subject, image->folder, start_folder) : NULL;
}

char *step_name_of(const struct tree_image *image, const struct tree_image *shell,
                   const char *start_folder)
{
    const struct build_command *command = &image->command;
    g_autofree char *subject = step_name_of_subject(image, start_folder);
    if (subject && build_tool_makes_output(command->tool)) {
        return command->has_more_sources ? g_strdup_printf("%s and more", subject)
                                         : g_steal_pointer(&subject);
    }
    bool is_installed = !subject || subject[0] == '/';
    GString *name = g_string_new(is_installed ? command->program : subject);
    g_auto(GStrv) operands = g_strsplit(command->operands ? command->operands : "", "\n", -1);
    for (char **operand = operands; *operand; operand++) {
        bool is_path = strchr(*operand, '/') && !strpbrk(*operand, " =,*|");
        g_autofree char *path = is_path ? steady_path(*operand, image->folder, start_folder) : NULL;
        g_string_append_printf(name, " %s", path ? path : *operand);
    }
    if (shell && shell->command.redirect) {
        g_autofree char *output = steady_path(shell->command.redirect, image->folder, start_folder);
        g_string_append_printf(name, " > %s", output);
    }
    return g_string_free(name, false);
}
