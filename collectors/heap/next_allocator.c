#include "collectors/heap/next_allocator.h"

#include "shim/libc.h"

#define PROBE_BYTES 1000

/* X(result, name, parameters, arguments) */
#define EACH_FUNCTION_WITH_RESULT(X)                                             \
    X(void *, malloc, (size_t size), (size))                                     \
    X(void *, calloc, (size_t count, size_t size), (count, size))                \
    X(void *, realloc, (void *block, size_t size), (block, size))                \
    X(void *, memalign, (size_t alignment, size_t size), (alignment, size))      \
    X(void *, aligned_alloc, (size_t alignment, size_t size), (alignment, size)) \
    X(int, posix_memalign, (void **block, size_t alignment, size_t size),        \
      (block, alignment, size))                                                  \
    X(void *, valloc, (size_t size), (size))                                     \
    X(void *, pvalloc, (size_t size), (size))                                    \
    X(size_t, malloc_usable_size, (void *block), (block))

static const void *module_of(void *address)
{
    struct dl_find_object found;
    return _dl_find_object(address, &found) == 0 ? found.dlfo_link_map : NULL;
}

/* Other allocators export glibc's own names too, so the test is which module a function is in. */
static bool is_glibc(void)
{
    const void *libc = module_of(libc_next("gnu_get_libc_version"));
    return libc && module_of((void *)next_allocator.malloc) == libc &&
           module_of((void *)next_allocator.free) == libc &&
           module_of((void *)next_allocator.calloc) == libc &&
           module_of((void *)next_allocator.malloc_usable_size) == libc;
}

static bool header_agrees(void)
{
    int saved_errno = errno;
    void *probe = next_allocator.malloc(PROBE_BYTES);
    bool agrees = probe && glibc_chunk_usable(glibc_chunk_header(probe)) ==
                               (int64_t)next_allocator.malloc_usable_size(probe);
    next_allocator.free(probe);
    errno = saved_errno;
    return agrees;
}

/* `free` comes first, because dlsym frees a pending error message. */
COLD static void resolve(void)
{
    next_allocator.free = (void (*)(void *))libc_next("free");
#define RESOLVE(result, name, parameters, arguments) \
    next_allocator.name = (__typeof__(next_allocator.name))libc_next(#name);
    EACH_FUNCTION_WITH_RESULT(RESOLVE)
    next_allocator.has_glibc_headers = is_glibc() && header_agrees();
}

#define DEFINE_STUB(result, name, parameters, arguments) \
    static result first_##name parameters                \
    {                                                    \
        resolve();                                       \
        return next_allocator.name arguments;            \
    }
EACH_FUNCTION_WITH_RESULT(DEFINE_STUB)

static void first_free(void *block)
{
    resolve();
    next_allocator.free(block);
}

#define POINT_AT_STUB(result, name, parameters, arguments) .name = first_##name,
struct next_allocator next_allocator = {.free = first_free,
                                        EACH_FUNCTION_WITH_RESULT(POINT_AT_STUB)};
