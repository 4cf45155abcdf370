/* Dispatches, render passes, secondary command buffers and debug labels. */
#include "collectors/vulkan/commands.h"

#include "collectors/regions/region_rows.h"
#include "collectors/vulkan/command_buffers.h"
#include "shim/record/names.h"

void vulkan_on_bind_pipeline(struct vulkan_call *call)
{
    vulkan_call_forward(call);
    struct vulkan_command_buffer *buffer = vulkan_command_buffer_of(call);
    if (buffer && vulkan_uint(call, 1) == VK_PIPELINE_BIND_POINT_COMPUTE) {
        buffer->pipeline =
            vulkan_object_find(VULKAN_PIPELINE, buffer->object.device, vulkan_word(call, 2));
    }
}

/* A shader object is not followed, but must not pass for the pipeline that it replaces. */
void vulkan_on_bind_shaders(struct vulkan_call *call)
{
    vulkan_call_forward(call);
    struct vulkan_command_buffer *buffer = vulkan_command_buffer_of(call);
    const VkShaderStageFlagBits *stages = vulkan_pointer(call, 2);
    for (uint32_t i = 0; buffer && i < vulkan_uint(call, 1); i++) {
        if (stages[i] == VK_SHADER_STAGE_COMPUTE_BIT) {
            buffer->pipeline = NULL;
        }
    }
}

static inline void dispatch(struct vulkan_call *call, uint32_t x, uint32_t y, uint32_t z)
{
    struct vulkan_command_buffer *buffer = vulkan_command_buffer_of(call);
    struct vulkan_entry entry = {
        .kind = VULKAN_DISPATCH, .kernel = buffer ? buffer->pipeline : NULL, .grid = {x, y, z}};
    vulkan_command_buffer_forward(buffer, call, &entry);
}

void vulkan_on_dispatch(struct vulkan_call *call)
{
    dispatch(call, vulkan_uint(call, 1), vulkan_uint(call, 2), vulkan_uint(call, 3));
}

void vulkan_on_dispatch_base(struct vulkan_call *call)
{
    dispatch(call, vulkan_uint(call, 4), vulkan_uint(call, 5), vulkan_uint(call, 6));
}

void vulkan_on_dispatch_indirect(struct vulkan_call *call)
{
    dispatch(call, 0, 0, 0);
}

/* A secondary buffer cannot change while a buffer that executes it is valid, so it is copied. It
 * may hold a part of a suspended pass, after which nothing could be added, so the timestamps so far
 * are copied first. */
void vulkan_on_execute(struct vulkan_call *call)
{
    struct vulkan_command_buffer *buffer = vulkan_command_buffer_of(call);
    const uint64_t *handles = vulkan_pointer(call, 2);
    for (uint32_t i = 0; buffer && i < vulkan_uint(call, 1); i++) {
        const struct vulkan_command_buffer *secondary =
            vulkan_object_find(VULKAN_COMMAND_BUFFER, NULL, handles[i]);
        if (!secondary || secondary == buffer) {
            continue;
        }
        if (secondary->is_in_pass && !buffer->is_in_pass) {
            vulkan_queries_copy(buffer->object.device, buffer->handle, buffer->blocks);
        }
        for (size_t j = 0; j < secondary->count; j++) {
            vulkan_command_buffer_add(buffer, &secondary->entries[j]);
        }
    }
    vulkan_call_forward(call);
}

/* Timestamps stay outside the pass, where multiview does not multiply them. No command may come
 * between the parts of a suspended pass, so those so far are copied before its first. */
static void begin_pass(struct vulkan_command_buffer *buffer, VkRenderPass pass, VkExtent2D size,
                       VkRenderingFlags flags)
{
    buffer->will_suspend = flags & VK_RENDERING_SUSPENDING_BIT;
    if (!(flags & VK_RENDERING_RESUMING_BIT)) {
        struct vulkan_device *device = buffer->object.device;
        const struct vulkan_entry entry = {
            .kind = VULKAN_PASS,
            .kernel = vulkan_object_find(VULKAN_RENDER_PASS, device, (uintptr_t)pass),
            .grid = {size.width, size.height, 1},
            .count = 1,
            .start = vulkan_command_buffer_mark(buffer),
        };
        vulkan_command_buffer_add(buffer, &entry);
        if (buffer->will_suspend) {
            vulkan_queries_copy(device, buffer->handle, buffer->blocks);
        }
    }
    buffer->is_in_pass = true;
}

void vulkan_on_begin_pass(struct vulkan_call *call)
{
    struct vulkan_command_buffer *buffer = vulkan_command_buffer_of(call);
    const VkRenderPassBeginInfo *info = vulkan_pointer(call, 1);
    if (buffer) {
        begin_pass(buffer, info->renderPass, info->renderArea.extent, 0);
    }
    vulkan_call_forward(call);
}

void vulkan_on_begin_rendering(struct vulkan_call *call)
{
    struct vulkan_command_buffer *buffer = vulkan_command_buffer_of(call);
    const VkRenderingInfo *info = vulkan_pointer(call, 1);
    if (buffer) {
        begin_pass(buffer, VK_NULL_HANDLE, info->renderArea.extent, info->flags);
    }
    vulkan_call_forward(call);
}

void vulkan_on_end_pass(struct vulkan_call *call)
{
    vulkan_call_forward(call);
    struct vulkan_command_buffer *buffer = vulkan_command_buffer_of(call);
    if (!buffer || buffer->will_suspend) {
        return;
    }
    buffer->is_in_pass = false;
    const struct vulkan_entry entry = {VULKAN_PASS_END, .end = vulkan_command_buffer_mark(buffer)};
    if (entry.end.block) {
        vulkan_command_buffer_add(buffer, &entry);
    }
}

/* VK_EXT_debug_marker's structure has the same layout. */
name_id vulkan_label_of(const struct vulkan_call *call)
{
    const VkDebugUtilsLabelEXT *label = vulkan_pointer(call, 1);
    return names_string(&region_name_quota, label ? label->pLabelName : NULL);
}

void vulkan_on_begin_label(struct vulkan_call *call)
{
    vulkan_call_forward(call);
    struct vulkan_command_buffer *buffer = vulkan_command_buffer_of(call);
    if (buffer) {
        vulkan_command_buffer_add(
            buffer, &(struct vulkan_entry){VULKAN_LABEL, .label = vulkan_label_of(call)});
    }
}

void vulkan_on_end_label(struct vulkan_call *call)
{
    vulkan_call_forward(call);
    struct vulkan_command_buffer *buffer = vulkan_command_buffer_of(call);
    if (buffer) {
        vulkan_command_buffer_add(buffer, &(struct vulkan_entry){.kind = VULKAN_LABEL_END});
    }
}

void vulkan_on_other_work(struct vulkan_call *call)
{
    static struct warning warning;
    vulkan_call_forward(call);
    if (call->counts) {
        warning_repeat_loss(&warning, 1, "vulkan", "gpu_idle* gpu_devices gpu_queues",
                            "ray tracing, video and generated commands are not followed: their "
                            "time on the device shows as idle");
    }
}
