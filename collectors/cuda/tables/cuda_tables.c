#include "collectors/cuda/tables/cuda_tables.h"

#define MAX_ROWS 1024

static const struct column unified_columns[] = {
    {"device", "", "The device's name; empty for the CPU's faults.",
     KEY_NAME(struct cuda_unified_row, device)},
    {"event", "", "host_to_device, device_to_host, device_to_device, gpu_fault or cpu_fault.",
     KEY_NAME(struct cuda_unified_row, event)},
    {"events", "", "Migrations, the CPU's faults, or groups of the GPU's.",
     SUM_OF(struct cuda_unified_row, events)},
    {"bytes", "bytes", "What was migrated.", SUM_OF(struct cuda_unified_row, bytes),
     .optional = true},
    {"total_ns", "ns", "Time spent on them.", SUM_OF(struct cuda_unified_row, total_ns),
     .optional = true},
};

static const struct table_declaration unified_tables[] = {
    {"gpu_unified_memory", "A row for each kind of migration or fault of CUDA's managed memory.",
     COLUMNS(unified_columns), .order = "-total_ns,-events", .keep = "events",
     .hints = "counters opencl,cuda; at-exit *; "
              "words event host_to_device device_to_host device_to_device gpu_fault cpu_fault"},
};

struct row_store cuda_unified_store = {
    "cuda",
    ROWS_OF(struct cuda_unified_row, unified_tables),
    .key_cells = 2,
    .max_rows = MAX_ROWS,
};
REGISTER(row_store, cuda_unified_store);

#define USAGE_SUM(member) SUM_OF(struct cuda_usage_row, member), .hidden = true

static const struct column usage_columns[] = {
    {"device", "", "The device's name.", KEY_NAME(struct cuda_usage_row, device)},
    {"samples", "", "Times that NVML was asked.", SUM_OF(struct cuda_usage_row, samples)},
    {"utilization_samples", "", "Those that gave a utilisation.", USAGE_SUM(utilization_samples)},
    {"utilization_sum", "percent", "Their sum.", USAGE_SUM(utilization_sum)},
    {"memory_utilization_sum", "percent", "The same for memory.",
     USAGE_SUM(memory_utilization_sum)},
    {"utilization_percent", "percent", "Mean share of time with any process's kernel running.",
     REAL_FORMULA("utilization_sum/utilization_samples")},
    {"max_utilization_percent", "percent", "The highest sample of it.",
     MAX_OF(struct cuda_usage_row, max_utilization)},
    {"memory_utilization_percent", "percent", "Mean share of time with its memory being accessed.",
     REAL_FORMULA("memory_utilization_sum/utilization_samples")},
    {"peak_bytes", "bytes",
     "The most device memory that the process held, with its context; empty if NVML does not list "
     "the process, as in most containers.",
     MAX_OF(struct cuda_usage_row, peak_bytes)},
    {"last_bytes", "bytes", "The latest sample of it.", LAST_OF(struct cuda_usage_row, last_bytes)},
};

static const struct table_declaration usage_tables[] = {
    {"gpu_usage", "A row for each CUDA device in use, as NVML sees it.", COLUMNS(usage_columns),
     .order = "device", .keep = "samples", .hints = "counters opencl,cuda; at-exit *"},
};

struct row_store cuda_usage_store = {
    "cuda",
    ROWS_OF(struct cuda_usage_row, usage_tables),
    .key_cells = 1,
    .max_rows = MAX_ROWS,
};
REGISTER(row_store, cuda_usage_store);

#define METRIC(index) SUM_OF(struct cuda_counters_row, metrics[index]), .optional = true

static const struct column counter_columns[] = {
    {"device", "", "The device's name.", KEY_NAME(struct cuda_counters_row, device)},
    {"samples", "", "Samples of the hardware's counters.",
     SUM_OF(struct cuda_counters_row, samples)},
    {"sampled_ns", "ns", "The time that they cover.", SUM_OF(struct cuda_counters_row, sampled_ns)},
    {"dram_read_bytes", "bytes", "Read from the device's memory.", METRIC(CUDA_DRAM_READ_BYTES)},
    {"dram_write_bytes", "bytes", "Written to it.", METRIC(CUDA_DRAM_WRITE_BYTES)},
    {"dram_gb_per_s", "GB/s", "Both, over sampled_ns.",
     REAL_FORMULA("(dram_read_bytes+dram_write_bytes)/sampled_ns")},
    {"l2_sectors", "", "32-byte sectors asked of the L2 cache.", METRIC(CUDA_L2_SECTORS),
     .hidden = true},
    {"l2_bytes", "bytes", "Traffic through the L2 cache.", INTEGER_FORMULA("32*l2_sectors")},
    {"sm_active_cycles", "", "Cycles in which a multiprocessor held a warp, as a mean over them.",
     METRIC(CUDA_SM_ACTIVE_CYCLES)},
    {"sm_elapsed_cycles", "", "All of its cycles.", METRIC(CUDA_SM_ELAPSED_CYCLES)},
    {"sm_active_percent", "percent", "The first as a share of the second.",
     REAL_FORMULA("100*sm_active_cycles/sm_elapsed_cycles")},
};

static const struct table_declaration counter_tables[] = {
    {"gpu_counters", "A row for each CUDA device in use. The counters see all processes on it.",
     COLUMNS(counter_columns), .order = "device", .keep = "samples",
     .hints = "counters gpu-counters; at-exit *"},
};

struct row_store cuda_counters_store = {
    "gpu-counters",
    ROWS_OF(struct cuda_counters_row, counter_tables),
    .key_cells = 1,
    .max_rows = MAX_ROWS,
};
REGISTER(row_store, cuda_counters_store);
