#include "report/core/base/build_tools.h"

#include "report/core/base/numbers.h"
#include "report/core/base/word_list.h"

#include <fnmatch.h>
#include <string.h>
#include <strings.h>

#define NAME_BYTES 64

/* Each name has a space on both sides. */
static const struct {
    enum build_tool tool;
    bool has_targets;
    const char *names;
} families[] = {
    {BUILD_TOOL_DRIVER, true, " gcc g++ cc c++ cpp clang clang++ clang-cpp gfortran gdc gccgo "},
    {BUILD_TOOL_COMPILER, false,
     " cc1 cc1plus cc1obj cc1objplus f951 gnat1 d21 go1 lto1 cicc ptxas cudafe++ fatbinary opt "
     "llc "},
    {BUILD_TOOL_ASSEMBLER, true, " as nasm yasm "},
    {BUILD_TOOL_SHELL, false, " sh bash dash ash zsh ksh mksh "},
    {BUILD_TOOL_LINKER, true,
     " ld ld.bfd ld.gold ld.lld ld.mold lld mold collect2 lto-wrapper nvlink "},
    {BUILD_TOOL_ARCHIVER, true, " ar ranlib "},
    {BUILD_TOOL_RUNNER, false,
     " make gmake bmake ninja ninja-build samu cargo cmake ctest meson scons waf pip b2 tup "},
    {BUILD_TOOL_DRIVER, false,
     " nvcc nvc nvc++ nvfortran hipcc icc icpc icx icpx ifort ifx flang flang-new emcc em++ c89 "
     "c99 f77 f95 mpicc mpicxx mpic++ mpif77 mpif90 mpifort "},
    {BUILD_TOOL_RUSTC, false, " rustc clippy-driver "},
    {BUILD_TOOL_CACHE, false, " ccache sccache "},
    {BUILD_TOOL_UNFOLLOWED, false,
     " go javac kotlinc scalac ghc ocamlc ocamlopt swiftc zig dmd ldc2 nim tsc tcc fpc valac mcs "
     "erlc cython "},
    {BUILD_TOOL_WRAPPER, false, " env time timeout nice ionice nohup stdbuf taskset flock xargs "},
    {BUILD_TOOL_UTILITY, false,
     " mkdir rmdir rm mv cp ln touch chmod cat echo printf sed grep egrep fgrep tr cut sort uniq "
     "head tail tee wc cmp diff expr test [ true false pwd ls basename dirname readlink realpath "
     "mktemp uname date awk mawk gawk install nm strip objcopy objdump readelf "},
};

static enum build_tool find(const char *name, bool had_target)
{
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        if ((families[i].has_targets || !had_target) && word_list_has(families[i].names, name)) {
            return families[i].tool;
        }
    }
    return BUILD_TOOL_NONE;
}

/* A user's gen-as is no assembler, so a target of one word has to be a known one. */
static enum build_tool find_after_target(char *name)
{
    char *dash = strrchr(name, '-');
    if (!dash) {
        return BUILD_TOOL_NONE;
    }
    *dash = '\0';
    bool is_target = word_list_has(" llvm gcc musl avr afl rust ", name) ||
                     (strchr(name, '-') &&
                      (strstr(name, "-linux") || strstr(name, "-elf") || strstr(name, "eabi") ||
                       strstr(name, "-mingw") || strstr(name, "-unknown") || strstr(name, "-w64")));
    return is_target ? find(dash + 1, true) : BUILD_TOOL_NONE;
}

static const char *file_of(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

enum build_tool build_tool_of(const char *program)
{
    const char *whole = file_of(program);
    size_t length = strlen(whole);
    enum build_tool tool = find(whole, false);
    if (tool != BUILD_TOOL_NONE || length >= NAME_BYTES) {
        return tool;
    }
    size_t bare = length;
    while (bare > 0 && strchr("0123456789.", whole[bare - 1])) {
        bare--;
    }
    char name[NAME_BYTES] = "";
    if (bare > 0 && bare < length && whole[bare - 1] == '-') {
        length = bare - 1;
    } else if (bare == strlen("pip") && strncmp(whole, "pip", bare) == 0) {
        length = bare;
    }
    *(char *)mempcpy(name, whole, length) = '\0';
    tool = find(name, false);
    return tool != BUILD_TOOL_NONE ? tool : find_after_target(name);
}

/* The sources with which Autoconf, CMake and Rust's cc crate try a compiler. */
static const char *const probe_files[] = {
    "conftest.*",          "conftest[0-9].*", "CMake*CompilerId.*",
    "CMake*CompilerABI.*", "flag_check.c*",   "*detect_compiler_family.c",
};

/* The folders in which CMake and Meson do. */
static const char *const probe_folders[] = {
    "*CMakeFiles/CMakeTmp*",      "*CMakeFiles/CMakeScratch*", "*CMakeFiles/*/CompilerId*",
    "*CMakeFiles/_CMakeLTOTest*", "*meson-private*",
};

static bool matches_any(const char *const *globs, size_t count, const char *text)
{
    for (size_t i = 0; i < count; i++) {
        if (fnmatch(globs[i], text, 0) == 0) {
            return true;
        }
    }
    return false;
}

bool build_tools_is_probe_source(const char *path, const char *working_folder)
{
    return strcmp(path, "/dev/null") == 0 ||
           matches_any(probe_files, COUNT_OF(probe_files), file_of(path)) ||
           matches_any(probe_folders, COUNT_OF(probe_folders), path) ||
           matches_any(probe_folders, COUNT_OF(probe_folders), working_folder);
}

bool build_tools_is_configure(const char *script)
{
    return strcasecmp(file_of(script), "configure") == 0;
}
