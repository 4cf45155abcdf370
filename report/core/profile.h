/* One process's recording, read into merged tables. This is the one reader: it serves the CSV
 * written at exit, recovery after a crash and the live view. It trusts nothing in its input, calls
 * no malloc, takes no lock, and needs about 128 KiB of stack. */
#pragma once

#include "report/core/declaration_cache.h"
#include "report/core/frame_namer.h"
#include "report/core/table.h"

#define PROFILE_MAX_TABLES 256

/* What a reader of many recordings keeps from one to the next. All zeros is empty. */
struct profile_cache {
    struct declaration_cache declarations;
    struct arena scratch;
};

void profile_cache_release(struct profile_cache *cache);

struct profile_input {
    const void *bytes; /* a private copy of the recording, aligned to 8; not needed afterwards */
    size_t size;
    /* `bytes` maps a file, and only the header has been changed. Pages then leave RSS as the
     * reading passes them. Records may still be added or filled, but their sizes must not change.
     */
    bool is_mapped;
    bool writer_is_alive;      /* the process still holds its lock on the file */
    struct arena *arena;       /* takes the tables and their declarations */
    struct name_pool *names;   /* takes their names; several profiles can share one */
    struct frame_namer *namer; /* NULL leaves every native frame as module+0xaddress */
    /* If set, only the tables that it accepts are read. Otherwise all but those `on_request`. */
    bool (*wants_table)(const char *name, void *context);
    void *context;
    /* If set, it is shown every declaration, wanted or not. */
    void (*declared)(const struct table_declaration *declaration, void *context);
    /* Columns of text to leave unknown, in any table. NULL, or a list that ends with NULL. */
    const char *const *unread_columns;
    struct profile_cache *cache; /* may be NULL; it must outlive the tables */
};

struct profile {
    struct table *tables[PROFILE_MAX_TABLES];     /* finished; some may have no rows */
    size_t first_row_offsets[PROFILE_MAX_TABLES]; /* of each table's first stored row, or 0 */
    size_t table_count;
    const char *ended;     /* "exit", "exec", "running", "died", or "" when it cannot be known */
    const char *problem;   /* why it could not be read, or is not whole; NULL if it is whole */
    bool ended_unaware;    /* see RECORDING_ENDED_UNAWARE */
    int64_t as_of_unix_ns; /* up to which COLUMN_ELAPSED is measured; 0 if not known */
};

/* False if nothing could be read. A recording that is cut short or damaged gives true, the rows
 * before the damage, and a `problem`. */
bool profile_read(struct profile *profile, const struct profile_input *input);

/* The table of this name, or NULL. */
struct table *profile_table(const struct profile *profile, const char *name);

/* Why a file that starts with these bytes is not a recording that this version reads, or NULL. */
const char *profile_check_header(const void *bytes, size_t size);
