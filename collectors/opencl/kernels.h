/* The names of kernels, and what the driver says of their code. */
#pragma once

#include "collectors/opencl/call.h"

/* The driver is asked only once for each kernel. */
name_id opencl_kernel_name(const struct opencl_driver *driver, cl_kernel kernel);

/* With the local arguments that are set now. */
struct gpu_resources opencl_kernel_resources(const struct opencl_driver *driver, cl_kernel kernel,
                                             cl_device_id device);

/* Handlers. */
void opencl_kernel_create(struct opencl_call *call);
void opencl_kernel_create_all(struct opencl_call *call);
void opencl_kernel_clone(struct opencl_call *call);
