#include "collectors/compilers/inputs/arguments.h"

#include "collectors/compilers/inputs/file_copy.h"
#include "collectors/compilers/tables/source_path.h"
#include "report/core/base/word_list.h"
#include "shim/base/memory.h"
#include "shim/base/proc_file.h"
#include "shim/record/warnings.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define COMMAND_LINE_BYTES (8 << 20)

/* Each list has a space at both ends. These options are followed by the name of an output, or by a
 * name that comes from the unit's. */
static const char output_options[] =
    " -o -MF -MT -MQ -MJ -dumpbase -dumpbase-ext -dumpdir -auxbase -auxbase-strip -aux-info"
    " -main-file-name -dependency-file -split-dwarf-file -split-dwarf-output -coverage-notes-file"
    " -coverage-data-file -serialize-diagnostic-file --serialize-diagnostics -output -out_dir"
    " --out-dir --output-file --orig_src_file_name --orig_src_path_name --include_file_name"
    " --module_id_file_name --gen_c_file_name --stub_file_name --gen_device_file_name ";

/* These are followed by a word that may name a file, but is not the source. */
static const char options_with_value[] =
    " -x -D -U -I -L -include -include-pch -imacros -isystem -iquote -idirafter -load -extern"
    " --extern -mlink-builtin-bitcode -mlink-bitcode-file -fcuda-include-gpubinary -nvvmir-library"
    " -Xclang -Xlinker ";

static const char linker_inputs[] = " .o .a .so .obj .lib .rlib ";

void arguments_add_line(struct arguments *arguments, const char *text)
{
    char quote = '\0';
    bool in_word = false;
    for (; *text; text++) {
        if (!quote && isspace((unsigned char)*text)) {
            text_builder_add(&arguments->words, "", in_word);
            in_word = false;
            continue;
        }
        in_word = true;
        if (quote ? *text == quote : *text == '"' || *text == '\'') {
            quote = quote ? '\0' : *text;
        } else {
            text += *text == '\\' && text[1];
            text_builder_add(&arguments->words, text, 1);
        }
    }
    text_builder_add(&arguments->words, "", in_word);
}

void arguments_add(struct arguments *arguments, const char *word)
{
    struct file_copy file;
    if (word && word[0] == '@' && file_copy_read(&file, word + 1)) {
        arguments_add_line(arguments, file.bytes);
        file_copy_release(&file);
    } else if (word) {
        text_builder_add(&arguments->words, word, strlen(word) + 1);
    }
}

static void add_command_line(struct arguments *arguments, const char *path)
{
    char *line = memory_map(COMMAND_LINE_BYTES);
    if (!line) {
        return;
    }
    size_t length = proc_file_read(path, line, COMMAND_LINE_BYTES);
    if (length == COMMAND_LINE_BYTES - 1) {
        warning_add_loss("compile", "compiles", "the end of a very long command line was not read");
    }
    for (size_t at = strlen(line) + 1; at < length; at += strlen(line + at) + 1) {
        arguments_add(arguments, line + at);
    }
    memory_unmap(line, COMMAND_LINE_BYTES);
}

void arguments_add_own(struct arguments *arguments)
{
    add_command_line(arguments, "/proc/self/cmdline");
}

void arguments_add_of_process(struct arguments *arguments, long pid)
{
    char path[sizeof "/proc/-9223372036854775808/cmdline"];
    snprintf(path, sizeof path, "/proc/%ld/cmdline", pid);
    add_command_line(arguments, path);
}

bool arguments_have(const struct arguments *arguments, const char *option)
{
    EACH_STRING(word, &arguments->words) {
        if (strcmp(word, option) == 0) {
            return true;
        }
    }
    return false;
}

const char *arguments_value(const struct arguments *arguments, const char *option)
{
    const char *value = NULL;
    EACH_STRING_AFTER(previous, word, &arguments->words) {
        value = strcmp(previous, option) == 0 ? word : value;
        value = strcmp(word, option) == 0 ? NULL : value;
    }
    return value;
}

/* GCC's driver takes -MD alone, and passes it on with the name of a file. */
static bool names_output(const char *previous, const char *word)
{
    const char *extension = strrchr(word, '.');
    return word_list_has(output_options, previous) ||
           (word_list_has(" -MD -MMD ", previous) && extension &&
            word_list_has(" .d .Td ", extension));
}

/* A compiler that is given a source and an object compiles the source. */
enum input_rank {
    NO_INPUT,
    MISSING_INPUT,
    LINKER_INPUT,
    SOURCE_INPUT,
};

static enum input_rank rank_of(const char *previous, const char *word)
{
    if ((word[0] == '-' && word[1]) || names_output(previous, word) ||
        word_list_has(options_with_value, previous)) {
        return NO_INPUT;
    }
    if (word[0] == '-') {
        return SOURCE_INPUT;
    }
    struct stat status;
    const char *extension = strrchr(word, '.');
    if (stat(word, &status) != 0) {
        return extension && isalpha((unsigned char)extension[1]) ? MISSING_INPUT : NO_INPUT;
    }
    if (S_ISDIR(status.st_mode)) {
        return NO_INPUT;
    }
    return extension && word_list_has(linker_inputs, extension) ? LINKER_INPUT : SOURCE_INPUT;
}

bool arguments_is_source(const char *previous, const char *word)
{
    return rank_of(previous, word) == SOURCE_INPUT;
}

static enum input_rank best_rank(const struct arguments *arguments)
{
    enum input_rank best = NO_INPUT;
    EACH_STRING_AFTER(previous, word, &arguments->words) {
        enum input_rank rank = rank_of(previous, word);
        best = rank > best ? rank : best;
    }
    return best;
}

/* Equal sources in two folders may include different files, so paths are made absolute. */
static void add_absolute_path(struct text_builder *significant, const char *path, size_t length)
{
    char folder[PATH_MAX] = "";
    if (path[0] != '/' && syscall(SYS_getcwd, folder, sizeof folder - 1) > 0) {
        strcat(folder, "/");
    }
    text_builder_add_word(significant, folder);
    text_builder_add(significant, path, length);
}

static void add_significant_option(struct text_builder *significant, const char *previous,
                                   const char *word)
{
    if (strcmp(previous, "-I") == 0) {
        add_absolute_path(significant, word, strlen(word));
    } else if (strncmp(word, "-I", 2) == 0 && word[2]) {
        text_builder_add_word(significant, "-I");
        add_absolute_path(significant, word + 2, strlen(word + 2));
    } else if (!names_output(previous, word) && !word_list_has(output_options, word)) {
        text_builder_add_word(significant, word);
    }
}

void arguments_describe(struct arguments *arguments, struct compile_request *request)
{
    enum input_rank wanted = request->unit ? NO_INPUT : best_rank(arguments);
    bool all_read = true;
    EACH_STRING_AFTER(previous, word, &arguments->words) {
        text_builder_add_word(&arguments->options, word);
        if (wanted != NO_INPUT && rank_of(previous, word) == wanted) {
            const char *slash = strrchr(word, '/');
            add_absolute_path(&arguments->significant_options, word,
                              slash ? (size_t)(slash + 1 - word) : 0);
            request->unit = request->unit ? request->unit : word;
            all_read = all_read && file_copy_hash(&request->source, word);
            arguments->source_count += wanted == SOURCE_INPUT;
        } else {
            add_significant_option(&arguments->significant_options, previous, word);
        }
    }
    request->source.known = request->source.known && all_read;
    request->options = arguments->options.text;
    request->significant_options = arguments->significant_options.text;
}

void arguments_name_unit(struct arguments *arguments, struct compile_request *request)
{
    if (request->unit) {
        char name[PATH_MAX];
        source_path_of_unit(request->unit, name);
        text_builder_add_word(&arguments->unit, name);
        request->unit = arguments->unit.text;
    }
}

void arguments_release(struct arguments *arguments)
{
    text_builder_release(&arguments->words);
    text_builder_release(&arguments->options);
    text_builder_release(&arguments->unit);
    text_builder_release(&arguments->significant_options);
}
