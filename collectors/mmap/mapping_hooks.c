/* The hooks of the `mmap` collector. */
#include "collectors/heap/next_allocator.h"
#include "collectors/heap/unseen_allocators.h"
#include "collectors/mmap/mappings.h"
#include "collectors/python/python.h"
#include "collectors/shared/timeline/mapped_files.h"
#include "collectors/shared/timeline/timeline.h"
#include "shim/hooks/hook.h"
#include "shim/stacks/stack.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <unistd.h>

/* Linux 5.7 and 5.18 have these, and older headers do not. */
#ifndef MREMAP_DONTUNMAP
#define MREMAP_DONTUNMAP 4
#endif
#ifndef MADV_DONTNEED_LOCKED
#define MADV_DONTNEED_LOCKED 24
#endif

static uintptr_t end_of(const void *start, size_t bytes)
{
    uintptr_t slack = (uintptr_t)getpagesize() - 1;
    return ((uintptr_t)start + bytes + slack) & ~slack;
}

static bool is_the_hosts(void)
{
    return thread_locals.own_allocations == 0;
}

static bool is_page_start(const void *address)
{
    return end_of(address, 0) == (uintptr_t)address;
}

static void note_protection(int protection)
{
    if (!(protection & PROT_READ)) {
        unwind_memory_note_protection();
    }
}

static struct mappings_found remove_early(void *pages, size_t bytes)
{
    return is_the_hosts() && is_page_start(pages)
               ? mappings_remove((uintptr_t)pages, end_of(pages, bytes))
               : (struct mappings_found){0};
}

static void remove_replaced(void *pages, size_t bytes)
{
    struct mappings_found found = remove_early(pages, bytes);
    mappings_finish_removal(&found);
}

static void *wrap_mmap(struct hook_binding *binding, void *wanted, size_t bytes, int protection,
                       int flags, int file, off_t offset)
{
    __typeof__(mmap) *real = binding->real;
    unseen_allocators_note_mapping(HOOK_TYPED_CALLER(), bytes, protection, flags);
    if ((flags & MAP_FIXED) && is_the_hosts()) {
        mappings_expect_loss((uintptr_t)wanted, end_of(wanted, bytes));
    }
    void *pages = real(wanted, bytes, protection, flags, file, offset);
    if (flags & MAP_FIXED) {
        note_protection(protection);
    }
    if (pages == MAP_FAILED || !is_the_hosts()) {
        return pages;
    }
    struct mapping_source source;
    if (shared_mappings_source_of_mmap(&source, bytes, flags, file, offset)) {
        source.is_frame_stack = flags == (MAP_PRIVATE | MAP_ANONYMOUS) &&
                                python_maps_frame_stack(HOOK_TYPED_CALLER(), bytes);
        mappings_add((uintptr_t)pages, end_of(pages, bytes), &source, protection != PROT_NONE, 0);
    } else if (flags & MAP_FIXED) {
        remove_replaced(pages, bytes);
    }
    return pages;
}

static int wrap_munmap(struct hook_binding *binding, void *pages, size_t bytes)
{
    __typeof__(munmap) *real = binding->real;
    /* The kernel refuses a range beyond the address space, so nothing must be removed for it. */
    if (bytes >= (size_t)1 << 47) {
        return real(pages, bytes);
    }
    timeline_note_release((int64_t)bytes);
    struct mappings_found found = remove_early(pages, bytes);
    int result = real(pages, bytes);
    mappings_finish_removal(&found);
    if (result == 0 && !found.any) {
        mapped_files_note_unmapped((int64_t)bytes);
    }
    return result;
}

/* Like realloc, it ends one mapping and makes another. The last argument is there only with
 * MREMAP_FIXED or MREMAP_DONTUNMAP, and is otherwise noise that libc ignores. */
static void *wrap_mremap(struct hook_binding *binding, void *old, size_t old_bytes, size_t bytes,
                         int flags, void *wanted)
{
    __typeof__(mremap) *real = binding->real;
    unseen_allocators_note_mapping(HOOK_TYPED_CALLER(), bytes, PROT_NONE, 0);
    struct mappings_found found = remove_early(old, old_bytes);
    void *pages = real(old, old_bytes, bytes, flags, wanted);
    if (pages == MAP_FAILED || (flags & MREMAP_DONTUNMAP)) {
        mappings_restore((uintptr_t)old, end_of(old, old_bytes), &found);
    }
    if (pages != MAP_FAILED && found.any) {
        mappings_add((uintptr_t)pages, end_of(pages, bytes), &found.source, found.row != NULL,
                     found.resident_bytes);
    } else if (pages != MAP_FAILED && (flags & MREMAP_FIXED)) {
        remove_replaced(pages, bytes);
    }
    mappings_finish_removal(&found);
    return pages;
}

static int wrap_mprotect(struct hook_binding *binding, void *pages, size_t bytes, int protection)
{
    __typeof__(mprotect) *real = binding->real;
    int result = real(pages, bytes, protection);
    note_protection(protection);
    if (result == 0 && is_the_hosts()) {
        mappings_protect((uintptr_t)pages, end_of(pages, bytes), protection != PROT_NONE);
    }
    return result;
}

static bool gives_pages_back(int advice)
{
    return advice == MADV_DONTNEED || advice == MADV_DONTNEED_LOCKED || advice == MADV_FREE ||
           advice == MADV_REMOVE;
}

static int wrap_madvise(struct hook_binding *binding, void *pages, size_t bytes, int advice)
{
    __typeof__(madvise) *real = binding->real;
    if (!gives_pages_back(advice) || !is_the_hosts()) {
        return real(pages, bytes, advice);
    }
    timeline_note_release((int64_t)bytes);
    mappings_expect_loss((uintptr_t)pages, end_of(pages, bytes));
    int result = real(pages, bytes, advice);
    /* ENOMEM only says that the range has a hole. The advice was taken for the rest. */
    if (result == 0 || errno == ENOMEM) {
        mappings_give_back((uintptr_t)pages, end_of(pages, bytes), advice);
    }
    return result;
}

static void *wrap_shmat(struct hook_binding *binding, int id, const void *wanted, int flags)
{
    __typeof__(shmat) *real = binding->real;
    void *pages = real(id, wanted, flags);
    if (pages != MAP_FAILED && is_the_hosts()) {
        struct mapping_source source;
        size_t bytes = shared_mappings_source_of_shmat(&source, id);
        mappings_add((uintptr_t)pages, end_of(pages, bytes), &source, true, 0);
    }
    return pages;
}

static int wrap_shmdt(struct hook_binding *binding, const void *pages)
{
    __typeof__(shmdt) *real = binding->real;
    struct mappings_found found =
        is_the_hosts() ? mappings_detach((uintptr_t)pages) : (struct mappings_found){0};
    timeline_note_release(found.resident_bytes);
    int result = real(pages);
    mappings_finish_removal(&found);
    return result;
}

/* The allocator's mappings are the heap. */
static bool wants(const struct hook *hook, const void *caller)
{
    (void)hook;
    return !next_allocator_holds(caller);
}

static const struct hook hooks[] = {
    HOOK_TYPED("mmap", wrap_mmap, NULL),         HOOK_TYPED("mmap64", wrap_mmap, NULL),
    HOOK_TYPED("munmap", wrap_munmap, NULL),     HOOK_TYPED("mremap", wrap_mremap, NULL),
    HOOK_TYPED("mprotect", wrap_mprotect, NULL), HOOK_TYPED("madvise", wrap_madvise, NULL),
    HOOK_TYPED("shmat", wrap_shmat, NULL),       HOOK_TYPED("shmdt", wrap_shmdt, NULL),
};

static const struct hook_table table = {hooks, COUNT_OF(hooks), .wants = wants};

void mapping_hooks_start(void)
{
    hook_register(&table);
}
