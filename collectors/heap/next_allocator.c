#include "collectors/heap/next_allocator.h"

#include "shim/base/loader.h"
#include "shim/base/readable.h"
#include "shim/hooks/libc.h"

#include <stdatomic.h>

#define PROBE_BYTES ((size_t)1000)
#define MAX_PROBE_SLACK 48

#define EACH_FUNCTION_WITH_RESULT(X) \
    EACH_ALLOCATING_FUNCTION(X)      \
    X(size_t, malloc_usable_size, (void *block), (block))

static const void *libc_module;
static const void *malloc_module;
static size_t (*_Atomic promised_size)(size_t size, int flags);

_Atomic uint16_t next_allocator_small_sizes[NEXT_ALLOCATOR_SMALL_BYTES + 1];

/* The loader may not know a module that it is still setting up. */
bool next_allocator_holds(const void *address)
{
    const void *module = loader_map_of(address);
    return module && (module == malloc_module || module == next_allocator.module);
}

bool next_allocator_is_foreign(void)
{
    return next_allocator.module != libc_module;
}

/* A wrapper in front of the allocator may change the request. */
void next_allocator_set_good_size(size_t (*good_size)(size_t size, int flags))
{
    if (good_size && malloc_module == next_allocator.module &&
        loader_map_of((void *)next_allocator.calloc) == malloc_module) {
        promised_size = good_size;
    }
}

/* A debugging build of an allocator may pad its blocks, and so not keep the promise. */
int64_t next_allocator_learn_size(void *block, size_t size)
{
    size_t usable = next_allocator.malloc_usable_size(block);
    size_t (*promise)(size_t, int) = promised_size;
    if (promise && size > 0 && size <= NEXT_ALLOCATOR_SMALL_BYTES && usable <= UINT16_MAX &&
        promise(size, 0) == usable) {
        atomic_store_explicit(&next_allocator_small_sizes[size], (uint16_t)usable,
                              memory_order_relaxed);
    }
    return (int64_t)usable;
}

static bool gives_glibc_chunk(size_t size)
{
    void *probe = next_allocator.malloc(size);
    bool is_chunk =
        probe && (malloc_module == libc_module || readable_at((uintptr_t)probe - sizeof(size_t))) &&
        glibc_chunk_usable(glibc_chunk_header(probe)) - size < MAX_PROBE_SLACK;
    next_allocator.free(probe);
    return is_chunk;
}

static size_t no_size(void *block)
{
    (void)block;
    return 0;
}

/* Other allocators export glibc's own names too, so the test is which module a function is in. A
 * malloc that comes with no malloc_usable_size may be a wrapper of glibc's, or something that
 * glibc's would crash on. The probes tell which. */
static void identify(void)
{
    int saved_errno = errno;
    libc_module = loader_map_of(libc_next("gnu_get_libc_version"));
    malloc_module = loader_map_of((void *)next_allocator.malloc);
    next_allocator.module = loader_map_of((void *)next_allocator.malloc_usable_size);
    if (!next_allocator_is_foreign()) {
        size_t (*usable_size)(void *) = next_allocator.malloc_usable_size;
        next_allocator.malloc_usable_size = no_size;
        bool is_glibc = malloc_module == libc_module;
        next_allocator.has_glibc_headers =
            gives_glibc_chunk(PROBE_BYTES) && (is_glibc || gives_glibc_chunk(2 * PROBE_BYTES));
        next_allocator.hides_sizes = !is_glibc && !next_allocator.has_glibc_headers;
        next_allocator.malloc_usable_size = next_allocator.hides_sizes ? no_size : usable_size;
    }
    errno = saved_errno;
}

/* `free` and `calloc` come first, because dlsym may call them. */
COLD static void resolve(void)
{
    next_allocator.free = (void (*)(void *))libc_next("free");
    next_allocator.calloc = (void *(*)(size_t, size_t))libc_next("calloc");
#define RESOLVE(result, name, parameters, arguments) \
    next_allocator.name = (__typeof__(next_allocator.name))libc_next(#name);
    EACH_FUNCTION_WITH_RESULT(RESOLVE)
    identify();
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
