/* Translates one recording's name ids into a pool's names, each when it is first needed. */
#pragma once

#include "report/core/frame_namer.h"

struct recorded_names {
    struct arena *scratch;
    struct name_pool *pool;
    struct frame_namer *namer; /* may be NULL */
    struct recorded_names_entry *entries;
    size_t entry_count;
    struct hash_index frames;
};

/* Makes room for ids up to `highest`. False when memory runs out. */
bool recorded_names_reserve(struct recorded_names *names, name_id highest, size_t count);

/* The id in a RECORD_NAME, or NAME_NONE if the record is damaged. */
name_id recorded_names_id_of(const struct record *record);

/* Takes note of a valid RECORD_NAME, which must stay in memory. */
void recorded_names_add(struct recorded_names *names, const struct record *record);

/* Tells the namer of the record's name if that is a native frame, once all names have been added.
 */
void recorded_names_announce_frame(const struct recorded_names *names, const struct record *record);

/* NULL for NAME_NONE, and for an id that the recording does not define. */
const struct name *recorded_names_get(struct recorded_names *names, cell id);
