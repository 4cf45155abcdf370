/* A Vulkan layer that counts what is submitted, and shares no code with perfshim. At exit it writes
 * its totals to $COUNTING_FILE as JSON. With COUNTING_DROPS_RESETS it swallows resets of queries,
 * which a validation layer below must notice. It serves one driver. */
#include <pthread.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <vulkan/vk_layer.h>

enum command {
    DISPATCH,
    RENDER_PASS,
    TIMESTAMP,
    COMMANDS
};

struct buffer {
    VkCommandBuffer handle;
    long counts[COMMANDS];
};

#define DEVICE_FUNCTIONS(X) \
    X(BeginCommandBuffer)   \
    X(CmdDispatch)          \
    X(CmdDispatchIndirect)  \
    X(CmdBeginRenderPass)   \
    X(CmdWriteTimestamp)    \
    X(CmdExecuteCommands)   \
    X(CmdResetQueryPool)    \
    X(ResetQueryPool)       \
    X(QueueSubmit)          \
    X(QueueSubmit2)

#define DECLARE_NEXT(name) PFN_vk##name name;
static struct {
    PFN_vkGetInstanceProcAddr instance_function;
    PFN_vkGetDeviceProcAddr device_function;
    PFN_vkCreateDevice CreateDevice;
    DEVICE_FUNCTIONS(DECLARE_NEXT)
} next;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *buffers;
static _Atomic long submitted[COMMANDS];

static int by_handle(const void *left, const void *right)
{
    return memcmp(left, right, sizeof(VkCommandBuffer));
}

static long *counts_of(VkCommandBuffer handle)
{
    struct buffer *fresh = calloc(1, sizeof *fresh);
    fresh->handle = handle;
    pthread_mutex_lock(&lock);
    struct buffer *buffer = *(struct buffer **)tsearch(fresh, &buffers, by_handle);
    pthread_mutex_unlock(&lock);
    if (buffer != fresh) {
        free(fresh);
    }
    return buffer->counts;
}

static VkResult BeginCommandBuffer(VkCommandBuffer buffer, const VkCommandBufferBeginInfo *info)
{
    memset(counts_of(buffer), 0, COMMANDS * sizeof(long));
    return next.BeginCommandBuffer(buffer, info);
}

static void CmdDispatch(VkCommandBuffer buffer, uint32_t x, uint32_t y, uint32_t z)
{
    counts_of(buffer)[DISPATCH]++;
    next.CmdDispatch(buffer, x, y, z);
}

static void CmdDispatchIndirect(VkCommandBuffer buffer, VkBuffer shape, VkDeviceSize offset)
{
    counts_of(buffer)[DISPATCH]++;
    next.CmdDispatchIndirect(buffer, shape, offset);
}

static void CmdBeginRenderPass(VkCommandBuffer buffer, const VkRenderPassBeginInfo *info,
                               VkSubpassContents contents)
{
    counts_of(buffer)[RENDER_PASS]++;
    next.CmdBeginRenderPass(buffer, info, contents);
}

static void CmdWriteTimestamp(VkCommandBuffer buffer, VkPipelineStageFlagBits stage,
                              VkQueryPool pool, uint32_t query)
{
    counts_of(buffer)[TIMESTAMP]++;
    next.CmdWriteTimestamp(buffer, stage, pool, query);
}

static void CmdExecuteCommands(VkCommandBuffer buffer, uint32_t count, const VkCommandBuffer *inner)
{
    for (uint32_t i = 0; i < count; i++) {
        for (int command = 0; command < COMMANDS; command++) {
            counts_of(buffer)[command] += counts_of(inner[i])[command];
        }
    }
    next.CmdExecuteCommands(buffer, count, inner);
}

static void CmdResetQueryPool(VkCommandBuffer buffer, VkQueryPool pool, uint32_t first,
                              uint32_t count)
{
    if (!getenv("COUNTING_DROPS_RESETS")) {
        next.CmdResetQueryPool(buffer, pool, first, count);
    }
}

static void ResetQueryPool(VkDevice device, VkQueryPool pool, uint32_t first, uint32_t count)
{
    if (!getenv("COUNTING_DROPS_RESETS")) {
        next.ResetQueryPool(device, pool, first, count);
    }
}

static void count_submitted(VkCommandBuffer buffer)
{
    for (int command = 0; command < COMMANDS; command++) {
        submitted[command] += counts_of(buffer)[command];
    }
}

static VkResult QueueSubmit(VkQueue queue, uint32_t count, const VkSubmitInfo *batches,
                            VkFence fence)
{
    for (uint32_t batch = 0; batch < count; batch++) {
        for (uint32_t i = 0; i < batches[batch].commandBufferCount; i++) {
            count_submitted(batches[batch].pCommandBuffers[i]);
        }
    }
    return next.QueueSubmit(queue, count, batches, fence);
}

static VkResult QueueSubmit2(VkQueue queue, uint32_t count, const VkSubmitInfo2 *batches,
                             VkFence fence)
{
    for (uint32_t batch = 0; batch < count; batch++) {
        for (uint32_t i = 0; i < batches[batch].commandBufferInfoCount; i++) {
            count_submitted(batches[batch].pCommandBufferInfos[i].commandBuffer);
        }
    }
    return next.QueueSubmit2(queue, count, batches, fence);
}

/* The loader's links for instances and for devices begin alike. */
static void *link_in(const void *chain, VkStructureType type)
{
    const VkLayerDeviceCreateInfo *link = chain;
    while (link->sType != type || link->function != VK_LAYER_LINK_INFO) {
        link = link->pNext;
    }
    return (void *)link;
}

static VkResult CreateInstance(const VkInstanceCreateInfo *info,
                               const VkAllocationCallbacks *allocator, VkInstance *instance)
{
    VkLayerInstanceCreateInfo *link =
        link_in(info->pNext, VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO);
    next.instance_function = link->u.pLayerInfo->pfnNextGetInstanceProcAddr;
    link->u.pLayerInfo = link->u.pLayerInfo->pNext;
    PFN_vkVoidFunction create = next.instance_function(NULL, "vkCreateInstance");
    VkResult result = ((PFN_vkCreateInstance)create)(info, allocator, instance);
    if (result == VK_SUCCESS) {
        next.CreateDevice = (PFN_vkCreateDevice)next.instance_function(*instance, "vkCreateDevice");
    }
    return result;
}

static VkResult CreateDevice(VkPhysicalDevice physical, const VkDeviceCreateInfo *info,
                             const VkAllocationCallbacks *allocator, VkDevice *device)
{
    VkLayerDeviceCreateInfo *link =
        link_in(info->pNext, VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO);
    next.device_function = link->u.pLayerInfo->pfnNextGetDeviceProcAddr;
    link->u.pLayerInfo = link->u.pLayerInfo->pNext;
    return next.CreateDevice(physical, info, allocator, device);
}

PFN_vkVoidFunction counting_device_function(VkDevice device, const char *name);
PFN_vkVoidFunction counting_device_function(VkDevice device, const char *name)
{
#define ROW(function) {"vk" #function, (PFN_vkVoidFunction)(function), &next.function},
    static const struct {
        const char *name;
        PFN_vkVoidFunction own;
        void *next;
    } rows[] = {DEVICE_FUNCTIONS(ROW)};
    PFN_vkVoidFunction real = next.device_function(device, name);
    for (size_t i = 0; real && i < sizeof rows / sizeof rows[0]; i++) {
        if (strcmp(name, rows[i].name) == 0) {
            memcpy(rows[i].next, &real, sizeof real);
            return rows[i].own;
        }
    }
    return strcmp(name, "vkGetDeviceProcAddr") == 0 ? (PFN_vkVoidFunction)counting_device_function
                                                    : real;
}

PFN_vkVoidFunction counting_instance_function(VkInstance instance, const char *name);
PFN_vkVoidFunction counting_instance_function(VkInstance instance, const char *name)
{
    if (strcmp(name, "vkCreateInstance") == 0) {
        return (PFN_vkVoidFunction)CreateInstance;
    }
    if (strcmp(name, "vkCreateDevice") == 0) {
        return (PFN_vkVoidFunction)CreateDevice;
    }
    if (strcmp(name, "vkGetInstanceProcAddr") == 0) {
        return (PFN_vkVoidFunction)counting_instance_function;
    }
    return next.instance_function(instance, name);
}

__attribute__((destructor)) static void write_totals(void)
{
    FILE *file = fopen(getenv("COUNTING_FILE"), "w");
    fprintf(file, "{\"dispatches\": %ld, \"render_passes\": %ld, \"timestamps\": %ld}\n",
            submitted[DISPATCH], submitted[RENDER_PASS], submitted[TIMESTAMP]);
    fclose(file);
}
