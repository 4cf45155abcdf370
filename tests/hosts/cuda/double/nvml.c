/* The double of NVML. With DOUBLE_CONTAINER set, it lists pids of another namespace. */
#include "collectors/cuda/cupti/nvml_interface.h"
#include "tests/hosts/cuda/double/machine.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

nvml_init nvmlInit_v2;
nvml_find_device nvmlDeviceGetHandleByPciBusId_v2;
nvml_read_utilization nvmlDeviceGetUtilizationRates;
nvml_list_processes nvmlDeviceGetComputeRunningProcesses_v3;

static struct nvml_utilization devices[] = {{10, 5}, {80, 40}};

int nvmlInit_v2(void)
{
    return NVML_OK;
}

/* Its order is not CUDA's. */
int nvmlDeviceGetHandleByPciBusId_v2(const char *pci_id, void **device)
{
    *device = &devices[strcmp(pci_id, "0000:3B:00.0") == 0];
    return NVML_OK;
}

int nvmlDeviceGetUtilizationRates(void *device, struct nvml_utilization *utilization)
{
    machine.nvml_samples[device == &devices[0]]++;
    *utilization = *(struct nvml_utilization *)device;
    return NVML_OK;
}

int nvmlDeviceGetComputeRunningProcesses_v3(void *device, unsigned *count,
                                            struct nvml_process *processes)
{
    (void)device;
    unsigned pid = (unsigned)getpid();
    processes[0] = (struct nvml_process){.pid = pid + 1, .used_bytes = 1};
    processes[1] = (struct nvml_process){.pid = getenv("DOUBLE_CONTAINER") ? pid + 2 : pid,
                                         .used_bytes = 5ULL << 30};
    *count = 2;
    return NVML_OK;
}
