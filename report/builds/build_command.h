/* What a command line does in a build. */
#pragma once

#include "report/core/base/build_tools.h"

#include <glib.h>

enum step_kind {
    STEP_OTHER,
    STEP_COMPILE,
    STEP_PREPROCESS,
    STEP_ASSEMBLE,
    STEP_LINK,
    STEP_ARCHIVE,
    STEP_CACHE_HIT,
    STEP_KIND_COUNT
};

/* Paths are as they were spelt. */
struct build_command {
    const char *program;  /* without its folder */
    const char *subject;  /* its source, or else its output, or its script; may be NULL */
    const char *operands; /* a few words that tell such commands apart, a line each; may be NULL */
    const char *redirect; /* the file to which a shell's inline command writes; may be NULL */
    enum build_tool tool;
    enum step_kind kind;
    bool is_probe;         /* it only tries a tool, or asks it a question */
    bool has_more_sources; /* than the one that is its subject */
    bool is_inline;        /* a shell that was given its commands with -c */
    bool configures;       /* every tool that it runs is a probe */
};

/* `words` starts with the program's own name, and ends with NULL. The texts go to `texts`. */
struct build_command build_command_parse(const char *path, char *const *words, GStringChunk *texts);

/* The word in the column `kind`. */
const char *step_kind_name(enum step_kind kind);
