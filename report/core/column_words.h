/* What some columns of text can hold, for their `words` hints. These lists have grown since the
 * first release, or will. The command needs them too, for a run that lacks the table or is older.
 */
#pragma once

#define WORDS_API "opencl cuda vulkan"
#define WORDS_COMPILE_STATUS "ok failed cached abandoned unfinished"
#define WORDS_TRACE_KIND "region range compile phase call kernel transfer function"

#define WORDS_COLLECTOR                                                                           \
    "compile cuda functions gpu gpu-counters heap heap-latency hooks mmap opencl options passes " \
    "process python recording regions resources stacks timeline trace vulkan vulkan-times"

#define WORDS_RESOURCE                                                                   \
    "cpu_ns cpu_percent process_cpu_percent minor_faults major_faults rss_delta_bytes "  \
    "rss_peak_delta_bytes committed_delta_bytes committed_peak_delta_bytes "             \
    "gpu_utilization_percent gpu_memory_delta_bytes gpu_busy_ns gpu_device_bytes "       \
    "gpu_shared_bytes process_minor_faults process_major_faults gpu_device_delta_bytes " \
    "gpu_shared_delta_bytes"
