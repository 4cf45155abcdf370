#include "collectors/time/rss_rise.h"

#include "report/core/base/numbers.h"
#include "report/core/format.h"
#include "shim/base/clock.h"
#include "shim/base/proc_file.h"

#include <stdatomic.h>
#include <sys/resource.h>

#define BYTES_PER_KIB 1024

/* The kernel visits every thread to sum the process's faults. After a burst, that may take one part
 * in so many of the time. A sample that goes without leaves its share to a later one, or
 * unclaimed. */
#define READING_PART 50
#define READING_BURST_NS 500000000

/* The kernel's figure counts earlier images too, such as a large parent that spawned this one. */
static int64_t inherited_peak_bytes;
static _Atomic int64_t claimed_peak_bytes;
static _Atomic int64_t claimed_faults;
static _Atomic int64_t readings_paid_until_ns;

static int64_t faults_of(const struct rusage *usage)
{
    return usage->ru_minflt + usage->ru_majflt;
}

/* CELL_UNKNOWN, which is below any figure, if it cannot be read. */
static int64_t peak_bytes(const struct rusage *usage)
{
    int64_t bytes = usage->ru_maxrss * BYTES_PER_KIB;
    return bytes > inherited_peak_bytes ? bytes : proc_file_status_bytes("VmHWM");
}

void rss_rise_begin(void)
{
    struct rusage usage = {0};
    getrusage(RUSAGE_SELF, &usage);
    inherited_peak_bytes = usage.ru_maxrss * BYTES_PER_KIB;
    int64_t peak = peak_bytes(&usage);
    claimed_peak_bytes = peak != CELL_UNKNOWN ? peak : inherited_peak_bytes;
    claimed_faults = faults_of(&usage);
    readings_paid_until_ns = 0;
}

int64_t rss_rise_faults(void)
{
    struct rusage usage = {0};
    getrusage(RUSAGE_THREAD, &usage);
    return faults_of(&usage);
}

static bool read_process_usage(struct rusage *usage)
{
    int64_t now = clock_now();
    if (now < readings_paid_until_ns - READING_BURST_NS) {
        return false;
    }
    int64_t cpu_ns = clock_read(CLOCK_THREAD_CPUTIME_ID);
    bool is_read = getrusage(RUSAGE_SELF, usage) == 0;
    cpu_ns = clock_read(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
    readings_paid_until_ns = larger(readings_paid_until_ns, now) + READING_PART * cpu_ns;
    return is_read;
}

int64_t rss_rise_claim(int64_t *faults_seen)
{
    struct rusage usage = {0};
    getrusage(RUSAGE_THREAD, &usage);
    int64_t faults = faults_of(&usage) - *faults_seen;
    if (faults <= 0) {
        return 0;
    }
    *faults_seen += faults;
    int64_t claimed_before = atomic_fetch_add(&claimed_faults, faults);
    int64_t peak = peak_bytes(&usage);
    int64_t claimed = claimed_peak_bytes;
    if (peak <= claimed) {
        return 0;
    }
    if (!read_process_usage(&usage)) {
        *faults_seen -= faults;
        claimed_faults -= faults;
        return 0;
    }
    int64_t all_faults = larger(faults_of(&usage) - claimed_before, faults);
    int64_t share = 0;
    do {
        share = (int64_t)((wide_sum)larger(peak - claimed, 0) * (uint64_t)faults /
                          (uint64_t)all_faults);
    } while (!atomic_compare_exchange_weak(&claimed_peak_bytes, &claimed, claimed + share));
    return share;
}

int64_t rss_rise_unclaimed(void)
{
    struct rusage usage = {0};
    getrusage(RUSAGE_SELF, &usage);
    int64_t claimed = claimed_peak_bytes;
    return larger(peak_bytes(&usage), claimed) - claimed;
}
