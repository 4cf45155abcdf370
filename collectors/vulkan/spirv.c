#include "collectors/vulkan/spirv.h"

#include <string.h>

#define MAGIC 0x07230203
#define HEADER_WORDS 5

enum {
    OP_ENTRY_POINT = 15,
    OP_EXECUTION_MODE = 16,
    OP_CONSTANT = 43,
    OP_CONSTANT_COMPOSITE = 44,
    OP_SPEC_CONSTANT = 50,
    OP_SPEC_CONSTANT_COMPOSITE = 51,
    OP_FUNCTION = 54,
    OP_DECORATE = 71,
    OP_EXECUTION_MODE_ID = 331,

    MODEL_COMPUTE = 5,
    MODE_LOCAL_SIZE = 17,
    MODE_LOCAL_SIZE_ID = 38,
    DECORATION_SPEC_ID = 1,
    DECORATION_BUILT_IN = 11,
    BUILT_IN_WORKGROUP_SIZE = 25,
};

/* Stands for any operand in a pattern. */
#define ANY (-1)

struct reader {
    struct spirv_module module;
    spirv_specializer *specialize;
    const void *context;
};

/* The words of the instruction at `position`, or 0 if there is no whole one. */
static size_t length_at(struct spirv_module module, size_t position)
{
    size_t length = position < module.count ? module.words[position] >> 16 : 0;
    return length > 0 && length <= module.count - position ? length : 0;
}

static uint32_t opcode_at(struct spirv_module module, size_t position)
{
    return module.words[position] & 0xffff;
}

struct spirv_module spirv_declarations(struct spirv_module module)
{
    if (module.count < HEADER_WORDS || module.words[0] != MAGIC) {
        return (struct spirv_module){0};
    }
    size_t end = HEADER_WORDS;
    while (length_at(module, end) > 0 && opcode_at(module, end) != OP_FUNCTION) {
        end += length_at(module, end);
    }
    return (struct spirv_module){module.words, end};
}

/* The operands of the first instruction with at least `count` of them, of which the first three
 * match `pattern`. NULL if there is none. */
static const uint32_t *find(struct spirv_module module, uint32_t opcode, size_t count,
                            const int64_t pattern[3])
{
    size_t length;
    for (size_t at = HEADER_WORDS; (length = length_at(module, at)) > 0; at += length) {
        const uint32_t *operands = &module.words[at + 1];
        bool matches = opcode_at(module, at) == opcode && length > count;
        for (size_t i = 0; matches && i < 3; i++) {
            matches = pattern[i] == ANY || pattern[i] == operands[i];
        }
        if (matches) {
            return operands;
        }
    }
    return NULL;
}

#define FIND(module, opcode, count, ...) find(module, opcode, count, (int64_t[3]){__VA_ARGS__})

/* 0, which is no id, if there is none. */
static uint32_t entry_point_id(struct spirv_module module, const char *name)
{
    size_t bytes = strlen(name) + 1;
    size_t length;
    for (size_t at = HEADER_WORDS; (length = length_at(module, at)) > 0; at += length) {
        const uint32_t *operands = &module.words[at + 1];
        if (opcode_at(module, at) == OP_ENTRY_POINT && length > 3 && operands[0] == MODEL_COMPUTE &&
            bytes <= (length - 3) * sizeof *operands && memcmp(&operands[2], name, bytes) == 0) {
            return operands[1];
        }
    }
    return 0;
}

/* 0, which is no size, if it is not a plain constant. */
static uint32_t constant_value(const struct reader *reader, uint32_t id)
{
    const uint32_t *constant = FIND(reader->module, OP_CONSTANT, 3, ANY, id, ANY);
    if (constant) {
        return constant[2];
    }
    constant = FIND(reader->module, OP_SPEC_CONSTANT, 3, ANY, id, ANY);
    const uint32_t *decoration = FIND(reader->module, OP_DECORATE, 3, id, DECORATION_SPEC_ID, ANY);
    uint32_t value = constant ? constant[2] : 0;
    if (constant && decoration) {
        reader->specialize(decoration[2], &value, reader->context);
    }
    return value;
}

/* The constant that is decorated as WorkgroupSize, which overrides any execution mode. */
static const uint32_t *built_in_size(struct spirv_module module)
{
    const uint32_t *decoration =
        FIND(module, OP_DECORATE, 3, ANY, DECORATION_BUILT_IN, BUILT_IN_WORKGROUP_SIZE);
    if (!decoration) {
        return NULL;
    }
    const uint32_t *fixed = FIND(module, OP_CONSTANT_COMPOSITE, 5, ANY, decoration[0], ANY);
    return fixed ? fixed : FIND(module, OP_SPEC_CONSTANT_COMPOSITE, 5, ANY, decoration[0], ANY);
}

bool spirv_workgroup_size(struct spirv_module module, const char *entry_name,
                          spirv_specializer *specialize, const void *context, uint32_t size[3])
{
    module = spirv_declarations(module);
    const struct reader reader = {module, specialize, context};
    uint32_t entry = entry_point_id(module, entry_name);
    const uint32_t *ids = built_in_size(module);
    ids = ids ? ids : FIND(module, OP_EXECUTION_MODE_ID, 5, entry, MODE_LOCAL_SIZE_ID, ANY);
    const uint32_t *literals = FIND(module, OP_EXECUTION_MODE, 5, entry, MODE_LOCAL_SIZE, ANY);
    bool is_known = entry != 0 && (ids || literals);
    for (size_t i = 0; is_known && i < 3; i++) {
        size[i] = ids ? constant_value(&reader, ids[2 + i]) : literals[2 + i];
        is_known = size[i] != 0;
    }
    if (!is_known) {
        memset(size, 0, 3 * sizeof *size);
    }
    return is_known;
}
