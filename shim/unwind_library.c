#include "shim/unwind_library.h"

#include "report/core/declaration.h"
#include "shim/hook_dlsym.h"
#include "shim/hook_elf.h"
#include "shim/memory.h"
#include "shim/warnings.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define QUOTED(name) #name
#define EXPANDED(name) QUOTED(name)

/* This one takes callbacks for memory and unwind tables, which libunwind.so does not. */
#define FILE_NAME "libunwind-" EXPANDED(UNW_TARGET) ".so.8"

static int do_nothing(void)
{
    return 0;
}

static void *take_array(size_t count, size_t bytes)
{
    return memory_take(count * bytes);
}

/* The pipe would take the host's lowest descriptors. The mutexes would hang a forked child, and
 * each comes with two changes of the signal mask. mincore gets a hardened service killed. What it
 * allocates comes from perfshim's memory, and is kept. */
static const char *const unwanted_imports[] = {
    "pipe2",
    "pipe",
    "pthread_mutex_lock",
    "pthread_mutex_unlock",
    "sigprocmask",
    "pthread_sigmask",
    "mincore",
    "free",
};

/* NULL for an import that can stay as it is. */
static void *replacement_of(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(unwanted_imports); i++) {
        if (strcmp(name, unwanted_imports[i]) == 0) {
            return (void *)do_nothing;
        }
    }
    if (strcmp(name, "calloc") == 0) {
        return (void *)take_array;
    }
    return strcmp(name, "malloc") == 0 ? (void *)memory_take : NULL;
}

static bool replace_imports(const struct hook_elf *elf, struct hook_elf_relocations relocations)
{
    uintptr_t page_bytes = (uintptr_t)getpagesize();
    uintptr_t writable_page = 0;
    for (size_t i = 0; i < relocations.count; i++) {
        const Elf64_Rela *entry = &relocations.entries[i];
        void *replacement =
            replacement_of(elf->strings + elf->symbols[ELF64_R_SYM(entry->r_info)].st_name);
        if (!replacement) {
            continue;
        }
        uintptr_t slot = elf->base + entry->r_offset;
        if (slot - slot % page_bytes != writable_page) {
            writable_page = slot - slot % page_bytes;
            if (mprotect((void *)writable_page, page_bytes, PROT_READ | PROT_WRITE) != 0) {
                return false;
            }
        }
        *(void **)slot = replacement;
    }
    return true;
}

static bool find_functions(struct unwind_library *library, void *handle)
{
    *library = (struct unwind_library){
        hook_real_dlsym(handle, EXPANDED(unw_create_addr_space)),
        hook_real_dlsym(handle, EXPANDED(unw_set_caching_policy)),
        hook_real_dlsym(handle, EXPANDED(unw_init_remote)),
        hook_real_dlsym(handle, EXPANDED(unw_step)),
        hook_real_dlsym(handle, EXPANDED(unw_get_reg)),
        hook_real_dlsym(handle, EXPANDED(UNW_OBJ(dwarf_search_unwind_table))),
    };
    return library->create_address_space && library->set_caching_policy && library->start_cursor &&
           library->step && library->read_register && library->search_table;
}

bool unwind_library_load(struct unwind_library *library)
{
    void *handle = dlmopen(LM_ID_NEWLM, FILE_NAME, RTLD_NOW);
    if (!handle) {
        warning_add_loss("stacks", "*_stacks",
                         "no call stacks, because libunwind could not be loaded (%s)", dlerror());
        /* The second call frees the message. */
        dlerror();
        return false;
    }
    struct link_map *map = NULL;
    struct hook_elf elf;
    bool usable = find_functions(library, handle) && dlinfo(handle, RTLD_DI_LINKMAP, &map) == 0;
    if (usable) {
        hook_elf_read(&elf, map);
        usable = replace_imports(&elf, elf.data) && replace_imports(&elf, elf.plt);
    }
    if (!usable) {
        warning_add_loss("stacks", "*_stacks",
                         "no call stacks, because this " FILE_NAME " cannot be used");
        dlerror();
    }
    return usable;
}
