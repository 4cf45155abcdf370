#include "report/formats/trace_lanes.h"

static int64_t innermost_end(const GArray *ends)
{
    return g_array_index(ends, int64_t, ends->len - 1);
}

int trace_lanes_place(struct trace_lanes *lanes, int64_t start, int64_t end, bool may_nest)
{
    for (int lane = 0; lane < TRACE_MAX_LANES; lane++) {
        if (!lanes->open_ends[lane]) {
            lanes->open_ends[lane] = g_array_new(false, false, sizeof(int64_t));
        }
        GArray *ends = lanes->open_ends[lane];
        while (ends->len > 0 && innermost_end(ends) <= start) {
            g_array_set_size(ends, ends->len - 1);
        }
        if (ends->len == 0 || (may_nest && end <= innermost_end(ends))) {
            g_array_append_val(ends, end);
            return lane;
        }
    }
    return -1;
}

void trace_lanes_release(struct trace_lanes *lanes)
{
    for (int lane = 0; lane < TRACE_MAX_LANES && lanes->open_ends[lane]; lane++) {
        g_array_unref(lanes->open_ends[lane]);
    }
}
