/* The `vulkan` collector needs some of the same functions, so it registers these hooks. */
#pragma once

#include "shim/base/compiler.h"
#include "shim/hooks/hook.h"

extern INTERNAL const struct hook api_vulkan_hooks[];
extern INTERNAL const size_t api_vulkan_hook_count;

/* hook_forward, by way of the hook above with the same name, if `compile` is selected. */
void api_vulkan_forward(struct hook_call *call);
