#include "collectors/opencl/functions.h"

#include "collectors/opencl/commands.h"
#include "collectors/opencl/kernels.h"
#include "collectors/opencl/memory.h"
#include "collectors/opencl/programs.h"
#include "collectors/opencl/queues.h"
#include "report/core/declaration.h"

#include <string.h>

/* After the name and the handler come members of struct opencl_function. */
#define FUNCTION(name, ...) \
    HOOK_GENERIC(#name, opencl_call_handle, (&(struct opencl_function){.handler = __VA_ARGS__}))

#define COUNTED(name) FUNCTION(name, NULL)
#define CREATOR(name, ...) FUNCTION(name, __VA_ARGS__, .result = OPENCL_RETURNS_OBJECT)
#define LAUNCH(name, ...) FUNCTION(name, __VA_ARGS__, .kind = GPU_CALL_LAUNCH)
#define MOVER(name, ...) FUNCTION(name, __VA_ARGS__, .kind = GPU_CALL_TRANSFER)
#define TRANSFER(name, way, ...) MOVER(name, opencl_transfer, .direction = (way), __VA_ARGS__)

static const struct hook program_hooks[] = {
    HOOK_LOOKUP_BY_FIRST("clGetExtensionFunctionAddress"),
    HOOK_LOOKUP_BY_SECOND("clGetExtensionFunctionAddressForPlatform"),

    CREATOR(clCreateProgramWithSource, opencl_program_from_source),
    CREATOR(clCreateProgramWithBinary, opencl_program_from_binary),
    CREATOR(clCreateProgramWithIL, opencl_program_from_il),
    CREATOR(clCreateProgramWithILKHR, opencl_program_from_il),
    CREATOR(clCreateProgramWithBuiltInKernels, opencl_program_from_built_ins),
    FUNCTION(clBuildProgram, opencl_program_build, .kind = GPU_CALL_COMPILE),
    FUNCTION(clCompileProgram, opencl_program_compile, .kind = GPU_CALL_COMPILE),
    CREATOR(clLinkProgram, opencl_program_link, .kind = GPU_CALL_COMPILE),
    CREATOR(clCreateKernel, opencl_kernel_create),
    FUNCTION(clCreateKernelsInProgram, opencl_kernel_create_all),
};

static const struct hook api_hooks[] = {
    CREATOR(clCreateCommandQueue, opencl_queue_create),
    CREATOR(clCreateCommandQueueWithProperties, opencl_queue_create_from_list),
    CREATOR(clCreateCommandQueueWithPropertiesKHR, opencl_queue_create_from_list),
    CREATOR(clCreateCommandBufferKHR, opencl_queue_create_buffer),
    FUNCTION(clGetCommandQueueInfo, opencl_queue_get_info),
    FUNCTION(clSetCommandQueueProperty, opencl_queue_set_property),
    FUNCTION(clGetEventProfilingInfo, opencl_queue_get_profiling),
    FUNCTION(clGetEventInfo, opencl_get_event_info),
    FUNCTION(clReleaseCommandQueue, opencl_collect_before),
    FUNCTION(clGetContextInfo, opencl_collect_before),
    FUNCTION(clReleaseContext, opencl_collect_before),
    FUNCTION(clFinish, opencl_finish, .kind = GPU_CALL_WAIT),
    FUNCTION(clWaitForEvents, opencl_collect_after, .kind = GPU_CALL_WAIT),
    FUNCTION(clFlush, NULL, .kind = GPU_CALL_LAUNCH),
    FUNCTION(clEnqueueMarkerWithWaitList, opencl_barrier),
    FUNCTION(clEnqueueBarrierWithWaitList, opencl_barrier),
    FUNCTION(clEnqueueWaitForEvents, opencl_barrier),

    CREATOR(clCloneKernel, opencl_kernel_clone),
    LAUNCH(clEnqueueNDRangeKernel, opencl_launch_range, .event = 8),
    LAUNCH(clEnqueueTask, opencl_launch_task, .event = 4),
    LAUNCH(clEnqueueNativeKernel, opencl_launch_native, .event = 9),
    LAUNCH(clEnqueueCommandBufferKHR, opencl_launch_command_buffer, .event = 5),

    TRANSFER(clEnqueueReadBuffer, GPU_DEVICE_TO_HOST, .blocking = 2, .size = 4, .host = 5,
             .event = 8),
    TRANSFER(clEnqueueReadBufferRect, GPU_DEVICE_TO_HOST, .blocking = 2, .region = 5, .host = 10,
             .event = 13),
    TRANSFER(clEnqueueReadImage, GPU_DEVICE_TO_HOST, .image = 1, .blocking = 2, .region = 4,
             .host = 7, .event = 10),
    TRANSFER(clEnqueueWriteBuffer, GPU_HOST_TO_DEVICE, .blocking = 2, .size = 4, .host = 5,
             .event = 8),
    TRANSFER(clEnqueueWriteBufferRect, GPU_HOST_TO_DEVICE, .blocking = 2, .region = 5, .host = 10,
             .event = 13),
    TRANSFER(clEnqueueWriteImage, GPU_HOST_TO_DEVICE, .image = 1, .blocking = 2, .region = 4,
             .host = 7, .event = 10),
    TRANSFER(clEnqueueCopyBuffer, GPU_DEVICE_TO_DEVICE, .size = 5, .event = 8),
    TRANSFER(clEnqueueCopyBufferRect, GPU_DEVICE_TO_DEVICE, .region = 5, .event = 12),
    TRANSFER(clEnqueueCopyImage, GPU_DEVICE_TO_DEVICE, .image = 1, .region = 5, .event = 8),
    TRANSFER(clEnqueueCopyImageToBuffer, GPU_DEVICE_TO_DEVICE, .image = 1, .region = 4, .event = 8),
    TRANSFER(clEnqueueCopyBufferToImage, GPU_DEVICE_TO_DEVICE, .image = 2, .region = 5, .event = 8),
    TRANSFER(clEnqueueFillBuffer, GPU_FILL, .size = 5, .event = 8),
    TRANSFER(clEnqueueFillImage, GPU_FILL, .image = 1, .region = 4, .event = 7),
    TRANSFER(clEnqueueSVMMemFill, GPU_FILL, .size = 4, .event = 7),
    TRANSFER(clEnqueueMemFillINTEL, GPU_FILL, .size = 4, .event = 7),
    TRANSFER(clEnqueueMemsetINTEL, GPU_FILL, .size = 3, .event = 6),
    TRANSFER(clEnqueueMigrateMemINTEL, GPU_MIGRATE, .size = 2, .event = 6),
    MOVER(clEnqueueMapBuffer, opencl_transfer_map, .result = OPENCL_RETURNS_OBJECT,
          .direction = GPU_MAP, .blocking = 2, .size = 5, .event = 8),
    MOVER(clEnqueueMapImage, opencl_transfer_map, .result = OPENCL_RETURNS_OBJECT,
          .direction = GPU_MAP, .image = 1, .blocking = 2, .region = 5, .event = 10),
    MOVER(clEnqueueSVMMap, opencl_transfer_map_pointer, .direction = GPU_MAP, .blocking = 1,
          .size = 4, .event = 7),
    MOVER(clEnqueueUnmapMemObject, opencl_transfer_unmap, .event = 5),
    MOVER(clEnqueueSVMUnmap, opencl_transfer_unmap, .event = 4),
    /* These may lead either way. The direction is for the wait at exit, which assumes the worst. */
    MOVER(clEnqueueSVMMemcpy, opencl_transfer_between_pointers, .direction = GPU_DEVICE_TO_HOST,
          .blocking = 1, .host = 2, .size = 4, .event = 7),
    MOVER(clEnqueueMemcpyINTEL, opencl_transfer_between_pointers, .direction = GPU_DEVICE_TO_HOST,
          .blocking = 1, .host = 2, .size = 4, .event = 7),
    MOVER(clEnqueueMigrateMemObjects, opencl_transfer_migrate_objects, .event = 6),
    MOVER(clEnqueueSVMMigrateMem, opencl_transfer_migrate_pointers, .event = 7),

    CREATOR(clCreateBuffer, opencl_memory_create),
    CREATOR(clCreateBufferWithProperties, opencl_memory_create),
    CREATOR(clCreateBufferWithPropertiesINTEL, opencl_memory_create),
    CREATOR(clCreateImage, opencl_memory_create),
    CREATOR(clCreateImage2D, opencl_memory_create),
    CREATOR(clCreateImage3D, opencl_memory_create),
    CREATOR(clCreateImageWithProperties, opencl_memory_create),
    CREATOR(clCreatePipe, opencl_memory_create),
    CREATOR(clCreateSubBuffer, opencl_memory_create_view),
    FUNCTION(clRetainMemObject, opencl_memory_retain),
    FUNCTION(clReleaseMemObject, opencl_memory_release),
    CREATOR(clSVMAlloc, opencl_memory_allocate, .memory = GPU_MEMORY_HOST_SHARED, .size = 2),
    CREATOR(clHostMemAllocINTEL, opencl_memory_allocate, .memory = GPU_MEMORY_PINNED, .size = 2),
    CREATOR(clDeviceMemAllocINTEL, opencl_memory_allocate, .memory = GPU_MEMORY_DEVICE, .device = 1,
            .size = 3),
    CREATOR(clSharedMemAllocINTEL, opencl_memory_allocate, .memory = GPU_MEMORY_HOST_SHARED,
            .device = 1, .size = 3),
    FUNCTION(clSVMFree, opencl_memory_free, .result = OPENCL_RETURNS_NOTHING),
    FUNCTION(clMemFreeINTEL, opencl_memory_free),
    FUNCTION(clMemBlockingFreeINTEL, opencl_memory_free, .kind = GPU_CALL_WAIT),
    FUNCTION(clEnqueueSVMFree, opencl_memory_free_in_queue),

    CREATOR(clCreateContext, NULL),
    CREATOR(clCreateContextFromType, NULL),
    CREATOR(clCreateSampler, NULL),
    CREATOR(clCreateSamplerWithProperties, NULL),
    CREATOR(clCreateUserEvent, NULL),
    CREATOR(clCreateFromGLBuffer, NULL),
    CREATOR(clCreateFromGLRenderbuffer, NULL),
    CREATOR(clCreateFromGLTexture, NULL),
    CREATOR(clCreateFromGLTexture2D, NULL),
    CREATOR(clCreateFromGLTexture3D, NULL),
    COUNTED(clGetPlatformIDs),
    COUNTED(clGetPlatformInfo),
    COUNTED(clGetDeviceIDs),
    COUNTED(clGetDeviceInfo),
    COUNTED(clCreateSubDevices),
    COUNTED(clRetainDevice),
    COUNTED(clReleaseDevice),
    COUNTED(clGetDeviceAndHostTimer),
    COUNTED(clGetHostTimer),
    COUNTED(clRetainContext),
    COUNTED(clSetContextDestructorCallback),
    COUNTED(clRetainCommandQueue),
    COUNTED(clSetDefaultDeviceCommandQueue),
    COUNTED(clGetSupportedImageFormats),
    COUNTED(clGetMemObjectInfo),
    COUNTED(clGetImageInfo),
    COUNTED(clGetPipeInfo),
    COUNTED(clSetMemObjectDestructorCallback),
    COUNTED(clRetainSampler),
    COUNTED(clReleaseSampler),
    COUNTED(clGetSamplerInfo),
    COUNTED(clRetainProgram),
    COUNTED(clReleaseProgram),
    COUNTED(clSetProgramReleaseCallback),
    COUNTED(clSetProgramSpecializationConstant),
    COUNTED(clUnloadCompiler),
    COUNTED(clUnloadPlatformCompiler),
    COUNTED(clGetProgramInfo),
    COUNTED(clGetProgramBuildInfo),
    COUNTED(clRetainKernel),
    COUNTED(clReleaseKernel),
    COUNTED(clSetKernelArg),
    COUNTED(clSetKernelArgSVMPointer),
    COUNTED(clSetKernelArgMemPointerINTEL),
    COUNTED(clSetKernelExecInfo),
    COUNTED(clGetKernelInfo),
    COUNTED(clGetKernelArgInfo),
    COUNTED(clGetKernelWorkGroupInfo),
    COUNTED(clGetKernelSubGroupInfo),
    COUNTED(clRetainEvent),
    COUNTED(clReleaseEvent),
    COUNTED(clSetUserEventStatus),
    COUNTED(clSetEventCallback),
    COUNTED(clEnqueueMarker),
    COUNTED(clEnqueueBarrier),
    COUNTED(clEnqueueAcquireGLObjects),
    COUNTED(clEnqueueReleaseGLObjects),
    COUNTED(clGetGLObjectInfo),
    COUNTED(clGetGLTextureInfo),
    COUNTED(clFinalizeCommandBufferKHR),
    COUNTED(clReleaseCommandBufferKHR),
    COUNTED(clCommandNDRangeKernelKHR),
};

/* A loader asks each vendor's library for these, and then uses them for its own ends. */
static bool wants(const struct hook *hook, const void *caller)
{
    bool loaders_ask = strcmp(hook->name, "clGetPlatformInfo") == 0 ||
                       strcmp(hook->name, "clGetExtensionFunctionAddress") == 0;
    return !loaders_ask || !hook_sibling(caller, "clGetPlatformIDs");
}

const struct hook_table opencl_program_hooks = {program_hooks, COUNT_OF(program_hooks),
                                                .wants = wants};
const struct hook_table opencl_api_hooks = {api_hooks, COUNT_OF(api_hooks), .wants = wants};
