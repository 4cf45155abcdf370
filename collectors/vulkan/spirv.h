/* Reads a compute shader's workgroup size from SPIR-V. The words may be anything at all. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct spirv_module {
    const uint32_t *words;
    size_t count;
};

/* Changes `*value` if the constant with this SpecId is specialised. */
typedef void spirv_specializer(uint32_t spec_id, uint32_t *value, const void *context);

/* The part before the first function, which is all that is read. Empty if it is not SPIR-V. */
struct spirv_module spirv_declarations(struct spirv_module module);

/* False, with zeros in `size`, if there is no such entry point or its size is an expression. */
bool spirv_workgroup_size(struct spirv_module module, const char *entry_name,
                          spirv_specializer *specialize, const void *context, uint32_t size[3]);
