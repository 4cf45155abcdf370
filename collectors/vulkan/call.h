/* One call into Vulkan. Every function goes through the same generic hook, and its line in
 * functions.c says which handler it has. A handler need not keep errno. */
#pragma once

#include "collectors/gpu/gpu.h"
#include "shim/hooks/hook.h"
#include "shim/record/collector.h"

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan_core.h>

extern INTERNAL struct collector vulkan_collector;
extern INTERNAL struct collector vulkan_times_collector;

struct vulkan_call;

struct vulkan_function {
    void (*handler)(struct vulkan_call *call); /* forwards the call once; NULL does only that */
    enum gpu_call_kind kind;
    bool returns_result;
    bool is_command;      /* it is only recorded, so it is counted but not timed */
    bool is_compiler_api; /* api_vulkan.c must see it too */
    _Atomic name_id name; /* call.c's */
};

struct vulkan_call {
    struct hook_call *hooked;
    struct vulkan_function *function;
    bool counts; /* false while `vulkan` is paused; objects are followed even then */
    int *errno_place;
    int host_errno;
    VkResult result; /* these two are set once it has been forwarded */
    struct gpu_call record;
};

/* For the hook table. */
void vulkan_call_handle(struct hook_call *hooked);
void vulkan_call_unwound(void);

/* Calls the real function, times it and counts it. False if it returned an error. */
bool vulkan_call_forward(struct vulkan_call *call);

/* The same in two steps, for a handler that tries twice or submits work. */
bool vulkan_call_attempt(struct vulkan_call *call);
void vulkan_call_count(struct vulkan_call *call, struct gpu_origin *origin);

static inline void *vulkan_pointer(const struct vulkan_call *call, size_t position)
{
    return (void *)call->hooked->arguments[position];
}

/* A handle or a VkDeviceSize. */
static inline uint64_t vulkan_word(const struct vulkan_call *call, size_t position)
{
    return call->hooked->arguments[position];
}

/* The upper half of its register or stack slot is undefined. */
static inline uint32_t vulkan_uint(const struct vulkan_call *call, size_t position)
{
    return (uint32_t)call->hooked->arguments[position];
}

/* The handle that the function has stored through this argument. */
static inline uint64_t vulkan_created(const struct vulkan_call *call, size_t position)
{
    return *(const uint64_t *)call->hooked->arguments[position];
}

/* The structure of this type in a pNext chain, or NULL. */
static inline const void *vulkan_chained(const void *chain, VkStructureType type)
{
    const VkBaseInStructure *link = chain;
    while (link && link->sType != type) {
        link = link->pNext;
    }
    return link;
}
