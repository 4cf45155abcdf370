/* Creates Vulkan pipelines: a compute one, the same again through vkGetDeviceProcAddr, one with a
 * specialisation constant, and twice two graphics ones in one call. */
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

static void create_compute(PFN_vkCreateComputePipelines create, const VkSpecializationInfo *values)
{
    VkComputePipelineCreateInfo info = {
        INFO(COMPUTE_PIPELINE),
        .stage = stage_of(VK_SHADER_STAGE_COMPUTE_BIT, compute_code, sizeof compute_code),
        .layout = layout,
    };
    VkPipeline pipeline;
    info.stage.pSpecializationInfo = values;
    require(create(device, VK_NULL_HANDLE, 1, &info, NULL, &pipeline));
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

int main(void)
{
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
