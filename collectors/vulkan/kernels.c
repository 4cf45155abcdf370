#include "collectors/vulkan/kernels.h"

#include "collectors/compilers/tables/source_hash.h"
#include "collectors/vulkan/spirv.h"

#include <stdio.h>
#include <string.h>

#define DEFAULT_NAME_BYTES 1024

struct vulkan_shader {
    struct vulkan_object object;
    _Atomic name_id debug_name;
    _Atomic size_t users; /* the module itself, and its pipelines */
    struct source_hash hash;
    struct spirv_module declarations; /* a copy, until the module is destroyed */
};

name_id vulkan_kernel_name(const struct vulkan_kernel *kernel, bool is_render_pass)
{
    static _Atomic name_id unnamed[2];
    name_id name = kernel ? kernel->debug_name : NAME_NONE;
    if (kernel && name == NAME_NONE) {
        name = kernel->shader ? kernel->shader->debug_name : NAME_NONE;
        name = name != NAME_NONE ? name : kernel->default_name;
    }
    if (LIKELY(name != NAME_NONE)) {
        return name;
    }
    if (unnamed[is_render_pass] == NAME_NONE) {
        unnamed[is_render_pass] = gpu_kernel_name(is_render_pass ? "render pass" : "(unknown)");
    }
    return unnamed[is_render_pass];
}

static name_id name_given_in(const VkDebugUtilsObjectNameInfoEXT *info)
{
    return info && info->pObjectName && info->pObjectName[0] ? gpu_kernel_name(info->pObjectName)
                                                             : NAME_NONE;
}

static struct spirv_module read_code(const VkShaderModuleCreateInfo *info, struct source_hash *hash)
{
    source_hash_add(hash, info->pCode, info->codeSize);
    return spirv_declarations(
        (struct spirv_module){info->pCode, info->codeSize / sizeof *info->pCode});
}

void vulkan_on_create_shader(struct vulkan_call *call)
{
    struct vulkan_shader *shader =
        vulkan_call_forward(call)
            ? vulkan_child_add(call, VULKAN_SHADER, vulkan_created(call, 3), sizeof *shader)
            : NULL;
    if (!shader) {
        return;
    }
    shader->users = 1;
    struct spirv_module code = read_code(vulkan_pointer(call, 1), &shader->hash);
    uint32_t *copy = code.count > 0 ? vulkan_space_take(code.count * sizeof *copy) : NULL;
    if (copy) {
        memcpy(copy, code.words, code.count * sizeof *copy);
        shader->declarations = (struct spirv_module){copy, code.count};
    }
}

static void release_shader(struct vulkan_shader *shader)
{
    if (shader && --shader->users == 0) {
        vulkan_object_remove(shader);
    }
}

void vulkan_kernels_remove(struct vulkan_object *object)
{
    if (object && object->kind == VULKAN_SHADER) {
        struct vulkan_shader *shader = (struct vulkan_shader *)object;
        vulkan_object_unlink(shader);
        vulkan_space_give_back((void *)shader->declarations.words,
                               shader->declarations.count * sizeof(uint32_t));
        shader->declarations = (struct spirv_module){0};
        release_shader(shader);
    } else if (object) {
        release_shader(((struct vulkan_kernel *)object)->shader);
        vulkan_object_remove(object);
    }
}

void vulkan_on_destroy_shader(struct vulkan_call *call)
{
    vulkan_kernels_remove(vulkan_child_find(call, VULKAN_SHADER, vulkan_word(call, 1)));
    vulkan_call_forward(call);
}

/* NULL if the entry lies outside the data. */
static const void *constant_at(const VkSpecializationInfo *constants, uint32_t index)
{
    const VkSpecializationMapEntry *entry = &constants->pMapEntries[index];
    bool fits =
        entry->offset < constants->dataSize && entry->size <= constants->dataSize - entry->offset;
    return fits ? (const char *)constants->pData + entry->offset : NULL;
}

static void specialize(uint32_t spec_id, uint32_t *value, const void *context)
{
    const VkSpecializationInfo *constants = context;
    for (uint32_t i = 0; constants && i < constants->mapEntryCount; i++) {
        const VkSpecializationMapEntry *entry = &constants->pMapEntries[i];
        const void *given = constant_at(constants, i);
        if (given && entry->constantID == spec_id && entry->size == sizeof *value) {
            memcpy(value, given, sizeof *value);
        }
    }
}

/* The code's hash is the start of compiles.source_hash. The padding between constants is left out,
 * so that the name is the same in every run. */
static name_id default_name(const VkPipelineShaderStageCreateInfo *stage, struct source_hash code)
{
    struct source_hash hash = {0};
    const VkSpecializationInfo *constants = stage->pSpecializationInfo;
    for (uint32_t i = 0; constants && i < constants->mapEntryCount; i++) {
        const VkSpecializationMapEntry *entry = &constants->pMapEntries[i];
        const void *given = constant_at(constants, i);
        if (given) {
            source_hash_add(&hash, &entry->constantID, sizeof entry->constantID);
            source_hash_add(&hash, given, entry->size);
        }
    }
    char name[DEFAULT_NAME_BYTES];
    snprintf(name, sizeof name, hash.known ? "%.1000s#%08x.%08x" : "%.1000s#%08x", stage->pName,
             (uint32_t)(code.value >> 32), (uint32_t)(hash.value ^ hash.value >> 32));
    return gpu_kernel_name(name);
}

/* In place of a module, a stage may hold the code itself, or only the driver's identifier of it. */
static void describe(struct vulkan_kernel *kernel, const VkPipelineShaderStageCreateInfo *stage)
{
    struct source_hash hash = {0};
    struct spirv_module code = {0};
    const VkShaderModuleCreateInfo *own_code =
        vulkan_chained(stage, VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO);
    const VkPipelineShaderStageModuleIdentifierCreateInfoEXT *identifier = vulkan_chained(
        stage, VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_MODULE_IDENTIFIER_CREATE_INFO_EXT);
    kernel->shader =
        vulkan_object_find(VULKAN_SHADER, kernel->object.device, (uintptr_t)stage->module);
    if (kernel->shader) {
        kernel->shader->users++;
        hash = kernel->shader->hash;
        code = kernel->shader->declarations;
    } else if (own_code) {
        code = read_code(own_code, &hash);
    } else if (identifier) {
        source_hash_add(&hash, identifier->pIdentifier, identifier->identifierSize);
    }
    name_id name =
        name_given_in(vulkan_chained(stage, VK_STRUCTURE_TYPE_DEBUG_UTILS_OBJECT_NAME_INFO_EXT));
    kernel->default_name = name != NAME_NONE ? name : default_name(stage, hash);
    spirv_workgroup_size(code, stage->pName, specialize, stage->pSpecializationInfo, kernel->block);
}

void vulkan_on_create_pipelines(struct vulkan_call *call)
{
    const VkComputePipelineCreateInfo *infos = vulkan_pointer(call, 3);
    const uint64_t *handles = vulkan_pointer(call, 5);
    uint32_t count = vulkan_call_forward(call) ? vulkan_uint(call, 2) : 0;
    for (uint32_t i = 0; i < count; i++) {
        struct vulkan_kernel *kernel =
            vulkan_child_add(call, VULKAN_PIPELINE, handles[i], sizeof *kernel);
        if (kernel && infos[i].stage.pName) {
            describe(kernel, &infos[i].stage);
        }
    }
}

void vulkan_on_destroy_pipeline(struct vulkan_call *call)
{
    vulkan_kernels_remove(vulkan_child_find(call, VULKAN_PIPELINE, vulkan_word(call, 1)));
    vulkan_call_forward(call);
}

void vulkan_on_destroy_render_pass(struct vulkan_call *call)
{
    vulkan_object_remove(vulkan_child_find(call, VULKAN_RENDER_PASS, vulkan_word(call, 1)));
    vulkan_call_forward(call);
}

/* VK_EXT_debug_marker's structure has the same layout, and the same numbers for these types. */
void vulkan_on_set_name(struct vulkan_call *call)
{
    if (!vulkan_call_forward(call)) {
        return;
    }
    const VkDebugUtilsObjectNameInfoEXT *info = vulkan_pointer(call, 1);
    struct vulkan_shader *shader = NULL;
    struct vulkan_kernel *kernel = NULL;
    if (info->objectType == VK_OBJECT_TYPE_SHADER_MODULE) {
        shader = vulkan_child_find(call, VULKAN_SHADER, info->objectHandle);
    } else if (info->objectType == VK_OBJECT_TYPE_PIPELINE) {
        kernel = vulkan_child_find(call, VULKAN_PIPELINE, info->objectHandle);
    } else if (info->objectType == VK_OBJECT_TYPE_RENDER_PASS) {
        kernel = vulkan_child_find(call, VULKAN_RENDER_PASS, info->objectHandle);
        if (!kernel) {
            kernel = vulkan_child_add(call, VULKAN_RENDER_PASS, info->objectHandle, sizeof *kernel);
        }
    }
    if (shader) {
        shader->debug_name = name_given_in(info);
    } else if (kernel) {
        kernel->debug_name = name_given_in(info);
    }
}
