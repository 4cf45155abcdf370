#include "collectors/heap/allocator_names.h"

#include "report/core/base/numbers.h"

// clang-format off
#define NEW(name, size_at) {name, ALLOCATOR_RETURNS_BLOCK, .size = (size_at)}
#define NEW_ARRAY(name, count_at) \
    {name, ALLOCATOR_RETURNS_BLOCK, .count = (count_at), .size = (count_at) + 1}
#define MOVE(name, old_at) {name, ALLOCATOR_RETURNS_BLOCK, .old = (old_at), .size = (old_at) + 1}
#define MOVE_ARRAY(name, old_at) \
    {name, ALLOCATOR_RETURNS_BLOCK, .old = (old_at), .count = (old_at) + 1, .size = (old_at) + 2}
#define MOVE_OR_FREE(name, old_at) \
    {name, ALLOCATOR_RETURNS_BLOCK, .old = (old_at), .size = (old_at) + 1, .frees_on_failure = true}
#define TEXT(name, buffer_at) {name, ALLOCATOR_RETURNS_TEXT, .buffer = (buffer_at)}
#define FREE(name) {name, ALLOCATOR_FREES, .old = 1}
#define ARENAS(name) {name, .action = ALLOCATOR_MANAGES_ARENAS}

#define C_LIBRARY_FUNCTIONS \
    NEW("malloc", 1), NEW_ARRAY("calloc", 1), MOVE("realloc", 1), FREE("free"), \
    NEW("memalign", 2), NEW("aligned_alloc", 2), NEW("valloc", 1), NEW("pvalloc", 1), \
    {"posix_memalign", ALLOCATOR_STORES_BLOCK, .buffer = 1, .size = 3}

#define JEMALLOC_EXTENSIONS \
    NEW("mallocx", 1), MOVE("rallocx", 1), FREE("dallocx"), FREE("sdallocx"), ARENAS("mallctl"), \
    {"xallocx", ALLOCATOR_RESIZES, .old = 1, .size = 2}

/* mimalloc has most functions with an alignment too, and with a heap as their first argument. */
#define ALSO_ALIGNED(FORM, name, at) FORM(name, at), FORM(name "_aligned", at), FORM(name "_aligned_at", at)
#define ALSO_IN_HEAP(FORM, name) FORM(name, 1), FORM("heap_" name, 2)
#define EVERY_FORM(FORM, name) ALSO_ALIGNED(FORM, name, 1), ALSO_ALIGNED(FORM, "heap_" name, 2)

static const struct allocator_function mimalloc[] = {
    EVERY_FORM(NEW, "malloc"), EVERY_FORM(NEW, "zalloc"), EVERY_FORM(NEW_ARRAY, "calloc"),
    EVERY_FORM(MOVE, "realloc"), EVERY_FORM(MOVE, "rezalloc"), EVERY_FORM(MOVE_ARRAY, "recalloc"),
    ALSO_IN_HEAP(NEW, "malloc_small"), ALSO_IN_HEAP(NEW_ARRAY, "mallocn"),
    ALSO_IN_HEAP(MOVE_ARRAY, "reallocn"), ALSO_IN_HEAP(MOVE_OR_FREE, "reallocf"),
    NEW("zalloc_small", 1), NEW("memalign", 2), NEW("aligned_alloc", 2), NEW("valloc", 1),
    NEW("pvalloc", 1), MOVE("expand", 1), MOVE("_expand", 1), MOVE_ARRAY("reallocarray", 1),
    MOVE_ARRAY("aligned_recalloc", 1), MOVE_ARRAY("aligned_offset_recalloc", 1),
    NEW("new", 1), NEW("new_aligned", 1), NEW("new_nothrow", 1), NEW("new_aligned_nothrow", 1),
    NEW_ARRAY("new_n", 1), MOVE("new_realloc", 1), MOVE_ARRAY("new_reallocn", 1),
    NEW("heap_alloc_new", 2), NEW_ARRAY("heap_alloc_new_n", 2),
    TEXT("strdup", 0), TEXT("strndup", 0), TEXT("mbsdup", 0), TEXT("realpath", 2), NEW("wcsdup", 0),
    TEXT("heap_strdup", 0), TEXT("heap_strndup", 0), TEXT("heap_realpath", 3),
    {"posix_memalign", ALLOCATOR_STORES_BLOCK, .buffer = 1, .size = 3},
    {"reallocarr", ALLOCATOR_STORES_BLOCK, .buffer = 1, .old = 1, .count = 2, .size = 3},
    {"dupenv_s", ALLOCATOR_STORES_BLOCK, .buffer = 1},
    FREE("free"), FREE("free_size"), FREE("free_aligned"), FREE("free_size_aligned"),
    {"cfree", ALLOCATOR_FREES_IF_OWN, .old = 1},
    {"heap_destroy", .action = ALLOCATOR_FREES_MANY},
    ARENAS("heap_new"), ARENAS("thread_init"), ARENAS("collect"), ARENAS("reserve_os_memory"),
    ARENAS("reserve_os_memory_ex"),
};

#define NEW_FORMS(name) \
    NEW(name, 1), NEW(name "_nothrow", 1), NEW(name "_aligned", 1), NEW(name "_aligned_nothrow", 1)
#define DELETE_FORMS(name) \
    FREE(name), FREE(name "_nothrow"), FREE(name "_sized"), FREE(name "_aligned"), \
    FREE(name "_aligned_nothrow"), FREE(name "_sized_aligned")

static const struct allocator_function tcmalloc[] = {
    C_LIBRARY_FUNCTIONS, NEW("malloc_skip_new_handler", 1), FREE("cfree"), FREE("free_sized"),
    NEW_FORMS("new"), NEW_FORMS("newarray"), DELETE_FORMS("delete"), DELETE_FORMS("deletearray"),
};

/* Without a prefix, the C library's names are perfshim's own exports. */
static const struct allocator_function jemalloc[] = {JEMALLOC_EXTENSIONS};
static const struct allocator_function prefixed_jemalloc[] = {
    JEMALLOC_EXTENSIONS, C_LIBRARY_FUNCTIONS, FREE("free_sized"), FREE("free_aligned_sized"),
};

/* Arrow and DuckDB call their private allocators directly, from functions that they export and
 * reach through import slots. */
static const struct allocator_function arrow_mimalloc[] = {
    NEW("malloc_aligned", 1), MOVE("realloc_aligned", 1), FREE("free"), ARENAS("collect"),
};

#define ARROW_JEMALLOC "_ZN5arrow11memory_pool8internal17JemallocAllocator"
static const struct allocator_function arrow_jemalloc[] = {
    {"15AllocateAlignedEllPPh", ALLOCATOR_STORES_STATUS, .size = 1, .buffer = 3},
    {"17ReallocateAlignedElllPPh", ALLOCATOR_STORES_STATUS, .size = 2, .buffer = 4, .old = 4},
    FREE("17DeallocateAlignedEPhll"),
};

#define DUCKDB "_ZN6duckdb9Allocator"
static const struct allocator_function duckdb[] = {
    NEW("15DefaultAllocateEPNS_20PrivateAllocatorDataEm", 2),
    {"17DefaultReallocateEPNS_20PrivateAllocatorDataEPhmm", ALLOCATOR_RETURNS_BLOCK, .old = 2, .size = 4},
    {"11DefaultFreeEPNS_20PrivateAllocatorDataEPhm", ALLOCATOR_FREES, .old = 2},
};

#define FUNCTIONS(list) .functions = (list), .function_count = COUNT_OF(list)
#define JEMALLOC(prefix, list) \
    {prefix, prefix "mallocx", prefix "sallocx", FUNCTIONS(list), .good_size = prefix "nallocx"}

const struct allocator_family allocator_families[] = {
    {"mi_", "mi_malloc_aligned", "mi_usable_size", FUNCTIONS(mimalloc), "mi_is_in_heap_region",
     "mi_good_size"},
    {"tc_", "tc_malloc_size", "tc_malloc_size", FUNCTIONS(tcmalloc), .good_size = "tc_nallocx"},
    JEMALLOC("", jemalloc),
    JEMALLOC("je_", prefixed_jemalloc),
    JEMALLOC("_rjem_", prefixed_jemalloc),
    JEMALLOC("je_arrow_", prefixed_jemalloc),
    {"arrow_mi_", "arrow_mi_free", NULL, FUNCTIONS(arrow_mimalloc)},
    {ARROW_JEMALLOC, ARROW_JEMALLOC "17DeallocateAlignedEPhll", NULL, FUNCTIONS(arrow_jemalloc)},
    {DUCKDB, DUCKDB "11DefaultFreeEPNS_20PrivateAllocatorDataEPhm", NULL, FUNCTIONS(duckdb)},
};
// clang-format on
