#include "report/builds/build_command.h"

#include "report/builds/tool_arguments.h"
#include "report/cli/pattern.h"

#include <string.h>

#define MAX_OPERANDS 3
#define MAX_OPERAND_BYTES 200

const char *step_kind_name(enum step_kind kind)
{
    static const char *const names[STEP_KIND_COUNT] = {"other", "compile", "preprocess", "assemble",
                                                       "link",  "archive", "cache_hit"};
    return names[kind];
}

static const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static bool has_word(char *const *words, const char *word)
{
    return g_strv_contains((const char *const *)words, word);
}

/* A project's own ./test or ./go is not the system's. */
static enum build_tool tool_at(const char *path)
{
    enum build_tool tool = build_tool_of(path);
    bool has_common_name =
        tool == BUILD_TOOL_UTILITY || tool == BUILD_TOOL_WRAPPER || tool == BUILD_TOOL_UNFOLLOWED;
    return has_common_name && strchr(path, '/') && !strstr(path, "bin/") ? BUILD_TOOL_NONE : tool;
}

/* Words that are no options, or the first option if there is nothing else. Inline code is left out,
 * with what follows it. */
static const char *keep_operands(char *const *arguments, GStringChunk *texts)
{
    g_autoptr(GString) kept = g_string_new(NULL);
    size_t count = 0;
    for (char *const *word = arguments; *word && count < MAX_OPERANDS; word++) {
        if (strpbrk(*word, "\n;") || strlen(*word) > MAX_OPERAND_BYTES) {
            break;
        }
        if (**word != '-' && **word) {
            g_string_append_printf(kept, "%s%s", count++ > 0 ? "\n" : "", *word);
        }
    }
    if (count == 0 && arguments[0] && arguments[0][0] == '-') {
        g_string_append_len(kept, arguments[0], (gssize)strnlen(arguments[0], MAX_OPERAND_BYTES));
    }
    return kept->len > 0 ? g_string_chunk_insert_const(texts, kept->str) : NULL;
}

static const char *keep_redirect(const char *script, GStringChunk *texts)
{
    const char *found = NULL;
    for (const char *at = strchr(script, '>'); at; at = strchr(at + 1, '>')) {
        const char *target = at + 1 + strspn(at + 1, " \"'");
        bool is_stderr = at > script && at[-1] == '2';
        if (!is_stderr && *target && !strchr("&>=$", *target) &&
            !g_str_has_prefix(target, "/dev/")) {
            found = target;
        }
    }
    g_autofree char *path = found ? g_strndup(found, strcspn(found, " \t\n;&|)\"'")) : NULL;
    return path && *path ? g_string_chunk_insert_const(texts, path) : NULL;
}

static bool is_interpreter(const char *program)
{
    static GRegex *names;
    return pattern_matches(&names, "^(python|pypy|perl|ruby|node|lua|luajit|tclsh|php)[\\d.]*$",
                           program);
}

/* Returns the word that names the script or module, or NULL. */
static char *const *find_script(struct build_command *command, char *const *arguments,
                                GStringChunk *texts)
{
    bool is_shell = command->tool == BUILD_TOOL_SHELL;
    for (char *const *word = arguments; *word; word++) {
        if (**word != '-') {
            return word;
        }
        if (is_shell ? (*word)[1] != '-' && strchr(*word, 'c')
                     : g_str_equal(*word, "-c") || g_str_equal(*word, "-e")) {
            command->is_inline = is_shell;
            command->redirect = is_shell && word[1] ? keep_redirect(word[1], texts) : NULL;
            /* pip runs setup.py as inline code, with its verb behind. */
            const char *verb = !is_shell && word[1] && word[2] ? word[2] : "";
            bool has_verb = g_ascii_isalpha(*verb) && strlen(verb) <= MAX_OPERAND_BYTES;
            g_autofree char *operands = g_strjoin("\n", *word, has_verb ? verb : NULL, NULL);
            command->operands = g_string_chunk_insert_const(texts, operands);
            return NULL;
        }
        bool takes_value = is_shell ? g_str_has_suffix(*word, "o")
                                    : g_str_equal(*word, "-W") || g_str_equal(*word, "-X");
        word += takes_value && word[1];
    }
    return NULL;
}

/* CMake and Meson configure, run a build, or serve as a recipe's glue. */
static void read_runner(struct build_command *command, char *const *arguments)
{
    const char *verb = arguments[0] ? arguments[0] : "";
    if (g_str_equal(command->program, "cmake") && g_str_equal(verb, "-E")) {
        command->tool = BUILD_TOOL_UTILITY;
    } else if (g_str_equal(command->program, "cmake") && !has_word(arguments, "--build") &&
               !has_word(arguments, "--workflow")) {
        command->tool = BUILD_TOOL_NONE;
        command->configures = !has_word(arguments, "-P") && !has_word(arguments, "--install");
    } else if (g_str_equal(command->program, "meson") && g_str_equal(verb, "--internal")) {
        command->configures = has_word(arguments, "regenerate");
        command->tool = command->configures ? BUILD_TOOL_NONE : BUILD_TOOL_UTILITY;
    } else if (g_str_equal(command->program, "meson") &&
               !g_strv_contains((const char *[]){"compile", "test", "install", NULL}, verb)) {
        command->tool = BUILD_TOOL_NONE;
        command->configures = true;
    }
}

/* `ccache gcc -c a.c` does what gcc would. */
static void read_cache(struct build_command *command, char *const *arguments)
{
    while (*arguments && strchr(*arguments, '=') && **arguments != '-') {
        arguments++;
    }
    if (!*arguments || **arguments == '-') {
        command->is_probe = true;
        return;
    }
    enum build_tool tool = build_tool_of(*arguments);
    tool_arguments_read(command, tool == BUILD_TOOL_RUSTC ? tool : BUILD_TOOL_DRIVER,
                        arguments + 1);
}

struct build_command build_command_parse(const char *path, char *const *words, GStringChunk *texts)
{
    char *const *arguments = *words ? words + 1 : words;
    struct build_command command = {g_string_chunk_insert_const(texts, base_name(path)),
                                    .tool = tool_at(path)};
    if (command.tool == BUILD_TOOL_SHELL || is_interpreter(command.program)) {
        char *const *script = find_script(&command, arguments, texts);
        if (!script) {
            return command;
        }
        path = *script;
        arguments = script + 1;
        command.program = g_string_chunk_insert_const(texts, base_name(path));
        bool is_module = g_str_equal(script[-1], "-m");
        enum build_tool tool =
            is_module && g_str_equal(path, "build") ? BUILD_TOOL_RUNNER : tool_at(path);
        command.tool =
            tool == BUILD_TOOL_RUNNER || build_tool_makes_output(tool) ? tool : command.tool;
        command.subject = is_module ? NULL : path;
    } else if (strchr(path, '/') && !strstr(path, "bin/")) {
        command.subject = path;
    }
    command.configures = build_tools_is_configure(command.program);
    if (command.tool == BUILD_TOOL_RUNNER) {
        command.subject = NULL;
        read_runner(&command, arguments);
    } else if (command.tool == BUILD_TOOL_CACHE) {
        command.subject = NULL;
        read_cache(&command, arguments);
    } else if (build_tool_makes_output(command.tool)) {
        tool_arguments_read(&command, command.tool, arguments);
    }
    if (!command.configures && (!command.subject || !build_tool_makes_output(command.tool))) {
        command.operands = keep_operands(arguments, texts);
    }
    command.subject = command.subject ? g_string_chunk_insert_const(texts, command.subject) : NULL;
    return command;
}
