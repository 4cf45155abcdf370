/* Reads a field of one of the interpreter's structures, by its offset. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

static inline const char *python_pointer_at(const char *object, size_t offset)
{
    const char *pointer;
    memcpy(&pointer, object + offset, sizeof pointer);
    return pointer;
}

static inline int64_t python_size_at(const char *object, size_t offset)
{
    int64_t size;
    memcpy(&size, object + offset, sizeof size);
    return size;
}

static inline int32_t python_int_at(const char *object, size_t offset)
{
    int32_t number;
    memcpy(&number, object + offset, sizeof number);
    return number;
}
