/* Turns a queue's timestamps, which may wrap, into times of clock_now. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct vulkan_clock {
    uint64_t mask; /* the valid bits */
    double tick_ns;
    /* The anchor: one instant on both clocks. */
    bool has_anchor;
    uint64_t ticks;
    int64_t ns;
};

struct vulkan_clock vulkan_clock_new(uint32_t valid_bits, double tick_ns);

static inline void vulkan_clock_anchor(struct vulkan_clock *clock, uint64_t ticks, int64_t ns)
{
    clock->has_anchor = true;
    clock->ticks = ticks;
    clock->ns = ns;
}

/* The time from one timestamp to another, which is at most 7/8 of a wrap later or 1/8 earlier. */
int64_t vulkan_clock_between(const struct vulkan_clock *clock, uint64_t from, uint64_t to);

/* The time of a timestamp that was written after `earliest`, and no later than `latest`. It becomes
 * the anchor, so each bound that it would have broken corrects all later times. */
int64_t vulkan_clock_place(struct vulkan_clock *clock, uint64_t ticks, int64_t earliest,
                           int64_t latest);
