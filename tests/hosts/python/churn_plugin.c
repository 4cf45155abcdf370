/* Called through ctypes, so without the GIL. */
#include <stdlib.h>

void churn_forever(void)
{
    for (;;) {
        free(malloc(100));
    }
}
