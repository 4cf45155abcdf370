/* Preloaded into GCC, this makes time pass by work alone: a hundredth of a second for every 64
 * bytes that GCC takes from its garbage collector. GCC's report and perfshim then read one clock,
 * which no other load on the machine can move. */
#include <stddef.h>
#include <sys/times.h>
#include <time.h>

#define BYTES_PER_TICK 64
#define TICKS_PER_SECOND 100

extern size_t timevar_ggc_mem_total __attribute__((weak));

static long ticks(void)
{
    return &timevar_ggc_mem_total ? (long)(timevar_ggc_mem_total / BYTES_PER_TICK) : 0;
}

clock_t times(struct tms *used)
{
    *used = (struct tms){.tms_utime = ticks()};
    return ticks();
}

int clock_gettime(clockid_t clock, struct timespec *now)
{
    (void)clock;
    now->tv_sec = ticks() / TICKS_PER_SECOND;
    now->tv_nsec = ticks() % TICKS_PER_SECOND * (1000000000 / TICKS_PER_SECOND);
    return 0;
}
