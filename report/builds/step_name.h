/* Names for steps that are the same when a project is built again in another folder. */
#pragma once

#include "report/builds/process_tree.h"

/* A new string: the image's source or output, or else its program and a few operands. `shell` is
 * the image that ran the whole command, whose redirection tells the output; it may be NULL. */
char *step_name_of(const struct tree_image *image, const struct tree_image *shell,
                   const char *start_folder);

/* The image's `subject` as such a name, or NULL. */
char *step_name_of_subject(const struct tree_image *image, const char *start_folder);
