/* libFuzzer's entry to the readers of GPU binaries, and of the log that goes with them. */
#include "collectors/compilers/binaries/binary_spill_log.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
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
