/* Called through ctypes, so without the GIL. */
#include <stdlib.h>

/* The threads that have allocated enough to be sampled. */
_Atomic int churning_threads;

void churn_forever(void)
{
    for (long round = 0;; round++) {
        free(malloc(100));
        if (round == 1000) {
            churning_threads++;
        }
    }
}
