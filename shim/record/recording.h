/* This process's recording: a log of records that only grows, up to a cap.
 * Collectors reach it through rows.h and names.h.
 *
 * It starts in private memory and then moves, at the same addresses, into a file mapped shared, so
 * that the kernel keeps it however the process ends. A record never moves. In a forked child the
 * parent's records turn into zeroed scratch memory, so a stale pointer does no harm. */
#pragma once

#include "report/core/base/arena.h"
#include "report/core/format.h"
#include "shim/base/compiler.h"

/* Segments double in size, so the address space used stays within twice what is recorded. */
#define RECORDING_FIRST_SEGMENT_SHIFT 18
#define RECORDING_SEGMENTS 16

/* For each segment, its address less its offset in the recording. */
extern INTERNAL uintptr_t recording_segment_bases[RECORDING_SEGMENTS];

static inline unsigned recording_segment_of(uint64_t offset)
{
    return (unsigned)(63 - __builtin_clzll((offset >> RECORDING_FIRST_SEGMENT_SHIFT) + 1));
}

/* Most recordings fit the first segment, and a predicted branch has its base at hand sooner. */
static inline void *recording_address(uint64_t offset)
{
    if (LIKELY(offset >> RECORDING_FIRST_SEGMENT_SHIFT == 0)) {
        return (void *)(recording_segment_bases[0] + offset);
    }
    return (void *)(recording_segment_bases[recording_segment_of(offset)] + offset);
}

enum record_placement {
    RECORD_PACKED,
    RECORD_OWN_CACHE_LINES, /* for what one thread writes on a hot path */
};

void recording_set_cap(uint64_t bytes);

/* Starts an empty recording in memory, in place of any inherited one. False without memory. */
bool recording_begin(void);

/* Reserves a zeroed record and returns the offset of its payload, which readers skip until it is
 * published. Returns 0, and counts the loss, if the recording is full. Keeps errno. */
uint64_t recording_append(size_t payload_bytes, enum record_placement placement);
void recording_publish(void *payload, enum record_type type, unsigned subtype);

/* Moves the recording into the empty file open at `descriptor`, which the caller then closes. No
 * other thread may be writing rows. Returns 0, or an errno with the recording still in memory. */
int recording_move_to_file(int descriptor);

/* True while everything recorded is in the file. False before the move, and once a full disk has
 * sent the rest to memory. */
bool recording_is_in_file(void);

void recording_set_state(enum recording_state state);
void recording_note_time(void);
void recording_set_flag(enum recording_flag flag);

/* Cuts the sparse file down to what is used, when the process is about to end; later records stay
 * in memory. `recording_untrim` undoes that after a failed exec. */
void recording_trim(int descriptor);
void recording_untrim(int descriptor);

/* A copy in one piece, taken with no lock, or NULL. Its header tells its size. */
struct recording_header *recording_copy(struct arena *arena);

/* Takes a recording that is wholly in its file out of RSS. Its pages come back when touched. */
void recording_drop_pages(void);
