/* NVTX ranges as regions. NVTX is a set of headers that load the tool named in
 * NVTX_INJECTION64_PATH, and hand it their function pointers to fill. What follows is the part of
 * that stable interface that is needed here, so that no CUDA toolkit is; a test compares it with
 * NVIDIA's headers. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <wchar.h>

enum {
    INJECTION_CALLBACKS_TABLE = 1,
    INJECTION_CORE_MODULE = 1,
    INJECTION_DOMAIN_MODULE = 5,
    INJECTION_PAYLOAD_EXTENSION = 2,
    /* What a push or a pop returns when no tool is attached. */
    INJECTION_NO_TRACKING = -2,
};

enum injection_core_function {
    INJECTION_START_EX = 4,
    INJECTION_START_A = 5,
    INJECTION_START_W = 6,
    INJECTION_END = 7,
    INJECTION_PUSH_EX = 8,
    INJECTION_PUSH_A = 9,
    INJECTION_PUSH_W = 10,
    INJECTION_POP = 11,
};

enum injection_domain_function {
    INJECTION_DOMAIN_START = 2,
    INJECTION_DOMAIN_END = 3,
    INJECTION_DOMAIN_PUSH = 4,
    INJECTION_DOMAIN_POP = 5,
    INJECTION_REGISTER_A = 10,
    INJECTION_REGISTER_W = 11,
    INJECTION_CREATE_DOMAIN_A = 12,
    INJECTION_CREATE_DOMAIN_W = 13,
};

enum injection_payload_function {
    INJECTION_PAYLOAD_PUSH = 3,
    INJECTION_PAYLOAD_POP = 4,
    INJECTION_PAYLOAD_START = 5,
    INJECTION_PAYLOAD_END = 6,
    INJECTION_DOMAIN_IS_ENABLED = 7,
};

enum injection_message_type {
    INJECTION_NARROW_MESSAGE = 1,
    INJECTION_WIDE_MESSAGE = 2,
    INJECTION_REGISTERED_MESSAGE = 3,
};

struct injection_attributes {
    uint16_t version;
    uint16_t size;
    uint32_t category_color_and_payload_type[5];
    uint64_t payload;
    int32_t message_type;
    const void *message;
};

typedef void (*injection_function)(void);

struct injection_callbacks {
    size_t size;
    int (*get_module)(int module, injection_function ***places, unsigned *count);
};

struct injection_segment {
    size_t id;
    size_t slot_count;
    intptr_t *slots;
};

struct injection_extension {
    uint16_t version;
    uint16_t size;
    uint16_t id;
    uint16_t compatibility;
    size_t segment_count;
    struct injection_segment *segments;
};

/* Names this library in NVTX_INJECTION64_PATH, unless another tool is named there. */
void nvtx_start(void);
