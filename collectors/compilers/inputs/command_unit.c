#include "collectors/compilers/inputs/command_unit.h"

#include "report/core/base/build_tools.h"
#include "shim/base/environment.h"
#include "shim/base/proc_file.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Between nvcc or configure and cc1plus come shells, gcc and any wrappers of it. */
#define MAX_ANCESTORS 8
#define NVCC_TEMPORARY "tmpxft_"

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static bool is_probe_source(const char *path)
{
    char folder[PATH_MAX] = "";
    syscall(SYS_getcwd, folder, sizeof folder);
    return build_tools_is_probe_source(path, folder);
}

/* All but two of the things that rustc can print stop it from compiling. Cargo gives NUM_JOBS only
 * to build scripts, and CARGO_CRATE_NAME only to its own compiles. */
static bool is_rustc_probe(const struct arguments *own)
{
    EACH_STRING_AFTER(previous, word, &own->words) {
        if ((starts_with(word, "--print=") || strcmp(previous, "--print") == 0) &&
            !strstr(word, "link-args") && !strstr(word, "native-static-libs")) {
            return true;
        }
    }
    return environment_get("NUM_JOBS") && environment_get("OUT_DIR") &&
           !environment_get("CARGO_CRATE_NAME");
}

static bool only_preprocesses(const struct arguments *own)
{
    EACH_STRING_AFTER(previous, word, &own->words) {
        if ((strcmp(word, "-E") == 0 || strcmp(word, "-M") == 0 || strcmp(word, "-MM") == 0 ||
             strcmp(word, "-Eonly") == 0) &&
            strcmp(previous, "-Xlinker") != 0) {
            return true;
        }
    }
    return false;
}

/* The pid of the nearest ancestor whose first two words satisfy `is_it`, or 0. */
static long find_ancestor(bool (*is_it)(const char *program, const char *argument))
{
    long pid = getppid();
    for (int i = 0; i < MAX_ANCESTORS && pid > 1; i++) {
        char path[sizeof "/proc/-9223372036854775808/cmdline"];
        char text[PATH_MAX];
        snprintf(path, sizeof path, "/proc/%ld/cmdline", pid);
        size_t length = proc_file_read(path, text, sizeof text);
        if (length > 0 && is_it(text, strlen(text) < length ? text + strlen(text) + 1 : "")) {
            return pid;
        }
        /* "PID (NAME) STATE PPID ..." */
        snprintf(path, sizeof path, "/proc/%ld/stat", pid);
        const char *end = proc_file_read(path, text, sizeof text) ? strrchr(text, ')') : NULL;
        pid = end && strlen(end) >= sizeof ") S " ? strtol(end + strlen(") S "), NULL, 10) : 0;
    }
    return 0;
}

static bool is_nvcc(const char *program, const char *argument)
{
    (void)argument;
    return strcmp(basename(program), "nvcc") == 0;
}

static bool is_configure(const char *program, const char *argument)
{
    return build_tool_of(program) == BUILD_TOOL_SHELL && build_tools_is_configure(argument);
}

/* What nvcc makes of a.cu is tmpxft_PID_N-N_a.ENDINGS, or with --keep a.ENDINGS. NULL if none of
 * its sources fits, or if two in different folders do. */
static const char *source_of_intermediate(const struct arguments *nvcc, const char *path)
{
    const char *name = basename(path);
    if (starts_with(name, NVCC_TEMPORARY)) {
        name += strcspn(name, "-");
        name += strspn(name, "-0123456789");
        name += *name == '_';
    }
    const char *source = NULL;
    size_t longest = 0;
    EACH_STRING_AFTER(previous, word, &nvcc->words) {
        const char *file = basename(word);
        const char *dot = strrchr(file, '.');
        size_t length = dot ? (size_t)(dot + 1 - file) : 0;
        if (length > 0 && length >= longest && strncmp(name, file, length) == 0 &&
            arguments_is_source(previous, word)) {
            source = length > longest ? word : NULL;
            longest = length;
        }
    }
    return source;
}

static void name_by_source(struct arguments *own, struct compile_request *request)
{
    struct arguments nvcc = {0};
    const char *source = arguments_value(own, "--orig_src_file_name");
    /* nvcc exports _HERE_ for its own nvcc.profile. */
    long pid = !source && environment_get("_HERE_") ? find_ancestor(is_nvcc) : 0;
    if (pid > 0) {
        arguments_add_of_process(&nvcc, pid);
        source = source_of_intermediate(&nvcc, request->unit);
    }
    request->unit = source ? source : request->unit;
    arguments_name_unit(own, request);
    arguments_release(&nvcc);
}

/* A dependency's path tells where Cargo keeps it, and differs among machines and versions. */
static void name_by_crate(struct arguments *own, struct compile_request *request)
{
    const char *crate = arguments_value(own, "--crate-name");
    const char *package = environment_get("CARGO_PKG_NAME");
    arguments_name_unit(own, request);
    const char *name = request->unit;
    if (!crate || !name ||
        (name[0] != '/' && !strstr(name, "registry/src/") && !strstr(name, "git/checkouts/"))) {
        return;
    }
    bool is_script = package && starts_with(crate, "build_script_");
    text_builder_release(&own->unit);
    text_builder_add_word(&own->unit, is_script ? package : crate);
    text_builder_add_word(&own->unit, is_script ? "(build script)" : NULL);
    request->unit = own->unit.text;
}

void command_unit_describe(struct arguments *own, struct compile_request *request)
{
    const char *path = request->unit;
    bool is_rustc = strcmp(request->compiler, "rustc") == 0;
    request->purpose = only_preprocesses(own) ? COMPILE_PREPROCESSES : COMPILE_BUILDS;
    if (!path) {
        return;
    }
    (is_rustc ? name_by_crate : name_by_source)(own, request);
    request->unit = request->unit ? request->unit : path;
    /* nvcc learns about the host's compiler from a file of its own. */
    bool is_nvcc_probe = request->purpose == COMPILE_PREPROCESSES &&
                         starts_with(basename(request->unit), NVCC_TEMPORARY);
    bool is_question = request->purpose == COMPILE_PREPROCESSES && strcmp(path, "-") == 0 &&
                       !arguments_value(own, "-o");
    if (is_nvcc_probe || is_question || is_probe_source(path) ||
        (is_rustc && is_rustc_probe(own)) || find_ancestor(is_configure) > 0) {
        request->purpose = COMPILE_PROBES;
    }
}
