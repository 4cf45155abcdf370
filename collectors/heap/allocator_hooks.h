/* The ways to the heap that pass by perfshim's exports: a deep-bound plugin's imports, and the
 * entry points that jemalloc, tcmalloc and mimalloc have besides malloc. */
#pragma once

/* Registers the hooks and returns NULL, or says why this host's heap cannot be counted. */
const char *allocator_hooks_start(void);
