/* The programs that builds are made of, by name. It allocates nothing. */
#pragma once

#include <stdbool.h>

enum build_tool {
    BUILD_TOOL_NONE,
    BUILD_TOOL_RUNNER, /* runs the steps of a build: make, ninja, cargo */
    BUILD_TOOL_SHELL,
    BUILD_TOOL_WRAPPER, /* runs the command in its arguments: env, nice, xargs */
    BUILD_TOOL_UTILITY, /* the glue of a recipe: mkdir, mv, sed. Outside a build it is a workload */
    /* From here on, each makes something from its inputs, and what it starts is its helper. */
    BUILD_TOOL_CACHE,
    BUILD_TOOL_DRIVER,   /* takes a C compiler's arguments: gcc, clang, nvcc, mpicc */
    BUILD_TOOL_COMPILER, /* a driver's helper: cc1, cicc, ptxas */
    BUILD_TOOL_RUSTC,
    BUILD_TOOL_UNFOLLOWED, /* a compiler that gets no row in `compiles`: go, javac */
    BUILD_TOOL_ASSEMBLER,
    BUILD_TOOL_LINKER,
    BUILD_TOOL_ARCHIVER,
};

/* `program` may have a folder and a target in front, and a version behind:
 * /usr/bin/aarch64-linux-gnu-gcc-12. */
enum build_tool build_tool_of(const char *program);

/* True for a source with which a build system only tries a compiler. `working_folder` may be "". */
bool build_tools_is_probe_source(const char *path, const char *working_folder);

/* True for a script all of whose compiles are such probes. */
bool build_tools_is_configure(const char *script);

static inline bool build_tool_makes_output(enum build_tool tool)
{
    return tool >= BUILD_TOOL_CACHE;
}
