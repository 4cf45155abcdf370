/* Preloaded, this makes time pass in usleep alone, and at once. A host that paces itself by the
 * clock then has the same timeline however busy the machine is. */
#include <time.h>
#include <unistd.h>

#define US_PER_SECOND 1000000

static long slept_us = US_PER_SECOND;

int usleep(useconds_t us)
{
    slept_us += us;
    return 0;
}

int clock_gettime(clockid_t clock, struct timespec *now)
{
    (void)clock;
    now->tv_sec = slept_us / US_PER_SECOND;
    now->tv_nsec = slept_us % US_PER_SECOND * 1000;
    return 0;
}
