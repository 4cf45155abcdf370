/* libFuzzer's entry to the readers of GPU binaries, of the log that goes with them, and of SPIR-V.
 */
#include "collectors/compilers/binaries/binary_spill_log.h"
#include "collectors/vulkan/spirv.h"

#include <stdlib.h>

static void specialize(uint32_t spec_id, uint32_t *value, const void *context)
{
    (void)context;
    *value += spec_id;
}

static void read_spirv(const uint8_t *bytes, size_t size)
{
    struct spirv_module module = {.count = size / sizeof *module.words};
    uint32_t *words = module.count > 0 ? malloc(module.count * sizeof *words) : NULL;
    if (words) {
        module.words = memcpy(words, bytes, module.count * sizeof *words);
        spirv_workgroup_size(module, "main", specialize, NULL, (uint32_t[3]){0});
    }
    free(words);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    read_spirv(bytes, size);
    volatile size_t total = 0;
    struct binary_reader reader = {.target = "given"};
    binary_read(&reader, (struct byte_range){bytes, size});
    /* The log is what follows the last zero byte. */
    const uint8_t *zero = memrchr(bytes, '\0', size);
    size_t start = zero ? (size_t)(zero + 1 - bytes) : 0;
    char *log = strndup((const char *)bytes + start, size - start);
    binary_read_spill_log(&reader, log);
    free(log);
    for (const struct binary_kernel *kernel = reader.first; kernel; kernel = kernel->next) {
        total += strlen(kernel->code.kernel) + strlen(kernel->code.target);
    }
    (void)total;
    arena_release(&reader.arena);
    return 0;
}
