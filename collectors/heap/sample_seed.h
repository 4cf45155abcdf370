/* Where each thread's random numbers start. Errors are merged as if all samples were independent,
 * so no two threads of a run may share a seed, even with PERFSHIM_SAMPLE_SEED. Every function keeps
 * errno and calls no malloc. */
#pragma once

#include <stdint.h>

/* Once the run has its folder. */
void sample_seed_start(void);

/* In a forked child. `fork_number` counts its parent's forks from 1; 0 if the parent did not see
 * this one, as with _Fork and clone. */
void sample_seed_after_fork(uint32_t fork_number);

uint64_t sample_seed_of_thread(uint32_t serial);
