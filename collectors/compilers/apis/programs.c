#include "collectors/compilers/apis/programs.h"

#include "collectors/compilers/inputs/command_unit.h"
#include "collectors/compilers/inputs/file_copy.h"
#include "collectors/compilers/inputs/opened_files.h"
#include "collectors/compilers/passes/gcc_plugin.h"
#include "collectors/compilers/tables/compile_rows.h"
#include "collectors/compilers/tables/kernel_code.h"
#include "report/core/base/hash.h"
#include "shim/hooks/hook.h"
#include "shim/record/collector.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

/* What it reads besides the files on its command line. */
enum other_inputs {
    NO_OTHERS,
    OPENED_BY_IT, /* with `open`, by the executable's own code */
    UNSEEN,
};

struct program {
    const char *name; /* of the executable itself, without a version such as "-19" */
    const char *compiler;
    enum compile_family family;
    enum other_inputs others;
};

static const struct program programs[] = {
    {"cc1", "gcc", COMPILE_GCC, OPENED_BY_IT},
    {"cc1plus", "gcc", COMPILE_GCC, OPENED_BY_IT},
    {"cc1obj", "gcc", COMPILE_GCC, OPENED_BY_IT},
    {"cc1objplus", "gcc", COMPILE_GCC, OPENED_BY_IT},
    {"lto1", "gcc", COMPILE_GCC, UNSEEN},
    {"f951", "gcc", COMPILE_GCC, UNSEEN},
    {"gnat1", "gcc", COMPILE_GCC, UNSEEN},
    {"d21", "gcc", COMPILE_GCC, UNSEEN},
    {"go1", "gcc", COMPILE_GCC, UNSEEN},
    {"clang", "clang", COMPILE_OPAQUE, OPENED_BY_IT},
    {"clang++", "clang", COMPILE_OPAQUE, OPENED_BY_IT},
    {"opt", "opt", COMPILE_LLVM, NO_OTHERS},
    {"llc", "llc", COMPILE_LLVM, NO_OTHERS},
    {"rustc", "rustc", COMPILE_ANY, UNSEEN},
    {"cudafe++", "cudafe++", COMPILE_OPAQUE, NO_OTHERS},
    {"cicc", "cicc", COMPILE_OPAQUE, NO_OTHERS},
    {"ptxas", "ptxas", COMPILE_OPAQUE, NO_OTHERS},
};

static const struct program *this_program;
static uint64_t executable_hash; /* of its path */
static struct arguments arguments;

/* By the executable's name, not the command's: a cache or a proxy is often called "clang". */
static const struct program *identify(void)
{
    char path[PATH_MAX];
    ssize_t length = readlink("/proc/self/exe", path, sizeof path - 1);
    path[length > 0 ? length : 0] = '\0';
    char *name = basename(path);
    char *version = strrchr(name, '-');
    if (version && version[1 + strspn(version + 1, "0123456789.")] == '\0') {
        *version = '\0';
    }
    for (size_t i = 0; i < COUNT_OF(programs); i++) {
        if (strcmp(name, programs[i].name) == 0) {
            executable_hash = hash_bytes(0, path, (size_t)length);
            return &programs[i];
        }
    }
    return NULL;
}

static const void *executable(void)
{
    return (const void *)getauxval(AT_PHDR);
}

/* True if the executable takes `symbol` from a shared library. */
static bool is_imported(const char *symbol)
{
    return hook_visible(executable(), symbol) && !hook_sibling(executable(), symbol);
}

/* For a statically linked clang. It compiles in its own process if it has a single job, and
 * otherwise runs itself with -cc1 for each. */
static bool clang_compiles_in_process(void)
{
    if (arguments_have(&arguments, "-cc1")) {
        return true;
    }
    bool stops_before_linking = false;
    static const char *const stops[] = {"-c", "-S", "-E", "-fsyntax-only"};
    for (size_t i = 0; i < COUNT_OF(stops); i++) {
        stops_before_linking |= arguments_have(&arguments, stops[i]);
    }
    return stops_before_linking && arguments.source_count == 1 &&
           !arguments_have(&arguments, "-fno-integrated-cc1") &&
           !arguments_have(&arguments, "-save-temps") && !arguments_have(&arguments, "-###");
}

bool programs_is_clang(void)
{
    return this_program && strcmp(this_program->compiler, "clang") == 0;
}

void programs_describe(struct arguments *own, struct compile_request *request)
{
    /* The name that clang is called by chooses its language and its target. */
    const char *name = program_invocation_short_name;
    request->variant = hash_bytes(executable_hash, name, strlen(name));
    request->is_command = true;
    arguments_add_own(own);
    arguments_describe(own, request);
    command_unit_describe(own, request);
}

const char *programs_crate(void)
{
    return this_program && strcmp(this_program->name, "rustc") == 0 ? arguments.unit.text : NULL;
}

/* It runs once every collector has started, since only then is it known if the heap is counted. */
static void begin_once(bool unloaded)
{
    (void)unloaded;
    static bool has_run;
    const struct program *program = has_run ? NULL : this_program;
    has_run = true;
    /* A clang that calls into a shared library is recorded by api_clang.c. */
    if (!program || (programs_is_clang() && is_imported(CLANG_INVOCATION))) {
        return;
    }
    struct compile_request request = {program->compiler, program->name,
                                      .never_repeats = program->others == UNSEEN,
                                      .family = program->family};
    programs_describe(&arguments, &request);
    /* Without a unit, it only answers a question such as --version. */
    if (programs_is_clang() ? !clang_compiles_in_process() : !request.unit) {
        return;
    }
    if (program->family == COMPILE_LLVM && !is_imported("LLVMGetModuleIdentifier")) {
        request.family = COMPILE_OPAQUE;
    }
    compile_begin_process(&request);
    if (program->others == OPENED_BY_IT) {
        opened_files_watch(executable());
    }
    if (program->family == COMPILE_GCC) {
        gcc_plugin_start(executable());
    }
}

static void start(void)
{
    static const struct hook_table table = {.modules_changed = begin_once};
    this_program = compile_is_on() ? identify() : NULL;
    if (this_program) {
        hook_register(&table);
    }
}

static void read_cubin_of_ptxas(const struct compile_row *row)
{
    const char *path = arguments_value(&arguments, "-o");
    path = path ? path : arguments_value(&arguments, "--output-file");
    struct file_copy file;
    if (file_copy_read(&file, path ? path : "elf.o")) {
        kernel_code_record_binary(row->compile_id, "ptxas", file.bytes, file.size, NULL);
        file_copy_release(&file);
    }
}

/* This runs before the `compile` collector's, which would close the compile as unfinished: apis/
 * sorts before tables/. */
static void before_write(const struct write_occasion *occasion)
{
    if (!this_program || occasion->state != RECORDING_EXITED) {
        return;
    }
    cell collected_bytes = gcc_plugin_finish();
    struct compile_row *row = compile_end_process(occasion->exit_code);
    if (!row) {
        return;
    }
    row->collected_bytes = collected_bytes;
    if (occasion->exit_code == 0 && strcmp(this_program->name, "ptxas") == 0) {
        read_cubin_of_ptxas(row);
    }
}

static struct collector compiler_programs = {.start = start, .before_write = before_write};
REGISTER(collector, compiler_programs);
