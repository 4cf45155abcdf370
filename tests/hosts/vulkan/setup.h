/* A device with one queue, and helpers that end the program on any error. */
#pragma once

#ifdef WITH_VOLK
#define VOLK_IMPLEMENTATION
#include <volk.h>
#else
#include <vulkan/vulkan.h>
#endif

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "spin.h"
#include "spin_by_id.h"

#define TYPE(name) VK_STRUCTURE_TYPE_##name
#define CHECK(call) check((call), #call)
#define EXTENSION(name) ((PFN_##name)vkGetInstanceProcAddr(instance, #name))
#define VALUE_BYTES 65536
#define COPIED (VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT)
#define SIMULTANEOUS VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT

struct buffer {
    VkBuffer handle;
    VkDeviceMemory memory;
    uint32_t *words;
};

static VkInstance instance;
static VkPhysicalDevice physical;
static VkDevice device;
static VkQueue queue;
static _Thread_local VkCommandPool pool;
static _Thread_local VkFence fence;
static VkDescriptorSetLayout set_layout;
static VkDescriptorPool set_pool;
static VkDescriptorSet set;
static VkPipelineLayout layout;
static struct buffer values;
static VkPipeline pipelines[16];
static size_t pipeline_count;

static void check(VkResult result, const char *call)
{
    if (result != VK_SUCCESS) {
        fprintf(stderr, "%s: %d\n", call, result);
        exit(1);
    }
}

static VkDeviceMemory allocate(VkDeviceSize bytes, uint32_t type)
{
    VkDeviceMemory memory;
    VkMemoryAllocateInfo info = {TYPE(MEMORY_ALLOCATE_INFO), NULL, bytes, type};
    CHECK(vkAllocateMemory(device, &info, NULL, &memory));
    return memory;
}

static struct buffer make_buffer(VkDeviceSize bytes, VkBufferUsageFlags usage, uint32_t type)
{
    struct buffer buffer;
    VkBufferCreateInfo info = {TYPE(BUFFER_CREATE_INFO), .size = bytes, .usage = usage};
    CHECK(vkCreateBuffer(device, &info, NULL, &buffer.handle));
    buffer.memory = allocate(bytes, type);
    CHECK(vkBindBufferMemory(device, buffer.handle, buffer.memory, 0));
    CHECK(vkMapMemory(device, buffer.memory, 0, bytes, 0, (void **)&buffer.words));
    memset(buffer.words, 0, bytes);
    return buffer;
}

static void destroy_buffer(struct buffer buffer)
{
    vkDestroyBuffer(device, buffer.handle, NULL);
    vkFreeMemory(device, buffer.memory, NULL);
}

/* With volk, DEVICE_FUNCTIONS takes them from vkGetDeviceProcAddr. */
static void open_device(void)
{
    VkApplicationInfo application = {TYPE(APPLICATION_INFO), .apiVersion = VK_API_VERSION_1_3};
    VkInstanceCreateInfo about = {
        TYPE(INSTANCE_CREATE_INFO), .pApplicationInfo = &application, .enabledExtensionCount = 1,
        .ppEnabledExtensionNames = (const char *[]){VK_EXT_DEBUG_UTILS_EXTENSION_NAME}};
#ifdef WITH_VOLK
    CHECK(volkInitialize());
#endif
    CHECK(vkCreateInstance(&about, NULL, &instance));
#ifdef WITH_VOLK
    volkLoadInstance(instance);
#endif
    CHECK(vkEnumeratePhysicalDevices(instance, &(uint32_t){1}, &physical));
    VkPhysicalDeviceVulkan11Features first = {TYPE(PHYSICAL_DEVICE_VULKAN_1_1_FEATURES),
                                              .multiview = true};
    VkPhysicalDeviceVulkan12Features second = {TYPE(PHYSICAL_DEVICE_VULKAN_1_2_FEATURES), &first,
                                               .timelineSemaphore = true};
    VkPhysicalDeviceVulkan13Features third = {TYPE(PHYSICAL_DEVICE_VULKAN_1_3_FEATURES), &second,
                                              .synchronization2 = true, .dynamicRendering = true,
                                              .maintenance4 = true};
    VkDeviceQueueCreateInfo queues = {TYPE(DEVICE_QUEUE_CREATE_INFO), .queueCount = 1,
                                      .pQueuePriorities = &(float){1}};
    VkDeviceCreateInfo info = {TYPE(DEVICE_CREATE_INFO),
                               &third,
                               .queueCreateInfoCount = 1,
                               .pQueueCreateInfos = &queues,
                               .enabledExtensionCount = 1,
                               .ppEnabledExtensionNames =
                                   (const char *[]){VK_KHR_SYNCHRONIZATION_2_EXTENSION_NAME}};
    CHECK(vkCreateDevice(physical, &info, NULL, &device));
#ifdef WITH_VOLK
    if (getenv("DEVICE_FUNCTIONS")) {
        volkLoadDevice(device);
    }
#endif
    vkGetDeviceQueue(device, 0, 0, &queue);
}

static void set_up_thread(void)
{
    VkCommandPoolCreateInfo commands = {TYPE(COMMAND_POOL_CREATE_INFO),
                                        .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT};
    CHECK(vkCreateCommandPool(device, &commands, NULL, &pool));
    CHECK(vkCreateFence(device, &(VkFenceCreateInfo){TYPE(FENCE_CREATE_INFO)}, NULL, &fence));
}

static void set_up(void)
{
    open_device();
    set_up_thread();
    values = make_buffer(
        VALUE_BYTES,
        COPIED | VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT, 0);
    const VkDescriptorType storage = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
    VkDescriptorSetLayoutBinding binding = {0, storage, 1, VK_SHADER_STAGE_COMPUTE_BIT};
    VkDescriptorSetLayoutCreateInfo bindings = {TYPE(DESCRIPTOR_SET_LAYOUT_CREATE_INFO),
                                                .bindingCount = 1, .pBindings = &binding};
    CHECK(vkCreateDescriptorSetLayout(device, &bindings, NULL, &set_layout));
    VkPipelineLayoutCreateInfo sets = {TYPE(PIPELINE_LAYOUT_CREATE_INFO), .setLayoutCount = 1,
                                       .pSetLayouts = &set_layout};
    CHECK(vkCreatePipelineLayout(device, &sets, NULL, &layout));
    VkDescriptorPoolCreateInfo sizes = {TYPE(DESCRIPTOR_POOL_CREATE_INFO), .maxSets = 1,
                                        .poolSizeCount = 1,
                                        .pPoolSizes = &(VkDescriptorPoolSize){storage, 1}};
    CHECK(vkCreateDescriptorPool(device, &sizes, NULL, &set_pool));
    VkDescriptorSetAllocateInfo wanted = {TYPE(DESCRIPTOR_SET_ALLOCATE_INFO), NULL, set_pool, 1,
                                          &set_layout};
    CHECK(vkAllocateDescriptorSets(device, &wanted, &set));
    VkWriteDescriptorSet write = {
        TYPE(WRITE_DESCRIPTOR_SET), .dstSet = set, .descriptorCount = 1, .descriptorType = storage,
        .pBufferInfo = &(VkDescriptorBufferInfo){values.handle, 0, VK_WHOLE_SIZE}};
    vkUpdateDescriptorSets(device, 1, &write, 0, NULL);
}

static void tear_down(void)
{
    while (pipeline_count > 0) {
        vkDestroyPipeline(device, pipelines[--pipeline_count], NULL);
    }
    vkDestroyCommandPool(device, pool, NULL);
    vkDestroyDescriptorPool(device, set_pool, NULL);
    vkDestroyPipelineLayout(device, layout, NULL);
    vkDestroyDescriptorSetLayout(device, set_layout, NULL);
    vkDestroyFence(device, fence, NULL);
    destroy_buffer(values);
    vkDestroyDevice(device, NULL);
    vkDestroyInstance(instance, NULL);
}

static void set_name(VkObjectType type, const void *handle, const char *name)
{
    VkDebugUtilsObjectNameInfoEXT info = {TYPE(DEBUG_UTILS_OBJECT_NAME_INFO_EXT), NULL, type,
                                          (uintptr_t)handle, name};
    CHECK(EXTENSION(vkSetDebugUtilsObjectNameEXT)(device, &info));
}

static VkShaderModule make_module(const uint32_t *code, size_t bytes)
{
    VkShaderModule module;
    VkShaderModuleCreateInfo info = {TYPE(SHADER_MODULE_CREATE_INFO), NULL, 0, bytes, code};
    CHECK(vkCreateShaderModule(device, &info, NULL, &module));
    return module;
}

static VkPipeline pipeline_of(VkShaderModule module, uint32_t width, uint32_t rounds)
{
    VkSpecializationInfo constants = {2, (VkSpecializationMapEntry[]){{0, 0, 4}, {1, 4, 4}}, 8,
                                      (uint32_t[]){width, rounds}};
    VkComputePipelineCreateInfo info = {
        TYPE(COMPUTE_PIPELINE_CREATE_INFO), .flags = VK_PIPELINE_CREATE_DISPATCH_BASE_BIT,
        .stage = {TYPE(PIPELINE_SHADER_STAGE_CREATE_INFO), NULL, 0, VK_SHADER_STAGE_COMPUTE_BIT,
                  module, "main", &constants},
        .layout = layout};
    CHECK(vkCreateComputePipelines(device, NULL, 1, &info, NULL, &pipelines[pipeline_count]));
    return pipelines[pipeline_count++];
}

static VkPipeline make_pipeline(const char *name, uint32_t rounds)
{
    VkShaderModule module = make_module(spin, sizeof spin);
    VkPipeline pipeline = pipeline_of(module, 16, rounds);
    vkDestroyShaderModule(device, module, NULL);
    set_name(VK_OBJECT_TYPE_PIPELINE, pipeline, name);
    return pipeline;
}

static VkCommandBuffer begin_again(VkCommandBuffer commands, VkCommandBufferUsageFlags flags)
{
    VkCommandBufferInheritanceInfo inherited = {TYPE(COMMAND_BUFFER_INHERITANCE_INFO)};
    VkCommandBufferBeginInfo info = {TYPE(COMMAND_BUFFER_BEGIN_INFO), NULL, flags, &inherited};
    CHECK(vkBeginCommandBuffer(commands, &info));
    return commands;
}

static VkCommandBuffer begin_at(VkCommandBufferLevel level, VkCommandBufferUsageFlags flags)
{
    VkCommandBuffer commands;
    VkCommandBufferAllocateInfo info = {TYPE(COMMAND_BUFFER_ALLOCATE_INFO), NULL, pool, level, 1};
    CHECK(vkAllocateCommandBuffers(device, &info, &commands));
    return begin_again(commands, flags);
}

static VkCommandBuffer begin(VkCommandBufferUsageFlags flags)
{
    return begin_at(VK_COMMAND_BUFFER_LEVEL_PRIMARY, flags);
}

static void barrier(VkCommandBuffer commands)
{
    VkMemoryBarrier all = {TYPE(MEMORY_BARRIER), NULL, VK_ACCESS_MEMORY_WRITE_BIT,
                           VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT};
    vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                         VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 1, &all, 0, NULL, 0, NULL);
}

static void bind(VkCommandBuffer commands, VkPipeline pipeline)
{
    barrier(commands);
    vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
    vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, layout, 0, 1, &set, 0, NULL);
}

static void dispatch(VkCommandBuffer commands, VkPipeline pipeline, uint32_t groups)
{
    bind(commands, pipeline);
    vkCmdDispatch(commands, groups, 1, 1);
}

static VkCommandBuffer end(VkCommandBuffer commands)
{
    CHECK(vkEndCommandBuffer(commands));
    return commands;
}

static VkResult submit(uint32_t count, const VkCommandBuffer *commands, VkFence signalled)
{
    VkSubmitInfo info = {TYPE(SUBMIT_INFO), .commandBufferCount = count,
                         .pCommandBuffers = commands};
    return vkQueueSubmit(queue, 1, &info, signalled);
}

static void wait_for_fence(void)
{
    CHECK(vkWaitForFences(device, 1, &fence, true, UINT64_MAX));
    CHECK(vkResetFences(device, 1, &fence));
}

static void run(VkCommandBuffer commands)
{
    CHECK(submit(1, &commands, fence));
    wait_for_fence();
}
