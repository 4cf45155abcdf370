/* Utilisation and the process's device memory, from the library that nvidia-smi uses. */
#pragma once

/* From the injection hook. */
void cuda_nvml_load(void);

/* On the polling thread: one sample of each device in use. */
void cuda_nvml_sample(void);
