/* Creates Vulkan pipelines: a compute one, the same again through vkGetDeviceProcAddr, one with a
 * specialisation constant, and twice two graphics ones in one call. With an argument, it also
 * asks for the statistics of each compute pipeline, and prints them. */
#include <stdio.h>
#include <stdlib.h>
#include <vulkan/vulkan.h>

#define INFO(type) .sType = VK_STRUCTURE_TYPE_##type##_CREATE_INFO
#define OP(words, code) ((words) << 16 | (code))
#define MAIN 0x6e69616d, 0
#define SPIRV_START 0x07230203, 0x10000, 0, 5, 0, OP(2, 17), 1, OP(3, 14), 0, 1
/* void %1() { return; } */
#define EMPTY_FUNCTION \
    OP(2, 19), 2, OP(3, 33), 3, 2, OP(5, 54), 2, 1, 0, 3, OP(2, 248), 4, OP(1, 253), OP(1, 56)

static const uint32_t compute_code[] = {SPIRV_START, OP(5, 15), 5, 1, MAIN, OP(6, 16),
                                        1,           17,        1, 1, 1,    EMPTY_FUNCTION};
static const uint32_t vertex_code[] = {SPIRV_START, OP(5, 15), 0, 1, MAIN, EMPTY_FUNCTION};

static VkDevice device;
static VkPipelineLayout layout;
static int wants_statistics;

static void require(VkResult result)
{
    if (result < 0) {
        fprintf(stderr, "a call gave %d\n", result);
        exit(1);
    }
}

static void open_device(void)
{
    VkInstance instance;
    VkPhysicalDevice physical;
    require(vkCreateInstance(&(VkInstanceCreateInfo){INFO(INSTANCE)}, NULL, &instance));
    require(vkEnumeratePhysicalDevices(instance, &(uint32_t){1}, &physical));
    VkDeviceQueueCreateInfo queue = {INFO(DEVICE_QUEUE), .queueCount = 1,
                                     .pQueuePriorities = &(float){1}};
    VkDeviceCreateInfo info = {INFO(DEVICE), .queueCreateInfoCount = 1,
                               .pQueueCreateInfos = &queue};
    info.enabledExtensionCount = wants_statistics;
    info.ppEnabledExtensionNames =
        (const char *[]){VK_KHR_PIPELINE_EXECUTABLE_PROPERTIES_EXTENSION_NAME};
    require(vkCreateDevice(physical, &info, NULL, &device));
    require(vkCreatePipelineLayout(device, &(VkPipelineLayoutCreateInfo){INFO(PIPELINE_LAYOUT)},
                                   NULL, &layout));
}

static VkPipelineShaderStageCreateInfo stage_of(VkShaderStageFlagBits stage, const uint32_t *code,
                                                size_t size)
{
    VkPipelineShaderStageCreateInfo info = {INFO(PIPELINE_SHADER_STAGE), .stage = stage,
                                            .pName = "main"};
    VkShaderModuleCreateInfo module = {INFO(SHADER_MODULE), .codeSize = size, .pCode = code};
    require(vkCreateShaderModule(device, &module, NULL, &info.module));
    return info;
}

#define CALL(function, ...) \
    require(((PFN_##function)vkGetDeviceProcAddr(device, #function))(device, __VA_ARGS__))

static void print_statistics(VkPipeline pipeline)
{
    VkPipelineInfoKHR info = {VK_STRUCTURE_TYPE_PIPELINE_INFO_KHR, .pipeline = pipeline};
    VkPipelineExecutablePropertiesKHR properties = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_PROPERTIES_KHR};
    CALL(vkGetPipelineExecutablePropertiesKHR, &info, &(uint32_t){1}, &properties);
    printf("\nSubgroup=%u\n", properties.subgroupSize);
    VkPipelineExecutableInfoKHR executable = {VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_INFO_KHR,
                                              .pipeline = pipeline};
    static VkPipelineExecutableStatisticKHR statistics[64];
    uint32_t count = 64;
    CALL(vkGetPipelineExecutableStatisticsKHR, &executable, &count, statistics);
    for (uint32_t i = 0; i < count; i++) {
        printf("%s=%lu\n", statistics[i].name, (unsigned long)statistics[i].value.u64);
    }
}

static void create_compute(PFN_vkCreateComputePipelines create, const VkSpecializationInfo *values)
{
    VkComputePipelineCreateInfo info = {
        INFO(COMPUTE_PIPELINE),
        .stage = stage_of(VK_SHADER_STAGE_COMPUTE_BIT, compute_code, sizeof compute_code),
        .layout = layout,
    };
    VkPipeline pipeline;
    info.stage.pSpecializationInfo = values;
    info.flags = wants_statistics ? VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR : 0;
    require(create(device, VK_NULL_HANDLE, 1, &info, NULL, &pipeline));
    if (wants_statistics) {
        print_statistics(pipeline);
    }
    vkDestroyPipeline(device, pipeline, NULL);
    vkDestroyShaderModule(device, info.stage.module, NULL);
}

static void create_graphics(void)
{
    VkRenderPass pass;
    VkRenderPassCreateInfo pass_info = {INFO(RENDER_PASS), .subpassCount = 1,
                                        .pSubpasses = &(VkSubpassDescription){0}};
    require(vkCreateRenderPass(device, &pass_info, NULL, &pass));
    VkPipelineShaderStageCreateInfo stage =
        stage_of(VK_SHADER_STAGE_VERTEX_BIT, vertex_code, sizeof vertex_code);
    VkGraphicsPipelineCreateInfo info = {
        INFO(GRAPHICS_PIPELINE),
        .stageCount = 1,
        .pStages = &stage,
        .pVertexInputState =
            &(VkPipelineVertexInputStateCreateInfo){INFO(PIPELINE_VERTEX_INPUT_STATE)},
        .pInputAssemblyState =
            &(VkPipelineInputAssemblyStateCreateInfo){INFO(PIPELINE_INPUT_ASSEMBLY_STATE)},
        .pRasterizationState =
            &(VkPipelineRasterizationStateCreateInfo){INFO(PIPELINE_RASTERIZATION_STATE),
                                                      .rasterizerDiscardEnable = 1, .lineWidth = 1},
        .layout = layout,
        .renderPass = pass,
    };
    VkPipeline pipelines[2];
    require(vkCreateGraphicsPipelines(
        device, VK_NULL_HANDLE, 2, (VkGraphicsPipelineCreateInfo[]){info, info}, NULL, pipelines));
}

int main(int argc, char **argv)
{
    (void)argv;
    wants_statistics = argc > 1;
    open_device();
    create_compute(vkCreateComputePipelines, NULL);
    create_compute(
        (PFN_vkCreateComputePipelines)vkGetDeviceProcAddr(device, "vkCreateComputePipelines"),
        NULL);
    create_compute(vkCreateComputePipelines,
                   &(VkSpecializationInfo){1, &(VkSpecializationMapEntry){0, 0, 4}, 4, &(int){7}});
    create_graphics();
    create_graphics();
    printf("%zu %zu\n", sizeof compute_code, 2 * sizeof vertex_code);
    return 0;
}
