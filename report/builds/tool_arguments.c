#include "report/builds/tool_arguments.h"

#include <string.h>

#define IS_ANY(word, ...) g_strv_contains((const char *const[]){__VA_ARGS__, NULL}, word)

struct operands {
    const char *source;
    const char *output;
    const char *other; /* the first input that is no source */
    size_t source_count;
    bool is_all_assembly;
    bool reads_stdin;
    bool stops_at_text;   /* after preprocessing */
    bool stops_at_object; /* before linking */
    bool asks;            /* for a version or a setting */
};

static bool takes_value(const char *option)
{
    return IS_ANY(option, "-I", "-D", "-U", "-L", "-l", "-x", "-MF", "-MT", "-MQ", "-MJ", "-B",
                  "-T", "-u", "-z", "-J", "-include", "-include-pch", "-imacros", "-isystem",
                  "-iquote", "-idirafter", "-isysroot", "--sysroot", "-target", "-arch", "-Xlinker",
                  "-Xclang", "-Xassembler", "-Xpreprocessor", "-Xcompiler", "-Xptxas", "-mllvm",
                  "-ccbin", "-gencode", "--param", "-dumpbase", "-dumpbase-ext", "-dumpdir",
                  "-aux-info", "-main-file-name", "-plugin", "-soname", "-rpath", "-dynamic-linker",
                  "-cp", "-classpath", "-sourcepath", "-d", "--cfg", "--check-cfg", "--extern",
                  "--out-dir", "--crate-name", "--crate-type", "--edition", "--cap-lints",
                  "--target", "-Z");
}

static const char *suffix_of(const char *path)
{
    const char *dot = strrchr(path, '.');
    return dot && !strchr(dot, '/') ? dot + 1 : "";
}

static bool is_assembly(const char *path)
{
    return IS_ANY(suffix_of(path), "s", "S", "sx", "asm");
}

static bool is_source(const char *path)
{
    g_autofree char *suffix = g_ascii_strdown(suffix_of(path), -1);
    return is_assembly(path) ||
           IS_ANY(suffix, "c", "cc", "cp", "cpp", "cxx", "c++", "cppm", "ccm", "cxxm", "ixx", "i",
                  "ii", "h", "hh", "hpp", "hxx", "m", "mm", "cu", "hip", "cl", "ptx", "ll", "f",
                  "for", "f77", "f90", "f95", "f03", "f08", "rs", "go", "d", "adb", "ads", "java",
                  "kt", "scala", "hs", "ml", "mli", "swift", "zig", "nim", "ts", "pas", "vala",
                  "cs", "erl", "pyx");
}

static void add_input(struct operands *operands, const char *word, bool has_language)
{
    if (g_str_equal(word, "-") || g_str_equal(word, "/dev/null")) {
        operands->reads_stdin = true;
        operands->asks |= word[0] == '/';
    } else if (is_source(word) || (has_language && !IS_ANY(suffix_of(word), "o", "a", "so"))) {
        operands->is_all_assembly =
            is_assembly(word) && (!operands->source || operands->is_all_assembly);
        operands->source = operands->source ? operands->source : word;
        operands->source_count++;
    } else if (!operands->other) {
        operands->other = word;
    }
}

static struct operands operands_of(char *const *arguments)
{
    struct operands operands = {0};
    bool has_language = false;
    for (char *const *at = arguments; *at; at++) {
        const char *word = *at;
        if (word[0] != '-' || !word[1]) {
            add_input(&operands, word, has_language);
        } else if (at[1] && IS_ANY(word, "-o", "--output", "--output-file")) {
            operands.output = *++at;
        } else if (at[1] && takes_value(word)) {
            at++;
            has_language = g_str_equal(word, "-x") ? !g_str_equal(*at, "none") : has_language;
        } else if (word[1] == 'o' && !operands.output && strpbrk(word, "./") &&
                   !strchr(word, '=')) {
            operands.output = word + 2;
        } else {
            operands.stops_at_text |= IS_ANY(word, "-E", "-M", "-MM", "--preprocess");
            operands.stops_at_object |= IS_ANY(word, "-c", "-S", "--compile", "-fsyntax-only");
            operands.asks |= IS_ANY(word, "--version", "-###", "-vV", "--help") ||
                             g_str_has_prefix(word, "--print");
        }
    }
    return operands;
}

static void read_compiler(struct build_command *command, const struct operands *operands)
{
    bool links = !operands->stops_at_text && !operands->stops_at_object;
    bool has_many = operands->source_count > 1 && operands->output;
    command->subject = operands->source && !has_many ? operands->source : operands->output;
    if (!operands->source && !operands->reads_stdin) {
        command->is_probe |= !operands->output && !operands->other;
        command->subject = command->subject ? command->subject : links ? "a.out" : operands->other;
        command->kind = links ? STEP_LINK : STEP_COMPILE;
    } else {
        command->is_probe |= !command->subject || g_str_equal(command->subject, "/dev/null");
        command->kind = operands->is_all_assembly ? STEP_ASSEMBLE : STEP_COMPILE;
    }
    if (operands->stops_at_text || g_str_has_suffix(command->program, "cpp")) {
        command->kind = STEP_PREPROCESS;
    }
}

/* The first word of ar is its operation, with or without a dash. */
static const char *archive_of(const struct build_command *command, char *const *arguments)
{
    size_t skipped = strstr(command->program, "ranlib") ? 0 : 1;
    for (size_t i = 0; arguments[i]; i++) {
        if (g_str_equal(arguments[i], "--plugin") && arguments[i + 1]) {
            i++;
            skipped += 2;
        } else if (i >= skipped && arguments[i][0] != '-') {
            return arguments[i];
        }
    }
    return NULL;
}

/* go, zig and nim have subcommands, and go compiles a package, which may be left unsaid. */
static void read_unfollowed(struct build_command *command, const struct operands *operands)
{
    const char *verb = operands->other ? operands->other : "";
    bool builds = IS_ANY(verb, "build", "install", "build-exe", "build-lib", "c", "compile");
    command->subject = operands->source ? operands->source : operands->output;
    command->is_probe |= IS_ANY(verb, "version", "env");
    bool has_verbs = g_str_equal(command->program, "go");
    bool compiles = builds || (!has_verbs && (command->subject || !operands->asks));
    command->kind = compiles ? STEP_COMPILE : STEP_OTHER;
}

void tool_arguments_read(struct build_command *command, enum build_tool tool,
                         char *const *arguments)
{
    struct operands operands = operands_of(arguments);
    command->is_probe = operands.asks;
    if (tool == BUILD_TOOL_ARCHIVER) {
        command->kind = STEP_ARCHIVE;
        command->subject = archive_of(command, arguments);
        command->is_probe |= !command->subject;
    } else if (tool == BUILD_TOOL_LINKER) {
        command->kind = STEP_LINK;
        command->subject = operands.output ? operands.output : "a.out";
        command->is_probe |= !operands.output && !operands.other;
    } else if (tool == BUILD_TOOL_ASSEMBLER) {
        command->kind = STEP_ASSEMBLE;
        command->subject = operands.source ? operands.source : operands.output;
        command->is_probe |= !command->subject;
    } else if (tool == BUILD_TOOL_UNFOLLOWED) {
        read_unfollowed(command, &operands);
    } else if (tool == BUILD_TOOL_DRIVER) {
        read_compiler(command, &operands);
    } else {
        command->kind = operands.stops_at_text ? STEP_PREPROCESS : STEP_COMPILE;
        command->subject = operands.source ? operands.source : operands.output;
        command->is_probe |= !operands.source && (operands.reads_stdin || !operands.output);
    }
    if (command->is_probe) {
        command->subject = NULL;
    } else if (operands.source && command->subject == operands.source &&
               tool != BUILD_TOOL_ARCHIVER) {
        command->has_more_sources = operands.source_count > 1;
    }
}
