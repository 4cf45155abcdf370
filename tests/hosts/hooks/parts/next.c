/* Another preloaded library, which forwards with RTLD_NEXT. */
#include "tests/hosts/hooks/subject.h"

#include <dlfcn.h>

int subject_step(int value)
{
    int (*next)(int) = dlsym(RTLD_NEXT, "subject_step");
    return next(value) + 50;
}
