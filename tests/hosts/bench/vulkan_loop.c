/* Usage: vulkan_loop record|submit COUNT. Records COUNT dispatches of an empty shader and submits
 * none, or submits a buffer with one dispatch COUNT times. It works in batches, and prints the
 * median batch's seconds of CPU time for one call, and its peak RSS in KiB. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <vulkan/vulkan.h>

#define BATCH 250
#define MAX_BATCHES 40000

/* SPIR-V for `void main() {}`, with groups of one thread. */
/* clang-format off */
static const uint32_t empty_shader[] = {
    0x07230203, 0x10000, 0, 5, 0,
    0x20011, 1,                      /* OpCapability Shader */
    0x3000e, 0, 1,                   /* OpMemoryModel Logical GLSL450 */
    0x5000f, 5, 1, 0x6e69616d, 0,    /* OpEntryPoint GLCompute %1 "main" */
    0x60010, 1, 17, 1, 1, 1,         /* OpExecutionMode %1 LocalSize 1 1 1 */
    0x20013, 2,                      /* %2 = OpTypeVoid */
    0x30021, 3, 2,                   /* %3 = OpTypeFunction %2 */
    0x50036, 2, 1, 0, 3,             /* %1 = OpFunction %2 None %3 */
    0x200f8, 4,                      /* OpLabel */
    0x100fd,                         /* OpReturn */
    0x10038,                         /* OpFunctionEnd */
};
/* clang-format on */

static VkDevice device;
static VkQueue queue;
static VkPipeline pipeline;
static VkCommandBuffer buffers[BATCH];

static void check(VkResult result)
{
    if (result < 0) {
        errx(1, "Vulkan error %d", result);
    }
}

static void open_device(void)
{
    VkInstance instance;
    VkInstanceCreateInfo instance_info = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO};
    check(vkCreateInstance(&instance_info, NULL, &instance));
    VkPhysicalDevice physical;
    check(vkEnumeratePhysicalDevices(instance, &(uint32_t){1}, &physical));
    VkDeviceQueueCreateInfo queue_info = {VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                          .queueCount = 1, .pQueuePriorities = &(float){1}};
    VkDeviceCreateInfo device_info = {VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                      .queueCreateInfoCount = 1, .pQueueCreateInfos = &queue_info};
    check(vkCreateDevice(physical, &device_info, NULL, &device));
    vkGetDeviceQueue(device, 0, 0, &queue);

    VkCommandBufferAllocateInfo buffers_info = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                                .commandBufferCount = BATCH};
    VkCommandPoolCreateInfo pool_info = {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                         .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT};
    check(vkCreateCommandPool(device, &pool_info, NULL, &buffers_info.commandPool));
    check(vkAllocateCommandBuffers(device, &buffers_info, buffers));
}

static void make_pipeline(void)
{
    VkComputePipelineCreateInfo info = {
        VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .stage = {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                  .stage = VK_SHADER_STAGE_COMPUTE_BIT, .pName = "main"},
    };
    VkShaderModuleCreateInfo module_info = {VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                            .codeSize = sizeof empty_shader, .pCode = empty_shader};
    VkPipelineLayoutCreateInfo layout = {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO};
    check(vkCreateShaderModule(device, &module_info, NULL, &info.stage.module));
    check(vkCreatePipelineLayout(device, &layout, NULL, &info.layout));
    check(vkCreateComputePipelines(device, VK_NULL_HANDLE, 1, &info, NULL, &pipeline));
}

static double thread_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static double record(VkCommandBuffer buffer, int dispatches)
{
    VkCommandBufferBeginInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    check(vkBeginCommandBuffer(buffer, &info));
    vkCmdBindPipeline(buffer, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
    double start = thread_seconds();
    for (int i = 0; i < dispatches; i++) {
        vkCmdDispatch(buffer, 1, 1, 1);
    }
    double seconds = thread_seconds() - start;
    check(vkEndCommandBuffer(buffer));
    return seconds;
}

static double submit_batch(void)
{
    double start = thread_seconds();
    for (int i = 0; i < BATCH; i++) {
        VkSubmitInfo info = {VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1,
                             .pCommandBuffers = &buffers[i]};
        check(vkQueueSubmit(queue, 1, &info, VK_NULL_HANDLE));
    }
    double seconds = thread_seconds() - start;
    check(vkQueueWaitIdle(queue));
    return seconds;
}

/* getrusage's figure is never below that of the process that started this one. */
static long peak_kib(void)
{
    FILE *status = fopen("/proc/self/status", "r");
    char line[256];
    long kib = 0;
    while (fgets(line, sizeof line, status)) {
        kib = strncmp(line, "VmHWM:", 6) == 0 ? atol(line + 6) : kib;
    }
    fclose(status);
    return kib;
}

static int by_value(const void *left, const void *right)
{
    double difference = *(const double *)left - *(const double *)right;
    return (difference > 0) - (difference < 0);
}

int main(int argc, char **argv)
{
    static double seconds[MAX_BATCHES];
    long batches = argc == 3 ? atol(argv[2]) / BATCH : 0;
    if (batches < 1 || batches > MAX_BATCHES) {
        errx(2, "usage: vulkan_loop record|submit COUNT");
    }
    open_device();
    make_pipeline();
    for (int i = 0; i < BATCH; i++) {
        record(buffers[i], 1);
    }
    for (long i = 0; i < batches; i++) {
        seconds[i] = strcmp(argv[1], "record") == 0 ? record(buffers[0], BATCH) : submit_batch();
    }
    qsort(seconds, (size_t)batches, sizeof seconds[0], by_value);
    printf("%g %ld\n", seconds[batches / 2] / BATCH, peak_kib());
    return 0;
}
