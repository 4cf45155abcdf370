/* A copy of libunwind that only perfshim can see.
 *
 * It is loaded into a linker namespace of its own. Linked or opened in the usual way, its _Unwind_*
 * exports can displace the C++ runtime's, it and liblzma would stand in for the versions that the
 * host ships, and a host that uses it would share its locks and caches. */
#pragma once

#include <libunwind.h>
#include <stdbool.h>

struct unwind_library {
    __typeof__(unw_create_addr_space) *create_address_space;
    __typeof__(unw_set_caching_policy) *set_caching_policy;
    __typeof__(unw_init_remote) *start_cursor;
    __typeof__(unw_step) *step;
    __typeof__(unw_get_reg) *read_register;
    int (*search_table)(unw_addr_space_t space, unw_word_t address, unw_dyn_info_t *table,
                        unw_proc_info_t *procedure, int needs_unwind_info, void *argument);
};

/* False, with a warning, if it cannot be loaded. The copy opens no pipe, takes no lock and leaves
 * the signal mask alone, so only one thread at a time may call it. */
bool unwind_library_load(struct unwind_library *library);
