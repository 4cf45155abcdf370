#include "collectors/vulkan/device_clock.h"

#include "report/core/base/numbers.h"

/* 30 years. A timestamp that is nonsense must not overflow a sum. */
#define FARTHEST 1e18

static int64_t bounded(double number)
{
    return (int64_t)(number > FARTHEST ? FARTHEST : number < -FARTHEST ? -FARTHEST : number);
}

struct vulkan_clock vulkan_clock_new(uint32_t valid_bits, double tick_ns)
{
    return (struct vulkan_clock){
        .mask = valid_bits < 64 ? ((uint64_t)1 << valid_bits) - 1 : UINT64_MAX,
        .tick_ns = tick_ns,
    };
}

int64_t vulkan_clock_between(const struct vulkan_clock *clock, uint64_t from, uint64_t to)
{
    uint64_t back = (from - to) & clock->mask;
    double ticks = back <= clock->mask / 8 ? -(double)back : (double)((to - from) & clock->mask);
    return bounded(ticks * clock->tick_ns);
}

/* The device's clock may have wrapped many times since the anchor, so the host's says how often. */
int64_t vulkan_clock_place(struct vulkan_clock *clock, uint64_t ticks, int64_t earliest,
                           int64_t latest)
{
    int64_t ns = earliest;
    if (clock->has_anchor) {
        int64_t elapsed = bounded((double)(earliest - clock->ns) / clock->tick_ns);
        ns += vulkan_clock_between(clock, clock->ticks + (uint64_t)elapsed, ticks);
    }
    vulkan_clock_anchor(clock, ticks, larger(earliest, smaller(ns, latest)));
    return clock->ns;
}
