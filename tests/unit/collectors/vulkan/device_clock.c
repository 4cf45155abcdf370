#include "collectors/vulkan/device_clock.h"

#include <criterion/criterion.h>

Test(device_clock, a_duration_may_cross_a_wrap)
{
    struct vulkan_clock clock = vulkan_clock_new(36, 2.5);
    cr_expect_eq(vulkan_clock_between(&clock, (1ULL << 36) - 10, 30), 100);
    cr_expect_eq(vulkan_clock_between(&clock, 30, (1ULL << 36) - 10), -100);
    clock = vulkan_clock_new(64, 1);
    cr_expect_eq(vulkan_clock_between(&clock, UINT64_MAX - 1, 3), 5);
}

Test(device_clock, the_hosts_clock_counts_the_wraps_since_the_anchor)
{
    struct vulkan_clock clock = vulkan_clock_new(16, 4);
    vulkan_clock_anchor(&clock, 60000, 1000);
    const int64_t ticks = 9 * 65536 + 700;
    const int64_t time = 1000 + 4 * ticks;
    cr_expect_eq(vulkan_clock_place(&clock, (60000 + ticks) % 65536, time - 800, time + 9000),
                 time);
}

Test(device_clock, without_calibration_the_quickest_start_sets_the_offset)
{
    struct vulkan_clock clock = vulkan_clock_new(64, 1);
    /* The device's clock is 5000 ahead, and work starts 300, 20 and 100 after each call. */
    cr_expect_eq(vulkan_clock_place(&clock, 6300, 1000, 1900), 1000);
    cr_expect_eq(vulkan_clock_place(&clock, 7020, 2000, 2900), 2000);
    cr_expect_eq(vulkan_clock_place(&clock, 8100, 3000, 3900), 3080);
    /* It has drifted ahead, so that the work would end after it was seen to have ended. */
    cr_expect_eq(vulkan_clock_place(&clock, 9900, 4000, 4200), 4200);
}
