/* Vulkan pipelines: a row for each call, which may create several. The structures are the parts of
 * Vulkan's that are read here; their layout is fixed by its ABI. */
#include "collectors/compilers/apis/api_vulkan.h"

#include "collectors/compilers/apis/compiler_call.h"
#include "collectors/compilers/tables/compile_rows.h"
#include "collectors/compilers/tables/kernel_code.h"
#include "report/core/base/typed_text.h"
#include "report/core/declaration.h"
#include "shim/record/collector.h"
#include "shim/record/names.h"

#include <stdio.h>
#include <string.h>

#define SHADER_MODULE_INFO 16
#define LINKED_LIBRARIES_INFO 1000290000
#define LIBRARY_PARTS_INFO 1000320002
#define LIBRARY_PARTS_WITH_SHADERS 0x6
#define GRAPHICS_INFO_BYTES 144

struct chained {
    uint32_t type;
    const struct chained *next;
};

/* How several structures begin: a count or flags follow the chain. */
struct numbered {
    struct chained chain;
    uint32_t number;
};

struct module_info {
    struct chained chain;
    uint32_t flags;
    size_t code_bytes;
    const void *code;
};

struct specialization {
    uint32_t entry_count;
    const struct specialization_entry {
        uint32_t id;
        uint32_t offset;
        size_t size;
    } * entries;
    size_t data_bytes;
    const void *data;
};

struct stage_info {
    struct chained chain;
    uint32_t flags;
    uint32_t stage;
    uint64_t module;
    const char *entry_name;
    const struct specialization *specialization;
};

struct compute_info {
    struct chained chain;
    uint32_t flags;
    struct stage_info stage;
    uint64_t layout;
    uint64_t base_pipeline;
    int32_t base_index;
};

struct graphics_info {
    struct chained chain;
    uint32_t flags;
    uint32_t stage_count;
    const struct stage_info *stages;
};

/* By the bit of each stage. */
static const char *const stage_names[] = {
    "vertex",
    "tessellation_control",
    "tessellation_evaluation",
    "geometry",
    "fragment",
    "compute",
    "task",
    "mesh",
};

static const void *find_chained(const struct chained *link, uint32_t type)
{
    while (link && link->type != type) {
        link = link->next;
    }
    return link;
}

static struct source_hash hash_of_code(const struct module_info *module)
{
    struct source_hash hash = {0};
    if (module && module->code) {
        source_hash_add(&hash, module->code, module->code_bytes);
    }
    return hash;
}

/* (device, info, allocator, &module) */
static void on_module_created(const struct hook_call *hook)
{
    if (int_result(hook) == 0) {
        struct inputs inputs = {.source = hash_of_code(argument_pointer(hook, 1))};
        inputs_set(INPUTS_VULKAN, handle_at(hook, 3), &inputs);
    }
}

struct stages_seen {
    uint32_t bits;
    size_t count;
    size_t hashed;
    struct source_hash settings;
};

static void add_stage(struct compiler_call *call, struct stages_seen *seen,
                      const struct stage_info *stage)
{
    struct source_hash code = stage->module
                                  ? inputs_get(INPUTS_VULKAN, stage->module).source
                                  : hash_of_code(find_chained(&stage->chain, SHADER_MODULE_INFO));
    if (seen->count++ == 0) {
        call->request.source = code;
        call->request.unit = stage->entry_name;
    } else {
        source_hash_add_hash(&call->request.source, code);
    }
    seen->hashed += code.known;
    seen->bits |= stage->stage;
    if (stage->entry_name) {
        source_hash_add(&seen->settings, stage->entry_name, strlen(stage->entry_name));
    }
    const struct specialization *constants = stage->specialization;
    if (constants) {
        source_hash_add(&seen->settings, constants->entries,
                        constants->entry_count * sizeof *constants->entries);
        source_hash_add(&seen->settings, constants->data, constants->data_bytes);
    }
}

static void describe_stages(struct compiler_call *call, const struct stages_seen *seen)
{
    for (size_t bit = 0; bit < COUNT_OF(stage_names); bit++) {
        text_builder_add_word(&call->stage, seen->bits >> bit & 1 ? stage_names[bit] : NULL);
    }
    call->request.stage = call->stage.text;
    call->request.variant = seen->settings.value;
    call->request.source.known = seen->count > 0 && seen->hashed == seen->count;
}

/* (device, cache, count, infos) */
static void describe_compute(struct compiler_call *call)
{
    const struct compute_info *infos = argument_pointer(call->hook, 3);
    struct stages_seen seen = {0};
    source_hash_add(&seen.settings, &call->hook->arguments[0], sizeof(uintptr_t));
    for (uint32_t i = 0; infos && i < (uint32_t)call->hook->arguments[2]; i++) {
        add_stage(call, &seen, &infos[i].stage);
        source_hash_add(&seen.settings, &infos[i].flags, sizeof infos[i].flags);
        source_hash_add(&seen.settings, &infos[i].layout, sizeof infos[i].layout);
    }
    describe_stages(call, &seen);
}

/* A part of a pipeline that has no shaders may leave anything in `stages`. */
static bool has_shaders(const struct graphics_info *info)
{
    const uint32_t library_flag = 0x800;
    const struct numbered *parts = find_chained(&info->chain, LIBRARY_PARTS_INFO);
    const struct numbered *linked = find_chained(&info->chain, LINKED_LIBRARIES_INFO);
    if (parts) {
        return (parts->number & LIBRARY_PARTS_WITH_SHADERS) != 0;
    }
    return !(info->flags & library_flag) && !(linked && linked->number > 0);
}

static void describe_graphics(struct compiler_call *call)
{
    const char *infos = argument_pointer(call->hook, 3);
    struct stages_seen seen = {0};
    for (size_t i = 0; infos && i < (uint32_t)call->hook->arguments[2]; i++) {
        const struct graphics_info *info = (const void *)(infos + i * GRAPHICS_INFO_BYTES);
        for (uint32_t j = 0; has_shaders(info) && info->stages && j < info->stage_count; j++) {
            add_stage(call, &seen, &info->stages[j]);
        }
    }
    describe_stages(call, &seen);
    /* The same shaders are compiled again for each blend mode, vertex layout and so on. */
    call->request.never_repeats = true;
}

/* The rest reads what a driver reports of a pipeline's code, through
 * VK_KHR_pipeline_executable_properties. Only the program can turn that on, so perfshim reads the
 * results of the program's own queries. */
#define CAPTURE_STATISTICS 0x40
#define FORMAT_INT64 1
#define FORMAT_UINT64 2
#define TEXT_BYTES 256

/* A query about a whole pipeline ends before `executable`. */
struct query {
    struct chained chain;
    uint64_t pipeline;
    uint32_t executable;
};

struct executable {
    struct chained chain;
    uint32_t stages;
    char name[TEXT_BYTES];
    char description[TEXT_BYTES];
    uint32_t subgroup_size;
};

struct statistic {
    struct chained chain;
    char name[TEXT_BYTES];
    char description[TEXT_BYTES];
    uint32_t format;
    int64_t value;
};

#define FIGURE(member) offsetof(struct kernel_code, member)

/* Each driver has names of its own. These are RADV's. */
static const struct {
    const char *name;
    size_t member;
} figures[] = {
    {"Instructions", FIGURE(instructions)},
    {"VGPRs", FIGURE(registers)},
    {"Code size", FIGURE(code_bytes)},
    {"LDS size", FIGURE(shared_bytes)},
    {"Scratch size", FIGURE(frame_bytes)},
    {"Latency", FIGURE(cycles)},
    {"Pre-Sched VGPRs", FIGURE(register_pressure)},
};

/* (device, cache, count, infos, allocator, pipelines); the infos are `info_bytes` apart. */
static void note_pipelines(const struct compiler_call *call, size_t info_bytes)
{
    const char *infos = argument_pointer(call->hook, 3);
    const uint64_t *pipelines = argument_pointer(call->hook, 5);
    for (size_t i = 0; call->status == COMPILE_OK && i < (uint32_t)call->hook->arguments[2]; i++) {
        if (((const struct numbered *)(infos + i * info_bytes))->number & CAPTURE_STATISTICS) {
            char name[sizeof "pipeline 4294967295"];
            snprintf(name, sizeof name, "pipeline %u", (unsigned)i);
            struct inputs inputs = {.unit = compile_rows_text(name),
                                    .compile_id = call->compile.id};
            inputs_set(INPUTS_VULKAN_PIPELINE, pipelines[i], &inputs);
        }
    }
}

static void note_compute(struct compiler_call *call)
{
    note_pipelines(call, sizeof(struct compute_info));
}

static void note_graphics(struct compiler_call *call)
{
    note_pipelines(call, GRAPHICS_INFO_BYTES);
}

static void record(const struct hook_call *hook, uint32_t executable, struct kernel_code code)
{
    const struct query *query = argument_pointer(hook, 1);
    struct inputs inputs = inputs_get(INPUTS_VULKAN_PIPELINE, query->pipeline);
    if (inputs.unit != NAME_NONE) {
        char name[TEXT_BYTES];
        snprintf(name, sizeof name, "%s, executable %u", names_text_of(inputs.unit), executable);
        code.kernel = name;
        kernel_code_record(inputs.compile_id, "vulkan", &code);
    }
}

/* Both queries are (device, query, &count, results), and without results only count them. */
static uint32_t count_results(const struct hook_call *hook)
{
    const uint32_t *count = argument_pointer(hook, 2);
    return int_result(hook) >= 0 && hook->arguments[3] ? *count : 0;
}

static void on_executables_listed(const struct hook_call *hook)
{
    const struct executable *executables = argument_pointer(hook, 3);
    for (uint32_t i = 0; i < count_results(hook); i++) {
        struct kernel_code code = kernel_code_unknown(NULL, NULL);
        code.simd_width =
            executables[i].subgroup_size > 0 ? (cell)executables[i].subgroup_size : CELL_UNKNOWN;
        record(hook, i, code);
    }
}

static void on_statistics_given(const struct hook_call *hook)
{
    const struct statistic *statistics = argument_pointer(hook, 3);
    struct kernel_code code = kernel_code_unknown(NULL, NULL);
    for (uint32_t i = 0; i < count_results(hook); i++) {
        const struct statistic *statistic = &statistics[i];
        struct text_span name = {statistic->name, strnlen(statistic->name, TEXT_BYTES)};
        bool is_integer = statistic->format == FORMAT_INT64 || statistic->format == FORMAT_UINT64;
        for (size_t j = 0; is_integer && j < COUNT_OF(figures); j++) {
            if (typed_text_equals(name, figures[j].name)) {
                *(cell *)((char *)&code + figures[j].member) = statistic->value;
            }
        }
    }
    if (count_results(hook) > 0) {
        record(hook, ((const struct query *)argument_pointer(hook, 1))->executable, code);
    }
}

const struct hook api_vulkan_hooks[] = {
    HOOK_LOOKUP_BY_SECOND("vkGetInstanceProcAddr"),
    HOOK_LOOKUP_BY_SECOND("vkGetDeviceProcAddr"),
    AFTER("vkCreateShaderModule", on_module_created),
    COMPILES("vkCreateComputePipelines", "vulkan", COMPILE_VULKAN, .describe = describe_compute,
             .set_status = status_from_code, .finish = note_compute),
    COMPILES("vkCreateGraphicsPipelines", "vulkan", COMPILE_VULKAN, .describe = describe_graphics,
             .set_status = status_from_code, .finish = note_graphics),
    DESTROYS("vkDestroyShaderModule", INPUTS_VULKAN, .argument = 1),
    AFTER("vkGetPipelineExecutablePropertiesKHR", on_executables_listed),
    AFTER("vkGetPipelineExecutableStatisticsKHR", on_statistics_given),
    DESTROYS("vkDestroyPipeline", INPUTS_VULKAN_PIPELINE, .argument = 1),
};
const size_t api_vulkan_hook_count = COUNT_OF(api_vulkan_hooks);

void api_vulkan_forward(struct hook_call *call)
{
    struct hook_binding *outer = call->binding;
    const struct hook *hook = api_vulkan_hooks;
    while (strcmp(hook->name, outer->hook->name) != 0) {
        hook++;
        ASSERT(hook < api_vulkan_hooks + api_vulkan_hook_count);
    }
    struct hook_binding inner = {.real = outer->real, .hook = hook};
    call->binding = &inner;
    (collector_is_selected("compile") ? hook->handler : hook_forward)(call);
    call->binding = outer;
}
