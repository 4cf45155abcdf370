/* Lays a device's commands out in time, to find how long it was busy and why it was idle. */
#pragma once

#include "collectors/gpu/gpu_order.h"

struct gpu_idle_row;

/* The idle time before one kernel, by cause. All zeros is a kernel with no rows yet. */
struct gpu_idle_rows {
    name_id next_kernel;
    struct gpu_idle_row *by_cause[GPU_CAUSES];
};

/* All zeros is a device that has run nothing. */
struct gpu_sweep {
    bool has_run;
    int64_t last_start;
    int64_t busy_until;
    int64_t explained_until; /* before it, a kernel ran or the time has its cause */
    /* The gap since the last kernel. Until another ends it, it shows with no next kernel. */
    struct gpu_gap {
        unsigned causes; /* a bit for each that has time */
        int64_t ns[GPU_CAUSES];
        int64_t transfer_ns;
    } gap;
    bool gap_is_shown;
    struct gpu_idle_rows open_rows;
    /* Busy time that `timeline` has not been told of, all from the step that starts here. */
    int64_t step_start;
    int64_t step_busy_ns;
};

/* With the device's lock held, and in order of start. */
void gpu_idle_sweep(struct gpu_device *device, const struct gpu_span *span);

/* Likewise, when no command is left to sweep that starts before `time`. */
void gpu_idle_catch_up(struct gpu_device *device, int64_t time);

/* In a forked child, whose clock starts again. */
void gpu_idle_forget_pauses(void);
