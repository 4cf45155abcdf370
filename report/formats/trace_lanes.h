/* Slices on one track of a trace must nest. This spreads the events of one thread or queue over as
 * many lanes as it takes. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define TRACE_MAX_LANES 32

/* All zeros is a track with no events. */
struct trace_lanes {
    GArray *open_ends[TRACE_MAX_LANES]; /* of the slices open on each lane, outermost first */
};

/* The first lane where the event fits, or -1 if there is none. Events must come in order of their
 * start, the longer first. One that may not nest needs a lane with nothing open. */
int trace_lanes_place(struct trace_lanes *lanes, int64_t start, int64_t end, bool may_nest);

void trace_lanes_release(struct trace_lanes *lanes);
