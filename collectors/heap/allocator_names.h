/* The names by which allocators are called, other than malloc's, and what their arguments mean. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum allocator_action {
    ALLOCATOR_RETURNS_BLOCK,
    ALLOCATOR_RETURNS_TEXT,  /* as strdup does; or `buffer`, if that is not NULL */
    ALLOCATOR_STORES_BLOCK,  /* through `buffer`, and returns 0, as posix_memalign does */
    ALLOCATOR_STORES_STATUS, /* through `buffer`, and returns an arrow::Status */
    ALLOCATOR_RESIZES,       /* in place, and returns the usable size, as xallocx does */
    ALLOCATOR_FREES,
    ALLOCATOR_FREES_IF_OWN,   /* and ignores any other address */
    ALLOCATOR_FREES_MANY,     /* without saying which blocks */
    ALLOCATOR_MANAGES_ARENAS, /* so what it maps is the allocator's, and not the caller's */
};

/* Arguments are numbered from 1, and 0 is none. A result that is returned in memory has no number.
 */
struct allocator_function {
    const char *name; /* after the prefix */
    enum allocator_action action;
    uint8_t size;  /* if none, the usable size stands for the request */
    uint8_t count; /* multiplies `size` */
    uint8_t old;   /* the block that is freed or moved; if that is `buffer` too, its address */
    uint8_t buffer;
    bool frees_on_failure;
};

/* A module holds the allocator if it exports `mark`, which no unrelated library would. */
struct allocator_family {
    const char *prefix;
    const char *mark;
    const char *usable_size; /* takes a block and a 0. It may be NULL, or not exported. */
    const struct allocator_function *functions;
    size_t function_count;
    const char *owns; /* takes any address. Only a family with ALLOCATOR_FREES_IF_OWN has it. */
    const char *good_size; /* takes a request and a 0, and gives its usable size. May be NULL. */
};

#define ALLOCATOR_FAMILY_COUNT 9

extern const struct allocator_family allocator_families[ALLOCATOR_FAMILY_COUNT];
