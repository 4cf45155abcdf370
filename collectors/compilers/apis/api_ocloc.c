/* Intel's offline compiler. Its command and its library's users both call oclocInvoke. */
#include "collectors/compilers/apis/compiler_call.h"
#include "collectors/compilers/binaries/binary_spill_log.h"
#include "collectors/compilers/inputs/file_copy.h"
#include "collectors/compilers/inputs/includes.h"
#include "collectors/compilers/tables/kernel_code.h"
#include "shim/record/thread.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum invoke_argument {
    ARGUMENT_COUNT,
    ARGUMENTS,
    SOURCE_COUNT,
    SOURCES,
    SOURCE_SIZES,
    SOURCE_NAMES,
    HEADER_COUNT,
    HEADERS,
    HEADER_SIZES,
    HEADER_NAMES,
    OUTPUT_COUNT,
    OUTPUTS,
    OUTPUT_SIZES,
    OUTPUT_NAMES,
};

/* What a thread's call of ocloc has put out so far. */
struct output {
    bool watches_files;
    bool watches_log;
    /* Without buffers for its output, ocloc writes files, whose names differ among its versions. So
     * the names are noted as it opens them, each with its NUL. */
    struct text_builder paths;
    struct text_builder log; /* the messages that tell of spills */
};

static struct thread_slot slot = {.bytes = sizeof(struct output)};

static struct output *output_here(void)
{
    struct thread *thread = thread_current();
    return thread ? thread_state(thread, &slot) : NULL;
}

static FILE *on_fopen(const char *path, const char *mode)
{
    struct output *output = output_here();
    if (output && output->watches_files && path && mode && mode[0] == 'w') {
        text_builder_add(&output->paths, path, strlen(path) + 1);
    }
    return fopen(path, mode);
}

/* ocloc formats every message for a log of its own, even when it is told to be quiet. */
static void note_message(const char *text, size_t size, int length)
{
    if (length <= 0 || (size_t)length >= size || !strstr(text, SPILL_LOG_PHRASE)) {
        return;
    }
    int saved_errno = errno;
    struct output *output = output_here();
    if (output && output->watches_log) {
        text_builder_add(&output->log, text, (size_t)length);
        text_builder_add(&output->log, "\n", 1);
    }
    errno = saved_errno;
}

PRINTF_LIKE(3) static int on_snprintf(char *text, size_t size, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(text, size, format, arguments);
    va_end(arguments);
    note_message(text, size, length);
    return length;
}

/* What snprintf becomes with _FORTIFY_SOURCE. */
PRINTF_LIKE(5)
static int on_checked_snprintf(char *text, size_t size, int level, size_t room, const char *format,
                               ...)
{
    va_list arguments;
    va_start(arguments, format);
    int length = __builtin___vsnprintf_chk(text, size, level, room, format, arguments);
    va_end(arguments);
    note_message(text, size, length);
    return length;
}

static void read_arguments(const struct hook_call *hook, struct arguments *arguments)
{
    const char *const *words = argument_pointer(hook, ARGUMENTS);
    for (uint32_t i = 1; words && i < (uint32_t)hook->arguments[ARGUMENT_COUNT]; i++) {
        arguments_add(arguments, words[i]);
    }
}

/* `first` is the position of a count, which buffers and their sizes follow. */
static void add_buffers(struct source_hash *hash, struct compiler_call *call, unsigned first)
{
    const char *const *buffers = argument_pointer(call->hook, first + 1);
    const uint64_t *sizes = argument_pointer(call->hook, first + 2);
    for (uint32_t i = 0; buffers && sizes && i < (uint32_t)call->hook->arguments[first]; i++) {
        source_hash_add(hash, buffers[i], sizes[i]);
        includes_hash(&call->request, (struct text_span){buffers[i], sizes[i]});
    }
}

static void describe(struct compiler_call *call)
{
    struct compile_request *request = &call->request;
    struct source_hash headers = {0};
    struct file_copy file;
    read_arguments(call->hook, &call->arguments);
    bool has_buffers = (uint32_t)call->hook->arguments[SOURCE_COUNT] > 0;
    request->unit = has_buffers ? arguments_value(&call->arguments, "-file") : NULL;
    arguments_describe(&call->arguments, request);
    if (!has_buffers && request->unit && file_copy_read(&file, request->unit)) {
        includes_hash(request, (struct text_span){file.bytes, file.size});
        file_copy_release(&file);
    }
    add_buffers(&request->source, call, SOURCE_COUNT);
    add_buffers(&headers, call, HEADER_COUNT);
    request->variant ^= headers.value;
    /* Its source is a list of other commands. */
    request->never_repeats |= arguments_have(&call->arguments, "multi");
}

/* Its other commands disassemble binaries, or print information. */
static bool is_compile(const struct hook_call *hook)
{
    const char *const *words = argument_pointer(hook, ARGUMENTS);
    if ((uint32_t)hook->arguments[ARGUMENT_COUNT] <= 2 || !words || !words[1]) {
        return false;
    }
    return words[1][0] == '-' || strcmp(words[1], "compile") == 0 ||
           strcmp(words[1], "link") == 0 || strcmp(words[1], "multi") == 0;
}

static void watch_output(struct compiler_call *call)
{
    const void *library = call->hook->binding->real;
    struct output *output = output_here();
    if (!output) {
        return;
    }
    text_builder_release(&output->paths);
    text_builder_release(&output->log);
    hook_redirect(library, "snprintf", on_snprintf);
    hook_redirect(library, "__snprintf_chk", on_checked_snprintf);
    output->watches_log = true;
    output->watches_files = !call->hook->arguments[OUTPUT_COUNT];
    if (output->watches_files) {
        hook_redirect(library, "fopen", on_fopen);
    }
}

/* Its other outputs are SPIR-V, logs, debug data and second copies of the code. */
static void record_output(const struct compiler_call *call, const char *device, const char *name,
                          const void *bytes, size_t size)
{
    const char *extension = name ? strrchr(name, '.') : NULL;
    bool is_debug_data = extension && strcmp(extension, ".dbg") == 0;
    if (!is_debug_data && binary_is_known((struct byte_range){bytes, size})) {
        const char *log = output_here()->log.text;
        kernel_code_record_intel(call->compile.id, call->function->compiler, bytes, size, device,
                                 log ? log : "");
    }
}

static void read_buffers(const struct compiler_call *call, const char *device)
{
    const uint32_t *count = argument_pointer(call->hook, OUTPUT_COUNT);
    uint8_t **const *buffers = argument_pointer(call->hook, OUTPUTS);
    uint64_t *const *sizes = argument_pointer(call->hook, OUTPUT_SIZES);
    char **const *names = argument_pointer(call->hook, OUTPUT_NAMES);
    for (uint32_t i = 0; count && buffers && sizes && names && i < *count; i++) {
        record_output(call, device, (*names)[i], (*buffers)[i], (*sizes)[i]);
    }
}

static void read_files(const struct compiler_call *call, const char *device,
                       const struct text_builder *paths)
{
    EACH_STRING(path, paths) {
        struct file_copy file;
        if (file_copy_read(&file, path)) {
            record_output(call, device, path, file.bytes, file.size);
            file_copy_release(&file);
        }
    }
}

static void finish(struct compiler_call *call)
{
    struct output *output = output_here();
    if (!output) {
        return;
    }
    if (call->status == COMPILE_OK) {
        struct arguments arguments = {0};
        read_arguments(call->hook, &arguments);
        const char *device = arguments_value(&arguments, "-device");
        read_buffers(call, device);
        read_files(call, device, &output->paths);
        arguments_release(&arguments);
    }
    output->watches_files = false;
    output->watches_log = false;
    text_builder_release(&output->paths);
    text_builder_release(&output->log);
}

COMPILER_HOOKS = {
    COMPILES_WITH(OUTPUT_NAMES + 1, "oclocInvoke", "ocloc", .applies = is_compile,
                  .describe = describe, .prepare = watch_output, .set_status = status_from_code,
                  .finish = finish),
};
