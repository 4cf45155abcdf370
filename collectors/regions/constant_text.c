#include "collectors/regions/constant_text.h"

#include <errno.h>
#include <link.h>
#include <sys/auxv.h>

bool constant_text_is(const char *string)
{
    int saved_errno = errno;
    const ElfW(Phdr) *segments = (const ElfW(Phdr) *)getauxval(AT_PHDR);
    size_t count = getauxval(AT_PHNUM);
    errno = saved_errno;
    /* The segment that describes the table itself comes first, and gives the load bias. */
    if (!segments || count == 0 || segments[0].p_type != PT_PHDR) {
        return false;
    }
    uintptr_t address = (uintptr_t)string - ((uintptr_t)segments - segments[0].p_vaddr);
    for (size_t i = 0; i < count; i++) {
        if (segments[i].p_type == PT_LOAD && address - segments[i].p_vaddr < segments[i].p_filesz) {
            return !(segments[i].p_flags & PF_W);
        }
    }
    return false;
}
