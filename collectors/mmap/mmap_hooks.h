/* Hooks on mmap, munmap, mremap and mprotect, in every module but the allocator, whose mappings
 * are the heap. */
#pragma once

void mmap_hooks_register(void);
