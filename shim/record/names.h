/* Texts, modules, paths and stacks, each kept once and known by a number that a cell can hold.
 *
 * Finding a name that exists takes no lock. A name_id stays valid for the life of the process and
 * in its forked children, so it can be cached anywhere. Every function keeps errno. */
#pragma once

#include "shim/base/compiler.h"
#include "shim/record/warnings.h"

#include <stddef.h>

/* A longer text is cut, ends in "...", and gets a warning. */
#define NAME_MAX_TEXT_BYTES 16384

/* The text "(overflow)". It is also what comes back when a name cannot be made. */
#define NAME_OVERFLOW 1

/* Bounds the names that come from the host, so that one flood cannot crowd out the rest. Past
 * `max_names`, or 256 bytes for each of them on average, a new name is NAME_OVERFLOW and a warning
 * counts it. Pass NULL only for names that are few by nature. */
struct name_quota {
    const char *collector; /* for the warning; NULL for none */
    const char *what;      /* in the plural: "kernel names" */
    uint32_t max_names;
    /* The rest is names.c's. */
    uint32_t names;
    uint64_t bytes;
    struct warning warning;
};

/* Any bytes. The reader escapes those that are not UTF-8. */
name_id names_text(struct name_quota *quota, const char *bytes, size_t length);

/* NULL is the text "(null)". */
name_id names_string(struct name_quota *quota, const char *string);

name_id names_module(struct name_quota *quota, const char *path, const uint8_t *build_id,
                     size_t build_id_bytes);

/* `parent` (NAME_NONE at the root) followed by one step: a text or a module, with an address as
 * struct recorded_node describes it. */
name_id names_node(struct name_quota *quota, name_id parent, name_id label, uint64_t address);

/* A guess at a coming names_node, which then need not wait for memory. It changes nothing. */
void names_expect_node(name_id parent, name_id label, uint64_t address);

/* A text's bytes, NUL-terminated and never freed; "" for any other name. */
const char *names_text_of(name_id id);

/* A node's parts, or NULL for any other name. */
const struct recorded_node *names_node_of(name_id id);

/* The newest name that was made before this process was forked, or NAME_NONE. */
extern INTERNAL name_id names_newest_inherited;

/* True if the recording lacked the name, and has it now. */
COLD bool names_record_inherited(name_id id);

/* A forked child's recording gets only those of its parent's names that it uses. The functions
 * above, a new row's keys and a captured stack see to that. A cached id that goes into any other
 * cell must pass through here, or it has no text if the child is killed. An assertion at each
 * writing finds those that did not. Returns `id`. */
static inline name_id names_recorded(name_id id)
{
    if (UNLIKELY(id - 1 < names_newest_inherited)) {
        names_record_inherited(id);
    }
    return id;
}

/* For the life cycle: before the new recording's generation begins, and after. The first is false
 * without memory. */
bool names_inherit(void);
void names_begin_recording(void);

/* At the exit of a process with very many names: gives back the memory of most private copies.
 * Those names then have no text or node. */
void names_drop_copies(void);
