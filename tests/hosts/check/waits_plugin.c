/* Another preload that wraps the waits. It prints the name of each that is called. */
#include <dlfcn.h>
#include <stdio.h>
#include <sys/wait.h>

#define NEXT(name) (fputs(#name, stderr), (__typeof__(name) *)dlsym(RTLD_NEXT, #name))

pid_t wait(int *status)
{
    return NEXT(wait)(status);
}

pid_t waitpid(pid_t wanted, int *status, int options)
{
    return NEXT(waitpid)(wanted, status, options);
}

pid_t wait3(int *status, int options, struct rusage *usage)
{
    return NEXT(wait3)(status, options, usage);
}

pid_t wait4(pid_t wanted, int *status, int options, struct rusage *usage)
{
    return NEXT(wait4)(wanted, status, options, usage);
}
