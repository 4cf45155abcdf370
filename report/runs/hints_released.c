/* FROZEN. Recordings of the first release carry no hints, so these stand in for them. Never add a
 * table here, and never change an entry: a table's hints belong in its collector's declaration.
 *
 * Since scripts may name these tables whatever a run holds, the list also serves for one that a run
 * does not declare at all. */
#include "report/runs/hints.h"

#define GPU "counters opencl,cuda; at-exit *; words api opencl cuda"
#define CUDA "counters opencl,cuda; at-exit *"
#define PASSES "counters passes; at-exit *"
#define LATENCY "counters regions,heap-latency,opencl,cuda"

// clang-format off
const struct table_declaration hints_released_tables[] = {
    {"benchmarks", .hints = "counters regions; words verdict passed failed skipped"},
    {"compile_items", .hints = PASSES "; words kind header template function"},
    {"compile_passes", .hints = PASSES "; rank 100; diff self_ns hits"},
    {"compile_phase_sizes", .hints = PASSES},
    {"compile_phase_totals", .hints = PASSES},
    {"compile_phases", .hints = PASSES "; "
     "rank 210; measure self_ns time time Time in compiler phases"},
    {"compile_totals", .hints = "counters compile; at-exit *"},
    {"compiles", .hints =
     "counters compile; at-exit *; diff-if-asked wall_ns; diff-keys compiler unit; "
     "words status ok failed abandoned unfinished; rank 100; "
     "lines compile_ns self_ns; headline wall_ns in the longest compile"},
    {"counters", .hints = "counters regions,passes; rank 110; diff value"},
    {"gpu_calls", .hints = GPU},
    {"gpu_counters", .hints = "counters gpu-counters; at-exit *"},
    {"gpu_devices", .hints = GPU},
    {"gpu_idle", .hints = GPU "; "
     "words cause host_code launch_overhead synchronisation copy compile unknown"},
    {"gpu_kernel_shapes", .hints = GPU "; diff-if-asked total_ns"},
    {"gpu_kernels", .hints = GPU "; "
     "rank 60; diff total_ns launches; limit sum(launches) 1; limit total_ns 50ms; "
     "headline sum(launches) kernel launches; headline sum(total_ns) in kernels"},
    {"gpu_memory", .hints = GPU "; "
     "words kind device host_shared pinned managed static pool; rank 70; "
     "diff peak_bytes live_bytes; limit peak_bytes 64KiB"},
    {"gpu_memory_stacks", .hints = GPU "; "
     "words kind device host_shared pinned managed static pool; rank 80; "
     "diff live_bytes peak_bytes; diff-snapshots live_bytes; "
     "measure allocated_bytes allocated alloc_space GPU memory allocated; "
     "measure live_bytes live inuse_space GPU memory never released; "
     "measure allocations allocations alloc_objects GPU memory, count of allocations"},
    {"gpu_queues", .hints = GPU "; diff-if-asked busy_ns"},
    {"gpu_transfers", .hints = GPU "; "
     "rank 65; limit sum(bytes) 64KiB; "
     "words direction host_to_device device_to_host device_to_device host_to_host peer_to_peer "
     "fill map unmap migrate unknown"},
    {"gpu_unified_memory", .hints = CUDA "; "
     "words event host_to_device device_to_host device_to_device gpu_fault cpu_fault"},
    {"gpu_usage", .hints = CUDA},
    {"gpu_waits", .hints = CUDA "; words kind context stream event stream_for_event unknown"},
    {"heap", .hints =
     "counters heap; one-row; heap-level peak_bytes; rank 20; "
     "diff peak_bytes live_bytes allocations requested_bytes; limit peak_bytes 64KiB; "
     "limit live_bytes 64KiB; limit sum(allocations) 100; limit sum(requested_bytes) 64KiB; "
     "headline peak_bytes peak heap; rank 22; headline sum(allocations) allocations"},
    {"heap_sizes", .hints = "counters heap"},
    {"heap_stacks", .hints =
     "counters stacks; breaks-down heap; level live_* at_peak_*; heap-level at_peak_bytes; "
     "exact *large_* *error_*; rank 30; diff live_bytes at_peak_bytes requested_bytes; "
     "diff-snapshots live_bytes; measure at_peak_bytes peak peak_space Heap at the peak; "
     "measure live_bytes live inuse_space Heap live at the end; "
     "measure requested_bytes allocated alloc_space Heap allocated; "
     "measure allocations allocations alloc_objects Heap, count of allocations; "
     "measure live_blocks live-blocks inuse_objects Heap, blocks live at the end; "
     "lines at_peak_bytes"},
    {"kernel_code", .hints =
     "counters compile,cuda; rank 90; diff instructions registers spill_store_bytes; "
     "diff-keys compiler kernel target; limit registers 1; limit spill_store_bytes 0"},
    {"latency", .hints = LATENCY "; "
     "row-unit total mean stdev min p?? max; rank 120; diff mean p99 count; diff-keys metric path"},
    {"latency_buckets", .hints = LATENCY},
    {"latency_levels", .hints = LATENCY "; row-unit total mean min max"},
    {"latency_values", .hints = LATENCY},
    {"latency_window_means", .hints = LATENCY "; at-exit *; words clock ns own"},
    {"latency_windows", .hints = LATENCY "; row-unit mean max; words clock ns own"},
    {"mmap_stacks", .hints =
     "counters mmap; level live_* at_peak_*; exact *; rank 40; diff live_bytes at_peak_bytes; "
     "diff-snapshots live_bytes; measure at_peak_bytes peak peak_space Mappings at the peak; "
     "lines at_peak_bytes; measure live_bytes live inuse_space Mappings live at the end; "
     "measure requested_bytes allocated alloc_space Mappings allocated; "
     "measure allocations allocations alloc_objects Mappings, count of allocations; "
     "measure live_blocks live-blocks inuse_objects Mappings, blocks live at the end"},
    {"process", .hints =
     "one-row; varies max_rss_bytes; words ended exit exec running died; rank 10; "
     "diff wall_ns user_ns system_ns max_rss_bytes; diff-keys; headline wall_ns wall time; "
     "rank 21; headline max_rss_bytes peak resident"},
    {"region_history", .hints = "counters regions; at-exit gpu_*; varies rss_*"},
    {"region_resources", .hints =
     "counters resources; at-exit *; row-unit total mean stdev min max; "
     "words resource cpu_ns cpu_percent process_cpu_percent minor_faults major_faults "
     "rss_delta_bytes rss_peak_delta_bytes committed_delta_bytes committed_peak_delta_bytes "
     "gpu_utilization_percent gpu_memory_delta_bytes gpu_busy_ns gpu_device_bytes "
     "gpu_shared_bytes"},
    {"region_sizes", .hints = "counters regions"},
    {"regions", .hints =
     "counters regions; at-exit gpu_*; rank 50; diff total_ns hits heap_rise_bytes; "
     "limit allocations 100; limit total_ns 50ms; rank 200; "
     "measure self_ns time time Time in regions"},
    {"snapshot_sizes", .hints = "counters regions"},
    {"snapshots", .hints = "counters regions; heap-level heap_bytes heap_peak_bytes"},
    {"threads", .hints = "counters heap; diff-if-asked requested_bytes; diff-keys name"},
    {"timeline", .hints =
     "counters heap,mmap,opencl,cuda; at-exit gpu_*; varies rss_*; "
     "heap-level heap_bytes heap_peak_bytes"},
    {"trace", .hints =
     "counters trace; words kind region range compile phase call kernel transfer"},
    {"warnings", .hints =
     "diff-if-asked count; "
     "words collector compile cuda gpu gpu-counters heap heap-latency hooks mmap opencl options "
     "passes process python recording regions resources stacks timeline trace"},
    {0},
};
// clang-format on
