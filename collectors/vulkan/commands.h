/* The handlers of commands that are recorded. */
#pragma once

#include "collectors/vulkan/call.h"

/* commands.c */
void vulkan_on_bind_pipeline(struct vulkan_call *call);
void vulkan_on_bind_shaders(struct vulkan_call *call);
void vulkan_on_dispatch(struct vulkan_call *call);
void vulkan_on_dispatch_base(struct vulkan_call *call);
void vulkan_on_dispatch_indirect(struct vulkan_call *call);
void vulkan_on_execute(struct vulkan_call *call);
void vulkan_on_begin_pass(struct vulkan_call *call);
void vulkan_on_begin_rendering(struct vulkan_call *call);
void vulkan_on_end_pass(struct vulkan_call *call);
void vulkan_on_begin_label(struct vulkan_call *call);
void vulkan_on_end_label(struct vulkan_call *call);
void vulkan_on_other_work(struct vulkan_call *call);

/* The text of the label in a call's second argument. */
name_id vulkan_label_of(const struct vulkan_call *call);

/* copies.c */
void vulkan_on_copy_buffer(struct vulkan_call *call);
void vulkan_on_copy_buffer2(struct vulkan_call *call);
void vulkan_on_copy_to_image(struct vulkan_call *call);
void vulkan_on_copy_to_image2(struct vulkan_call *call);
void vulkan_on_copy_from_image(struct vulkan_call *call);
void vulkan_on_copy_from_image2(struct vulkan_call *call);
void vulkan_on_copy_image(struct vulkan_call *call);
void vulkan_on_copy_image2(struct vulkan_call *call);
void vulkan_on_blit(struct vulkan_call *call);
void vulkan_on_blit2(struct vulkan_call *call);
void vulkan_on_fill(struct vulkan_call *call);
void vulkan_on_update(struct vulkan_call *call);
void vulkan_on_clear_image(struct vulkan_call *call);
