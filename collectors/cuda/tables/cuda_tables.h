/* The tables that only CUDA fills. They are declared in every build, so that the reference and
 * `perfshim check` know them even where the toolkit is missing. */
#pragma once

#include "shim/record/rows.h"

struct cuda_unified_row {
    cell device;
    cell event;
    cell events;
    cell bytes;
    cell total_ns;
};

struct cuda_usage_row {
    cell device;
    cell samples;
    cell utilization_samples;
    cell utilization_sum;
    cell memory_utilization_sum;
    cell max_utilization;
    cell peak_bytes;
    cell last_bytes;
};

enum cuda_metric {
    CUDA_DRAM_READ_BYTES,
    CUDA_DRAM_WRITE_BYTES,
    CUDA_L2_SECTORS,
    CUDA_SM_ACTIVE_CYCLES,
    CUDA_SM_ELAPSED_CYCLES,
    CUDA_METRICS,
};

struct cuda_counters_row {
    cell device;
    cell samples;
    cell sampled_ns;
    cell metrics[CUDA_METRICS];
};

extern INTERNAL struct row_store cuda_unified_store;
extern INTERNAL struct row_store cuda_usage_store;
extern INTERNAL struct row_store cuda_counters_store;
