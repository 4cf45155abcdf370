/* The Vulkan functions that are hooked, with the number of their arguments. None takes a float. */
#include "collectors/compilers/apis/api_vulkan.h"
#include "collectors/compilers/tables/compile.h"
#include "collectors/vulkan/commands.h"
#include "collectors/vulkan/kernels.h"
#include "collectors/vulkan/memory.h"
#include "collectors/vulkan/pending.h"
#include "collectors/vulkan/submissions.h"
#include "shim/base/loader.h"
#include "shim/hooks/hook_elf.h"

#include <string.h>

#define FUNCTION(symbol, count, ...) \
    HOOK_GENERIC(symbol, count, vulkan_call_handle, (&(struct vulkan_function){__VA_ARGS__}))
#define VOID(symbol, count, ...) FUNCTION(#symbol, count, .handler = __VA_ARGS__)
#define RESULT(symbol, count, ...) \
    FUNCTION(#symbol, count, .returns_result = true, .handler = __VA_ARGS__)
#define COMMAND(symbol, count, ...) \
    FUNCTION(#symbol, count, .is_command = true, .handler = __VA_ARGS__)

/* A name has one hook, so these stand in for api_vulkan.c's, and must be registered before them. */
static const struct hook shared_hooks[] = {
    HOOK_LOOKUP_BY_SECOND("vkGetInstanceProcAddr"),
    HOOK_LOOKUP_BY_SECOND("vkGetDeviceProcAddr"),
    HOOK_LOOKUP_BY_SECOND("vk_icdGetInstanceProcAddr"), /* ncnn can open a driver by itself */
    RESULT(vkCreateShaderModule, 4, vulkan_on_create_shader, .is_compiler_api = true),
    VOID(vkDestroyShaderModule, 3, vulkan_on_destroy_shader, .is_compiler_api = true),
    RESULT(vkCreateComputePipelines, 6, vulkan_on_create_pipelines, .kind = GPU_CALL_COMPILE,
           .is_compiler_api = true),
    RESULT(vkCreateGraphicsPipelines, 6, NULL, .kind = GPU_CALL_COMPILE, .is_compiler_api = true),
    VOID(vkDestroyPipeline, 3, vulkan_on_destroy_pipeline, .is_compiler_api = true),
};

static const struct hook api_hooks[] = {
    RESULT(vkCreateInstance, 3, vulkan_on_create_instance),
    VOID(vkDestroyInstance, 2, vulkan_on_destroy_instance),
    RESULT(vkCreateDevice, 4, vulkan_on_create_device),
    VOID(vkDestroyDevice, 2, vulkan_on_destroy_device),
    VOID(vkGetDeviceQueue, 4, vulkan_on_get_queue),
    VOID(vkGetDeviceQueue2, 3, vulkan_on_get_queue2),
    RESULT(vkQueueSubmit, 4, vulkan_on_submit, .kind = GPU_CALL_LAUNCH),
    RESULT(vkQueueSubmit2, 4, vulkan_on_submit2, .kind = GPU_CALL_LAUNCH),
    RESULT(vkQueueSubmit2KHR, 4, vulkan_on_submit2, .kind = GPU_CALL_LAUNCH),
    VOID(vkQueueBeginDebugUtilsLabelEXT, 2, vulkan_on_begin_queue_label),
    VOID(vkQueueEndDebugUtilsLabelEXT, 1, vulkan_on_end_queue_label),
    RESULT(vkDeviceWaitIdle, 1, vulkan_on_wait_for_device, .kind = GPU_CALL_WAIT),
    RESULT(vkQueueWaitIdle, 1, vulkan_on_wait_for_queue, .kind = GPU_CALL_WAIT),
    RESULT(vkWaitForFences, 5, vulkan_on_wait_for_fences, .kind = GPU_CALL_WAIT),
    RESULT(vkWaitSemaphores, 3, vulkan_on_wait_for_semaphores, .kind = GPU_CALL_WAIT),
    RESULT(vkWaitSemaphoresKHR, 3, vulkan_on_wait_for_semaphores, .kind = GPU_CALL_WAIT),
    RESULT(vkGetFenceStatus, 2, vulkan_on_query_fence, .kind = GPU_CALL_WAIT),
    RESULT(vkGetSemaphoreCounterValue, 3, vulkan_on_query_semaphore),
    RESULT(vkGetSemaphoreCounterValueKHR, 3, vulkan_on_query_semaphore),
    RESULT(vkGetQueryPoolResults, 8, NULL, .kind = GPU_CALL_WAIT),
    RESULT(vkAcquireNextImageKHR, 6, NULL, .kind = GPU_CALL_WAIT),
    RESULT(vkAcquireNextImage2KHR, 3, NULL, .kind = GPU_CALL_WAIT),
    RESULT(vkQueuePresentKHR, 2, NULL, .kind = GPU_CALL_WAIT),
    RESULT(vkAllocateMemory, 4, vulkan_on_allocate),
    VOID(vkFreeMemory, 3, vulkan_on_free),
    RESULT(vkCreateBuffer, 4, vulkan_on_create_buffer),
    VOID(vkDestroyBuffer, 3, vulkan_on_destroy_buffer),
    RESULT(vkBindBufferMemory, 4, vulkan_on_bind_buffer),
    RESULT(vkBindBufferMemory2, 3, vulkan_on_bind_buffers),
    RESULT(vkBindBufferMemory2KHR, 3, vulkan_on_bind_buffers),
    RESULT(vkCreateImage, 4, vulkan_on_create_image),
    VOID(vkDestroyImage, 3, vulkan_on_destroy_image),
    VOID(vkDestroyRenderPass, 3, vulkan_on_destroy_render_pass),
    RESULT(vkSetDebugUtilsObjectNameEXT, 2, vulkan_on_set_name),
    RESULT(vkDebugMarkerSetObjectNameEXT, 2, vulkan_on_set_name),
    RESULT(vkCreateCommandPool, 4, vulkan_on_create_pool),
    RESULT(vkResetCommandPool, 3, vulkan_on_reset_pool),
    VOID(vkDestroyCommandPool, 3, vulkan_on_destroy_pool),
    RESULT(vkAllocateCommandBuffers, 3, vulkan_on_allocate_commands),
    VOID(vkFreeCommandBuffers, 4, vulkan_on_free_commands),
    RESULT(vkResetCommandBuffer, 2, vulkan_on_reset_commands),
    RESULT(vkBeginCommandBuffer, 2, vulkan_on_begin_commands),
    RESULT(vkEndCommandBuffer, 1, vulkan_on_end_commands),
    COMMAND(vkCmdBindPipeline, 3, vulkan_on_bind_pipeline),
    COMMAND(vkCmdBindShadersEXT, 4, vulkan_on_bind_shaders),
    COMMAND(vkCmdDispatch, 4, vulkan_on_dispatch),
    COMMAND(vkCmdDispatchBase, 7, vulkan_on_dispatch_base),
    COMMAND(vkCmdDispatchBaseKHR, 7, vulkan_on_dispatch_base),
    COMMAND(vkCmdDispatchIndirect, 3, vulkan_on_dispatch_indirect),
    COMMAND(vkCmdExecuteCommands, 3, vulkan_on_execute),
    COMMAND(vkCmdBeginRenderPass, 3, vulkan_on_begin_pass),
    COMMAND(vkCmdBeginRenderPass2, 3, vulkan_on_begin_pass),
    COMMAND(vkCmdBeginRenderPass2KHR, 3, vulkan_on_begin_pass),
    COMMAND(vkCmdBeginRendering, 2, vulkan_on_begin_rendering),
    COMMAND(vkCmdBeginRenderingKHR, 2, vulkan_on_begin_rendering),
    COMMAND(vkCmdEndRenderPass, 1, vulkan_on_end_pass),
    COMMAND(vkCmdEndRenderPass2, 2, vulkan_on_end_pass),
    COMMAND(vkCmdEndRenderPass2KHR, 2, vulkan_on_end_pass),
    COMMAND(vkCmdEndRendering, 1, vulkan_on_end_pass),
    COMMAND(vkCmdEndRenderingKHR, 1, vulkan_on_end_pass),
    COMMAND(vkCmdBeginDebugUtilsLabelEXT, 2, vulkan_on_begin_label),
    COMMAND(vkCmdEndDebugUtilsLabelEXT, 1, vulkan_on_end_label),
    COMMAND(vkCmdDebugMarkerBeginEXT, 2, vulkan_on_begin_label),
    COMMAND(vkCmdDebugMarkerEndEXT, 1, vulkan_on_end_label),
    COMMAND(vkCmdCopyBuffer, 5, vulkan_on_copy_buffer),
    COMMAND(vkCmdCopyBuffer2, 2, vulkan_on_copy_buffer2),
    COMMAND(vkCmdCopyBuffer2KHR, 2, vulkan_on_copy_buffer2),
    COMMAND(vkCmdCopyBufferToImage, 6, vulkan_on_copy_to_image),
    COMMAND(vkCmdCopyBufferToImage2, 2, vulkan_on_copy_to_image2),
    COMMAND(vkCmdCopyBufferToImage2KHR, 2, vulkan_on_copy_to_image2),
    COMMAND(vkCmdCopyImageToBuffer, 6, vulkan_on_copy_from_image),
    COMMAND(vkCmdCopyImageToBuffer2, 2, vulkan_on_copy_from_image2),
    COMMAND(vkCmdCopyImageToBuffer2KHR, 2, vulkan_on_copy_from_image2),
    COMMAND(vkCmdCopyImage, 7, vulkan_on_copy_image),
    COMMAND(vkCmdCopyImage2, 2, vulkan_on_copy_image2),
    COMMAND(vkCmdCopyImage2KHR, 2, vulkan_on_copy_image2),
    COMMAND(vkCmdResolveImage, 7, vulkan_on_copy_image),
    COMMAND(vkCmdResolveImage2, 2, vulkan_on_copy_image2),
    COMMAND(vkCmdResolveImage2KHR, 2, vulkan_on_copy_image2),
    COMMAND(vkCmdBlitImage, 8, vulkan_on_blit),
    COMMAND(vkCmdBlitImage2, 2, vulkan_on_blit2),
    COMMAND(vkCmdBlitImage2KHR, 2, vulkan_on_blit2),
    COMMAND(vkCmdFillBuffer, 5, vulkan_on_fill),
    COMMAND(vkCmdUpdateBuffer, 5, vulkan_on_update),
    COMMAND(vkCmdClearColorImage, 6, vulkan_on_clear_image),
    COMMAND(vkCmdClearDepthStencilImage, 6, vulkan_on_clear_image),
    COMMAND(vkCmdTraceRaysKHR, 8, vulkan_on_other_work),
    COMMAND(vkCmdTraceRaysIndirectKHR, 6, vulkan_on_other_work),
    COMMAND(vkCmdBuildAccelerationStructuresKHR, 4, vulkan_on_other_work),
    COMMAND(vkCmdDecodeVideoKHR, 2, vulkan_on_other_work),
    COMMAND(vkCmdEncodeVideoKHR, 2, vulkan_on_other_work),
    COMMAND(vkCmdExecuteGeneratedCommandsNV, 3, vulkan_on_other_work),
    COMMAND(vkCmdExecuteGeneratedCommandsEXT, 3, vulkan_on_other_work),
    COMMAND(vkCmdBindDescriptorSets, 8, NULL),
    COMMAND(vkCmdPushConstants, 6, NULL),
    COMMAND(vkCmdPushDescriptorSetKHR, 6, NULL),
    COMMAND(vkCmdPipelineBarrier, 10, NULL),
    COMMAND(vkCmdPipelineBarrier2, 2, NULL),
    COMMAND(vkCmdPipelineBarrier2KHR, 2, NULL),
    COMMAND(vkCmdDraw, 5, NULL),
    COMMAND(vkCmdDrawIndexed, 6, NULL),
    COMMAND(vkCmdDrawIndirect, 5, NULL),
    COMMAND(vkCmdDrawIndexedIndirect, 5, NULL),
    COMMAND(vkCmdWriteTimestamp, 4, NULL),
    COMMAND(vkCmdWriteTimestamp2, 4, NULL),
    COMMAND(vkCmdWriteTimestamp2KHR, 4, NULL),
    COMMAND(vkCmdResetQueryPool, 4, NULL),
    COMMAND(vkCmdCopyQueryPoolResults, 8, NULL),
    RESULT(vkEnumeratePhysicalDevices, 3, NULL),
    RESULT(vkQueueBindSparse, 4, NULL),
    RESULT(vkMapMemory, 6, NULL),
    VOID(vkUnmapMemory, 2, NULL),
    RESULT(vkFlushMappedMemoryRanges, 3, NULL),
    RESULT(vkInvalidateMappedMemoryRanges, 3, NULL),
    RESULT(vkBindImageMemory, 4, NULL),
    RESULT(vkBindImageMemory2, 3, NULL),
    RESULT(vkBindImageMemory2KHR, 3, NULL),
    RESULT(vkCreateImageView, 4, NULL),
    VOID(vkDestroyImageView, 3, NULL),
    RESULT(vkCreateSampler, 4, NULL),
    VOID(vkDestroySampler, 3, NULL),
    RESULT(vkCreateFence, 4, NULL),
    VOID(vkDestroyFence, 3, NULL),
    RESULT(vkResetFences, 3, NULL),
    RESULT(vkCreateSemaphore, 4, NULL),
    VOID(vkDestroySemaphore, 3, NULL),
    RESULT(vkSignalSemaphore, 2, NULL),
    RESULT(vkSignalSemaphoreKHR, 2, NULL),
    RESULT(vkCreateEvent, 4, NULL),
    VOID(vkDestroyEvent, 3, NULL),
    RESULT(vkSetEvent, 2, NULL),
    RESULT(vkResetEvent, 2, NULL),
    RESULT(vkGetEventStatus, 2, NULL),
    RESULT(vkCreateQueryPool, 4, NULL),
    VOID(vkDestroyQueryPool, 3, NULL),
    RESULT(vkCreatePipelineCache, 4, NULL),
    VOID(vkDestroyPipelineCache, 3, NULL),
    RESULT(vkGetPipelineCacheData, 4, NULL),
    RESULT(vkCreatePipelineLayout, 4, NULL),
    VOID(vkDestroyPipelineLayout, 3, NULL),
    RESULT(vkCreateDescriptorSetLayout, 4, NULL),
    VOID(vkDestroyDescriptorSetLayout, 3, NULL),
    RESULT(vkCreateDescriptorPool, 4, NULL),
    VOID(vkDestroyDescriptorPool, 3, NULL),
    RESULT(vkResetDescriptorPool, 3, NULL),
    RESULT(vkAllocateDescriptorSets, 3, NULL),
    RESULT(vkFreeDescriptorSets, 4, NULL),
    VOID(vkUpdateDescriptorSets, 5, NULL),
    VOID(vkUpdateDescriptorSetWithTemplate, 4, NULL),
    VOID(vkUpdateDescriptorSetWithTemplateKHR, 4, NULL),
    RESULT(vkCreateRenderPass, 4, NULL),
    RESULT(vkCreateRenderPass2, 4, NULL),
    RESULT(vkCreateRenderPass2KHR, 4, NULL),
    RESULT(vkCreateFramebuffer, 4, NULL),
    VOID(vkDestroyFramebuffer, 3, NULL),
    RESULT(vkCreateSwapchainKHR, 4, NULL),
    VOID(vkDestroySwapchainKHR, 3, NULL),
};

/* A program that uses volk has variables with these names. */
static bool defines_function(const struct hook_elf *elf, const char *name)
{
    struct hook_elf_name wanted = hook_elf_name(name, NULL);
    const Elf64_Sym *symbol = hook_elf_definition(elf, &wanted);
    return symbol && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC;
}

/* The loader, layers and drivers look up one another's functions, and get no hooks. So each call
 * meets one hook, above all layers. */
static bool wants(const struct hook *hook, const void *caller)
{
    (void)hook;
    const struct link_map *map = loader_map_of(caller);
    if (!map) {
        return true;
    }
    struct hook_elf elf;
    hook_elf_read(&elf, map);
    const char *slash = strrchr(map->l_name, '/');
    bool is_loader = strstr(slash ? slash : map->l_name, "libvulkan") &&
                     defines_function(&elf, "vkGetInstanceProcAddr");
    return !is_loader && !defines_function(&elf, "vkNegotiateLoaderLayerInterfaceVersion") &&
           !defines_function(&elf, "vk_icdGetInstanceProcAddr");
}

static void module_found(const struct hook_module *module, const struct hook_elf *elf)
{
    static const struct hook_table table = {api_hooks, COUNT_OF(api_hooks), .wants = wants};
    static bool is_registered;
    (void)module;
    if (!is_registered && (defines_function(elf, "vkGetInstanceProcAddr") ||
                           defines_function(elf, "vk_icdGetInstanceProcAddr"))) {
        is_registered = true;
        hook_register(&table);
    }
}

static void start(void)
{
    static const struct hook_table shared_table = {shared_hooks, COUNT_OF(shared_hooks),
                                                   .wants = wants, .module_found = module_found,
                                                   .unwound = vulkan_call_unwound};
    static struct hook_table compile_table = {api_vulkan_hooks, .wants = wants};
    if (vulkan_collector.selected) {
        hook_register(&shared_table);
    }
    if (compile_is_on()) {
        compile_table.count = api_vulkan_hook_count;
        hook_register(&compile_table);
    }
}

static void after_fork(struct thread *inherited, struct thread *inherited_newest)
{
    (void)inherited;
    (void)inherited_newest;
    vulkan_objects_after_fork();
    vulkan_pending_after_fork();
}

static struct collector hooks_collector = {
    .start = start,
    .after_fork = after_fork,
    .flush = vulkan_pending_flush,
};
REGISTER(collector, hooks_collector);
