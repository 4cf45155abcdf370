/* Finds the source among a compiler's arguments, and the options that affect its output. */
#pragma once

#include "collectors/compilers/inputs/text_builder.h"
#include "collectors/compilers/tables/compile.h"

/* Words end to end, each with its NUL. All zeros is none. */
struct arguments {
    struct text_builder words;
    struct text_builder options;
    struct text_builder significant_options;
    struct text_builder unit; /* for a name that is none of the words */
    size_t source_count;      /* set by arguments_describe */
};

/* "@FILE" stands for the words in that file. */
void arguments_add(struct arguments *arguments, const char *word);

/* Adds the words of `text`, which blanks separate except between quotes or after a backslash. */
void arguments_add_line(struct arguments *arguments, const char *text);

/* Adds this process's, or another's, after its name. */
void arguments_add_own(struct arguments *arguments);
void arguments_add_of_process(struct arguments *arguments, long pid);

/* True if `word`, after the word `previous`, names a source that exists. */
bool arguments_is_source(const char *previous, const char *word);

bool arguments_have(const struct arguments *arguments, const char *option);

/* The word after the last `option`, or NULL. */
const char *arguments_value(const struct arguments *arguments, const char *option);

/* Sets the request's options, and its unit and source unless it has a unit already. They hold until
 * arguments_release. */
void arguments_describe(struct arguments *arguments, struct compile_request *request);

/* Gives the request's unit, which is a path or NULL, its name in the tables. That holds as long. */
void arguments_name_unit(struct arguments *arguments, struct compile_request *request);

void arguments_release(struct arguments *arguments);
