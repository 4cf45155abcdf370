/* The part of NVML's binary interface that is used. Its header is not in every toolkit. */
#pragma once

#define NVML_LIBRARY "libnvidia-ml.so.1"
#define NVML_OK 0
#define NVML_UNKNOWN_BYTES (~0ULL)

struct nvml_utilization {
    unsigned gpu_percent;
    unsigned memory_percent;
};

struct nvml_process {
    unsigned pid;
    unsigned long long used_bytes;
    unsigned gpu_instance;
    unsigned compute_instance;
};

typedef int nvml_init(void);
typedef int nvml_find_device(const char *pci_id, void **device);
typedef int nvml_read_utilization(void *device, struct nvml_utilization *utilization);
typedef int nvml_list_processes(void *device, unsigned *count, struct nvml_process *processes);
