/* `gpu-counters`: the hardware's counters, by CUPTI's PM sampling. It takes one pass, so no kernel
 * is replayed or serialised. */
#pragma once

#include "collectors/cuda/cupti/cuda_poller.h"

/* On the polling thread, at each tick: starts sampling on new devices, and counts what is there. */
void cuda_counters_poll(enum cuda_flush flush);
