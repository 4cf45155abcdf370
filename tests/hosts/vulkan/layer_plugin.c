/* A layer that makes lavapipe look like other devices, and says what reached it. Its variables:
 *
 *     LAYER_BITS=N       timestampValidBits
 *     LAYER_PERIOD=N     timestampPeriod
 *     LAYER_NO_CLOCK=1   no calibrated timestamps
 *     LAYER_DISCRETE=1   memory type 0 is the device's alone, and type 1 the host's
 *     LAYER_LOSE_AT=N    that submission is accepted but never runs, and the device is lost
 */
#define VK_NO_PROTOTYPES
#include <vulkan/vk_layer.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static PFN_vkGetInstanceProcAddr next_in_instance;
static PFN_vkGetDeviceProcAddr next_in_device;
static VkInstance instance;
static VkDevice device;
static long submissions;
static long timestamps;

#define OF_DEVICE(name) ((PFN_##name)next_in_device(device, #name))

/* Looked up early: once the instance is made, the loader answers with the top of the chain. */
static PFN_vkGetPhysicalDeviceQueueFamilyProperties next_families;
static PFN_vkGetPhysicalDeviceProperties next_properties;
static PFN_vkGetPhysicalDeviceMemoryProperties next_memory;
static PFN_vkGetPhysicalDeviceCalibrateableTimeDomainsEXT next_domains;
static PFN_vkCreateDevice next_create_device;

#define OF_INSTANCE(name) ((PFN_##name)next_in_instance(instance, #name))

static long setting(const char *name, long fallback)
{
    const char *text = getenv(name);
    return text ? strtol(text, NULL, 10) : fallback;
}

static VkResult create_instance(const VkInstanceCreateInfo *info,
                                const VkAllocationCallbacks *allocator, VkInstance *made)
{
    VkLayerInstanceCreateInfo *link = (void *)info->pNext;
    while (link->sType != VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO ||
           link->function != VK_LAYER_LINK_INFO) {
        link = (void *)link->pNext;
    }
    next_in_instance = link->u.pLayerInfo->pfnNextGetInstanceProcAddr;
    link->u.pLayerInfo = link->u.pLayerInfo->pNext;
    VkResult result = OF_INSTANCE(vkCreateInstance)(info, allocator, made);
    instance = *made;
    next_families = OF_INSTANCE(vkGetPhysicalDeviceQueueFamilyProperties);
    next_properties = OF_INSTANCE(vkGetPhysicalDeviceProperties);
    next_memory = OF_INSTANCE(vkGetPhysicalDeviceMemoryProperties);
    next_domains = OF_INSTANCE(vkGetPhysicalDeviceCalibrateableTimeDomainsEXT);
    next_create_device = OF_INSTANCE(vkCreateDevice);
    return result;
}

static VkResult create_device(VkPhysicalDevice physical, const VkDeviceCreateInfo *info,
                              const VkAllocationCallbacks *allocator, VkDevice *made)
{
    VkLayerDeviceCreateInfo *link = (void *)info->pNext;
    while (link->sType != VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO ||
           link->function != VK_LAYER_LINK_INFO) {
        link = (void *)link->pNext;
    }
    next_in_device = link->u.pLayerInfo->pfnNextGetDeviceProcAddr;
    link->u.pLayerInfo = link->u.pLayerInfo->pNext;
    VkResult result = next_create_device(physical, info, allocator, made);
    device = *made;
    fprintf(stderr, "layer: %u extensions\n", info->enabledExtensionCount);
    return result;
}

static void destroy_device(VkDevice handle, const VkAllocationCallbacks *allocator)
{
    fprintf(stderr, "layer: %ld submissions, %ld timestamps\n", submissions, timestamps);
    OF_DEVICE(vkDestroyDevice)(handle, allocator);
}

static void get_families(VkPhysicalDevice physical, uint32_t *count,
                         VkQueueFamilyProperties *families)
{
    next_families(physical, count, families);
    if (families) {
        families[0].timestampValidBits = (uint32_t)setting("LAYER_BITS", 64);
    }
}

static void get_properties(VkPhysicalDevice physical, VkPhysicalDeviceProperties *properties)
{
    next_properties(physical, properties);
    properties->limits.timestampPeriod = (float)setting("LAYER_PERIOD", 1);
}

static void get_memory(VkPhysicalDevice physical, VkPhysicalDeviceMemoryProperties *memory)
{
    next_memory(physical, memory);
    if (setting("LAYER_DISCRETE", 0)) {
        memory->memoryTypeCount = 2;
        memory->memoryTypes[0].propertyFlags = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
        memory->memoryTypes[1] = (VkMemoryType){
            VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT, 0};
    }
}

static VkResult get_domains(VkPhysicalDevice physical, uint32_t *count, VkTimeDomainEXT *domains)
{
    VkResult result = next_domains(physical, count, domains);
    *count = setting("LAYER_NO_CLOCK", 0) ? 0 : *count;
    return result;
}

static VkResult allocate(VkDevice handle, const VkMemoryAllocateInfo *info,
                         const VkAllocationCallbacks *allocator, VkDeviceMemory *memory)
{
    VkMemoryAllocateInfo real = *info;
    real.memoryTypeIndex = 0;
    return OF_DEVICE(vkAllocateMemory)(handle, &real, allocator, memory);
}

static void get_needs(VkDevice handle, VkBuffer buffer, VkMemoryRequirements *needs)
{
    OF_DEVICE(vkGetBufferMemoryRequirements)(handle, buffer, needs);
    needs->memoryTypeBits |= setting("LAYER_DISCRETE", 0) ? 2 : 0;
}

static void write_timestamp(VkCommandBuffer commands, VkPipelineStageFlagBits stage,
                            VkQueryPool pool, uint32_t query)
{
    timestamps++;
    OF_DEVICE(vkCmdWriteTimestamp)(commands, stage, pool, query);
}

static VkResult submit(VkQueue queue, uint32_t count, const VkSubmitInfo *infos, VkFence fence)
{
    long left = setting("LAYER_LOSE_AT", INT32_MAX) - ++submissions;
    return left > 0    ? OF_DEVICE(vkQueueSubmit)(queue, count, infos, fence)
           : left == 0 ? VK_SUCCESS
                       : VK_ERROR_DEVICE_LOST;
}

static VkResult wait_for_queue(VkQueue queue)
{
    return submissions < setting("LAYER_LOSE_AT", INT32_MAX) ? OF_DEVICE(vkQueueWaitIdle)(queue)
                                                             : VK_ERROR_DEVICE_LOST;
}

static PFN_vkVoidFunction own_function(const char *name)
{
#define OWN(wanted, function)                       \
    {                                               \
#wanted, (PFN_vkVoidFunction)(PFN_##wanted) \
        {                                           \
            function                                \
        }                                           \
    }
    const struct {
        const char *name;
        PFN_vkVoidFunction function;
    } functions[] = {
        OWN(vkCreateInstance, create_instance),
        OWN(vkCreateDevice, create_device),
        OWN(vkDestroyDevice, destroy_device),
        OWN(vkGetPhysicalDeviceQueueFamilyProperties, get_families),
        OWN(vkGetPhysicalDeviceProperties, get_properties),
        OWN(vkGetPhysicalDeviceMemoryProperties, get_memory),
        OWN(vkGetPhysicalDeviceCalibrateableTimeDomainsEXT, get_domains),
        OWN(vkAllocateMemory, allocate),
        OWN(vkGetBufferMemoryRequirements, get_needs),
        OWN(vkCmdWriteTimestamp, write_timestamp),
        OWN(vkQueueSubmit, submit),
        OWN(vkQueueWaitIdle, wait_for_queue),
    };
    for (size_t i = 0; i < sizeof functions / sizeof *functions; i++) {
        if (strcmp(functions[i].name, name) == 0) {
            return functions[i].function;
        }
    }
    return NULL;
}

/* The loader finds these two with dlsym, as it does in old layers. */
PFN_vkVoidFunction vkGetInstanceProcAddr(VkInstance handle, const char *name)
{
    return own_function(name) ? own_function(name) : next_in_instance(handle, name);
}

PFN_vkVoidFunction vkGetDeviceProcAddr(VkDevice handle, const char *name)
{
    return own_function(name) ? own_function(name) : next_in_device(handle, name);
}
