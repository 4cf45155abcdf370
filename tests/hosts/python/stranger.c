/* Usage: stranger. Says that it is the Python of $VERSION, and has nothing that can be read as one.
 */
#include <stdlib.h>

/* Large enough to be read as a type, and of no size that a code object ever had. */
long PyCode_Type[64];

const char *Py_GetVersion(void)
{
    return getenv("VERSION");
}

void *PyGILState_GetThisThreadState(void)
{
    abort();
}

int Py_IsFinalizing(void)
{
    abort();
}

int main(void)
{
    return malloc(32 << 20) == NULL; /* NOLINT(clang-analyzer-unix.Malloc) */
}
