#include "collectors/functions/cycle_clock.h"

#include "shim/base/clock.h"
#include "shim/base/proc_file.h"

#include <string.h>

/* A pair of readings is good to about 30 ns, so this gives the scale to 0.02%. */
#define MIN_CALIBRATION_NS 200000
/* After this the scale stays, since a machine that is suspended stops one clock and not the other.
 */
#define MAX_CALIBRATION_NS 100000000
#define TRIES 5

struct reading {
    uint64_t cycles;
    int64_t ns;
};

_Atomic uint64_t cycle_clock_scale;

static struct reading first;
static _Atomic bool is_settled;
static _Atomic bool is_unsteady;

/* The try that nothing interrupted. */
static struct reading read_both(void)
{
    struct reading best = {0};
    uint64_t best_gap = UINT64_MAX;
    for (int i = 0; i < TRIES; i++) {
        uint64_t before = cycle_clock_read();
        int64_t ns = clock_read(CLOCK_MONOTONIC);
        uint64_t gap = cycle_clock_read() - before;
        if (gap < best_gap) {
            best_gap = gap;
            best = (struct reading){before + gap / 2, ns};
        }
    }
    return best;
}

void cycle_clock_start(void)
{
    first = read_both();
}

/* The kernel takes a counter that it has found unsteady off this list. */
static bool is_trusted_by_kernel(void)
{
#if defined(__x86_64__)
    char sources[256];
    return proc_file_read("/sys/devices/system/clocksource/clocksource0/available_clocksource",
                          sources, sizeof sources) == 0 ||
           strstr(sources, "tsc");
#else
    return true;
#endif
}

bool cycle_clock_calibrate(void)
{
    if (is_settled) {
        return !is_unsteady;
    }
    if (cycle_clock_scale == 0 && !is_trusted_by_kernel()) {
        is_unsteady = true;
    }
    struct reading now = read_both();
    /* A clock that the host has faked may stand still, so the wait is bounded in cycles too. */
    while (now.ns - first.ns < MIN_CALIBRATION_NS &&
           now.cycles - first.cycles < MAX_CALIBRATION_NS) {
        now = read_both();
    }
    is_unsteady = is_unsteady || now.cycles <= first.cycles || now.ns <= first.ns;
    if (is_unsteady) {
        cycle_clock_scale = 1ULL << CYCLE_SCALE_BITS;
    } else if (cycle_clock_scale == 0 || now.ns - first.ns < 10L * MAX_CALIBRATION_NS) {
        cycle_clock_scale =
            (uint64_t)(((unsigned __int128)(now.ns - first.ns) << CYCLE_SCALE_BITS) /
                       (now.cycles - first.cycles));
    }
    is_settled = is_unsteady || now.ns - first.ns >= MAX_CALIBRATION_NS;
    return !is_unsteady;
}
