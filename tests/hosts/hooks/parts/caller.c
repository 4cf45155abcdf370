/* A library that calls the subject, built in several ways. */
#include "tests/hosts/hooks/subject.h"

#include <dlfcn.h>

static int from_constructor;

#ifdef CALL_IN_CONSTRUCTOR
__attribute__((constructor)) static void construct(void)
{
    from_constructor = subject_step(0);
}
#endif

int caller_constructor(void)
{
    return from_constructor;
}

int caller_direct(void)
{
    return subject_step(0);
}

int caller_by_default_scope(void)
{
    int (*step)(int) = dlsym(RTLD_DEFAULT, "subject_step");
    return step(0);
}
