/* Shader modules, compute pipelines and render passes: what the work is called. */
#pragma once

#include "collectors/vulkan/devices.h"

/* A compute pipeline, or a render pass that has been given a name. */
struct vulkan_kernel {
    struct vulkan_object object;
    _Atomic name_id debug_name;
    struct vulkan_shader *shader; /* or NULL; its name may come later, and outlives it */
    name_id default_name;
    uint32_t block[3]; /* zeros if it is not known */
};

/* As it stands now. `kernel` may be NULL. */
name_id vulkan_kernel_name(const struct vulkan_kernel *kernel, bool is_render_pass);

/* For a shader's or a pipeline's record. NULL is ignored. */
void vulkan_kernels_remove(struct vulkan_object *object);

void vulkan_on_create_shader(struct vulkan_call *call);
void vulkan_on_destroy_shader(struct vulkan_call *call);
void vulkan_on_create_pipelines(struct vulkan_call *call);
void vulkan_on_destroy_pipeline(struct vulkan_call *call);
void vulkan_on_destroy_render_pass(struct vulkan_call *call);
void vulkan_on_set_name(struct vulkan_call *call);
