#include "shim/output/exit_view.h"

#include "shim/base/lookup.h"
#include "shim/record/names.h"
#include "shim/record/recording.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define LARGEST_COPY_BYTES (1 << 20)

static uint64_t used_bytes(void)
{
    return ((const struct recording_header *)recording_address(0))->used_bytes;
}

bool exit_view_is_worthwhile(void)
{
    return used_bytes() > LARGEST_COPY_BYTES;
}

struct recording_header *exit_view_open(int file)
{
    uint64_t used = used_bytes();
    struct recording_header *view = (void *)syscall(
        SYS_mmap, NULL, used, (long)(PROT_READ | PROT_WRITE), (long)MAP_PRIVATE, (long)file, 0L);
    if (view == MAP_FAILED) {
        return NULL;
    }
    /* The store makes this page a copy, so the size stays that of the mapping. */
    view->used_bytes = used;
    recording_drop_pages();
    lookup_drop_caches();
    names_drop_copies();
    return view;
}

void exit_view_close(struct recording_header *view)
{
    syscall(SYS_munmap, view, view->used_bytes);
}
