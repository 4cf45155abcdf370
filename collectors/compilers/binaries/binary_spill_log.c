#include "collectors/compilers/binaries/binary_spill_log.h"

#include "report/core/base/typed_text.h"

struct spill {
    struct text_span kernel;
    int64_t registers;
    struct spill *next;
};

/* Where `phrase` first is in `line`, or NULL. */
static const char *find(struct text_span line, const char *phrase)
{
    return memmem(line.start, line.length, phrase, strlen(phrase));
}

static bool parse_line(struct text_span line, struct spill *spill)
{
    const char *kernel = find(line, "kernel ");
    const char *compiled = find(line, " compiled SIMD");
    const char *number = find(line, SPILL_LOG_PHRASE);
    if (!kernel || !compiled || !number || kernel + strlen("kernel ") > compiled) {
        return false;
    }
    kernel += strlen("kernel ");
    number += strlen(SPILL_LOG_PHRASE);
    struct text_span name = {kernel, (size_t)(compiled - kernel)};
    struct text_span digits = {number, (size_t)(line.start + line.length - number)};
    return typed_text_next_item(&name, "'", &spill->kernel) &&
           typed_text_count(digits, &spill->registers) && spill->registers <= UINT32_MAX;
}

static struct spill *parse_log(struct arena *arena, const char *log)
{
    struct spill *first = NULL;
    struct spill **last = &first;
    struct text_span lines = typed_text_of(log);
    for (struct text_span line; typed_text_next_item(&lines, "\n", &line);) {
        struct spill spill = {0};
        if (parse_line(line, &spill) && (*last = arena_take(arena, sizeof spill))) {
            **last = spill;
            last = &(*last)->next;
        }
    }
    return first;
}

/* The first of `spill` and those after it that is of this kernel, or NULL. */
static const struct spill *next_of(const struct spill *spill, const char *kernel)
{
    size_t length = strlen(kernel);
    while (spill &&
           (spill->kernel.length != length || memcmp(spill->kernel.start, kernel, length) != 0)) {
        spill = spill->next;
    }
    return spill;
}

/* The log does not say which device a line is for, but it has them in the binary's order. So the
 * lines of a kernel go in turn to its copies that have scratch memory, if they are as many. */
static cell spills_of(struct binary_reader *reader, const struct binary_kernel *kernel,
                      const struct spill *spills)
{
    const char *name = kernel->code.kernel;
    const struct spill *next = next_of(spills, name);
    cell registers = CELL_UNKNOWN;
    bool are_as_many = true;
    if (!next) {
        /* It may spill all the same: kernels with stack calls get no line. */
        return CELL_UNKNOWN;
    }
    for (const struct binary_kernel *copy = reader->first; copy; copy = copy->next) {
        if (copy->code.frame_bytes == 0 || strcmp(copy->code.kernel, name) != 0) {
            continue;
        }
        are_as_many &= next != NULL;
        registers = next && copy == kernel ? next->registers : registers;
        next = next ? next_of(next->next, name) : NULL;
    }
    if (next || !are_as_many) {
        reader->problem = "its log does not say which copy of a kernel spilled";
        return CELL_UNKNOWN;
    }
    return registers;
}

void binary_read_spill_log(struct binary_reader *reader, const char *log)
{
    const struct spill *spills = parse_log(&reader->arena, log);
    for (struct binary_kernel *kernel = reader->first; kernel; kernel = kernel->next) {
        kernel->code.spilled_registers =
            kernel->code.frame_bytes == 0 ? 0 : spills_of(reader, kernel, spills);
    }
}
