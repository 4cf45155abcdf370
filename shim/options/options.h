/* The PERFSHIM_ variables. Each is one entry in one table, registered from the file that uses it:
 *
 *     static struct option_entry gap = {"PERFSHIM_SAMPLE_BYTES", "Mean bytes between samples.",
 *                                       OPTION_BYTES, "512k", .least = 1, .most = 1LL << 40};
 *     REGISTER(option_entry, gap);
 *
 * They are read once, before any collector starts. Until then each has its default. */
#pragma once

#include "report/core/base/registry.h"

#include <stdbool.h>
#include <stdint.h>

enum option_kind {
    OPTION_TEXT,
    OPTION_BYTES,
    OPTION_COUNT,
    OPTION_SWITCH, /* 1, on, yes or true; 0, off, no or false */
};

struct option_entry {
    const char *name;
    const char *description; /* NULL for a variable that perfshim sets for itself */
    enum option_kind kind;
    const char *fallback; /* the default, as a user would type it; NULL for none */
    int64_t least;        /* for bytes and counts */
    int64_t most;
    /* The rest is options.c's. */
    const char *text;
    int64_t number;
    bool has_number;
};

/* The value without the blanks around it. An unset or blank variable gives the default, or "". */
const char *option_text(const struct option_entry *option);

/* Bytes, a count, or 0 or 1 for a switch. */
int64_t option_number(struct option_entry *option);

/* True in the processes that `perfshim run` starts. */
bool options_are_under_run(void);

/* Reads the environment, and complains of each bad value and each unknown PERFSHIM_ name. */
void options_read(void);

/* Lists the variables on stderr. */
void options_show_help(void);
